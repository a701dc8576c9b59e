package project

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/dirscan"
	"sandpiper/internal/textutil"
)

// asideFolder matches a folder that holds no part of the project proper.
var asideFolder = textutil.Pattern(`(?i)^(?:\..+|bench(?:es|marks?)?|demos?|_?deps|docs?|_?examples?|extern(?:als?)?|` +
	`fuzz(?:ing)?|samples?|templates?|testdata|_*fixtures?_*|(?:third|3rd).?party|_?vendor(?:ed|s)?|` +
	`venv|.*\{\{.*)$`)

func isAsideFolder(name string) bool {
	return dirscan.HoldsPackages(name) || asideFolder().MatchString(name)
}

// A Tree is the project's own files, without vendored code and examples.
type Tree struct {
	files fs.FS
	// paths are sorted, the shallowest first.
	paths []string
	set   map[string]bool
}

func newTree(files fs.FS, paths []string) Tree {
	t := Tree{files: files, set: map[string]bool{}}
	aside := map[string]bool{}
	for _, name := range paths {
		dir := path.Dir(name)
		if _, ok := aside[dir]; !ok {
			aside[dir] = slices.ContainsFunc(strings.Split(dir, "/"), isAsideFolder)
		}
		if !aside[dir] && fs.ValidPath(name) {
			t.set[name] = true
		}
	}
	t.paths = slices.SortedFunc(maps.Keys(t.set), func(a, b string) int {
		return cmp.Or(cmp.Compare(depth(a), depth(b)), cmp.Compare(a, b))
	})
	return t
}

func (t Tree) has(dir, name string) bool { return t.set[path.Join(dir, name)] }

// read is empty for a file that is missing or cannot be read.
func (t Tree) read(dir, name string) string {
	if !t.has(dir, name) {
		return ""
	}
	text, _ := readSource(t.files, path.Join(dir, name))
	return strings.TrimPrefix(text, "\ufeff")
}

// folders returns those that have one of the files, the shallowest first.
func (t Tree) folders(names ...string) (dirs []string) {
	seen := map[string]bool{}
	for _, name := range t.paths {
		dir := path.Dir(name)
		if slices.Contains(names, path.Base(name)) && !seen[dir] {
			seen[dir], dirs = true, append(dirs, dir)
		}
	}
	return dirs
}

// owned lists the files whose names match, each under the nearest of the folders, or else under ".".
func (t Tree) owned(dirs []string, matches func(name string) bool) map[string][]string {
	owned := map[string][]string{}
	for _, name := range t.paths {
		if matches(path.Base(name)) {
			owner := cmp.Or(enclosing(dirs, name), ".")
			owned[owner] = append(owned[owner], name)
		}
	}
	return owned
}

// enclosing returns the nearest of the folders above name, or nothing.
func enclosing(dirs []string, name string) string {
	for name != "." {
		name = path.Dir(name)
		if slices.Contains(dirs, name) {
			return name
		}
	}
	return ""
}

func isInFolder(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// relative returns the path from dir of a name within it.
func relative(dir, name string) string { return strings.TrimPrefix(name, dir+"/") }

func depth(name string) int {
	if name == "." {
		return 0
	}
	return 1 + strings.Count(name, "/")
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
