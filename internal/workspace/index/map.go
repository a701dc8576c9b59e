package index

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
)

// namesPerFile keeps one big file from filling the map.
const namesPerFile = 8

// landmark is a definition, with how much the other files use it.
type landmark struct {
	file  *file
	name  string
	score float64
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
		name := printable(mark.file.path)
		listed := names[name]
		cost := len(mark.name) + len(", ")
		if listed == nil {
			cost += len(name) + len("\n")
		}
		if cost <= room && len(listed) < namesPerFile && !slices.Contains(listed, mark.name) {
			names[name], room = append(listed, mark.name), room-cost
		}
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

// landmarks returns the definitions, the most used first. Uses are matched by name alone, so those of a name
// are shared among its definitions.
func landmarks(files []*file) (marks []landmark) {
	type usage struct {
		users, definitions int
		lastUser           *file
	}
	usages := map[term]*usage{}
	for _, f := range files {
		for i := range f.definitions {
			name := f.definitions[i].name
			usages[name] = cmp.Or(usages[name], &usage{})
			usages[name].definitions++
		}
	}
	for _, f := range files {
		for i := range f.definitions {
			for _, name := range f.definitions[i].uses {
				if u := usages[name]; u != nil && u.lastUser != f {
					u.users, u.lastUser = u.users+1, f
				}
			}
		}
	}
	for _, f := range files {
		for i := range f.definitions {
			d := &f.definitions[i]
			if d.Name == "" || d.Depth > 1 {
				continue
			}
			u := usages[d.name]
			// The length settles the order of what is used alike, or not at all.
			score := (float64(u.users) + math.Log1p(float64(d.Last-d.First))/10) / float64(u.definitions)
			if d.owner != 0 {
				// A method is of no more use than its type, however often "append" or "get" is called.
				score = min(score, float64(cmp.Or(usages[d.owner], u).users)) / 4
			}
			if !d.IsType && len(d.nameTerms) < 2 {
				score /= 4 // a name of one word is often the language's own, or a library's
			}
			if f.isExample || strings.HasPrefix(d.OwnName(), "_") {
				score /= 10
			}
			marks = append(marks, landmark{f, d.Name, score})
		}
	}
	slices.SortStableFunc(marks, func(a, b landmark) int { return cmp.Compare(b.score, a.score) })
	return marks
}
