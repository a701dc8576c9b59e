package session

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"sandpiper/internal/agent"
	"sandpiper/internal/assistant"
	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/skills"
)

// core is what the parts of a session share: the settings, the user, the assistant, and the goroutines.
type core struct {
	Options
	user   conversation.User
	skills atomic.Pointer[skills.Set]
	// work is held by whoever uses the assistant. Run holds it until the assistant exists.
	work      chan struct{}
	assistant *assistant.Assistant
	// These reach a turn while it holds work.
	steering agent.Steering
	stopper  call.Stopper

	// life ends with Run, which awaits every goroutine in background.
	life       context.Context
	end        context.CancelCauseFunc
	background sync.WaitGroup
}

// spawn runs job until the session ends. A panic ends the session, so that the terminal is restored first.
func (s *core) spawn(job func(context.Context)) {
	s.background.Go(func() {
		defer func() {
			if fault := recover(); fault != nil {
				s.end(fmt.Errorf("panic: %v\n%s", fault, debug.Stack()))
			}
		}()
		job(s.life)
	})
}

// withAssistant runs job as the assistant's only user.
func (s *core) withAssistant(ctx context.Context, job func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	select {
	case s.work <- struct{}{}:
		defer func() { <-s.work }()
		// A select takes either of two ready cases, and a job that was stopped must not start.
		if ctx.Err() == nil && s.life.Err() == nil {
			s.assistant.Jobs.Settle(ctx)
			return job(ctx)
		}
	case <-ctx.Done():
	}
	return cmp.Or(context.Cause(s.life), ctx.Err())
}

func (s *core) tell(level conversation.Level, format string, args ...any) {
	s.user.Show(conversation.Notice{Level: level, Text: fmt.Sprintf(format, args...)})
}

// report shows the error of a job in the background, unless the job was only stopped.
func (s *core) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.tell(conversation.Error, "%v", err)
	}
}

func (s *core) pick(ctx context.Context, title string, choices []conversation.Choice) (string, error) {
	answer, err := s.user.Ask(ctx, conversation.Question{Title: title, Choices: choices})
	if err != nil || answer == conversation.Dismissed {
		return "", err
	}
	return choices[answer].Label, nil
}

func (s *core) showSkipped() {
	for _, skipped := range s.skills.Load().Skipped() {
		s.tell(conversation.Warning, "The skill %s was skipped: %s", skipped.Path, skipped.Reason)
	}
}
