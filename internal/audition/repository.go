// Package audition turns a repository's past fixes into tasks, lets a program try them on copies, and judges the work.
// `sandpiper audition` and `make eval` both use it.
package audition

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/git"
	"sandpiper/internal/state"
	"sandpiper/internal/verify"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// Repository is a source of tasks. The user's repository is only read. It is not safe for concurrent use.
type Repository struct {
	// Name is that of the repository's folder.
	Name string

	git  *git.Repository
	tip  string
	user conversation.User
	// setup has a copy of the newest commit as its workspace, and that copy's image serves every task.
	setup environment.Setup
	box   sandbox.Config
	// covers are those of the box's mounts that hide installed copies of the project.
	covers []sandbox.Mount
	store  store
	// copies is the folder of this repository's copies.
	copies string
	// searchCache is the /cache of the search for tasks. It comes to hold the fixes, so no model gets it.
	searchCache *state.BuildCache
	// offered are the packages that the user was asked about in this run.
	offered []string
	// check is the user's own test command, if they named one.
	check string
	// candidates are the commits that Tasks has yet to try, and tasks those that it accepted.
	candidates []git.Past
	tasks      []Task
}

// Open prepares the repository that the workspace of s lies in. The user is asked before an image is built.
func Open(ctx context.Context, s environment.Setup, user conversation.User) (_ *Repository, err error) {
	copies := filepath.Join(state.CacheDir(), "audition-copies")
	git, err := git.OpenRepository(ctx, s.Workspace.Dir(), s.Reach(), copies)
	if errors.Is(err, workspace.ErrNoRepository) {
		return nil, fmt.Errorf("%s is in no git repository; an audition takes its tasks from git's history",
			s.Workspace.Dir())
	}
	if err != nil {
		return nil, err
	}
	id := fmt.Sprintf("%.8x", sha256.Sum256([]byte(git.Top)))
	r := &Repository{
		Name: filepath.Base(git.Top), git: git, user: user,
		store:  store{filepath.Join(state.Dir(), "auditions", id, "state.json")},
		copies: filepath.Join(copies, id),
	}
	if s.Config.Check != verify.Off {
		r.check = s.Config.Check
	}
	if err := r.prepare(ctx, s); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close removes the scratch files.
func (r *Repository) Close() {
	r.git.Close()
	if r.searchCache != nil {
		r.searchCache.Close()
	}
	if r.setup.Workspace != nil {
		r.setup.Workspace.Close()
	}
}

func (r *Repository) prepare(ctx context.Context, s environment.Setup) error {
	head, err := r.git.Head(ctx)
	if err != nil {
		return err
	}
	r.tip = head.Commit
	if r.tip == "" {
		return errors.New("this repository has no commits yet, and tasks come from its history")
	}
	r.candidates, err = r.listCandidates(ctx)
	if err != nil {
		return err
	}
	if len(r.candidates) == 0 {
		return errNoTasks
	}
	newest, err := r.copyNewest(ctx)
	if err != nil {
		return err
	}
	// Calls run unasked here, and a mount or a host could also give the fix away.
	r.setup = environment.Setup{Files: s.Files, Config: s.Config, Workspace: newest}
	r.setup.Config.Mounts, r.setup.Config.AllowHosts = nil, nil
	r.setup.Config.AllowCommands, r.setup.Config.AllowImports = nil, nil
	r.setup.Config.Fresh, r.setup.Config.KeepState = false, false
	dependencies, err := r.ensureImage(ctx, s.Images().Packages())
	if err != nil {
		return err
	}
	if err := r.store.useEnvironment(dependencies + " " + r.check); err != nil {
		return err
	}
	r.searchCache, err = r.scratchFolder()
	if err != nil {
		return err
	}
	return r.useImage(ctx)
}

// copyNewest keeps its copy at one path, since the consent to an image is remembered by the path.
func (r *Repository) copyNewest(ctx context.Context) (*workspace.Workspace, error) {
	dir, marker := filepath.Join(r.copies, "newest"), filepath.Join(r.copies, "newest.commit")
	copied, _ := os.ReadFile(marker) // a copy with no marker is made again
	if string(copied) != r.tip {
		if err := errors.Join(os.RemoveAll(marker), os.RemoveAll(dir), os.MkdirAll(r.copies, 0o700)); err != nil {
			return nil, err
		}
		if err := r.git.Export(ctx, r.tip, nil, dir); err != nil {
			return nil, fmt.Errorf("copy the newest commit: %w", err)
		}
		if err := os.WriteFile(marker, []byte(r.tip), 0o600); err != nil {
			return nil, err
		}
	}
	return workspace.OpenCopy(dir)
}

// openSandbox opens the project's sandbox on dir. cache is its /cache, or "" for an empty one.
func (r *Repository) openSandbox(ctx context.Context, dir, cache string) (*sandbox.Sandbox, error) {
	progress := environment.NewBuildProgress(r.user, "Building the image")
	defer progress.Finish()
	config := r.box
	config.Trial, config.Progress = dir, progress.Line
	if config.Project != nil {
		config.Cache = cache
	}
	return sandbox.Open(ctx, config)
}

// CheckLimit is the time that one run of a task's tests may take.
func (r *Repository) CheckLimit() time.Duration {
	_, limit := r.setup.Images().Equipment()
	return limit
}
