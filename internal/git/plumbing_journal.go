package git

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"sandpiper/internal/state"
	"sandpiper/internal/trust"
	"sandpiper/internal/workspace"
)

// Git cannot move a branch and the index in one step. So while a commit does that, these files lie in git's folder.
// The journal says what is being done. Its writer, and each git that this starts, holds a lock on it.
const (
	journalName = "sandpiper-commit"
	nextIndex   = "sandpiper-index"
)

// journalTimeout is how long to wait for another commit, or for a git that has outlived its Sandpiper.
const journalTimeout = 5 * time.Second

// intent is the content of the journal, after a first line that names the commit.
type intent struct {
	ID string
	Commit
}

func heading(id string) string { return "Sandpiper is making the commit " + id + "\n" }

func (r *Repository) inGit(name string) string { return filepath.Join(r.Git, name) }

// Recover completes or clears away a commit that was killed in the repository of dir. With none, it runs nothing.
func Recover(ctx context.Context, dir string, reach func() trust.Reach) error {
	top := workspace.RepositoryTop(dir)
	if top == "" || !exists(filepath.Join(workspace.GitDir(top), journalName)) {
		return nil
	}
	r, err := OpenRepository(ctx, dir, reach(), os.TempDir()) // which recovers
	if err == nil {
		r.Close()
	}
	return err
}

func (r *Repository) recover(ctx context.Context) error {
	if !exists(r.inGit(journalName)) {
		return nil
	}
	if err := r.takeJournal(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	defer r.releaseJournal()
	return os.Remove(r.inGit(journalName))
}

// takeJournal returns with an empty journal that only this process has. It first settles what an old one describes.
func (r *Repository) takeJournal(ctx context.Context) error {
	name := r.inGit(journalName)
	for deadline := time.Now().Add(journalTimeout); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o666)
		if err != nil {
			return err
		}
		r.journal = file
		isBusy := errors.Is(state.TryLockOpen(file), state.ErrLocked)
		opened, _ := file.Stat()
		named, _ := os.Lstat(name)
		switch {
		case isBusy, !os.SameFile(opened, named): // its last owner has removed it
		case opened.Size() == 0:
			return nil
		default:
			err = r.settleJournal(ctx)
			deadline = time.Now().Add(journalTimeout)
		}
		r.releaseJournal()
		if err != nil {
			return fmt.Errorf("an interrupted commit could not be completed: %w", err)
		}
	}
	return errors.New("another Sandpiper is making a commit in this repository; try again when it is done")
}

func (r *Repository) releaseJournal() {
	r.journal.Close()
	r.journal = nil
}

func (r *Repository) writeJournal(in intent) error {
	if _, err := r.journal.WriteString(heading(in.ID)); err != nil {
		return err
	}
	// Unlike JSON, gob keeps file names that are not UTF-8.
	return errors.Join(gob.NewEncoder(r.journal).Encode(in), r.journal.Sync())
}

func (r *Repository) settleJournal(ctx context.Context) error {
	var in intent
	reader := bufio.NewReader(r.journal)
	first, _ := reader.ReadString('\n')
	if gob.NewDecoder(reader).Decode(&in) != nil || first != heading(in.ID) {
		return os.Remove(r.inGit(journalName)) // it was cut short, so nothing else had begun
	}
	_, err := r.settle(ctx, in)
	return err
}

// settle ends a commit that stopped at any point. If HEAD has moved the index follows, and otherwise nothing stays.
func (r *Repository) settle(ctx context.Context, in intent) (made bool, err error) {
	if err := r.removeRefLocks(in); err != nil {
		return false, err
	}
	head, err := r.real(ctx, "rev-parse", "-q", "--verify", "HEAD")
	if err != nil && !errors.Is(err, errNo) {
		return false, err
	}
	if head != in.ID {
		if in.NewBranch != "" && head == in.Onto.Commit {
			// It fails, as it should, unless the branch is at this very commit.
			_, _ = r.real(ctx, "update-ref", "-d", "refs/heads/"+in.NewBranch, in.ID)
		}
		return false, r.cleanUp(in.ID)
	}
	if err := r.lockIndex(in.ID); err != nil {
		return true, err
	}
	staged, _, err := r.Staged(ctx)
	if err != nil {
		return true, err
	}
	// The user may have removed the lock, and staged something since.
	changes := maps.Clone(in.Restaged)
	maps.DeleteFunc(changes, func(name string, _ Entry) bool { return staged[name] != in.Staged[name] })
	if len(changes) > 0 {
		if err := r.prepareIndex(ctx, changes); err != nil {
			return true, err
		}
		if err := r.replaceIndex(); err != nil {
			return true, err
		}
	}
	return true, r.cleanUp(in.ID)
}

// lockIndex takes git's own lock. The lock has the journal's content, which tells it from that of any git.
func (r *Repository) lockIndex(id string) error {
	if r.holdsIndex(id) {
		return nil
	}
	journal, lock := r.inGit(journalName), r.inGit("index.lock")
	err := os.Link(journal, lock)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = copyFile(journal, lock) // not every file system has hard links
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("another git is at work in this repository; wait for it, or if none runs, remove %s", lock)
	}
	return err
}

func (r *Repository) holdsIndex(id string) bool {
	lock, err := os.OpenFile(r.inGit("index.lock"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer lock.Close()
	first, _ := bufio.NewReader(lock).ReadString('\n')
	return first == heading(id)
}

// removeRefLocks clears away after a git that was killed while it moved the branch.
func (r *Repository) removeRefLocks(in intent) error {
	branch := cmp.Or(in.NewBranch, in.Onto.Branch)
	if branch != "" && !filepath.IsLocal(branch) {
		return fmt.Errorf("%s names no branch; remove it", r.inGit(journalName))
	}
	began, err := r.journal.Stat()
	if err != nil {
		return err
	}
	for _, lock := range []string{r.inGit("HEAD.lock"), filepath.Join(r.Common, "refs/heads", branch) + ".lock"} {
		info, err := os.Lstat(lock)
		if err != nil {
			continue
		}
		// A lock may be empty, so only its time tells whose it is. That of a git which still runs is soon gone.
		after := info.ModTime().Sub(began.ModTime())
		if after <= 0 || after > journalTimeout {
			continue
		}
		time.Sleep(min(time.Second-time.Since(info.ModTime()), time.Second))
		if still, _ := os.Lstat(lock); os.SameFile(info, still) {
			if err := removeIfThere(lock); err != nil {
				return err
			}
		}
	}
	return nil
}

// cleanUp removes the journal last, since it explains the other files.
func (r *Repository) cleanUp(id string) error {
	names := []string{r.inGit(nextIndex), r.inGit(nextIndex + ".lock")}
	if r.holdsIndex(id) {
		names = append(names, r.inGit("index.lock"))
	}
	return removeIfThere(append(names, r.inGit(journalName))...)
}

func removeIfThere(names ...string) error {
	for _, name := range names {
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
