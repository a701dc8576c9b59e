package tools

import (
	"regexp"
	"slices"

	"sandpiper/internal/textutil"
	"sandpiper/sandbox"
)

const offline = `Temporary failure in name resolution|Name or service not known|Network is unreachable|network is unreachable|Could not resolve|Temporary failure resolving|EAI_AGAIN|ENOTFOUND|ENETUNREACH`

// walls are the things that the sandbox closes on purpose, each known by the code that runs into it and by its output.
// A model that takes one for a bug spends its turn on a way round.
var walls = []struct {
	code, output func() *regexp.Regexp
	// network is set where the wall is gone if the sandbox has a network.
	network bool
	advice  string
}{{
	code: textutil.Pattern(`\bgit\b[^|;&\n]*\b(add|am|apply|branch|checkout|cherry-pick|commit|config|fetch|` +
		`merge|mv|pull|rebase|reset|restore|revert|rm|stash|switch|tag|worktree)\b`),
	output: textutil.Pattern(`Read-only file system|could not write index|index\.lock|cannot lock ref|` +
		`Cannot save the current|identity unknown|\A\s*\z`),
	advice: ".git is read-only on purpose, so do not try again. git status, diff, log and show work; `git show HEAD:FILE` gives a file's committed text. Leave commits to the user.",
}, {
	code: textutil.Pattern(`\b(pip[\d.]*|npm|pnpm|yarn|bun|apt|apt-get|apk|uv|poetry|conda|cargo|gem|bundle|` +
		`composer|go)\b[^|;&\n]*\b(install|add|ci|i|get|sync|update)\b`),
	output:  textutil.Pattern(offline + `|command not found|No module named pip|Read-only file system|EROFS|Permission denied|externally-managed|No matching distribution|Unable to locate package`),
	network: true,
	advice: "Only the user can add a package to the sandbox, so do not try another way. " +
		"Unless you are told next that they did, use what is installed, or ask them to type /install NAME.",
}, {
	output: textutil.Pattern(`\.(git|sandpiper)\b.*Read-only file system|Read-only file system.*\.(git|sandpiper)\b`),
	advice: ".git and .sandpiper are read-only on purpose, so do not try again. If one must change, ask the user.",
}, {
	output: textutil.Pattern(`Read-only file system|read-only file system|EROFS`),
	advice: "That place is read-only on purpose, so do not try again. Write under /workspace, or under /tmp for scratch files.",
}, {
	output: textutil.Pattern(`\b(sudo|su): (command not found|Authentication failure)|are you root\?`),
	advice: "There is no root here, on purpose. Do without it; for a package, ask the user to type /install NAME.",
}, {
	output:  textutil.Pattern(offline),
	network: true,
	advice:  "The network is closed on purpose, so do not try again. Work with what is here, or ask the user to fetch it or to allow the host with --allow-host.",
}}

// advice returns what to do in place of a failed call that ran into a wall, and otherwise "".
func advice(code string, result sandbox.Result, network bool) string {
	network = network || slices.ContainsFunc(result.Connections, func(c sandbox.Connection) bool { return c.Allowed })
	output := result.Transcript[max(0, len(result.Transcript)-16<<10):]
	for _, wall := range walls {
		if (!wall.network || !network) && (wall.code == nil || wall.code().MatchString(code)) && wall.output().MatchString(output) {
			return wall.advice
		}
	}
	return ""
}
