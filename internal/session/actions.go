package session

import (
	"context"

	"sandpiper/internal/agent"
	"sandpiper/internal/assistant"
	"sandpiper/internal/conversation"
)

// Prompt runs a turn on text, even if that looks like a command.
func (s *Session) Prompt(ctx context.Context, text string, attached ...agent.Attachment) error {
	return s.turns.startTurn(ctx, turnRequest{text: text, attached: attached})
}

// Shell runs the user's own command in the sandbox.
func (s *Session) Shell(ctx context.Context, command string) error {
	if err := s.environment.AwaitImage(ctx); err != nil {
		return err
	}
	return s.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		_, err := a.Calls.Run(ctx, a.Calls.UserCommand(command))
		return err
	})
}

// Undo takes back a call, or with an empty id the latest that changed files.
func (s *Session) Undo(ctx context.Context, callID string) error {
	return s.conversations.undo(ctx, callID)
}

// Review shows the change of the latest turn hunk by hunk, or with all that of the whole conversation.
func (s *Session) Review(ctx context.Context, all bool) error { return s.reviews.show(ctx, all) }

// RevertHunk takes back a hunk or a file of the review that was shown last.
func (s *Session) RevertHunk(ctx context.Context, id string) error { return s.reviews.revert(ctx, id) }

// UndoRevert brings back what RevertHunk took back last.
func (s *Session) UndoRevert(ctx context.Context) error { return s.reviews.undoRevert(ctx) }

// Comment starts a turn on the user's comment about a hunk of the review that was shown last.
func (s *Session) Comment(ctx context.Context, id, comment string) error {
	return s.reviews.comment(ctx, id, comment)
}

// SetPlan switches plan mode on or off, between turns.
func (s *Session) SetPlan(ctx context.Context, on bool) error {
	return s.lock.do(ctx, func(a *assistant.Assistant) { s.turns.setPlan(a, on) })
}

// Events returns the stored events of the conversation, without those that were rewound.
func (s *Session) Events(ctx context.Context) (stored []conversation.Event, err error) {
	err = s.lock.do(ctx, func(a *assistant.Assistant) { stored = a.Recorder.Events() })
	return stored, err
}

// AwaitStart returns once the session can take a message, or with the reason why it never will.
func (s *Session) AwaitStart(ctx context.Context) error {
	return s.lock.do(ctx, func(*assistant.Assistant) {})
}

// AwaitOffers returns once the questions of an interactive start are answered, and the answers have taken effect.
// It serves a front end that cannot show a question beside a running turn.
func (s *Session) AwaitOffers(ctx context.Context) error {
	for _, done := range []chan struct{}{s.offersDone, s.models.searchPaused} {
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// The methods below do not wait for a running turn.

// Steer gives the running turn a message for the model's next step, and reports whether there is such a turn.
// The event Steered says that the model has it. If the turn ends without that, the caller must send it again.
func (s *Session) Steer(text string) bool {
	return len(text) <= MaxPromptBytes && s.steering.Send(text)
}

// StopCall stops the running call, and reports whether there was one. The model is told, and the turn goes on.
func (s *Session) StopCall() bool { return s.stopper.Stop() }

// StopJob stops the job with this number.
func (s *Session) StopJob(number int) error { return s.jobs.stop(number) }

// SwitchReads goes from asking for every call to allowing reads, and from any other mode to asking.
// It returns the new value of --approve.
func (s *Session) SwitchReads() (approve string) { return s.approvals.switchReads() }

// SetApprove takes a value of --approve, which holds from the next call on.
func (s *Session) SetApprove(approve string) { s.approvals.setApprove(approve) }
