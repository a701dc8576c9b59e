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

// Vary makes the copy equal to the workspace but for the given versions, each of another path, and reports whether
// the workspace has changed since the last sync. Plan is refused until the next Sync.
//
// Each text file among them gets a later second than it ever had here, also if it is as in the workspace,
// so that no cache takes it for another version.
// Other files keep their own time: they may be built from those, and must not look newer.
func (c *Copy) Vary(ctx context.Context, versions []Version) (moved bool, err error) {
	err = c.store.locked(ctx, func() error {
		last := c.source
		if err := c.sync(ctx); err != nil {
			return err
		}
		moved = last != nil && len(compare(last, c.source)) > 0
		return c.putInPlace(ctx, versions, nil)
	})
	return moved, c.store.explain(varying, err)
}

const varying = "prepare a copy of the workspace with other versions of some files"

// VaryClean is Vary without the tools' caches. The outdated versions look older than any source, so that a build
// makes them anew.
//
// It returns the key of the workspace with versions, as Snapshot.Key does. That is empty if a file was saved while it
// was copied, since nobody then knows which version the copy has.
func (c *Copy) VaryClean(ctx context.Context, versions, outdated []Version) (key string, err error) {
	err = c.store.locked(ctx, func() error {
		if err := c.sync(ctx); err != nil {
			return err
		}
		copied := Snapshot{c.source}
		if !c.raced {
			key = copied.Key(versions)
		}
		return c.putInPlace(ctx, slices.Concat(versions, copied.withoutCaches()), outdated)
	})
	return key, c.store.explain(varying, err)
}

// putInPlace writes versions into a copy that has just been synced.
func (c *Copy) putInPlace(ctx context.Context, versions, outdated []Version) error {
	isOutdated := map[raw]bool{}
	for _, v := range outdated {
		isOutdated[v.path] = true
	}
	versions = c.withRestored(slices.Concat(versions, outdated))
	var steps []step
	for _, v := range versions {
		steps = append(steps, step{Path: v.path, From: c.disk.observe(v.path, -1), To: v.is})
	}
	c.stamped = unusedMtime(steps, time.Unix(0, max(time.Now().UnixNano(), c.stamped+int64(time.Second))))
	return c.rewrite(ctx, steps, func(i int, file *os.File) (int64, error) {
		v := versions[i]
		content, err := c.store.contents.content(v)
		if err != nil {
			return 0, err
		}
		_, err = file.Write(content)
		if isOutdated[v.path] {
			return v.Aged().is.Mtime, err
		}
		if _, isText := textutil.DecodeRaw(content); !isText {
			return v.is.Mtime, err
		}
		return c.stamped, err
	})
}

// withRestored adds the files that had another version last time and now go back to the workspace's, and sorts all.
func (c *Copy) withRestored(versions []Version) []Version {
	all, last := slices.Clone(versions), c.varied
	c.varied = map[raw]bool{}
	for _, v := range versions {
		c.varied[v.path] = true
	}
	for rel := range last {
		if now := c.source.find(string(rel)).stateOrNone(); !c.varied[rel] && now.Hash != "" {
			all = append(all, Version{rel, now})
		}
	}
	slices.SortFunc(all, func(a, b Version) int { return cmp.Compare(a.path, b.path) })
	return all
}

// rewrite carries out steps in the copy. fill writes the file of the ith, and returns the time that it is to have.
func (c *Copy) rewrite(
	ctx context.Context, steps []step, fill func(i int, file *os.File) (mtime int64, err error),
) error {
	// The next Sync finds these writes by their stamps, as it finds a call's.
	c.synced = false
	for _, st := range slices.Backward(steps) {
		if st.From.isDir() && st.To.isDir() {
			continue
		}
		if err := c.disk.at(st.Path, toChange, removeAll); err != nil && !absent(err) {
			return fmt.Errorf("clear %s: %w", st.Path, err)
		}
	}
	for i, st := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := c.restore(st, func(file *os.File) (int64, error) { return fill(i, file) }); err != nil {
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
func (c *Copy) restore(st step, fill func(*os.File) (mtime int64, err error)) error {
	if !st.To.exists() {
		return nil
	}
	w := writer{disk: c.disk, objects: c.store.objects}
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
