package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"sandpiper/internal/workspace"
)

// AsWorkspace returns the copy as a workspace with checkpoints of its own, in which whole turns can run.
// Both are closed with the copy.
func (c *Copy) AsWorkspace() (*workspace.Workspace, *Store, error) {
	if c.own == nil {
		folder, err := c.store.workspace.OpenStandIn(c.Dir())
		if err != nil {
			return nil, nil, err
		}
		c.own, err = Open(folder, filepath.Join(c.slot, "checkpoints"), c.store.options)
		if err != nil {
			return nil, nil, errors.Join(err, folder.Close())
		}
		c.own.private = true
	}
	return c.own.workspace, c.own, nil
}

// Replay makes the copy equal to the workspace plus some calls that once ran in AsWorkspace,
// named by their checkpoints.
func (c *Copy) Replay(ctx context.Context, ids []string) error {
	if err := c.Sync(ctx); err != nil {
		return err
	}
	plan, err := c.own.PlanRedo(ctx, ids...)
	if err != nil {
		return err
	}
	if len(plan.Conflicts) > 0 {
		return fmt.Errorf("%s changed in the meantime; send the request again", strings.Join(plan.Conflicts, ", "))
	}
	_, err = plan.Apply(ctx, nil)
	return err
}

// Behind reports whether anyone has changed the workspace since Sync. If that cannot be told, it says yes.
func (c *Copy) Behind(ctx context.Context) bool {
	ctx = context.WithoutCancel(ctx)
	s, changed := c.store, false
	err := s.locked(ctx, func() error {
		now, err := s.refresh(ctx, s.scanner())
		changed = err == nil && len(compare(c.source, now)) > 0
		return err
	})
	return changed || err != nil
}
