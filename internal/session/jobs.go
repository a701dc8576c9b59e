package session

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
)

// jobs follows the assistant's jobs while nothing else happens, and lets the user stop them at any time.
type jobs struct {
	*core
	box   *box
	ports *ports
	// list is nil until the assistant exists.
	list    atomic.Pointer[call.Jobs]
	stirred chan struct{}
}

func (s *jobs) options(direct bool) call.JobOptions {
	options := call.JobOptions{Run: s.box.RunJob, Watched: s.Interactive, OneTurn: s.OneTurn, Status: func(status conversation.JobStatus) {
		s.ports.follow(status)
		select {
		case s.stirred <- struct{}{}:
		default:
		}
	}}
	if direct {
		options.Refused = errors.New("no job can run for another agent, since no screen would keep it in view")
	}
	if s.Config.Fresh {
		options.Refused = errors.New("no job can run with --fresh, which ends the container with each call")
	}
	return options
}

// follow takes the assistant now and then, which is enough for withAssistant to settle.
func (s *jobs) follow(ctx context.Context) {
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.stirred:
		case <-due:
		}
		_ = s.withAssistant(ctx, func(context.Context) error { // it fails only with the session's end
			due = nil
			if s.assistant.Jobs.Patience() > 0 {
				due = time.After(s.assistant.Jobs.Patience())
			}
			return nil
		})
	}
}

// stop is /jobs. Alone it lists the jobs, to pick one from.
func (s *jobs) stop(ctx context.Context, args string) error {
	var running []conversation.JobStatus
	if list := s.list.Load(); list != nil {
		running = list.Running()
	}
	args = strings.TrimSpace(strings.TrimPrefix(args, "stop"))
	if len(running) == 0 {
		s.tell(conversation.Info, "No job is running. The model starts one with bash's background, and you with !COMMAND &.")
		return nil
	}
	number, err := strconv.Atoi(args)
	switch {
	case args == "all":
		for _, status := range running {
			s.list.Load().Stop(status.Number)
		}
		return nil
	case args == "":
		number, err = s.pickJob(ctx, running)
		if number == 0 {
			return err
		}
	case err != nil:
		return errors.New("/jobs lists the jobs, /jobs stop N stops one, and /jobs stop all stops them all")
	}
	if !s.list.Load().Stop(number) {
		return fmt.Errorf("job %d is not running; /jobs lists those that are", number)
	}
	return nil
}

// pickJob returns 0 if none is picked. The first choice is harmless, since /jobs is also how to look.
func (s *jobs) pickJob(ctx context.Context, running []conversation.JobStatus) (int, error) {
	choices := []conversation.Choice{{Label: "none"}}
	for _, status := range running {
		choice := conversation.Choice{Label: fmt.Sprintf("job %d  %s", status.Number, status.Command)}
		for _, port := range status.Ports {
			choice.Detail += fmt.Sprintf(":%d ", port)
		}
		choices = append(choices, choice)
	}
	picked, err := s.user.Ask(ctx, conversation.Question{Title: "Stop which job?", Choices: choices})
	if err != nil || picked < 1 {
		return 0, err
	}
	return running[picked-1].Number, nil
}

// keepState is /keep-state.
func (s *jobs) keepState(ctx context.Context, setting string) error {
	keep := setting == "on" || setting == "" && !s.assistant.Tools.KeepState
	if !keep && setting != "" && setting != "off" {
		return errors.New("/keep-state takes on or off; alone it switches")
	}
	if keep != s.assistant.Tools.KeepState {
		if err := s.box.setKeepState(ctx, keep); err != nil {
			return err
		}
		s.assistant.Tools.KeepState = keep
		if keep {
			s.assistant.Recorder.Note("From now on, Python variables are kept between calls.")
		} else {
			s.assistant.Recorder.Note("Python variables are gone, and each python call starts fresh again.")
		}
	}
	if keep {
		s.tell(conversation.Info, "Python variables are kept from call to call. /keep-state off drops them.")
	} else {
		s.tell(conversation.Info, "Each Python call starts fresh.")
	}
	return nil
}
