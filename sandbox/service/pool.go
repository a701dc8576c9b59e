package service

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"sandpiper/sandbox"
)

// retryDelay is how long a worker that could not start a container waits before it tries again.
const retryDelay = time.Second

// pool keeps containers warm. Each serves one request and is then destroyed.
type pool struct {
	config sandbox.Config
	offers chan lease
	// failing is set while the latest attempt to start a container has failed.
	failing atomic.Bool
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// lease is a container for one request, or the reason why there is none.
type lease struct {
	box     *sandbox.Sandbox
	err     error
	release func()
}

// openPool starts the first container itself, so that an image is built once and a broken set-up fails at once.
func openPool(ctx context.Context, config sandbox.Config, size int) (*pool, error) {
	first, err := openPrivate(ctx, config)
	if err != nil {
		return nil, err
	}
	config.Progress = nil
	// The pool outlives ctx, to serve the requests that still wait when the drain begins.
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &pool{config: config, offers: make(chan lease), stop: stop}
	p.workers.Go(func() {
		p.offer(life, first)
		p.work(life)
	})
	for range size - 1 {
		p.workers.Go(func() { p.work(life) })
	}
	return p, nil
}

// openPrivate opens a sandbox that can write to nothing that another can read.
// It checks every time, because the compose file is read every time.
func openPrivate(ctx context.Context, config sandbox.Config) (*sandbox.Sandbox, error) {
	box, err := sandbox.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	if writable := box.Info().Writable; len(writable) > 0 {
		box.Close()
		return nil, fmt.Errorf("requests could see each other's files in the writable mount %s; make it read-only", writable[0])
	}
	return box, nil
}

func (p *pool) work(ctx context.Context) {
	for ctx.Err() == nil {
		box, err := openPrivate(ctx, p.config)
		p.failing.Store(err != nil)
		if err == nil {
			p.offer(ctx, box)
			continue
		}
		// Requests hear of the failure instead of waiting for an engine that may not come back.
		retry := time.After(retryDelay)
		for waiting := true; waiting; {
			select {
			case p.offers <- lease{err: err}:
			case <-retry:
				waiting = false
			case <-ctx.Done():
				return
			}
		}
	}
}

// offer hands box to one request, and destroys it afterwards.
func (p *pool) offer(ctx context.Context, box *sandbox.Sandbox) {
	defer box.Close()
	released := make(chan struct{})
	select {
	case p.offers <- lease{box: box, release: func() { close(released) }}:
		<-released
	case <-ctx.Done():
	}
}

// take waits for a container, first come first served.
func (p *pool) take(ctx context.Context) (box *sandbox.Sandbox, release func(), err error) {
	select {
	case l := <-p.offers:
		return l.box, l.release, l.err
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

func (p *pool) close() {
	p.stop()
	p.workers.Wait()
}
