package session

import (
	"context"

	"sandpiper/internal/assistant"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/git"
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
		_, err := git.ProposeCommit(ctx, s.assistant.Calls, &s.assistant.Window, git.CommitRequest{Message: message, Reach: s.Reach()})
		return err
	})
}

func (s projectCommands) draftRules(ctx context.Context, _ string) error {
	command, _ := s.assistant.Check.Command(ctx)
	return assistant.ProposeRulesFile(ctx, s.assistant.Calls, command)
}

// showRepository says what is mounted from outside the workspace for git's sake, and what is hidden.
func (s projectCommands) showRepository() {
	show := func(text string, isWarning bool) {
		if isWarning {
			s.tell(conversation.Warning, "%s", text)
		} else if text != "" {
			s.tell(conversation.Info, "%s", text)
		}
	}
	show(environment.GitNotice(s.Workspace))
	show(s.HiddenNotice())
}
