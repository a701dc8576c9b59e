package tools

import (
	"regexp"
	"slices"

	"sandpiper/internal/textutil"
	"sandpiper/sandbox"
)

// offline matches how programs say that they have no network.
const offline = `Temporary failure in name resolution|Name or service not known|[Nn]etwork is unreachable|` +
	`Could not resolve|Temporary failure resolving|EAI_AGAIN|ENOTFOUND|ENETUNREACH`

// restrictions are what the sandbox forbids on purpose, with patterns for the code and the output of a call that hits
// one. A model that takes one for a bug spends its turn on a workaround.
var restrictions = []struct {
	code, output func() *regexp.Regexp
	// network is set if the restriction does not apply when the sandbox has a network.
	network bool
	advice  string
}{{
	code: textutil.Pattern(`\bgit\b[^|;&\n]*\b(add|am|apply|branch|checkout|cherry-pick|commit|config|fetch|` +
		`merge|mv|pull|rebase|reset|restore|revert|rm|stash|switch|tag|worktree)\b`),
	output: textutil.Pattern(`Read-only file system|could not write index|index\.lock|cannot lock ref|` +
		`Cannot save the current|identity unknown|\A\s*\z`),
	advice: ".git is read-only on purpose, so do not try again. git status, diff, log and show work; " +
		"`git show HEAD:FILE` gives a file's committed text. Leave commits to the user.",
}, {
	code: textutil.Pattern(`\b(pip[\d.]*|npm|pnpm|yarn|bun|apt|apt-get|apk|uv|poetry|conda|cargo|gem|bundle|` +
		`composer|go)\b[^|;&\n]*\b(install|add|ci|i|get|sync|update)\b`),
	output: textutil.Pattern(offline + `|command not found|No module named pip|Read-only file system|EROFS|` +
		`Permission denied|externally-managed|No matching distribution|Unable to locate package`),
	network: true,
	advice: "Only the user can add a package to the sandbox, so do not try another way. " +
		"Unless you are told next that they did, use what is installed, or ask them to type /install NAME.",
}, {
	output: textutil.Pattern(`\.(git|sandpiper)\b.*Read-only file system|Read-only file system.*\.(git|sandpiper)\b`),
	advice: ".git and .sandpiper are read-only on purpose, so do not try again. If one must change, ask the user.",
}, {
	output: textutil.Pattern(`Read-only file system|read-only file system|EROFS`),
	advice: "That place is read-only on purpose, so do not try again. " +
		"Write under /workspace, or under /tmp for scratch files.",
}, {
	output: textutil.Pattern(`\b(sudo|su): (command not found|Authentication failure)|are you root\?`),
	advice: "There is no root here, on purpose. Do without it; for a package, ask the user to type /install NAME.",
}, {
	output:  textutil.Pattern(offline),
	network: true,
	advice: "The network is closed on purpose, so do not try again. " +
		"Work with what is here, or ask the user to fetch it or to allow the host with --allow-host.",
}}

// advice tells the model what to do after a call failed on a restriction. It returns "" for any other failure.
func advice(code string, result sandbox.Result, network bool) string {
	network = network || slices.ContainsFunc(result.Connections, func(c sandbox.Connection) bool { return c.Allowed })
	output := result.Transcript[max(0, len(result.Transcript)-16<<10):]
	for _, r := range restrictions {
		if r.network && network {
			continue
		}
		if (r.code == nil || r.code().MatchString(code)) && r.output().MatchString(output) {
			return r.advice
		}
	}
	return ""
}
