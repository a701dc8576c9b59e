package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"sandpiper/internal/textutil"
)

// SyncBefore makes the mirror equal to the workspace as it would be with the given checkpoints, named oldest
// first, undone and every conflict overwritten. The workspace and the checkpoints stay as they are.
// Dependency folders stay as they are now. It fails if any other path cannot be taken back.
// Plan is refused until the next Sync.
func (m *Mirror) SyncBefore(ctx context.Context, ids []string) error {
	s := m.store
	return s.explain("copy the workspace as it was before", s.locked(ctx, func() error {
		p := &Plan{store: s, undoes: ids}
		wanted := func(_ string, st step) bool { return !st.ofDependency() && !s.workspace.Hides(string(st.Path)) }
		if err := p.buildUndo(ctx, wanted); err != nil {
			return err
		}
		if left := p.NotUndoable; len(left) > 0 {
			return fmt.Errorf("%s cannot be taken back: %s", left[0].Path, left[0].NotUndoable)
		}
		if err := m.sync(ctx); err != nil {
			return err
		}
		mtime := unusedMtime(p.steps, time.Now())
		return m.rewrite(ctx, p.steps, func(i int, file *os.File) (int64, error) {
			return mtime, s.objects.copyTo(file, p.steps[i].To.Hash)
		})
	}))
}

// SyncWith makes the mirror equal to the workspace but for the given versions, each of another path, and reports whether
// the workspace has changed since the last sync. Plan is refused until the next Sync.
//
// Each text file among them gets a later second than it ever had here, also if it is as in the workspace, so that no cache
// takes it for another version. Other files keep their own time: they may be built from those, and must not look newer.
func (m *Mirror) SyncWith(ctx context.Context, versions []Version) (moved bool, err error) {
	s := m.store
	err = s.locked(ctx, func() error {
		last := m.source
		if err := m.sync(ctx); err != nil {
			return err
		}
		moved = last != nil && len(compare(last, m.source)) > 0
		versions := m.withReturning(versions)
		var steps []step
		for _, v := range versions {
			steps = append(steps, step{Path: v.path, From: m.disk.observe(v.path, -1), To: v.is})
		}
		m.stamped = unusedMtime(steps, time.Unix(0, max(time.Now().UnixNano(), m.stamped+int64(time.Second))))
		return m.rewrite(ctx, steps, func(i int, file *os.File) (int64, error) {
			content, err := s.versions.content(versions[i])
			if err != nil {
				return 0, err
			}
			_, err = file.Write(content)
			if _, isText := textutil.DecodeRaw(content); !isText {
				return versions[i].is.Mtime, err
			}
			return m.stamped, err
		})
	})
	return moved, s.explain("copy the workspace in another version", err)
}

// withReturning adds the files that had another version last time and now go back to the workspace's, and sorts all.
func (m *Mirror) withReturning(versions []Version) []Version {
	all, last := slices.Clone(versions), m.varied
	m.varied = map[raw]bool{}
	for _, v := range versions {
		m.varied[v.path] = true
	}
	for rel := range last {
		if now := m.source.find(string(rel)).stateOrNone(); !m.varied[rel] && now.Hash != "" {
			all = append(all, Version{rel, now})
		}
	}
	slices.SortFunc(all, func(a, b Version) int { return cmp.Compare(a.path, b.path) })
	return all
}

// rewrite carries out steps in the mirror. fill writes the file of the ith, and returns the time that it is to have.
func (m *Mirror) rewrite(ctx context.Context, steps []step, fill func(i int, file *os.File) (mtime int64, err error)) error {
	// The next Sync finds these writes by their stamps, as it finds a call's.
	m.synced = false
	for _, st := range slices.Backward(steps) {
		if st.From.isDir() && st.To.isDir() {
			continue
		}
		if err := m.disk.at(st.Path, toChange, removeAll); err != nil && !absent(err) {
			return fmt.Errorf("clear %s: %w", st.Path, err)
		}
	}
	for i, st := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := m.restore(st, func(file *os.File) (int64, error) { return fill(i, file) }); err != nil {
			return fmt.Errorf("restore %s: %w", st.Path, err)
		}
	}
	return nil
}

// unusedMtime is mtime, or the next second if a file to be replaced was written in that one:
// Python takes a source with the same size and the same whole second for the one that it compiled.
func unusedMtime(steps []step, mtime time.Time) int64 {
	used := map[int64]bool{}
	for _, st := range steps {
		used[time.Unix(0, st.From.Mtime).Unix()], used[time.Unix(0, st.To.Mtime).Unix()] = true, true
	}
	for used[mtime.Unix()] {
		mtime = time.Unix(mtime.Unix()+1, 0)
	}
	return mtime.UnixNano()
}

// restore makes the result of a step, at a path that is clear unless it is a folder that stays.
func (m *Mirror) restore(st step, fill func(*os.File) (mtime int64, err error)) error {
	if !st.To.exists() {
		return nil
	}
	w := writer{disk: m.disk, objects: m.store.objects}
	if err := w.makeParents(st.Path); err != nil {
		return err
	}
	if st.To.isDir() && !st.From.isDir() {
		return w.makeFolder(st.Path, st.To)
	}
	return w.change(st.Path, func(dir int, name string) error {
		if st.To.isDir() {
			return setAttributes(dir, name, st.To)
		}
		return create(dir, name, st.To, func() error {
			var mtime int64
			err := createFile(dir, name, func(file *os.File) (err error) {
				mtime, err = fill(file)
				return err
			})
			if err != nil {
				return err
			}
			return setMtime(dir, name, mtime)
		})
	})
}
