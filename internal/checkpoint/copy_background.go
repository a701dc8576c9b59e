package checkpoint

import "context"

// background is work on the copy that goes on beside a turn.
type background struct {
	stop context.CancelFunc
	done chan struct{}
}

// InBackground works on the copy beside the turn.
// Whoever needs the copy meanwhile must await or stop that work first.
func (c *Copy) InBackground(ctx context.Context, work func(context.Context)) {
	c.StopBackground()
	ctx, stop := context.WithCancel(ctx)
	done := make(chan struct{})
	c.background = &background{stop, done}
	go func() {
		defer close(done)
		work(ctx)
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
