package changes

import (
	"context"

	"sandpiper/internal/checkpoint"
)

// Vary makes the copy the workspace but for the given versions, and reports whether the workspace has changed meanwhile.
// It comes after Reset, whose sandbox stays good.
func (c *Copy) Vary(ctx context.Context, versions []checkpoint.Version) (moved bool, err error) {
	return c.mirror.SyncWith(ctx, versions)
}
