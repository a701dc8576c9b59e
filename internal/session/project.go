package session

import (
	"context"

	"sandpiper/internal/assistant"
	"sandpiper/internal/git"
	"sandpiper/internal/trust"
)

// project carries out the actions that leave something in the project for good: a commit, and AGENTS.md.
type project struct {
	lock       assistantLock
	reach      func() trust.Reach
	awaitModel func(context.Context) error
}

// commit asks the model for a missing message. With no model, it does without.
func (p project) commit(ctx context.Context, message string) error {
	if message == "" {
		if err := p.awaitModel(ctx); err != nil {
			return err
		}
	}
	return p.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		_, err := git.ProposeCommit(ctx, a.Calls, &a.Window, git.CommitRequest{Message: message, Reach: p.reach()})
		return err
	})
}

func (p project) draftRules(ctx context.Context) error {
	return p.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		command, _ := a.Check.Command(ctx)
		return assistant.ProposeRulesFile(ctx, a.Calls, command)
	})
}
