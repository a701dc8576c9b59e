package config

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// What a rule can name besides a tool of the model.
const (
	// Reads is every tool that only reads.
	Reads = "reads"
	// Job is a shell command that goes on after its call.
	Job = "job"
	// CheckTool is the project's check. Its pattern is the whole command, letter for letter.
	CheckTool = "check"
	// Hook is every command that runs after the model's edits.
	Hook = "hook"
)

// AnyPattern is the pattern for every call of a tool.
const AnyPattern = "*"

// Rule lets calls run without approval. Depending on the tool, its pattern is a command, a path, a host or AnyPattern.
type Rule struct{ Tool, Pattern string }

// RuleTools lists what a rule can name, but for the tools of MCP servers.
func RuleTools() []string {
	return []string{
		"bash", Job, CheckTool, "write_file", "edit_file", Reads, "read_file", "search", "python", "load_skill",
		"read_resource", Fetch, "task", Hook,
	}
}

// ParseRule reads TOOL:PATTERN.
func ParseRule(text string) (r Rule, err error) {
	tool, pattern, _ := strings.Cut(text, ":")
	r = Rule{strings.TrimSpace(tool), strings.TrimSpace(pattern)}
	switch {
	case r.Tool == "" || r.Pattern == "":
		err = errors.New(`write TOOL:PATTERN, such as "bash:pytest *", "write_file:src/**" or "reads:*"`)
	case r.Pattern == AnyPattern || r.Tool == CheckTool:
	case r.onCommands():
		_, err = parsePattern(r.Pattern)
	case r.Tool == Fetch:
		r.Pattern, err = ParseHost(r.Pattern)
	case r.onPaths():
		r.Pattern, err = cleanGlob(r.Pattern)
	default:
		err = fmt.Errorf("the only pattern for %s is *", r.Tool)
	}
	return r, err
}

func (r Rule) String() string { return r.Tool + ":" + r.Pattern }

func (r Rule) onCommands() bool { return r.Tool == "bash" || r.Tool == Job }

func (r Rule) onPaths() bool {
	return slices.Contains([]string{"write_file", "edit_file", Reads, "read_file", "search"}, r.Tool)
}

// Words describes what the rule allows, as the rest of a sentence that starts "always allow".
func (r Rule) Words() string {
	noun := map[string]string{
		"write_file": "edits", "edit_file": "edits", Reads: "reading", "read_file": "reading", "search": "searches",
	}[r.Tool]
	switch folder, under := strings.CutSuffix(r.Pattern, "**"); {
	case r.Tool == CheckTool && r.Pattern != AnyPattern:
		return "just this check"
	case r.Tool == Hook:
		return "the commands that run after edits"
	case r.Tool == Fetch && r.Pattern != AnyPattern:
		return "pages of `" + r.Pattern + "`"
	case r.onCommands():
		return r.commandWords()
	case r.Tool == "read_file" && r.Pattern == AnyPattern, noun == "":
		return "every " + r.Tool + " call"
	case r.Pattern == AnyPattern || r.Pattern == "**":
		return "all " + noun
	case under && strings.HasSuffix(folder, "/"):
		return noun + " under `" + strings.ReplaceAll(folder, `\`, "") + "`"
	}
	return noun + " in `" + strings.ReplaceAll(r.Pattern, `\`, "") + "`"
}

func (r Rule) commandWords() string {
	words := "`" + r.Pattern + "`"
	if start, open := strings.CutSuffix(r.Pattern, " *"); open {
		words = "`" + start + " …`"
	} else if r.Pattern == AnyPattern {
		words = "any plain command"
	}
	if r.Tool == Job {
		words += " as a job"
	}
	return words
}

func cleanGlob(glob string) (string, error) {
	glob = strings.TrimPrefix(glob, "/workspace/")
	switch {
	case path.IsAbs(glob) || strings.HasPrefix(glob, "~/") || climbs(glob):
		return "", errors.New("a path must be relative to the workspace, with no .. in it, such as src/**")
	case !doublestar.ValidatePattern(glob):
		return "", errors.New(`a bracket or brace is not closed; put \ before one that is part of a name`)
	case glob == "" || glob == "." || strings.HasSuffix(glob, "/"):
		return path.Join(glob, "**"), nil
	}
	return path.Clean(glob), nil
}

func climbs(name string) bool { return slices.Contains(strings.Split(name, "/"), "..") }

// CoversFile takes a path that is relative to the workspace, and has no symlink in it.
// A name covers what lies under it.
func (r Rule) CoversFile(name string) bool {
	return name != "" && !climbs(name) && (doublestar.MatchUnvalidated(r.Pattern, name) || r.CoversFolder(name))
}

// CoversFolder is CoversFile for a path and all that may lie under it.
func (r Rule) CoversFolder(name string) bool {
	glob := r.Pattern
	if !strings.ContainsAny(glob, "*?") {
		glob += "/**"
	}
	whole := glob == AnyPattern || glob == "**" ||
		strings.HasSuffix(glob, "/**") && doublestar.MatchUnvalidated(glob, name)
	return name != "" && !climbs(name) && whole
}

// RuleForEdit proposes the rule for a file's own folder; at the top of the workspace, for that file alone.
func RuleForEdit(name string) Rule {
	folder := path.Dir(name)
	if folder == "." {
		return Rule{"write_file", escapeGlob(name)}
	}
	return Rule{"write_file", escapeGlob(folder) + "/**"}
}

func escapeGlob(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if strings.IndexByte(`\*?[]{}`, b) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(b)
	}
	return out.String()
}
