package changes

import (
	"context"

	"sandpiper/internal/tools"
)

// background is work on the copy that goes on beside a turn.
type background struct {
	stop context.CancelFunc
	done chan struct{}
}

// InBackground resets the copy and works on it, unless that fails. Whoever needs the copy meanwhile waits.
func (c *Copy) InBackground(ctx context.Context, work func(context.Context, tools.Sandbox)) {
	c.StopBackground()
	ctx, stop := context.WithCancel(ctx)
	done := make(chan struct{})
	c.background = &background{stop, done}
	go func() {
		defer close(done)
		if box, err := c.reset(ctx, nil); err == nil {
			work(ctx, box)
		}
	}()
}

// AwaitBackground returns once that work has ended. It stops the work if ctx ends first.
func (c *Copy) AwaitBackground(ctx context.Context) {
	if c.background == nil {
		return
	}
	select {
	case <-c.background.done:
	case <-ctx.Done():
	}
	c.StopBackground()
}

// StopBackground ends that work, and waits for it.
func (c *Copy) StopBackground() {
	if c.background != nil {
		c.background.stop()
		<-c.background.done
		c.background = nil
	}
}
