package index

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
)

const (
	// namesPerFile keeps one big file from filling the map.
	namesPerFile = 8
	// maxSameName is how many definitions a name can have and still say which of them is used.
	maxSameName = 10
)

// landmark is a definition, with how much the other files use it.
type landmark struct {
	*definition
	file         *file
	module       []term
	users, score float64
}

// Map returns the source files that the others use most, a line each with their most used definitions,
// within budget bytes. Its last line counts the files that are left out.
func (x *Index) Map(ctx context.Context, budget int) (string, error) {
	files, err := x.current(ctx)
	if err != nil {
		return "", err
	}
	const leftOut = "[source files not shown: %d]\n"
	names := map[string][]string{}
	room := budget - len(fmt.Sprintf(leftOut, len(files)))
	for _, mark := range landmarks(files) {
		file, name := printable(mark.file.path), printable(mark.Name)
		listed := names[file]
		if len(listed) == namesPerFile || slices.Contains(listed, name) {
			continue
		}
		room -= len(name) + len(", ")
		if listed == nil {
			room -= len(file) + len("\n")
		}
		if room < 0 {
			break
		}
		names[file] = append(listed, name)
	}
	var rows []string
	for name, listed := range names {
		rows = append(rows, name+": "+strings.Join(listed, ", ")+"\n")
	}
	slices.Sort(rows)
	if len(rows) > 0 && len(rows) < len(files) {
		rows = append(rows, fmt.Sprintf(leftOut, len(files)-len(rows)))
	}
	return strings.Join(rows, ""), nil
}

// landmarks returns the outer definitions and their methods, the most used first.
func landmarks(files []*file) (marks []*landmark) {
	byName := map[term][]*landmark{}
	for _, f := range files {
		var outer *landmark
		module := modulesOf(f.path)
		for i := range f.definitions {
			d := &f.definitions[i]
			if d.Name == "" || d.Depth > 1 || d.Depth == 1 && !outer.IsType {
				continue
			}
			mark := &landmark{definition: d, file: f, module: module}
			if d.Depth == 0 {
				outer = mark
			}
			marks, byName[d.name] = append(marks, mark), append(byName[d.name], mark)
		}
	}
	for _, f := range files {
		countUses(f, byName)
	}
	for _, mark := range marks {
		mark.score = mark.users
		if mark.owner != 0 {
			// A method is of less use than its type, however often "append" or "get" is called.
			typeUsers := 0.0
			for _, owner := range byName[mark.owner] {
				typeUsers = max(typeUsers, owner.users)
			}
			mark.score = min(mark.score, typeUsers) / 2
		}
		// The length settles the order of what is used alike, or not at all.
		mark.score += math.Log1p(float64(mark.Last-mark.First)) / 100
		if mark.file.isExample || strings.HasPrefix(mark.OwnName(), "_") {
			mark.score /= 10
		}
	}
	slices.SortStableFunc(marks, func(a, b *landmark) int { return cmp.Compare(b.score, a.score) })
	return marks
}

// countUses credits each name that a file uses. A name alone may be a field or a library's, so it counts
// in full only if the file also has the name of the definition's file or folder, as an import would.
func countUses(user *file, byName map[term][]*landmark) {
	var names []term
	for i := range user.definitions {
		names = append(names, user.definitions[i].uses...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		marks := byName[name]
		if len(marks) > maxSameName {
			continue
		}
		for _, mark := range marks {
			weight := 0.1
			if mark.file != user && slices.ContainsFunc(mark.module, user.has) {
				weight = 1
			}
			mark.users += weight / float64(len(marks))
		}
	}
}

// modulesOf returns the terms by which a file is imported: its own name and its folder's, but in Go only the latter.
func modulesOf(name string) (terms []term) {
	modules := []string{path.Base(path.Dir(name))}
	if path.Ext(name) != ".go" {
		modules = append(modules, strings.TrimSuffix(path.Base(name), path.Ext(name)))
	}
	for _, module := range modules {
		var last term // of a word with several pieces, the whole comes last
		eachWordTerm(module, func(t term, _ bool) { last = t })
		terms = append(terms, last)
	}
	return terms
}

func (p *parsed) has(t term) bool {
	_, found := slices.BinarySearchFunc(p.postings, t, func(p posting, t term) int { return cmp.Compare(p.term, t) })
	return found
}
