package sandbox

import (
	"context"
	"encoding/json"
	"time"

	"sandpiper/internal/writes"
	"sandpiper/sandbox/internal/runner"
)

// observed passes on the runner's reports of what one task writes. A nil one does nothing.
type observed struct {
	observer writes.Observer
	report   func(writes.Report)
	// whole has a value after a whole report.
	whole chan struct{}
}

// observe returns nil if ctx has no observer, and on a copy of the workspace, where nobody else writes.
func (s *Sandbox) observe(ctx context.Context) *observed {
	observer := writes.ObserverOf(ctx)
	if observer == nil || s.config.Trial != "" {
		return nil
	}
	return &observed{observer: observer, whole: make(chan struct{}, 1)}
}

func (o *observed) begin(x *exchange, c *container) {
	if o == nil {
		return
	}
	id, done := x.id, x.done
	o.report = o.observer.Follow(func() bool {
		select {
		case <-o.whole: // a late answer to an earlier flush
		default:
		}
		go func() { _ = c.out.Send(runner.Frame{Kind: runner.Flush, Channel: id}) }() // it returns when the stream ends
		select {
		case <-o.whole:
			return true
		case <-done:
			return true
		case <-c.ended:
		case <-time.After(c.timeouts.ping):
		}
		return false
	})
}

// take reports whether the payload was a report that had been asked for.
func (o *observed) take(payload []byte) bool {
	var report writes.Report
	if o == nil || json.Unmarshal(payload, &report) != nil {
		return false
	}
	o.report(report)
	if report.Whole {
		select {
		case o.whole <- struct{}{}:
		default:
		}
	}
	return true
}

// end takes whether the runner reported the end of the task. If not, its last writes are unknown.
func (o *observed) end(reported bool) {
	if o != nil {
		o.report(writes.Report{Ended: true, Unsure: !reported})
	}
}
