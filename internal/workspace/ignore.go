package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const maxIgnoreBytes = 1 << 20

// ignoreFiles are read in each folder, weakest first.
var ignoreFiles = []string{".git/info/exclude", ".gitignore", ".ignore"}

// rule is one line of an ignore file.
type rule struct {
	base     string // the folder of the ignore file, "" or ending in a slash
	glob     string
	anchored bool // matched against the path below base, not against the name
	dirOnly  bool
	negated  bool
}

// rules are those in force in one folder. The last that matches decides.
type rules []rule

func parseRules(dir, text string) rules {
	var parsed rules
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		glob := strings.TrimRight(line, " ")
		if strings.HasSuffix(glob, `\`) && glob != line {
			glob += " "
		}
		if glob == "" || glob[0] == '#' {
			continue
		}
		var r rule
		if dir != "." {
			r.base = dir + "/"
		}
		glob, r.negated = strings.CutPrefix(glob, "!")
		glob, r.dirOnly = strings.CutSuffix(glob, "/")
		r.anchored = strings.Contains(glob, "/")
		if strings.HasSuffix(glob, "/**") {
			glob += "/*" // to git this is what is inside the folder, and not the folder
		}
		r.glob = literalBraces(strings.TrimPrefix(glob, "/"))
		if doublestar.ValidatePattern(r.glob) {
			parsed = append(parsed, r)
		}
	}
	return parsed
}

// literalBraces escapes braces, which mean nothing to git.
func literalBraces(glob string) string {
	if !strings.ContainsAny(glob, "{}") {
		return glob
	}
	return strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(glob)
}

func (rs rules) ignores(rel string, dir bool) bool {
	name := path.Base(rel)
	if strings.EqualFold(name, ".git") || strings.HasPrefix(name, TempPrefix) {
		return true
	}
	for _, r := range slices.Backward(rs) {
		subject := name
		if r.anchored {
			subject = rel[len(r.base):]
		}
		if (dir || !r.dirOnly) && doublestar.MatchUnvalidated(r.glob, subject) {
			return !r.negated
		}
	}
	return false
}

// withRulesOf adds dir's own ignore files to the rules that it inherits.
func (w *Workspace) withRulesOf(dir string, inherited rules, has func(name string) bool) rules {
	for _, file := range ignoreFiles {
		if first, _, _ := strings.Cut(file, "/"); !has(first) {
			continue
		}
		if data, _, err := w.ReadFile("./"+path.Join(dir, file), maxIgnoreBytes); err == nil {
			inherited = slices.Concat(inherited, parseRules(dir, string(data)))
		}
	}
	return inherited
}

// rulesAbove returns the rules that dir inherits. Whoever asks for an ignored folder by name
// wants to see inside it, so there the rules start afresh.
func (w *Workspace) rulesAbove(dir string) rules {
	if dir == "." {
		return nil
	}
	inherited := w.rulesBeside(dir)
	if inherited.ignores(dir, true) {
		return nil
	}
	return inherited
}

// rulesBeside returns the rules of the folder that dir lies in.
func (w *Workspace) rulesBeside(dir string) rules {
	parent := path.Dir(dir)
	return w.withRulesOf(parent, w.rulesAbove(parent), func(string) bool { return true })
}

// IgnoresFolder reports whether an ignore file names dir, a clean path.
func (w *Workspace) IgnoresFolder(dir string) bool { return w.rulesBeside(dir).ignores(dir, true) }
