package plumbing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Commit is all that a commit is made of.
type Commit struct {
	Message           string
	Author, Committer Person
	// Onto must still be checked out. NewBranch, when set, is started there.
	Onto      Head
	NewBranch string
	// Files are the entries that change in the commit. In the index, those in Staged become those in Restaged.
	Files, Staged, Restaged Files
}

// Commit makes the commit and returns its id. After an error, the branches and the index are as they were.
func (r *Repository) Commit(ctx context.Context, c Commit) (id string, err error) {
	// A git that is killed leaves its locks behind, and all of this is quick.
	ctx = context.WithoutCancel(ctx)
	index := filepath.Join(r.Git, "index")
	lock := index + ".lock"
	if err := lockIndex(index, lock); err != nil {
		return "", err
	}
	defer func() {
		if err != nil {
			_ = os.Remove(lock)
		}
	}()
	if err := r.checkUnmoved(ctx, c); err != nil {
		return "", err
	}
	if id, err = r.writeObjects(ctx, c); err != nil {
		return "", err
	}
	next := lock
	if _, err := os.Lstat(index); err != nil {
		next = r.own("first-index") // git takes the empty lock for a damaged index
	}
	if err := r.setEntries(ctx, command{env: withIndex(next)}, c.Restaged); err != nil {
		return "", err
	}
	if next != lock {
		if err := copyFile(next, lock, os.O_TRUNC); err != nil {
			return "", err
		}
	}
	if err := r.moveHead(ctx, c, id); err != nil {
		return "", err
	}
	if err := os.Rename(lock, index); err != nil {
		return "", fmt.Errorf("the commit %s was made, but the index could not follow: %w; `git reset` mends that", id, err)
	}
	return id, nil
}

// lockIndex takes git's own lock, and fills it with the index if there is one.
func lockIndex(index, lock string) error {
	err := copyFile(os.DevNull, lock, os.O_CREATE|os.O_EXCL)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("another git is at work in this repository; wait for it, or if none runs, remove %s", lock)
	} else if err != nil {
		return err
	}
	info, err := os.Stat(index)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		// By the index's time, git knows which entries were too fresh to be trusted.
		err = errors.Join(copyFile(index, lock, os.O_TRUNC), os.Chtimes(lock, info.ModTime(), info.ModTime()))
	}
	if err != nil {
		_ = os.Remove(lock)
	}
	return err
}

func copyFile(from, to string, flags int) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|flags, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// checkUnmoved looks at what may have changed while the card waited.
func (r *Repository) checkUnmoved(ctx context.Context, c Commit) error {
	if err := errors.Join(r.refuseLinks(), r.readSettings(ctx)); err != nil {
		return err
	}
	head, err := r.Head(ctx)
	if err != nil {
		return err
	}
	if head != c.Onto {
		return errors.New("another commit or branch has been checked out since this one was proposed; ask for it again")
	}
	staged, _, err := r.Staged(ctx)
	for name, entry := range c.Staged {
		if err == nil && staged[name] != entry {
			return fmt.Errorf("what is staged of %s has changed since this commit was proposed; ask for it again", name)
		}
	}
	return err
}

// writeObjects moves just the blobs that are needed out of the scratch repository, and builds the commit on them.
func (r *Repository) writeObjects(ctx context.Context, c Commit) (id string, err error) {
	var blobs strings.Builder
	for _, files := range []Files{c.Files, c.Restaged} {
		for _, entry := range files {
			if entry.Exists() {
				fmt.Fprintln(&blobs, entry.ID)
			}
		}
	}
	inReal := command{env: append(withIndex(r.own("commit-index")), "GIT_OBJECT_DIRECTORY="+filepath.Join(r.Common, "objects"),
		"GIT_AUTHOR_NAME="+c.Author.Name, "GIT_AUTHOR_EMAIL="+c.Author.Address,
		"GIT_COMMITTER_NAME="+c.Committer.Name, "GIT_COMMITTER_EMAIL="+c.Committer.Address)}
	if blobs.Len() > 0 {
		name, err := r.apart(ctx, command{input: strings.NewReader(blobs.String())}, "pack-objects", "-q", "--window=0", r.own("new"))
		if err != nil {
			return "", err
		}
		pack, err := os.Open(r.own("new-" + name + ".pack"))
		if err != nil {
			return "", err
		}
		defer pack.Close()
		if _, err := r.apart(ctx, command{env: inReal.env, input: pack}, "unpack-objects", "-q"); err != nil {
			return "", err
		}
	}
	if _, err := r.apart(ctx, inReal, "read-tree", cmp.Or(c.Onto.Commit, "--empty")); err != nil {
		return "", err
	}
	if err := r.setEntries(ctx, inReal, c.Files); err != nil {
		return "", err
	}
	tree, err := r.apart(ctx, inReal, "write-tree", "--missing-ok") // a partial clone lacks blobs
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", tree}
	if c.Onto.Commit != "" {
		args = append(args, "-p", c.Onto.Commit)
	}
	inReal.input = strings.NewReader(c.Message + "\n")
	if id, err = r.apart(ctx, inReal, args...); err != nil {
		return "", err
	}
	made, err := r.Committed(ctx, id)
	for name, entry := range c.Files {
		if err == nil && made[name] != entry {
			return "", fmt.Errorf("git takes no such file as %q; leave it out", name)
		}
	}
	return id, err
}

func (r *Repository) moveHead(ctx context.Context, c Commit, id string) error {
	subject, _, _ := strings.Cut(c.Message, "\n")
	reason := "commit: " + subject[:min(len(subject), 500)]
	if c.NewBranch == "" {
		_, err := r.real(ctx, "update-ref", "-m", reason, "HEAD", id, c.Onto.Commit)
		return err
	}
	ref := "refs/heads/" + c.NewBranch
	if _, err := r.real(ctx, "update-ref", "-m", reason, ref, id, ""); err != nil {
		return err
	}
	// `git switch -` reads these very words.
	moving := fmt.Sprintf("checkout: moving from %s to %s", cmp.Or(c.Onto.Branch, c.Onto.Commit), c.NewBranch)
	_, err := r.real(ctx, "symbolic-ref", "-m", moving, "HEAD", ref)
	if err != nil {
		_, _ = r.real(ctx, "update-ref", "-d", ref, id)
	}
	return err
}
