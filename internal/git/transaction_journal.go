package git

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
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

const journalVersion = 1

// journalTimeout is how long to wait for another commit, or for a git that has outlived its Sandpiper.
const journalTimeout = 5 * time.Second

// transaction changes the user's repository for one commit, so that even after a kill it is made whole or not at all.
type transaction struct{ repo *Repository }

// intent is the content of the journal, after a first line that names the commit.
type intent struct {
	// Version is 0 in the first journals, whose format is that of version 1.
	Version int
	ID      string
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

func (t transaction) recover(ctx context.Context) error {
	if !exists(t.repo.inGit(journalName)) {
		return nil
	}
	if err := t.takeJournal(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	defer t.releaseJournal()
	return os.Remove(t.repo.inGit(journalName))
}

// takeJournal returns with an empty journal that only this process has. It first settles what an old one describes.
func (t transaction) takeJournal(ctx context.Context) error {
	name := t.repo.inGit(journalName)
	for deadline := time.Now().Add(journalTimeout); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o666)
		if err != nil {
			return err
		}
		t.repo.journal = file
		isBusy := errors.Is(state.TryLockOpen(file), state.ErrLocked)
		opened, _ := file.Stat()
		named, _ := os.Lstat(name)
		switch {
		case isBusy, !os.SameFile(opened, named): // its last owner has removed it
		case opened.Size() == 0:
			return nil
		default:
			err = t.settleJournal(ctx)
			deadline = time.Now().Add(journalTimeout)
		}
		t.releaseJournal()
		if err != nil {
			return fmt.Errorf("an interrupted commit could not be completed: %w", err)
		}
	}
	return errors.New("another Sandpiper is making a commit in this repository; try again when it is done")
}

func (t transaction) releaseJournal() {
	t.repo.journal.Close()
	t.repo.journal = nil
}

func (t transaction) writeJournal(in intent) error {
	in.Version = journalVersion
	if _, err := t.repo.journal.WriteString(heading(in.ID)); err != nil {
		return err
	}
	// Unlike JSON, gob keeps file names that are not UTF-8.
	return errors.Join(gob.NewEncoder(t.repo.journal).Encode(in), t.repo.journal.Sync())
}

func readJournal(journal io.Reader) (in intent, isWhole bool) {
	reader := bufio.NewReader(journal)
	first, _ := reader.ReadString('\n')
	err := gob.NewDecoder(reader).Decode(&in)
	return in, err == nil && first == heading(in.ID)
}

func (t transaction) settleJournal(ctx context.Context) error {
	in, isWhole := readJournal(t.repo.journal)
	if !isWhole {
		return os.Remove(t.repo.inGit(journalName)) // it was cut short, so nothing else had begun
	}
	if err := state.CheckVersion(t.repo.inGit(journalName), in.Version, journalVersion); err != nil {
		return err
	}
	_, err := t.settle(ctx, in)
	return err
}

// settle ends a commit that stopped at any point. If HEAD has moved the index follows, and otherwise nothing stays.
func (t transaction) settle(ctx context.Context, in intent) (made bool, err error) {
	if err := t.removeRefLocks(in); err != nil {
		return false, err
	}
	head, err := t.repo.inReal(ctx, "rev-parse", "-q", "--verify", "HEAD")
	if err != nil && !errors.Is(err, errAnsweredNo) {
		return false, err
	}
	if head != in.ID {
		if in.NewBranch != "" && head == in.Onto.Commit {
			// It fails, as it should, unless the branch is at this very commit.
			_, _ = t.repo.inReal(ctx, "update-ref", "-d", "refs/heads/"+in.NewBranch, in.ID)
		}
		return false, t.cleanUp(in.ID)
	}
	if err := t.lockIndex(in.ID); err != nil {
		return true, err
	}
	staged, _, err := t.repo.Staged(ctx)
	if err != nil {
		return true, err
	}
	// The user may have removed the lock, and staged something since.
	changes := maps.Clone(in.Restaged)
	maps.DeleteFunc(changes, func(name string, _ Entry) bool { return staged[name] != in.Staged[name] })
	if len(changes) > 0 {
		if err := t.prepareIndex(ctx, changes); err != nil {
			return true, err
		}
		if err := t.replaceIndex(); err != nil {
			return true, err
		}
	}
	return true, t.cleanUp(in.ID)
}

// lockIndex takes git's own lock. The lock has the journal's content, which tells it from that of any git.
func (t transaction) lockIndex(id string) error {
	if t.holdsIndex(id) {
		return nil
	}
	journal, lock := t.repo.inGit(journalName), t.repo.inGit("index.lock")
	err := os.Link(journal, lock)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = copyFile(journal, lock) // not every file system has hard links
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("another git command is running in this repository; "+
			"wait for it, or if none is running, remove %s", lock)
	}
	return err
}

func (t transaction) holdsIndex(id string) bool {
	lock, err := os.OpenFile(t.repo.inGit("index.lock"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer lock.Close()
	first, _ := bufio.NewReader(lock).ReadString('\n')
	return first == heading(id)
}

// removeRefLocks clears away after a git that was killed while it moved the branch.
func (t transaction) removeRefLocks(in intent) error {
	branch := cmp.Or(in.NewBranch, in.Onto.Branch)
	if branch != "" && !filepath.IsLocal(branch) {
		return fmt.Errorf("%s names no branch; remove it", t.repo.inGit(journalName))
	}
	began, err := t.repo.journal.Stat()
	if err != nil {
		return err
	}
	for _, lock := range []string{t.repo.inGit("HEAD.lock"),
		filepath.Join(t.repo.Common, "refs/heads", branch) + ".lock"} {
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
func (t transaction) cleanUp(id string) error {
	names := []string{t.repo.inGit(nextIndex), t.repo.inGit(nextIndex + ".lock")}
	if t.holdsIndex(id) {
		names = append(names, t.repo.inGit("index.lock"))
	}
	return removeIfThere(append(names, t.repo.inGit(journalName))...)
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
