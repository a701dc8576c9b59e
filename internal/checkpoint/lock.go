package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"sandpiper/internal/state"
)

// header is what processes tell each other through the lock file.
type header struct {
	// sweeps counts the times that objects were removed, after which other processes' caches may name missing ones.
	sweeps int64
	used   int64
	// horizon is the time up to which checkpoints may have been dropped.
	horizon int64
}

// locked runs work alone among all users of the store, after finishing what a killed one left.
func (s *Store) locked(ctx context.Context, work func() error) error {
	select {
	case s.mutex <- struct{}{}:
		defer func() { <-s.mutex }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.closed {
		return os.ErrClosed
	}
	// Polled, because a blocking flock cannot be cancelled.
	for wait := time.Millisecond; ; wait = min(2*wait, 20*time.Millisecond) {
		err := state.TryLockOpen(s.lockFile)
		if err == nil {
			break
		}
		if !errors.Is(err, state.ErrLocked) {
			return fmt.Errorf("lock: %w", err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	s.readHeader()
	defer func() {
		s.objects.abandon()
		if s.objects.damaged.Swap(false) {
			s.header.sweeps++
			s.cache.forget()
		}
		s.widened.forget()
		s.writeHeader()
		_ = state.UnlockOpen(s.lockFile)
	}()
	if err := (recovery{s}).run(ctx); err != nil {
		return err
	}
	err := work()
	if err == nil {
		err = s.objects.flush()
	}
	if full(err) {
		// What was copied before the disk filled up is of no use, and must not keep it full.
		s.objects.abandon()
		s.cache.forget()
		_ = collector{s}.collect()
	}
	return err
}

func (s *Store) readHeader() {
	var line [64]byte
	n, _ := s.lockFile.ReadAt(line[:], 0)
	var h header
	if _, err := fmt.Sscanf(string(line[:n]), "%d %d %d", &h.sweeps, &h.used, &h.horizon); err != nil {
		h = header{horizon: time.Now().UnixNano() - 1}
	}
	if h.sweeps != s.header.sweeps {
		s.cache.forget()
	}
	s.header = h
	s.objects.used.Store(h.used)
}

func (s *Store) writeHeader() {
	s.header.used = s.objects.used.Load()
	// Written in place at a fixed width, so it needs no new space.
	_, _ = s.lockFile.WriteAt(fmt.Appendf(nil, "%20d %20d %20d\n", s.header.sweeps, s.header.used, s.header.horizon), 0)
}
