package session

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"sandpiper/internal/assistant"
	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
)

// jobs records what the assistant's jobs do between turns, and lets the user stop them at any time.
type jobs struct {
	user conversation.Notifier
	lock assistantLock
	// list is nil until the assistant exists. Listing and stopping its jobs needs no lock.
	list    atomic.Pointer[call.Jobs]
	changed chan struct{}
}

func (j *jobs) options(session Options, env *environment.Environment) call.JobOptions {
	options := call.JobOptions{
		Run: env.Sandboxes.Workspace.RunJob, Watched: session.Interactive, OneTurn: session.OneTurn,
	}
	options.Status = func(status conversation.JobStatus) {
		env.Ports.Follow(status)
		select {
		case j.changed <- struct{}{}:
		default:
		}
	}
	switch {
	case session.Config.Fresh:
		options.Refused = errors.New("no job can run with --fresh, which ends the container with each call")
	case session.direct:
		options.Refused = errors.New("no job can run through `sandpiper mcp`, since there is no screen to show it")
	}
	return options
}

// follow takes the lock whenever a job has news, since taking it records that news.
func (j *jobs) follow(ctx context.Context) {
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-j.changed:
		case <-due:
		}
		_ = j.lock.do(ctx, func(a *assistant.Assistant) { // it fails only when the session ends
			due = nil
			if a.Jobs.PollInterval() > 0 {
				due = time.After(a.Jobs.PollInterval())
			}
		})
	}
}

func (j *jobs) running() []conversation.JobStatus {
	list := j.list.Load()
	if list == nil {
		return nil
	}
	return list.Running()
}

func (j *jobs) stop(number int) error {
	list := j.list.Load()
	if list == nil || !list.Stop(number) {
		return fmt.Errorf("job %d is not running; /jobs lists those that are", number)
	}
	return nil
}

func (j *jobs) stopAll() {
	for _, status := range j.running() {
		_ = j.stop(status.Number) // it may just have ended by itself
	}
}

// pickAndStop lists the running jobs. The first choice stops none, since this is also how the user looks at them.
func (j *jobs) pickAndStop(ctx context.Context) error {
	running := j.running()
	choices := []conversation.Choice{{Label: "none"}}
	for _, status := range running {
		choice := conversation.Choice{Label: fmt.Sprintf("job %d  %s", status.Number, status.Command)}
		for _, port := range status.Ports {
			choice.Detail += fmt.Sprintf(":%d ", port)
		}
		choices = append(choices, choice)
	}
	picked, err := j.user.Ask(ctx, conversation.Question{Title: "Stop which job?", Choices: choices})
	if err != nil || picked < 1 {
		return err
	}
	return j.stop(running[picked-1].Number)
}
