package session

import (
	"context"
	"sync/atomic"

	"sandpiper/internal/conversation"
)

// prefill has the server load the model and read the fixed part of the next request, while the user types.
// Its methods are for whoever holds the assistant.
type prefill struct {
	*core
	cancel context.CancelFunc
	done   chan struct{}
	// awaited is set while a turn waits, and so wants to see the progress.
	awaited atomic.Bool
}

// start gives up any earlier prefill. It spends no tokens that may cost money.
func (p *prefill) start() {
	p.stop()
	model := p.assistant.Model
	if !p.Interactive || model.Server.Provider == nil || !model.Local() {
		return
	}
	ctx, cancel := context.WithCancel(p.life)
	done, job := make(chan struct{}), p.assistant.Replies.Warming(ctx)
	p.cancel, p.done = cancel, done
	p.spawn(func(context.Context) {
		defer close(done)
		defer cancel()
		// Whatever goes wrong here goes wrong for the first request too, which says so.
		_ = job(ctx, func(done, total int) {
			if p.awaited.Load() {
				p.user.Show(conversation.Waiting{For: "the model", Done: done, Total: total})
			}
		})
	})
}

func (p *prefill) stop() {
	if p.done != nil {
		p.cancel()
		<-p.done
	}
}

// await lets the prefill end first: a server with several slots would read the same prompt again in another.
func (p *prefill) await(ctx context.Context) error {
	if p.done == nil || isClosed(p.done) {
		return nil
	}
	p.user.Show(conversation.Waiting{For: "the model"})
	p.awaited.Store(true)
	defer p.awaited.Store(false)
	select {
	case <-p.done:
	case <-ctx.Done():
		p.stop()
	}
	return ctx.Err()
}
