package session

import (
	"context"

	"sandpiper/internal/agent/commit"
	"sandpiper/internal/agent/rulesdraft"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/session/setup/gitview"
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
		_, err := commit.Propose(ctx, s.assistant.Calls, &s.assistant.Window, commit.Request{Message: message, Reach: s.Reach()})
		return err
	})
}

func (s projectCommands) draftRules(ctx context.Context, _ string) error {
	command, _ := s.assistant.Check.Command(ctx)
	return rulesdraft.Propose(ctx, s.assistant.Calls, command)
}

// showRepository says what is mounted from outside the workspace for git's sake, and what is hidden.
func (s projectCommands) showRepository() {
	show := func(text string, isWarning bool) {
		if isWarning {
			s.tell(events.Warning, "%s", text)
		} else if text != "" {
			s.tell(events.Info, "%s", text)
		}
	}
	show(gitview.Notice(s.Workspace))
	show(s.HiddenNotice())
}
