package call

import (
	"context"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/tools"
)

// CopyRunner gives the scratch copy a sandbox of its own, so that calls can run there.
type CopyRunner struct {
	*checkpoint.Copy
	// Sandbox returns a sandbox whose workspace is dir, with nothing in it that an earlier run left.
	Sandbox func(ctx context.Context, dir string) (tools.Sandbox, error)
	// SandboxWithHosts is Sandbox with the allowed hosts open. It is nil if there are none.
	SandboxWithHosts func(ctx context.Context, dir string) (tools.Sandbox, error)
	// Restart, when set, ends that sandbox, so that the next one is new.
	Restart func(dir string)
}

// Reset makes the copy equal to the workspace, and returns its sandbox.
func (c *CopyRunner) Reset(ctx context.Context) (tools.Sandbox, error) {
	c.AwaitBackground(ctx)
	if err := c.Sync(ctx); err != nil {
		return nil, err
	}
	return c.CleanSandbox(ctx)
}

// CleanSandbox returns the copy's sandbox after a sync, without what any run has left outside the copy.
func (c *CopyRunner) CleanSandbox(ctx context.Context) (tools.Sandbox, error) {
	return c.Sandbox(ctx, c.Dir())
}

// EndSandbox ends the copy's sandbox, with its services.
func (c *CopyRunner) EndSandbox() {
	c.StopBackground()
	if c.Restart != nil && c.Exists() {
		c.Restart(c.Dir())
	}
}

// Site resets the copy, and returns it as a place for whole turns. Nothing of an earlier use is left, not even in /tmp.
func (c *CopyRunner) Site(ctx context.Context) (site tools.Site, err error) {
	c.EndSandbox()
	site.Sandbox, err = c.Reset(ctx)
	if err != nil {
		return site, err
	}
	site.Workspace, site.Checkpoints, err = c.AsWorkspace()
	return site, err
}
