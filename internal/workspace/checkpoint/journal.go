package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"sandpiper/internal/workspace"
)

// journal is a plan under way. With no steps it is rolled back after a kill; with steps it is finished.
type journal struct {
	// Staging is the folder that holds new files, each named by its step's index.
	Staging raw    `json:"staging"`
	Steps   []step `json:"steps,omitempty"`
}

var errChanged = errors.New("it has changed since")

// replayJournal returns the paths of the plan that it finished, if any.
func (s *Store) replayJournal() (map[raw]bool, error) {
	var j journal
	switch err := readJSON(s.path("journal"), &j); {
	case errors.Is(err, errDamaged), err == nil && !strings.HasPrefix(string(j.Staging), workspace.TempPrefix):
		s.notices = append(s.notices, "An undo or apply was interrupted and its journal is damaged; run it again.")
		return nil, os.Remove(s.path("journal"))
	case err != nil:
		return nil, ignoreMissing(err)
	case len(j.Steps) == 0:
		s.notices = append(s.notices, "An undo or apply was interrupted before it changed anything.")
		return nil, s.closeJournal(j)
	}
	skipped, replayed := map[raw]bool{}, map[raw]bool{}
	err := s.commit(j, skipped)
	notice := "An undo or apply was interrupted, and is now finished."
	for _, st := range j.Steps {
		if replayed[st.Path] = !skipped[st.Path]; skipped[st.Path] {
			notice += fmt.Sprintf(" Left as it is: %q.", st.Path)
		}
	}
	if err != nil {
		notice += " " + err.Error()
	}
	s.notices = append(s.notices, notice)
	return replayed, s.closeJournal(j)
}

func (s *Store) closeJournal(j journal) error {
	if err := s.disk.at(j.Staging, toChange, removeAll); err != nil {
		return fmt.Errorf("remove %s from the workspace: %w", j.Staging, err)
	}
	s.forgetWidened()
	return ignoreMissing(os.Remove(s.path("journal")))
}

// commit carries out the steps, and adds those that it could not to skipped. Each looks at its path
// first, so running it again is safe, whatever was done to the workspace in between.
func (s *Store) commit(j journal, skipped map[raw]bool) (failures error) {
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
			note(st, s.remove(st))
		}
	}
	for i, st := range j.Steps {
		if st.To.exists() && !skipped[st.Path] {
			note(st, s.place(st, j.Staging+"/"+raw(strconv.Itoa(i))))
		}
	}
	return failures
}

// still reports whether now is what a step starts from. Removing another name of a file moves its ctime.
func (st step) still(now state) bool {
	if st.From.Shared {
		now.Ctime = st.From.Ctime
	}
	return now.same(st.From)
}

func (s *Store) remove(st step) error {
	now, flags := s.observe(st), 0
	switch {
	case !now.exists() || st.To.exists() && now.isDir() == st.To.isDir():
		return nil
	case !st.still(now):
		return errChanged
	case now.isDir():
		flags = unix.AT_REMOVEDIR
	}
	return s.change(st.Path, func(dir int, name string) error { return unix.Unlinkat(dir, name, flags) })
}

func (s *Store) place(st step, staged raw) error {
	now := s.observe(st)
	switch {
	case st.staged() && !s.disk.observe(staged, -1).exists():
		return nil // moved into place before a kill
	case !st.staged() && now.sameContent(st.To):
		return s.change(st.Path, func(dir int, name string) error { return setAttributes(dir, name, st.To) })
	case now.exists() && !st.still(now), !st.staged() && !st.To.isDir():
		return errChanged
	}
	if err := s.makeParents(st.Path); err != nil {
		return err
	}
	if st.To.isDir() {
		return s.makeFolder(st.Path, st.To)
	}
	return s.disk.at(staged, toChange, func(from int, source string) error {
		return s.change(st.Path, func(dir int, name string) error {
			if err := unix.Renameat(from, source, dir, name); !errors.Is(err, unix.EXDEV) {
				return err
			}
			return s.moveAcross(staged, dir, name, st.To)
		})
	})
}

// moveAcross puts a staged file into a folder that is another mount.
func (s *Store) moveAcross(staged raw, dir int, name string, to state) error {
	temp := path.Dir(string(staged))
	_ = unix.Unlinkat(dir, temp, 0)
	err := create(dir, temp, to, func() error {
		return s.disk.read(staged, func(file *os.File, _ state) error { return cloneFile(file, dir, temp) })
	})
	if err == nil {
		err = unix.Renameat(dir, temp, dir, name)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, temp, 0)
	}
	return err
}

func (s *Store) change(rel raw, do func(dir int, name string) error) error {
	return s.disk.at(rel, toChange, func(dir int, name string) error {
		if err := s.objects.intercept(); err != nil {
			return err
		}
		return do(dir, name)
	})
}

func (s *Store) makeFolder(rel raw, like state) error {
	return s.change(rel, func(dir int, name string) error {
		if err := errors.Join(unix.Mkdirat(dir, name, 0o700), s.objects.intercept()); err != nil {
			return err
		}
		return setAttributes(dir, name, like)
	})
}

// makeParents brings back folders that the user has removed since, each like the one above it.
func (s *Store) makeParents(rel raw) error {
	dir := parent(rel)
	if s.disk.observe(dir, -1).exists() || dir == "." {
		return nil
	}
	if err := s.makeParents(dir); err != nil {
		return err
	}
	return s.makeFolder(dir, s.disk.observe(parent(dir), -1))
}
