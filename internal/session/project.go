package session

import (
	"context"

	"sandpiper/internal/agent/commit"
)

// projectCommands carries out the commands that leave something in the project for good.
type projectCommands struct {
	*core
	models *modelChooser
}

func (s *Session) project() projectCommands { return projectCommands{s.core, s.models} }

// commit asks the model for a message if there is one, and does without it otherwise.
func (s projectCommands) commit(ctx context.Context, message string) error {
	if message == "" {
		select {
		case <-s.models.tried:
		case <-s.life.Done():
		case <-ctx.Done():
		}
	}
	return s.withAssistant(ctx, func(ctx context.Context) error {
		_, err := commit.Propose(ctx, s.assistant.Calls, commit.Request{Message: message, Reach: s.Reach()})
		return err
	})
}
