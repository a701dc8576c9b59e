package smallmodel

import (
	"slices"

	"sandpiper/internal/outline"
)

// original finds the one definition of the file, left out by the block, that p repeats under a new name.
func (m *merger) original(p outline.Piece) (old outline.Piece, ok bool) {
	if m.file.defines(p.Name) {
		return old, false
	}
	code := m.given.nameless(p)
	same := slices.DeleteFunc(m.file.definitions(), func(old outline.Piece) bool {
		return m.given.defines(old.Name) || m.file.nameless(old) != code
	})
	if len(same) != 1 {
		return old, false
	}
	return same[0], true
}

// renamed returns the definitions that a reply renames: it repeats each under a new name, and leaves none of
// the uses that the old name had. With less than that, the new one may be meant as a copy, and both stay.
func (r reader) renamed(actions []action) (names []string) {
	before, after := map[string]string{}, map[string]string{}
	for _, file := range r.files {
		before[file], _ = r.text(file)
		after[file] = before[file]
	}
	var originals []string
	for _, a := range actions {
		if a.file != "" {
			before[a.file], _ = r.text(a.file)
			after[a.file] = a.text
			originals = append(originals, a.originals...)
		}
	}
	for _, name := range originals {
		if isUsed(name, before) && !isUsed(name, after) {
			names = append(names, name)
		}
	}
	return names
}

// isUsed reports whether any of the files has a name outside of its definition.
func isUsed(name string, files map[string]string) bool {
	for _, text := range files {
		code := sourceOf(text)
		for _, p := range code.definitions() {
			if p.Name == name {
				clear(code[p.Start:p.End])
			}
		}
		if code.mentions(name) > 0 {
			return true
		}
	}
	return false
}
