package session

import (
	"context"
	"errors"

	"sandpiper/internal/agent"
	"sandpiper/internal/assistant"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
)

// MaxPromptBytes is far above what any window holds.
const MaxPromptBytes = 16 << 20

// ErrLongPrompt refuses a message of more than MaxPromptBytes.
var ErrLongPrompt = errors.New("a prompt may take 16 MiB; put the text in a file in the workspace, and name that")

// turns starts every turn, and keeps the two modes that decide its kind: plan mode and attempts.
type turns struct {
	user        conversation.Notifier
	lock        assistantLock
	environment *environment.Environment
	models      *modelChooser
	mcp         *mcpServers
	approvals   *approvals
	prefill     *prefill
}

type turnRequest struct {
	text     string
	attached []agent.Attachment
	// attempts, if set, replaces the number that holds for every message.
	attempts int
}

// startTurn runs a turn, and if that ends with a plan which the user accepts, the turn that carries it out.
func (t *turns) startTurn(ctx context.Context, request turnRequest) error {
	if len(request.text) > MaxPromptBytes {
		return ErrLongPrompt
	}
	if err := t.environment.AwaitTrust(ctx); err != nil {
		return err
	}
	if err := t.environment.AwaitImage(ctx); err != nil {
		return err
	}
	planAccepted := false
	err := t.models.withModel(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		ended, err := t.run(ctx, a, request)
		if err == nil && ended.Reason == "done" && a.Policy.Plan {
			planAccepted, err = t.offerPlan(ctx, a)
		}
		return err
	})
	if !planAccepted {
		return err
	}
	return t.startTurn(ctx, turnRequest{text: "I accept the plan. Carry it out."})
}

func (t *turns) run(ctx context.Context, a *assistant.Assistant, r turnRequest) (conversation.TurnEnded, error) {
	t.mcp.awaitTools(ctx, a)
	t.approvals.recount()
	if a.Installer != nil && !a.Policy.Plan {
		if err := a.Installer.BeforeTurn(ctx); err != nil {
			return conversation.TurnEnded{}, err
		}
	}
	if err := t.prefill.await(ctx); err != nil {
		return conversation.TurnEnded{}, err
	}
	defer t.prefill.afterTurn(ctx, a)
	// A plan is made in the workspace itself.
	if r.attempts == 0 && !a.Policy.Plan {
		r.attempts = t.approvals.attempts()
	}
	if r.attempts > 0 {
		return a.Attempts(ctx, r.attempts, r.text, r.attached...)
	}
	return a.Turn(ctx, r.text, r.attached...)
}

func (t *turns) offerPlan(ctx context.Context, a *assistant.Assistant) (accepted bool, err error) {
	answer, err := t.user.Ask(ctx, conversation.Question{
		Title:   "Accept this plan?",
		Choices: []conversation.Choice{{Key: 'y', Label: "accept and start"}, {Key: 'n', Label: "keep planning"}},
	})
	if err != nil || answer != 0 {
		return false, err
	}
	t.setPlan(a, false)
	return true, nil
}

func (t *turns) togglePlan(ctx context.Context) error {
	return t.lock.do(ctx, func(a *assistant.Assistant) { t.setPlan(a, !a.Policy.Plan) })
}

func (t *turns) setPlan(a *assistant.Assistant, on bool) {
	switch {
	case on == a.Policy.Plan:
	case on:
		t.user.Tell(conversation.Info,
			"Plan mode: the workspace is read-only until you accept a plan. /plan leaves it.")
	default:
		t.environment.Sandboxes.ReadOnly.Close()
		t.user.Tell(conversation.Info, "Plan mode is off.")
		a.Recorder.Note("Plan mode is over; every tool may be used again.")
	}
	a.Policy.Plan = on
	t.approvals.showPlan(on)
}

// setAttempts sets the number for every later message, once the running turn has ended. 0 means none.
func (t *turns) setAttempts(ctx context.Context, count int) error {
	return t.lock.do(ctx, func(*assistant.Assistant) {
		if count == 0 {
			t.user.Tell(conversation.Info, "The model works in your workspace again, call by call.")
		} else {
			t.user.Tell(conversation.Info,
				"From now on the model works on a copy, without asking for each call, and you decide on the result. "+
					"/attempts off ends that.")
		}
		t.approvals.setAttempts(count)
	})
}

func (t *turns) showContext(ctx context.Context) error {
	return t.models.withModel(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		t.mcp.awaitTools(ctx, a)
		t.user.Show(conversation.Document{
			Title: "What fills the window, in estimated tokens",
			Body:  []conversation.Section{{Text: a.Window.Context()}},
		})
		return nil
	})
}
