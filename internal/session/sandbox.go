package session

import (
	"context"
	"time"

	"sandpiper/internal/assistant"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/skills"
)

// sandboxControl carries out the user's actions on the environment, between turns.
type sandboxControl struct {
	user        conversation.Notifier
	environment *environment.Environment
	lender      assistantLender
}

func (c sandboxControl) install(ctx context.Context, packages []string) error {
	return c.lender.lend(ctx, func(ctx context.Context, a environment.Assistant) error {
		return c.environment.Install(ctx, a, packages)
	})
}

func (c sandboxControl) trust(ctx context.Context) error {
	return c.lender.lend(ctx, c.environment.Trust)
}

func (c sandboxControl) reset(ctx context.Context) error {
	return c.lender.lend(ctx, func(_ context.Context, a environment.Assistant) error {
		c.environment.Reset(a)
		c.user.Tell(conversation.Info, "The sandbox was restarted.")
		return nil
	})
}

func (c sandboxControl) setKeepState(ctx context.Context, keep bool) error {
	toModel := "Python variables are gone, and each python call starts fresh again."
	toUser := "Each Python call starts fresh."
	if keep {
		toModel = "From now on, Python variables are kept between calls."
		toUser = "Python variables are kept from call to call. /keep-state off drops them."
	}
	return c.lender.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		if keep != a.Tools.KeepState {
			if err := c.environment.Sandboxes.Workspace.SetKeepState(ctx, keep); err != nil {
				return err
			}
			a.Tools.KeepState = keep
			a.Recorder.Note(toModel)
		}
		c.user.Tell(conversation.Info, "%s", toUser)
		return nil
	})
}

// assistantLender gives the environment the assistant, as an environment.Assistant.
type assistantLender struct {
	lock    assistantLock
	mcp     *mcpServers
	prefill *prefill
}

func (l assistantLender) lend(ctx context.Context, work func(context.Context, environment.Assistant) error) error {
	return l.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error { return work(ctx, l.adapt(a)) })
}

func (l assistantLender) adapt(a *assistant.Assistant) environment.Assistant {
	return lentAssistant{assistant: a, mcp: l.mcp, prefill: l.prefill}
}

type lentAssistant struct {
	assistant *assistant.Assistant
	mcp       *mcpServers
	prefill   *prefill
}

func (l lentAssistant) Recorder() *conversation.Recorder { return l.assistant.Recorder }

func (l lentAssistant) RunningJobs() int { return len(l.assistant.Jobs.Running()) }

func (l lentAssistant) KnowsSandbox() bool { return l.assistant.Window.Prompt.Described() }

func (l lentAssistant) LeaveSandbox() {
	l.assistant.Check.Reset()
	l.assistant.Jobs.Halt("because the sandbox was restarted")
}

func (l lentAssistant) UseTrusted(set *skills.Set) {
	l.assistant.Tools.Skills = set
	l.mcp.connect()
}

func (l lentAssistant) UseImage(ctx context.Context, toolchains []string, timeout time.Duration) {
	a := l.assistant
	a.Window.Prompt.Surroundings.Toolchains, a.Tools.Timeout = toolchains, timeout
	if a.Recorder.View.InTurn {
		a.Window.Prompt.Update(ctx)
	} else {
		l.prefill.start(a)
	}
}

func (l lentAssistant) TellModel(text string) {
	a := l.assistant
	if a.Recorder.View.Began {
		a.Recorder.Record(conversation.Told{Text: text, Plain: a.Model.Profile.Fenced(), Now: true})
	}
}
