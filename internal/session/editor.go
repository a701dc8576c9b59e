package session

import (
	"context"

	"sandpiper/internal/conversation"
)

// These serve a front end that must answer each request in turn, where the screen lets things happen side by side.

// AwaitStart returns once the session can take a message, or with the reason why it never will.
func (s *Session) AwaitStart(ctx context.Context) error {
	return s.withAssistant(ctx, func(context.Context) error { return nil })
}

// AwaitOffers returns once the questions of an interactive start are answered, and the answers have taken effect.
func (s *Session) AwaitOffers(ctx context.Context) error {
	for _, over := range []chan struct{}{s.offered, s.models.settled} {
		select {
		case <-over:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Events returns the stored events of the conversation that still count.
func (s *Session) Events(ctx context.Context) (stored []conversation.Event, err error) {
	err = s.withAssistant(ctx, func(context.Context) error {
		stored = s.assistant.Recorder.Events()
		return nil
	})
	return stored, err
}

// SetPlan switches plan mode on or off, between turns.
func (s *Session) SetPlan(ctx context.Context, on bool) error {
	return s.withAssistant(ctx, func(context.Context) error {
		s.setPlan(on)
		return nil
	})
}

// SetApprove takes a value of --approve, which holds from the next call on.
func (s *Session) SetApprove(approve string) { s.approvals.setApprove(approve) }
