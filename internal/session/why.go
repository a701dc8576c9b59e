package session

import (
	"context"
	"errors"
	"fmt"

	"sandpiper/internal/locate"
)

// why is /why.
func (s *Session) why(ctx context.Context, args string) error {
	if args != "" {
		return errors.New("/why takes no words; /check COMMAND names the tests that it runs")
	}
	evidence, err := locate.Why(ctx, s.assistant.Calls, &s.assistant.Check)
	if errors.Is(err, locate.ErrNoCheck) {
		return fmt.Errorf("%w; /check COMMAND names one", err)
	}
	if evidence != nil {
		s.user.Show(evidence.Document())
	}
	return err
}

// Why traces the check on a copy. It stores no conversation, since nothing changes.
func (d Direct) Why(ctx context.Context) (evidence *locate.Evidence, err error) {
	err = d.session.withAssistant(ctx, func(ctx context.Context) error {
		a := d.session.assistant
		stored := a.Recorder.Conversation
		a.Recorder.Conversation = stored.Fork()
		defer func() { a.Recorder.Conversation = stored }()
		evidence, err = locate.Why(ctx, a.Calls, &a.Check)
		return err
	})
	return evidence, err
}
