package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

var errChanged = errors.New("it has changed since")

// writer carries out steps in the workspace or in a copy.
// It renames within open folders, so that no link can redirect it, and therefore cannot use state.WriteFile.
type writer struct {
	disk    *disk
	objects *objects
	observe func(step) fileState
}

// commit carries out the steps, and adds those that it could not to skipped. Each looks at its path
// first, so running it again is safe, whatever was done to the workspace in between.
func (w writer) commit(j journal, skipped map[raw]bool) (failures error) {
	note := func(st step, err error) {
		if err == nil {
			return
		}
		skipped[st.Path] = true
		if !errors.Is(err, errChanged) && !errors.Is(err, fs.ErrExist) && !absent(err) && failures == nil {
			failures = fmt.Errorf("%s: %w", st.Path, err)
		}
	}
	for _, st := range slices.Backward(j.Steps) {
		if st.From.exists() && (!st.To.exists() || st.From.isDir() != st.To.isDir()) {
			note(st, w.remove(st))
		}
	}
	for i, st := range j.Steps {
		if st.To.exists() && !skipped[st.Path] && !st.InPlace {
			note(st, w.place(st, j.staged(i)))
		}
	}
	// Last, because it changes what the steps of the file's other names expect to find.
	for i, st := range j.Steps {
		if st.InPlace {
			note(st, w.rewrite(st, j.staged(i)))
		}
	}
	return failures
}

// still reports whether now is what a step starts from. Removing another name of a file moves its ctime.
func (st step) still(now fileState) bool {
	if st.From.Shared {
		now.Ctime = st.From.Ctime
	}
	return now.same(st.From)
}

func (w writer) remove(st step) error {
	now, flags := w.observe(st), 0
	switch {
	case !now.exists() || st.To.exists() && now.isDir() == st.To.isDir():
		return nil
	case !st.still(now):
		return errChanged
	case now.isDir():
		flags = unix.AT_REMOVEDIR
	}
	return w.change(st.Path, func(dir int, name string) error { return unix.Unlinkat(dir, name, flags) })
}

func (w writer) place(st step, staged raw) error {
	now := w.observe(st)
	switch {
	case st.staged() && !w.disk.observe(staged, -1).exists():
		return nil // moved into place before a kill
	case !st.staged() && now.sameContent(st.To):
		return w.change(st.Path, func(dir int, name string) error { return setAttributes(dir, name, st.To) })
	case now.exists() && !st.still(now), !st.staged() && !st.To.isDir():
		return errChanged
	}
	if err := w.makeParents(st.Path); err != nil {
		return err
	}
	if st.To.isDir() {
		return w.makeFolder(st.Path, st.To)
	}
	return w.disk.at(staged, toChange, func(from int, source string) error {
		return w.change(st.Path, func(dir int, name string) error {
			if err := unix.Renameat(from, source, dir, name); !errors.Is(err, unix.EXDEV) {
				return err
			}
			return w.moveAcross(staged, dir, name, st.To)
		})
	})
}

// moveAcross puts a staged file into a folder that is another mount.
func (w writer) moveAcross(staged raw, dir int, name string, to fileState) error {
	temp := path.Dir(string(staged))
	_ = unix.Unlinkat(dir, temp, 0)
	err := create(dir, temp, to, func() error {
		return w.disk.read(staged, func(file *os.File, _ fileState) error { return cloneFile(file, dir, temp) })
	})
	if err == nil {
		err = unix.Renameat(dir, temp, dir, name)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, temp, 0)
	}
	return err
}

func (w writer) change(rel raw, do func(dir int, name string) error) error {
	return w.disk.at(rel, toChange, func(dir int, name string) error {
		if err := w.objects.intercept(); err != nil {
			return err
		}
		return do(dir, name)
	})
}

func (w writer) makeFolder(rel raw, like fileState) error {
	return w.change(rel, func(dir int, name string) error {
		if err := errors.Join(unix.Mkdirat(dir, name, 0o700), w.objects.intercept()); err != nil {
			return err
		}
		return setAttributes(dir, name, like)
	})
}

// makeParents brings back folders that the user has removed since, each like the one above it.
func (w writer) makeParents(rel raw) error {
	dir := parent(rel)
	if w.disk.observe(dir, -1).exists() || dir == "." {
		return nil
	}
	if err := w.makeParents(dir); err != nil {
		return err
	}
	return w.makeFolder(dir, w.disk.observe(parent(dir), -1))
}
