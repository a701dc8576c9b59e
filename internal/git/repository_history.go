package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Past is a commit with one parent, and the files in which the two differ.
type Past struct {
	ID, Parent, Subject string
	// Before and After have the same paths. A file that was added or deleted is the zero Entry on one side.
	Before, After Files
}

// History lists the newest commits that lead to tip, without merges and first commits.
func (r *Repository) History(ctx context.Context, tip string, most int) ([]Past, error) {
	out, err := r.log(ctx, tip, most, "--raw", "--no-abbrev", "--no-renames", "--min-parents=1", "--format=%H %P %s")
	var history []Past
	for fields := records(out); len(fields) > 0; fields = fields[1:] {
		facts, isFile := strings.CutPrefix(strings.TrimPrefix(fields[0], "\n"), ":")
		if !isFile {
			words := strings.SplitN(facts, " ", 3)
			history = append(history, Past{words[0], words[1], words[2], Files{}, Files{}})
			continue
		}
		fields = fields[1:]
		name, words, past := fields[0], strings.Fields(facts), history[len(history)-1]
		past.Before[name], past.After[name] = entryOf(words[0], words[2]), entryOf(words[1], words[3])
	}
	return history, err
}

// Subjects returns the subjects of the newest commits that lead to tip, without merges. An unborn branch has none.
func (r *Repository) Subjects(ctx context.Context, tip string, most int) ([]string, error) {
	if tip == "" {
		return nil, nil
	}
	out, err := r.log(ctx, tip, most, "--format=%s")
	return records(out), err
}

func (r *Repository) log(ctx context.Context, tip string, most int, options ...string) (string, error) {
	// Without this list, git would look for the parents that a shallow clone lacks.
	err := os.Symlink(filepath.Join(r.Common, "shallow"), r.scratchPath("shallow"))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	args := append([]string{"log", "-z", "--no-merges", fmt.Sprint("--max-count=", most)}, options...)
	return r.inScratch(ctx, command{}, append(args, tip, "--")...)
}

func entryOf(mode, id string) Entry {
	if mode == "000000" {
		return Entry{}
	}
	return Entry{mode, id}
}

// Export makes a new repository in dir, which must not exist. Its only commit has the files of commit with changes
// applied, and is checked out. It holds no other object, and nothing in it leads back to this repository.
func (r *Repository) Export(ctx context.Context, commit string, changes Files, dir string) error {
	git := filepath.Join(dir, ".git")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	for _, folder := range []string{"objects/pack", "refs/heads"} {
		if err := os.MkdirAll(filepath.Join(git, folder), 0o755); err != nil {
			return err
		}
	}
	c := command{dir: dir, env: withIndex(filepath.Join(git, "index"))}
	if _, err := r.inScratch(ctx, c, "read-tree", commit); err != nil {
		return err
	}
	if err := r.setEntries(ctx, c, changes); err != nil {
		return err
	}
	tree, err := r.inScratch(ctx, c, "write-tree")
	if err != nil {
		return err
	}
	only, err := r.inScratch(ctx, c,
		"-c", "user.name=Sandpiper", "-c", "user.email=sandpiper@localhost", "commit-tree", "-m", "Start", tree)
	if err != nil {
		return err
	}
	if _, err := r.inScratch(ctx, c, "checkout-index", "--all", "--index"); err != nil {
		return err
	}
	pack, err := r.pack(ctx, only)
	if err != nil {
		return err
	}
	config, err := os.ReadFile(r.scratchPath("config"))
	if err != nil {
		return err
	}
	err = errors.Join(
		os.WriteFile(filepath.Join(git, "config"), config, 0o644),
		os.WriteFile(filepath.Join(git, "HEAD"), []byte("ref: refs/heads/main\n"), 0o644),
		os.WriteFile(filepath.Join(git, "refs/heads/main"), []byte(only+"\n"), 0o644),
		os.CopyFS(filepath.Join(git, "objects/pack"), os.DirFS(pack)),
	)
	return errors.Join(err, os.RemoveAll(pack))
}

// pack packs the objects of a commit in a new scratch folder. Git cannot write a pack to another file system.
func (r *Repository) pack(ctx context.Context, commit string) (dir string, err error) {
	dir, err = os.MkdirTemp(r.scratch, "pack-")
	if err != nil {
		return "", err
	}
	c := command{input: strings.NewReader(commit + "\n")}
	_, err = r.inScratch(ctx, c, "pack-objects", "--quiet", "--revs", "--window=0", filepath.Join(dir, "pack"))
	return dir, err
}
