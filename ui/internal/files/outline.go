package files

import (
	"path"
	"slices"
	"sort"
)

// A row is an entry in its place.
type row struct {
	entry
	parent  string
	depth   int
	matched []int // in a filter's result: the offsets in name that matched
}

func (r row) path() string { return path.Join(r.parent, r.name) }

// A run is neighbouring entries of one folder, with no open folder's rows between them.
type run struct {
	first   int // the number of its first row
	parent  string
	depth   int
	entries []entry
}

// An outline numbers the rows in view. Its size follows the open folders, not the files in them.
type outline struct {
	runs []run
	len  int
	dirs []string // the open folders that are not inside a closed one
}

func newOutline(folders map[string]*folder, open map[string]bool) outline {
	children := map[string][]entry{}
	for dir := range open {
		children[path.Dir(dir)] = append(children[path.Dir(dir)], entry{name: path.Base(dir), dir: true})
	}
	var o outline
	var visit func(dir string, depth int)
	visit = func(dir string, depth int) {
		o.dirs = append(o.dirs, dir)
		if folders[dir] == nil {
			return
		}
		rest := folders[dir].entries
		add := func(n int) {
			if n > 0 {
				o.runs, o.len, rest = append(o.runs, run{o.len, dir, depth, rest[:n]}), o.len+n, rest[n:]
			}
		}
		slices.SortFunc(children[dir], compareEntries)
		for _, child := range children[dir] {
			if i, found := slices.BinarySearchFunc(rest, child, compareEntries); found {
				add(i + 1)
				visit(path.Join(dir, child.name), depth+1)
			}
		}
		add(len(rest))
	}
	visit(root, 0)
	return o
}

func (o outline) at(i int) row {
	r := o.runs[sort.Search(len(o.runs), func(n int) bool { return o.runs[n].first > i })-1]
	return row{entry: r.entries[i-r.first], parent: r.parent, depth: r.depth}
}

// find returns the number of a path's row.
func (o outline) find(rel string) (int, bool) {
	parent, name := path.Dir(rel), path.Base(rel)
	for _, r := range o.runs {
		if r.parent != parent {
			continue
		}
		for _, dir := range []bool{true, false} {
			if i, found := slices.BinarySearchFunc(r.entries, entry{name: name, dir: dir}, compareEntries); found {
				return r.first + i, true
			}
		}
	}
	return 0, false
}
