package call

import (
	"context"
	"sync/atomic"
)

// Stopper stops the running call, and leaves its turn alone. It is safe for concurrent use.
type Stopper struct {
	cancel atomic.Pointer[context.CancelFunc]
}

// Stop reports whether a call was running.
func (s *Stopper) Stop() bool {
	cancel := s.cancel.Load()
	if cancel != nil {
		(*cancel)()
	}
	return cancel != nil
}

// watch returns the context of one call. It comes before CallStarted, on which the user may act.
func (s *Stopper) watch(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	s.cancel.Store(&cancel)
	return ctx, func() {
		s.cancel.Store(nil)
		cancel()
	}
}
