package git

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
// If the process is killed meanwhile, Recover makes it all or nothing.
func (r *Repository) Commit(ctx context.Context, c Commit) (id string, err error) {
	if err := errors.Join(r.refuseLinks(), r.readSettings(ctx)); err != nil {
		return "", err
	}
	// Objects that no branch leads to do no harm, so this may be stopped at any point.
	id, err = r.writeObjects(ctx, c)
	if err != nil {
		return "", err
	}
	ctx = context.WithoutCancel(ctx)
	if err := r.takeJournal(ctx); err != nil {
		return "", err
	}
	defer r.releaseJournal()
	intent := intent{ID: id, Commit: c}
	err = r.writeJournal(intent)
	if err == nil {
		err = r.publish(ctx, intent)
	}
	if err == nil {
		return id, r.cleanUp(id)
	}
	// A signal may have killed git just after it moved the branch.
	made, failure := r.settle(ctx, intent)
	if made && failure == nil {
		return id, nil
	}
	return "", errors.Join(err, failure)
}

// publish moves the branch, and has the index follow.
func (r *Repository) publish(ctx context.Context, in intent) error {
	if err := r.lockIndex(in.ID); err != nil {
		return err
	}
	if err := r.checkUnmoved(ctx, in.Commit); err != nil {
		return err
	}
	if err := r.prepareIndex(ctx, in.Restaged); err != nil {
		return err
	}
	if err := r.moveHead(ctx, in); err != nil {
		return err
	}
	return r.replaceIndex()
}

// replaceIndex puts the prepared index in place. Git wrote that file, so state.WriteFile cannot do this.
func (r *Repository) replaceIndex() error { return os.Rename(r.inGit(nextIndex), r.inGit("index")) }

// prepareIndex writes the index with some changes beside the real one, whose place it then takes in one step.
func (r *Repository) prepareIndex(ctx context.Context, changes Files) error {
	index, next := r.inGit("index"), r.inGit(nextIndex)
	if err := removeIfThere(next, next+".lock"); err != nil {
		return err
	}
	info, err := os.Stat(index)
	if err == nil {
		// By the index's time, git knows which entries were too fresh to be trusted.
		err = errors.Join(copyFile(index, next), os.Chtimes(next, info.ModTime(), info.ModTime()))
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil {
		return err
	}
	return r.setEntries(ctx, command{env: withIndex(next)}, changes)
}

// copyFile fails if the target exists.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// checkUnmoved looks at what may have changed while the card waited.
func (r *Repository) checkUnmoved(ctx context.Context, c Commit) error {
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
	id, err = r.apart(ctx, inReal, args...)
	if err != nil {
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

func (r *Repository) moveHead(ctx context.Context, in intent) error {
	subject, _, _ := strings.Cut(in.Message, "\n")
	reason := "commit: " + subject[:min(len(subject), 500)]
	if in.NewBranch == "" {
		_, err := r.real(ctx, "update-ref", "-m", reason, "HEAD", in.ID, in.Onto.Commit)
		return err
	}
	ref := "refs/heads/" + in.NewBranch
	if _, err := r.real(ctx, "update-ref", "-m", reason, ref, in.ID, ""); err != nil {
		return err
	}
	// `git switch -` reads these very words.
	moving := fmt.Sprintf("checkout: moving from %s to %s", cmp.Or(in.Onto.Branch, in.Onto.Commit), in.NewBranch)
	_, err := r.real(ctx, "symbolic-ref", "-m", moving, "HEAD", ref)
	return err
}
