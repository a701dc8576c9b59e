package widget

import "context"

// Actions are what the screen's keys ask of the session. Each returns when it is done.
type Actions interface {
	Undo(ctx context.Context, callID string) error
	StopJob(number int) error
	Review(ctx context.Context, all bool) error
	RevertHunk(ctx context.Context, id string) error
	UndoRevert(ctx context.Context) error
	Comment(ctx context.Context, id, comment string) error
}

// Send is work for the session: a line that the user typed, or the action of a key.
type Send struct {
	// Text is the line. For an action it is only a label, shown while the action waits in the queue.
	Text   string
	Action func(context.Context, Actions) error
	// AtOnce is set for an action that need not wait for the running turn.
	AtOnce bool
}

// Typed reports whether this is a line from the composer.
func (s Send) Typed() bool { return s.Action == nil }
