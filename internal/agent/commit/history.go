package commit

import (
	"context"
	"io"
	"path"
	"slices"

	"sandpiper/internal/agent/commit/plumbing"
	"sandpiper/internal/workspace/checkpoint"
)

// origin is where a file was moved from, with the edits that it had there.
type origin struct {
	path  string
	edits []checkpoint.Edit
}

// origins finds the new files that a call made by moving others. The user's edits move along, and are still theirs.
func origins(all map[string][]checkpoint.Edit) map[string]origin {
	type removal struct {
		origin
		version checkpoint.Version
	}
	removed := map[string][]removal{}
	for rel, edits := range all {
		for i, e := range edits {
			if !e.After.Exists() {
				removed[e.Checkpoint] = append(removed[e.Checkpoint], removal{origin{rel, edits[:i]}, e.Before})
			}
		}
	}
	origins := map[string]origin{}
	for rel, edits := range all {
		for _, r := range removed[edits[0].Checkpoint] {
			// Of several with the same content, it is the one with the same name, or else the first.
			known, has := origins[rel]
			if !edits[0].Before.Exists() && r.version.SameContent(edits[0].After) &&
				(!has || path.Base(r.path) == path.Base(rel) || r.path < known.path && path.Base(known.path) != path.Base(rel)) {
				origins[rel] = r.origin
			}
		}
	}
	return origins
}

// versions is a file with its history, as git would store them.
type versions struct {
	*file
	edits []edit
	// from is the name under which git has known the file.
	from string
}

// intake gathers versions, to have git store them all at once.
type intake struct {
	*survey
	contents []*plumbing.Content
	// entries are, for each of the contents, those that wait for its id. links wait with their targets.
	entries [][]*plumbing.Entry
	links   map[*plumbing.Entry]string
	latest  checkpoint.Version
}

func (in *intake) history(f *file, now checkpoint.Version, moved origin) *versions {
	h, edits := &versions{file: f, from: f.name}, in.edits[f.path]
	if moved.path != "" {
		h.from = path.Join(in.folder, moved.path)
		edits = slices.Concat(moved.edits, edits)
		edits[len(moved.edits)].Before = edits[len(moved.edits)].After
	}
	h.edits, in.latest = make([]edit, len(edits)), checkpoint.Version{}
	known := in.committed[h.from].Mode
	for i, e := range edits {
		in.add(f.name, known, e.Before, &h.edits[i].before)
		in.add(f.name, known, e.After, &h.edits[i].after)
		if e.Warning != "" {
			f.warning = e.Warning
		}
	}
	in.add(f.name, known, now, &f.now)
	return h
}

func (in *intake) add(name, knownMode string, v checkpoint.Version, entry *plumbing.Entry) {
	switch {
	case !v.Exists():
	case v.Link() != "":
		entry.Mode, in.links[entry] = plumbing.Link, v.Link()
	default:
		if !v.SameContent(in.latest) {
			write := func(w io.Writer) error { return in.checkpoints.WriteVersion(w, v) }
			in.contents, in.entries, in.latest = append(in.contents, &plumbing.Content{Name: name, Write: write}), append(in.entries, nil), v
		}
		entry.Mode = in.repository.FileMode(v.Executable(), knownMode)
		in.entries[len(in.entries)-1] = append(in.entries[len(in.entries)-1], entry)
	}
}

// finish gives each entry its id, and reads the texts.
func (in *intake) finish(ctx context.Context) (err error) {
	if err := in.repository.Add(ctx, in.contents, in.staged); err != nil {
		return err
	}
	var ids []string
	for i, content := range in.contents {
		for _, entry := range in.entries[i] {
			entry.ID = content.ID
		}
		ids = append(ids, content.ID)
	}
	for entry, target := range in.links {
		if entry.ID, err = in.repository.Store(ctx, target); err != nil {
			return err
		}
		in.texts[entry.ID] = target
	}
	for _, f := range in.files {
		ids = append(ids, in.committed[f.name].ID, in.staged[f.name].ID)
	}
	slices.Sort(ids)
	return in.repository.Read(ctx, slices.Compact(ids), in.texts)
}
