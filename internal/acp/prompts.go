package acp

import (
	"context"
	"sync"
)

// prompts lets one prompt run at a time, and keeps questions within one: outside a prompt an editor expects none.
type prompts struct {
	mu      sync.Mutex
	changed *sync.Cond
	// current is the running prompt's context, or nil.
	current context.Context
	stop    context.CancelFunc
	// asking is set while the running prompt takes questions.
	asking bool
	// questions counts those that wait for a prompt, or for their answer.
	questions int
}

// ofPrompt marks the contexts that come from a prompt's.
type ofPrompt struct{}

func newPrompts() *prompts {
	p := &prompts{}
	p.changed = sync.NewCond(&p.mu)
	return p
}

func (p *prompts) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

// waitUntil blocks until holds is true or ctx ends. The caller must hold mu.
func (p *prompts) waitUntil(ctx context.Context, holds func() bool) {
	defer context.AfterFunc(ctx, func() { p.update(func() {}) })()
	for ctx.Err() == nil && !holds() {
		p.changed.Wait()
	}
}

func (p *prompts) begin(ctx context.Context) (_ context.Context, began bool) {
	p.update(func() {
		began = p.current == nil
		if began {
			ctx, p.stop = context.WithCancel(context.WithValue(ctx, ofPrompt{}, true))
			p.current = ctx
		}
	})
	return ctx, began
}

func (p *prompts) takeQuestions() { p.update(func() { p.asking = true }) }

// awaitAnswers keeps the prompt open for the questions of work in the background.
func (p *prompts) awaitAnswers() {
	p.update(func() {
		p.waitUntil(p.current, func() bool { return p.questions == 0 })
		p.asking = false
	})
}

func (p *prompts) end() {
	p.update(func() {
		p.stop()
		p.current = nil
	})
}

func (p *prompts) cancel() {
	p.update(func() {
		if p.current != nil {
			p.stop()
		}
	})
}

func (p *prompts) running() (running bool) {
	p.update(func() { running = p.current != nil })
	return running
}

// within waits until a prompt is running, and then calls ask, which reports whether the editor cancelled that prompt.
// A question from background work survives a cancelled prompt, and is asked again in the next.
func (p *prompts) within(ctx context.Context, ask func(context.Context) (cancelled bool)) error {
	p.update(func() { p.questions++ })
	defer p.update(func() { p.questions-- })
	for ownedByPrompt := ctx.Value(ofPrompt{}) != nil; ; {
		var prompt context.Context
		var stop context.CancelFunc
		p.update(func() {
			p.waitUntil(ctx, func() bool { return ownedByPrompt || p.asking && p.current.Err() == nil })
			prompt, stop = p.current, p.stop
		})
		if ctx.Err() != nil || prompt == nil {
			return context.Canceled
		}
		asking, done := context.WithCancel(prompt)
		release := context.AfterFunc(ctx, done)
		if ask(asking) {
			stop()
		}
		interrupted := asking.Err() != nil
		release()
		done()
		switch {
		case !interrupted:
			return nil
		case ownedByPrompt:
			return context.Canceled
		}
	}
}
