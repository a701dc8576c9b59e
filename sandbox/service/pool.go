package service

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"sandpiper/sandbox"
)

const (
	// retryDelay is how long a worker that could not start a container waits before it tries again.
	retryDelay = time.Second
	// maxAge retires a container well before a Pod's deadline could cut a call short.
	maxAge = 30 * time.Minute
)

// pool keeps containers warm. Each serves one request and is then destroyed, or with reuse, scrubbed.
type pool struct {
	config  sandbox.Config
	reuse   bool
	metrics *metrics
	offers  chan lease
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
func openPool(ctx context.Context, c Config, m *metrics) (*pool, error) {
	p := &pool{config: c.Sandbox, reuse: c.Reuse, metrics: m, offers: make(chan lease)}
	first, err := p.open(ctx)
	if err != nil {
		return nil, err
	}
	for _, warning := range first.Info().Warnings {
		c.Warn(warning)
	}
	p.config.Progress = nil
	// The pool outlives ctx, to serve the requests that still wait when the drain begins.
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	p.stop = stop
	p.workers.Go(func() {
		p.serve(life, first)
		p.work(life)
	})
	for range c.Workers - 1 {
		p.workers.Go(func() { p.work(life) })
	}
	return p, nil
}

// open opens a sandbox that can write to nothing that another can read.
// It checks every time, because the compose file is read every time.
func (p *pool) open(ctx context.Context) (*sandbox.Sandbox, error) {
	box, err := sandbox.Open(ctx, p.config)
	if err != nil {
		return nil, err
	}
	if writable := box.Info().Writable; len(writable) > 0 {
		err = fmt.Errorf("requests could see each other's files in the writable mount %s; make it read-only",
			writable[0])
	} else if p.reuse {
		err = box.Scrub(ctx)
		if err != nil {
			err = fmt.Errorf("%w; fix that, or leave out --reuse", err)
		}
	}
	if err != nil {
		box.Close()
		return nil, err
	}
	p.metrics.add(sandboxes, 1, "event", "started")
	return box, nil
}

func (p *pool) work(ctx context.Context) {
	for ctx.Err() == nil {
		box, err := p.open(ctx)
		p.failing.Store(err != nil)
		if err == nil {
			p.serve(ctx, box)
			continue
		}
		p.metrics.add(sandboxes, 1, "event", "failed")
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

// serve hands box to requests for as long as it is as good as new, and then destroys it while the next one starts.
func (p *pool) serve(ctx context.Context, box *sandbox.Sandbox) {
	defer p.workers.Go(func() { box.Close() })
	unexpired, cancel := context.WithTimeout(ctx, maxAge)
	defer cancel()
	for p.offer(unexpired, box) && p.reuse && box.Scrub(unexpired) == nil {
		p.metrics.add(sandboxes, 1, "event", "reused")
	}
}

// offer reports whether a request took box, and returns when that is done with it.
func (p *pool) offer(ctx context.Context, box *sandbox.Sandbox) bool {
	released := make(chan struct{})
	p.metrics.add(ready, 1)
	select {
	case p.offers <- lease{box: box, release: func() { close(released) }}:
		p.metrics.add(ready, -1)
		<-released
		return true
	case <-ctx.Done():
		p.metrics.add(ready, -1)
		return false
	}
}

// take waits for a container, first come first served.
func (p *pool) take(ctx context.Context) (box *sandbox.Sandbox, release func(), err error) {
	p.metrics.add(waiting, 1)
	defer p.metrics.add(waiting, -1)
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
