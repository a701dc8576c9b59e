package session

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"sync"

	"sandpiper/internal/assistant"
)

// lifetime owns the session's goroutines. It ends with Run, which awaits them.
type lifetime struct {
	ctx        context.Context
	end        context.CancelCauseFunc
	goroutines sync.WaitGroup
}

func newLifetime() *lifetime {
	ctx, end := context.WithCancelCause(context.Background())
	return &lifetime{ctx: ctx, end: end}
}

func (l *lifetime) Context() context.Context { return l.ctx }

// Go runs work in the background. A panic ends the session, so that the terminal is restored before it is printed.
func (l *lifetime) Go(work func(context.Context)) {
	l.goroutines.Go(func() {
		defer func() {
			if fault := recover(); fault != nil {
				l.end(fmt.Errorf("panic: %v\n%s", fault, debug.Stack()))
			}
		}()
		work(l.ctx)
	})
}

// assistantLock is the only way to the assistant, which serves one caller at a time.
// A function that takes an *assistant.Assistant therefore runs with the lock held.
type assistantLock struct {
	life context.Context
	// free holds the assistant while nobody uses it. It is empty until the session has started.
	free chan *assistant.Assistant
}

// assistantWork is what is done with the lock held.
type assistantWork func(context.Context, *assistant.Assistant) error

// with waits for the assistant and runs work. The context of work also ends with the session.
func (l assistantLock) with(ctx context.Context, work assistantWork) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()
	select {
	case a := <-l.free:
		defer func() { l.free <- a }()
		// A select takes either of two ready cases, and work that was cancelled must not start.
		if ctx.Err() == nil && l.life.Err() == nil {
			a.Jobs.Settle(ctx)
			return work(ctx, a)
		}
	case <-ctx.Done():
	}
	return cmp.Or(context.Cause(l.life), ctx.Err())
}

// do is with for work that cannot fail. Its error means that the work was cancelled before it began.
func (l assistantLock) do(ctx context.Context, work func(*assistant.Assistant)) error {
	return l.with(ctx, func(_ context.Context, a *assistant.Assistant) error {
		work(a)
		return nil
	})
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
