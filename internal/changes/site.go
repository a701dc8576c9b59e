package changes

import (
	"context"
	"fmt"
	"strings"

	"sandpiper/internal/tools"
)

// Site makes the copy equal to the workspace, and returns it as a place for whole turns. Nothing of an earlier use is left, also not in /tmp.
func (c *Copy) Site(ctx context.Context) (_ tools.Site, err error) {
	c.StopBackground()
	if c.Restart != nil && c.mirror != nil {
		c.Restart(c.mirror.Dir())
	}
	c.site.Sandbox, err = c.Reset(ctx, nil)
	if err == nil && c.site.Workspace == nil {
		c.site.Workspace, c.site.Checkpoints, err = c.mirror.Open()
	}
	return c.site, err
}

// Replay makes the copy what the workspace would be with some calls that once ran on Site, named by their checkpoints.
func (c *Copy) Replay(ctx context.Context, checkpoints []string) error {
	if err := c.mirror.Sync(ctx); err != nil {
		return err
	}
	plan, err := c.site.Checkpoints.PlanRedo(ctx, checkpoints...)
	if err != nil {
		return err
	}
	if len(plan.Conflicts) > 0 {
		return fmt.Errorf("%s changed in the meantime; send the request again", strings.Join(plan.Conflicts, ", "))
	}
	_, err = plan.Apply(ctx, nil)
	return err
}

// Behind reports whether the workspace may have changed since the copy was made.
func (c *Copy) Behind(ctx context.Context) bool {
	behind, err := c.mirror.Behind(context.WithoutCancel(ctx))
	return behind || err != nil
}
