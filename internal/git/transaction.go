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
	t := transaction{r}
	// Objects that no branch leads to do no harm, so this may be stopped at any point.
	id, err = t.writeObjects(ctx, c)
	if err != nil {
		return "", err
	}
	ctx = context.WithoutCancel(ctx)
	if err := t.takeJournal(ctx); err != nil {
		return "", err
	}
	defer t.releaseJournal()
	intent := intent{ID: id, Commit: c}
	err = t.writeJournal(intent)
	if err == nil {
		err = t.publish(ctx, intent)
	}
	if err == nil {
		return id, t.cleanUp(id)
	}
	// A signal may have killed git just after it moved the branch.
	made, failure := t.settle(ctx, intent)
	if made && failure == nil {
		return id, nil
	}
	return "", errors.Join(err, failure)
}

// publish moves the branch, and has the index follow.
func (t transaction) publish(ctx context.Context, in intent) error {
	if err := t.lockIndex(in.ID); err != nil {
		return err
	}
	if err := t.checkUnmoved(ctx, in.Commit); err != nil {
		return err
	}
	if err := t.prepareIndex(ctx, in.Restaged); err != nil {
		return err
	}
	if err := t.moveHead(ctx, in); err != nil {
		return err
	}
	return t.replaceIndex()
}

// replaceIndex puts the prepared index in place. Git wrote that file, so state.WriteFile cannot do this.
func (t transaction) replaceIndex() error {
	return os.Rename(t.repo.inGit(nextIndex), t.repo.inGit("index"))
}

// prepareIndex writes the index with some changes beside the real one, whose place it then takes in one step.
func (t transaction) prepareIndex(ctx context.Context, changes Files) error {
	index, next := t.repo.inGit("index"), t.repo.inGit(nextIndex)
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
	return t.repo.setEntries(ctx, command{env: withIndex(next)}, changes)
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

// checkUnmoved fails if HEAD or the index has changed while the card waited.
func (t transaction) checkUnmoved(ctx context.Context, c Commit) error {
	head, err := t.repo.Head(ctx)
	if err != nil {
		return err
	}
	if head != c.Onto {
		return errors.New("another commit or branch has been checked out since this one was proposed; ask for it again")
	}
	staged, _, err := t.repo.Staged(ctx)
	for name, entry := range c.Staged {
		if err == nil && staged[name] != entry {
			return fmt.Errorf("the staged version of %s has changed since this commit was proposed; ask for it again",
				name)
		}
	}
	return err
}

// writeObjects moves just the blobs that are needed out of the scratch repository, and builds the commit on them.
func (t transaction) writeObjects(ctx context.Context, c Commit) (id string, err error) {
	var blobs strings.Builder
	for _, files := range []Files{c.Files, c.Restaged} {
		for _, entry := range files {
			if entry.Exists() {
				fmt.Fprintln(&blobs, entry.ID)
			}
		}
	}
	toRealObjects := command{env: append(withIndex(t.repo.scratchPath("commit-index")),
		"GIT_OBJECT_DIRECTORY="+filepath.Join(t.repo.Common, "objects"),
		"GIT_AUTHOR_NAME="+c.Author.Name, "GIT_AUTHOR_EMAIL="+c.Author.Address,
		"GIT_COMMITTER_NAME="+c.Committer.Name, "GIT_COMMITTER_EMAIL="+c.Committer.Address)}
	if blobs.Len() > 0 {
		name, err := t.repo.inScratch(ctx, command{input: strings.NewReader(blobs.String())}, "pack-objects", "-q",
			"--window=0", t.repo.scratchPath("new"))
		if err != nil {
			return "", err
		}
		pack, err := os.Open(t.repo.scratchPath("new-" + name + ".pack"))
		if err != nil {
			return "", err
		}
		defer pack.Close()
		unpack := command{env: toRealObjects.env, input: pack}
		if _, err := t.repo.inScratch(ctx, unpack, "unpack-objects", "-q"); err != nil {
			return "", err
		}
	}
	if _, err := t.repo.inScratch(ctx, toRealObjects, "read-tree", cmp.Or(c.Onto.Commit, "--empty")); err != nil {
		return "", err
	}
	if err := t.repo.setEntries(ctx, toRealObjects, c.Files); err != nil {
		return "", err
	}
	tree, err := t.repo.inScratch(ctx, toRealObjects, "write-tree", "--missing-ok") // a partial clone lacks blobs
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", tree}
	if c.Onto.Commit != "" {
		args = append(args, "-p", c.Onto.Commit)
	}
	toRealObjects.input = strings.NewReader(c.Message + "\n")
	id, err = t.repo.inScratch(ctx, toRealObjects, args...)
	if err != nil {
		return "", err
	}
	made, err := t.repo.Committed(ctx, id)
	for name, entry := range c.Files {
		if err == nil && made[name] != entry {
			return "", fmt.Errorf("git does not accept the file name %q; leave it out", name)
		}
	}
	return id, err
}

func (t transaction) moveHead(ctx context.Context, in intent) error {
	subject, _, _ := strings.Cut(in.Message, "\n")
	reason := "commit: " + subject[:min(len(subject), 500)]
	if in.NewBranch == "" {
		_, err := t.repo.inReal(ctx, "update-ref", "-m", reason, "HEAD", in.ID, in.Onto.Commit)
		return err
	}
	ref := "refs/heads/" + in.NewBranch
	if _, err := t.repo.inReal(ctx, "update-ref", "-m", reason, ref, in.ID, ""); err != nil {
		return err
	}
	// `git switch -` parses exactly this reflog message.
	moving := fmt.Sprintf("checkout: moving from %s to %s", cmp.Or(in.Onto.Branch, in.Onto.Commit), in.NewBranch)
	_, err := t.repo.inReal(ctx, "symbolic-ref", "-m", moving, "HEAD", ref)
	return err
}
