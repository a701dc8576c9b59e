package git

import (
	"maps"
	"path"
	"slices"

	"sandpiper/internal/checkpoint"
)

// removal is a file that a call removed: the edit of that index among the path's.
type removal struct {
	path  string
	index int
}

// moves has the new files that a call made by moving others. The user's edits move along, and are still theirs.
type moves struct {
	edits map[string][]checkpoint.Edit
	from  map[string]removal
	// away has the paths that were moved.
	away map[string]bool
}

func findMoves(edits map[string][]checkpoint.Edit) moves {
	// Of several removed files with the same content, the source is the one with the same name, or else the first.
	type key struct{ checkpoint, content, name string }
	removed := map[key]removal{}
	for _, rel := range slices.Backward(slices.Sorted(maps.Keys(edits))) {
		for i, e := range edits[rel] {
			if !e.After.Exists() {
				removed[key{e.Checkpoint, e.Before.ContentKey(), path.Base(rel)}] = removal{rel, i}
				removed[key{e.Checkpoint, e.Before.ContentKey(), ""}] = removal{rel, i}
			}
		}
	}
	m := moves{edits: edits, from: map[string]removal{}, away: map[string]bool{}}
	for rel, own := range edits {
		first := own[0]
		if first.Before.Exists() {
			continue
		}
		for _, name := range []string{path.Base(rel), ""} {
			source, ok := removed[key{first.Checkpoint, first.After.ContentKey(), name}]
			if ok && edits[source.path][source.index].Before.SameContent(first.After) {
				m.from[rel], m.away[source.path] = source, true
				break
			}
		}
	}
	return m
}

// history returns the names that a file has had, the present one first, and its edits under all of them, oldest first.
func (m moves) history(rel string) (names []string, edits []checkpoint.Edit) {
	for own := m.edits[rel]; ; {
		names, edits = append(names, rel), slices.Concat(own, edits)
		source, wasMoved := m.from[rel]
		if !wasMoved || len(own) == 0 {
			return names, edits
		}
		edits[0].Before = edits[0].After // a move changes no line
		rel, own = source.path, m.edits[source.path][:source.index]
	}
}
