package workspace

import (
	"os"
	"path"
	"slices"

	"github.com/git-pkgs/gitignore"
)

// This file says which paths git would leave out, without running git, whose settings can run programs.
// All its paths are absolute and clean.

const (
	maxRuleBytes = 1 << 20
	// dotIgnore is ripgrep's file. It hides tracked files too, also in a nested repository.
	dotIgnore = ".ignore"
)

// IgnoreFiles are read in each folder, weakest first.
var IgnoreFiles = []string{".gitignore", dotIgnore}

// IgnoreRules are those in force in one folder. The zero value hides nothing.
type IgnoreRules struct {
	files   []ruleFile // weakest first
	matcher *gitignore.Matcher
	repo    *repository
}

type ruleFile struct {
	dir, name string
	text      []byte
}

// IgnoreRulesAbove returns the rules that dir inherits from the folders up to top,
// or up to the repository that top lies in.
// Whoever asks for a hidden folder by name wants to see inside it, so there the rules start afresh.
func IgnoreRulesAbove(top, dir string) (inherited IgnoreRules, hidden bool) {
	return rulesAbove(top, dir, func(string) bool { return true })
}

// rulesAbove reads only the files of rules that are wanted.
func rulesAbove(top, dir string, wanted func(name string) bool) (inherited IgnoreRules, hidden bool) {
	for outer := top; outer != path.Dir(outer); outer = path.Dir(outer) {
		if GitDir(outer) != "" {
			top = outer
			break
		}
	}
	return rulesBetween(top, dir, wanted)
}

func rulesBetween(top, dir string, wanted func(name string) bool) (inherited IgnoreRules, hidden bool) {
	if len(dir) <= len(top) {
		return IgnoreRules{}, false
	}
	parent := path.Dir(dir)
	inherited, _ = rulesBetween(top, parent, wanted)
	inherited = inherited.In(parent, wanted)
	if inherited.Hides(dir, true) {
		return IgnoreRules{}, true
	}
	return inherited, false
}

// In returns the rules in force in dir, which inherits r. It looks only for the names that dir has.
func (r IgnoreRules) In(dir string, has func(name string) bool) IgnoreRules {
	changed := false
	add := func(name, file string) {
		if text := ReadGitFile(file, maxRuleBytes); len(text) > 0 {
			r.files, changed = append(slices.Clip(r.files), ruleFile{dir, name, text}), true
		}
	}
	if has(".git") {
		if repo := openRepository(dir); repo != nil {
			r.files = slices.DeleteFunc(slices.Clone(r.files), func(f ruleFile) bool { return f.name != dotIgnore })
			r.repo, changed = repo, true
			add("global", globalFile())
			add("exclude", repo.exclude)
		}
	}
	for _, name := range IgnoreFiles {
		if has(name) {
			add(name, path.Join(dir, name))
		}
	}
	if changed {
		// Given a folder, the library would run git and follow symlinks.
		r.matcher = gitignore.New("")
		for _, f := range r.files {
			r.matcher.AddPatternsWithSource(f.text, f.dir[1:], f.name)
		}
	}
	return r
}

// Hides reports whether an entry of the rules' folder is ignored. A tracked file is not, nor the folders that hold one.
func (r IgnoreRules) Hides(name string, isDir bool) bool {
	if r.matcher == nil {
		return false
	}
	subject := name[1:]
	if isDir {
		subject += "/"
	}
	match := r.matcher.MatchDetail(subject)
	return match.Ignored && (match.Source == dotIgnore || r.repo == nil || !r.repo.tracks(name))
}

// GitIgnores returns a function that reports whether git would leave out a path, given from the workspace's top.
// Unlike a listing, it pays no heed to .ignore. It reads each folder's rules once, since a build writes many files.
func (w *Workspace) GitIgnores() func(rel string) bool {
	isForGit := func(name string) bool { return name != dotIgnore }
	known := map[string]*IgnoreRules{} // nil for an ignored folder
	var rulesIn func(dir string) *IgnoreRules
	rulesIn = func(dir string) *IgnoreRules {
		rules, isKnown := known[dir]
		if isKnown {
			return rules
		}
		full := path.Join(w.place, dir)
		if dir == "." {
			inherited, _ := rulesAbove(full, full, isForGit)
			rules = new(inherited.In(full, isForGit))
		} else {
			parent := rulesIn(path.Dir(dir))
			if parent != nil && !alwaysHidden(path.Base(dir)) && !parent.Hides(full, true) {
				rules = new(parent.In(full, isForGit))
			}
		}
		known[dir] = rules
		return rules
	}
	return func(rel string) bool {
		rules := rulesIn(path.Dir(rel))
		if rules == nil || alwaysHidden(path.Base(rel)) {
			return true
		}
		info, err := os.Lstat(path.Join(w.Dir(), rel))
		return rules.Hides(path.Join(w.place, rel), err == nil && info.IsDir())
	}
}
