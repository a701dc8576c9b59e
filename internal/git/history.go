package git

import (
	"context"
	"io"
	"path"
	"slices"

	"sandpiper/internal/checkpoint"
)

// versions is a file with its history, as git would store them.
type versions struct {
	*file
	edits []edit
}

// versionBatch gathers versions, to have git store them all at once.
type versionBatch struct {
	*survey
	contents []*Content
	// entries are, for each of the contents, those that wait for its id. links wait with their targets.
	entries [][]*Entry
	links   map[*Entry]string
	latest  checkpoint.Version
}

func (in *versionBatch) history(f *file, now checkpoint.Version) *versions {
	names, edits := in.moves.history(f.path)
	for _, rel := range names {
		f.from = path.Join(in.folder, rel)
		if in.committed[f.from].Exists() || in.staged[f.from].Exists() {
			break
		}
	}
	h := &versions{file: f}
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

func (in *versionBatch) add(name, knownMode string, v checkpoint.Version, entry *Entry) {
	switch {
	case !v.Exists():
	case v.Link() != "":
		entry.Mode, in.links[entry] = Link, v.Link()
	default:
		if !v.SameContent(in.latest) {
			write := func(w io.Writer) error { return in.checkpoints.Versions.WriteVersion(w, v) }
			in.contents = append(in.contents, &Content{Name: name, Write: write})
			in.entries = append(in.entries, nil)
			in.latest = v
		}
		entry.Mode = in.repository.FileMode(v.Executable(), knownMode)
		in.entries[len(in.entries)-1] = append(in.entries[len(in.entries)-1], entry)
	}
}

// finish gives each entry its id, and reads the texts.
func (in *versionBatch) finish(ctx context.Context) (err error) {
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
		entry.ID, err = in.repository.Store(ctx, target)
		if err != nil {
			return err
		}
		in.texts[entry.ID] = target
	}
	for _, f := range in.files {
		ids = append(ids, in.committed[f.name].ID, in.staged[f.name].ID, in.committed[f.from].ID, in.staged[f.from].ID)
	}
	slices.Sort(ids)
	return in.repository.Read(ctx, slices.Compact(ids), in.texts)
}
