package changes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// Copy is a throwaway copy of the workspace, with a sandbox of its own. It is made on first use.
type Copy struct {
	Checkpoints *checkpoint.Store
	// Sandbox returns a sandbox whose workspace is dir, with nothing in it that an earlier run left.
	Sandbox func(ctx context.Context, dir string) (tools.Sandbox, error)
	// SandboxWithHosts is Sandbox with the allowed hosts open. It is nil if there are none.
	SandboxWithHosts func(ctx context.Context, dir string) (tools.Sandbox, error)
	// Restart, when set, ends that sandbox, so that the next one is new.
	Restart func(dir string)

	mirror *checkpoint.Mirror
	files  *os.Root
	site   tools.Site
	// background is the work that has the copy to itself, if there is any.
	background *background
}

// Reset makes the copy what the workspace would be without the given calls, and returns its sandbox.
func (c *Copy) Reset(ctx context.Context, without []*conversation.Call) (tools.Sandbox, error) {
	c.AwaitBackground(ctx)
	return c.reset(ctx, without)
}

func (c *Copy) reset(ctx context.Context, without []*conversation.Call) (_ tools.Sandbox, err error) {
	if c.mirror == nil {
		c.mirror, err = c.Checkpoints.Mirror(ctx)
	}
	if c.files == nil && err == nil {
		c.files, err = os.OpenRoot(c.mirror.Dir())
	}
	if err != nil {
		return nil, err
	}
	if ids := checkpoints(without); len(ids) > 0 {
		err = c.mirror.SyncBefore(ctx, ids)
	} else {
		err = c.mirror.Sync(ctx)
	}
	if err != nil {
		return nil, err
	}
	return c.CleanSandbox(ctx)
}

// CleanSandbox returns the copy's sandbox after Reset, without what any run has left outside the copy.
func (c *Copy) CleanSandbox(ctx context.Context) (tools.Sandbox, error) {
	return c.Sandbox(ctx, c.mirror.Dir())
}

// Dir is the copy, after Reset.
func (c *Copy) Dir() string { return c.mirror.Dir() }

// Files are the copy's, after Reset.
func (c *Copy) Files() fs.FS { return c.files.FS() }

// Changes lists what has changed in the copy since Reset.
func (c *Copy) Changes(ctx context.Context) ([]workspace.Change, error) {
	plan, err := c.mirror.Plan(ctx)
	if err != nil {
		return nil, err
	}
	return withOthers(slices.Clone(plan.Changes), plan.NotUndoable), nil
}

// Transfer is the copy's changes, ready to be made in the workspace.
type Transfer struct {
	plan      *checkpoint.Plan
	overwrite []string
}

// Confirm asks about each file that the user has changed since Reset. It returns nil if they dismiss a question.
func (c *Copy) Confirm(ctx context.Context, user conversation.Asker) (*Transfer, error) {
	plan, err := c.mirror.Plan(ctx)
	if err != nil {
		return nil, err
	}
	overwrite, answered, err := askConflicts(ctx, user, plan, "since the trial began")
	if !answered {
		return nil, err
	}
	return &Transfer{plan, overwrite}, nil
}

// Paths are all that Apply writes.
func (t *Transfer) Paths() (paths []string) {
	for _, change := range t.plan.Changes {
		paths = append(paths, "./"+change.Path) // a folder may be named ~
	}
	return paths
}

// Apply makes the changes. Its error names those that it did not make.
func (t *Transfer) Apply(ctx context.Context) error {
	applied, err := t.plan.Apply(context.WithoutCancel(ctx), t.overwrite)
	if len(applied.Skipped) > 0 {
		err = errors.Join(err, fmt.Errorf("the user changed these since, and they were left alone: %s", strings.Join(applied.Skipped, ", ")))
	}
	if left := withOthers(slices.Clip(t.plan.Changes), t.plan.NotUndoable)[len(t.plan.Changes):]; len(left) > 0 {
		err = errors.Join(err, errors.New(reasons(left)))
	}
	return err
}

// Close frees the copy for another process.
func (c *Copy) Close() {
	c.StopBackground()
	if c.files != nil {
		c.files.Close()
	}
	if c.site.Workspace != nil {
		c.site.Checkpoints.Close()
		c.site.Workspace.Close()
	}
	if c.mirror != nil {
		c.mirror.Close()
	}
}
