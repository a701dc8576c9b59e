package ui

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
)

// crew owns the screen's goroutines. A panic or failure in one ends them all, and becomes Run's error.
type crew struct {
	ctx    context.Context
	cancel context.CancelFunc
	all    sync.WaitGroup

	mu  sync.Mutex
	err error
}

func newCrew(ctx context.Context) *crew {
	c := &crew{}
	c.ctx, c.cancel = context.WithCancel(ctx)
	return c
}

func (c *crew) start(f func()) { c.all.Go(func() { c.guard(f) }) }

func (c *crew) guard(f func()) {
	defer func() {
		if r := recover(); r != nil {
			c.fail(fmt.Errorf("panic: %v\n\n%s", r, debug.Stack()))
		}
	}()
	f()
}

// fail ignores nil, and errors that only report our own cancellation.
func (c *crew) fail(err error) {
	if err == nil || (c.ctx.Err() != nil && errors.Is(err, c.ctx.Err())) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = errors.Join(c.err, err)
	c.cancel()
}

func (c *crew) wait() error {
	c.all.Wait()
	return c.err
}
