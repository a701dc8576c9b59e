// Package writes tells the sandbox's changes to the workspace from everyone else's.
//
// The sandbox's runner carries out each system call that can change a file, and reports the state of the path before
// and after. A change is the sandbox's if those reports lead from its old state to its new one without a gap.
package writes

import (
	"context"

	"golang.org/x/sys/unix"
)

// Stamp is what stat says of a path. The zero value means that the path does not exist.
type Stamp struct {
	Mode  uint32 `json:"mode,omitempty"`
	Size  int64  `json:"size,omitempty"`
	Mtime int64  `json:"mtime,omitempty"`
	Ctime int64  `json:"ctime,omitempty"`
}

func (s Stamp) exists() bool { return s.Mode != 0 }
func (s Stamp) isDir() bool  { return s.Mode&unix.S_IFMT == unix.S_IFDIR }

// same ignores Ctime, which also moves when the file gets or loses another name.
func (s Stamp) same(o Stamp) bool {
	return s.Mode == o.Mode && (s.isDir() || s.Size == o.Size && s.Mtime == o.Mtime)
}

// Span is a run of the sandbox's writes to one path. It ends at the latest when the path is removed.
type Span struct {
	// Path is relative to the workspace, and need not be UTF-8.
	Path   []byte `json:"path"`
	Before Stamp  `json:"before"`
	After  Stamp  `json:"after"`
	// Since and Until are times in nanoseconds, by the clock that dates files.
	Since int64 `json:"since"`
	Until int64 `json:"until"`
	// Mixed says that someone else may have written the file while the sandbox had it open.
	Mixed bool `json:"mixed,omitempty"`
}

// passesThrough reports whether a state lies between the span's ends, as one of a file that a job keeps writing.
func (s Span) passesThrough(state Stamp) bool {
	return state.exists() && s.Since <= state.Ctime && state.Ctime < s.Until
}

// Report lists the latest writes of one call or job.
type Report struct {
	Spans []Span `json:"spans,omitempty"`
	// Unsure says that it may also have written paths that no span names.
	Unsure bool `json:"unsure,omitempty"`
	// Whole says that all its writes so far have now been reported.
	Whole bool `json:"whole,omitempty"`
	// Ended marks the last report.
	Ended bool `json:"-"`
}

// Observer wants to know what calls and jobs write.
type Observer interface {
	// Follow is called when one starts, and returns the function for its reports, which must not block.
	// flush waits until its writes so far have been reported, and returns false if they could not be.
	Follow(flush func() bool) func(Report)
}

type observerKey struct{}

// WithObserver returns a context in which each call and job of a sandbox reports to the observer.
func WithObserver(ctx context.Context, observer Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, observer)
}

// ObserverOf returns nil for a context that has no observer.
func ObserverOf(ctx context.Context) Observer {
	observer, _ := ctx.Value(observerKey{}).(Observer)
	return observer
}
