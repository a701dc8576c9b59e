package session

import (
	"context"
	"runtime/debug"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/index"
)

// screenFirst is the screen's head start on the first scan of the workspace, which keeps every core busy.
const screenFirst = 250 * time.Millisecond

// warmWorkspace takes the first copy of the workspace off the first call, and reading its source off the first brief.
func (s *Session) warmWorkspace(ctx context.Context, definitions *index.Index) {
	if s.Interactive {
		select {
		case <-time.After(screenFirst):
		case <-ctx.Done():
			return
		}
		defer s.freeStartUpMemory(ctx)
	}
	notices, err := s.assistant.Tools.Checkpoints.Warm(ctx)
	for _, notice := range notices {
		s.tell(conversation.Warning, "%s", notice)
	}
	s.report(ctx, err)
	if s.Interactive {
		s.report(ctx, definitions.Update(ctx))
	}
}

// freeStartUpMemory hands back the memory that warming up took. An idle program never collects, so it would keep it.
func (s *Session) freeStartUpMemory(ctx context.Context) {
	_, _ = s.sandboxes.box.wait(ctx) // its failure is already on the screen
	select {
	case <-s.models.tried:
		debug.FreeOSMemory()
	case <-ctx.Done():
	}
}
