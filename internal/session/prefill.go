package session

import (
	"context"
	"sync/atomic"

	"sandpiper/internal/assistant"
	"sandpiper/internal/conversation"
)

// prefill has the server load the model and read the fixed part of the next request, while the user types.
type prefill struct {
	user    conversation.User
	life    *lifetime
	enabled bool

	latest atomic.Pointer[prefillRequest]
	// awaited is set while a turn waits. Only then is the progress shown.
	awaited atomic.Bool
}

type prefillRequest struct {
	cancel context.CancelFunc
	done   chan struct{}
}

func (r *prefillRequest) stop() {
	if r != nil {
		r.cancel()
		<-r.done
	}
}

// start replaces any earlier prefill. It sends nothing to a remote model, where tokens may cost money.
func (p *prefill) start(a *assistant.Assistant) {
	p.latest.Load().stop()
	if !p.enabled || a.Model.Server.Provider == nil || !a.Model.Local() {
		return
	}
	ctx, cancel := context.WithCancel(p.life.ctx)
	request, send := &prefillRequest{cancel: cancel, done: make(chan struct{})}, a.Replies.Warming(ctx)
	p.latest.Store(request)
	p.life.Go(func(context.Context) {
		defer close(request.done)
		defer cancel()
		// Whatever goes wrong here also goes wrong for the first real request, which reports it.
		_ = send(ctx, func(done, total int) {
			if p.awaited.Load() {
				p.user.Show(conversation.Waiting{For: "the model", Done: done, Total: total})
			}
		})
	})
}

// afterTurn has the server read the turn again while the user reads its answer, if the next request would need that.
func (p *prefill) afterTurn(ctx context.Context, a *assistant.Assistant) {
	if ctx.Err() == nil && a.Replies.CacheIsStale() {
		p.start(a)
	}
}

// await lets the prefill end first: a server with several slots would read the same prompt again in another.
func (p *prefill) await(ctx context.Context) error {
	request := p.latest.Load()
	if request == nil || isClosed(request.done) {
		return nil
	}
	p.user.Show(conversation.Waiting{For: "the model"})
	p.awaited.Store(true)
	defer p.awaited.Store(false)
	select {
	case <-request.done:
	case <-ctx.Done():
		request.stop()
	}
	return ctx.Err()
}
