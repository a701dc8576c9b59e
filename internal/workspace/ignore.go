package workspace

import (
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
	for outer := top; outer != path.Dir(outer); outer = path.Dir(outer) {
		if GitDir(outer) != "" {
			top = outer
			break
		}
	}
	return above(top, dir)
}

func above(top, dir string) (inherited IgnoreRules, hidden bool) {
	if len(dir) <= len(top) {
		return IgnoreRules{}, false
	}
	parent := path.Dir(dir)
	inherited, _ = above(top, parent)
	inherited = inherited.In(parent, func(string) bool { return true })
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
