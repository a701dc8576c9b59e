package checkpoint

import (
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// findHardLinks notes for each hard-linked file a name of it that the steps leave alone.
func findHardLinks(steps []step, before, after *node) {
	if !slices.ContainsFunc(steps, func(st step) bool { return st.Group == "" && (st.From.Shared || st.To.Shared) }) {
		return
	}
	changed := map[raw]bool{}
	for _, st := range steps {
		changed[st.Path] = true
	}
	index := func(tree *node) map[stamp]raw {
		names := map[stamp]raw{}
		tree.walk(".", func(rel string, n *node) {
			if n.Shared && n.Skip == covered && !changed[raw(rel)] {
				names[n.stamp] = raw(rel)
			}
		})
		return names
	}
	from, to := index(before), index(after)
	for i := range steps {
		steps[i].FromTwin, steps[i].ToTwin = from[steps[i].From.stamp], to[steps[i].To.stamp]
	}
}

// identity is the same for all names of one version of a file, however many it had at the time.
func (s fileState) identity() fileState {
	s.Ctime, s.Shared = 0, false
	return s
}

// writtenInPlace reports whether a path has been one and the same hard-linked file through all the steps, and still is.
// Such a file is written in place again, since some of its names may lie outside the workspace.
func writtenInPlace(steps []step, now fileState) bool {
	same := func(s fileState) bool { return s.Shared && s.Inode == now.Inode }
	return now.Shared && (self() == 0 || now.UID == self()) &&
		!slices.ContainsFunc(steps, func(st step) bool { return !same(st.From) || !same(st.To) })
}

// twins lists, for each version of a hard-linked file, the names that it is known to have had.
func (h history) twins() map[fileState][]raw {
	twins := map[fileState][]raw{}
	add := func(file fileState, names ...raw) {
		if file.Shared {
			twins[file.identity()] = append(twins[file.identity()],
				slices.DeleteFunc(names, func(name raw) bool { return name == "" })...)
		}
	}
	for _, steps := range h {
		for _, st := range steps {
			add(st.From, st.FromTwin, st.Path)
			add(st.To, st.ToTwin, st.Path)
		}
	}
	return twins
}

// origins finds, for each hard-linked file that the steps bring back, a path that holds it now or is to be turned
// into it. The path is "" if there is none.
func (p *Plan) origins(steps []step) map[fileState]raw {
	origins, altered := map[fileState]raw{}, map[uint64]bool{}
	for _, st := range steps {
		if p.twins[st.To.identity()] != nil {
			origins[st.To.identity()] = ""
		}
	}
	for _, st := range steps {
		if st.To.isFile() && (st.InPlace || !st.staged()) {
			altered[st.From.Inode] = true
			if _, shared := origins[st.To.identity()]; shared {
				origins[st.To.identity()] = st.Path
			}
		}
	}
	for file := range origins {
		for _, twin := range p.twins[file] {
			if origins[file] != "" {
				break
			}
			if now := p.store.contents.observe(step{Path: twin, To: file}); now.same(file) && !altered[now.Inode] {
				origins[file] = twin
			}
		}
	}
	return origins
}

// rewrite copies a staged file into the one at the step's path.
func (w writer) rewrite(st step, staged raw) error {
	// The new name tells the next start that a half-written file is this step's work, and not the user's.
	const mark = "-begun"
	now := w.observe(st)
	switch {
	case now.same(st.To):
		return nil
	case !now.isFile() || now.Inode != st.From.Inode:
		return errChanged
	case w.disk.observe(staged+mark, -1).exists():
	case !st.still(now):
		return errChanged
	default:
		addMark := func(dir int, name string) error { return unix.Renameat(dir, name, dir, name+mark) }
		if err := w.change(staged, addMark); err != nil {
			return err
		}
	}
	return w.change(st.Path, func(dir int, name string) error {
		if now.sameContent(st.To) {
			return setAttributes(dir, name, st.To)
		}
		restore := w.disk.widen(dir, name, string(st.Path), now, toWrite)
		file, err := openAt(dir, name, unix.O_WRONLY|unix.O_NONBLOCK)
		restore()
		if err != nil {
			return err
		}
		defer file.Close()
		return w.disk.read(staged+mark, func(source *os.File, _ fileState) error {
			size, err := io.Copy(file, source)
			if err := errors.Join(err, w.objects.intercept()); err != nil {
				return err
			}
			return errors.Join(file.Truncate(size), file.Sync(), setAttributes(dir, name, st.To))
		})
	})
}
