package session

import (
	"context"
	"runtime/debug"
	"time"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/index"
)

// screenHeadStart lets the screen appear before the first scan of the workspace, which keeps every core busy.
const screenHeadStart = 250 * time.Millisecond

// warmUp takes the first checkpoint and indexes the source at the start, so that the first turn need not.
type warmUp struct {
	user        conversation.Notifier
	interactive bool
	checkpoints *checkpoint.Store
	index       *index.Index
	sandbox     *environment.Box
	awaitModel  func(context.Context) error
}

func (w warmUp) run(ctx context.Context) {
	if w.interactive {
		select {
		case <-time.After(screenHeadStart):
		case <-ctx.Done():
			return
		}
	}
	notices, err := w.checkpoints.Warm(ctx)
	for _, notice := range notices {
		w.user.Tell(conversation.Warning, "%s", notice)
	}
	w.user.Report(ctx, err)
	if w.interactive {
		w.user.Report(ctx, w.index.Update(ctx))
		w.freeMemory(ctx)
	}
}

// freeMemory hands back the memory that the start took. An idle program never collects, so it would keep it.
func (w warmUp) freeMemory(ctx context.Context) {
	_, _ = w.sandbox.Wait(ctx) // a failure is already on the screen
	if w.awaitModel(ctx) == nil {
		debug.FreeOSMemory()
	}
}
