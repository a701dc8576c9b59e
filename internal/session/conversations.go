package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/textutil"
)

// conversations carries out the commands that go back in a conversation, or to another.
type conversations struct {
	*core
	models    *modelChooser
	sandboxes *sandboxes
}

func (s conversations) undo(ctx context.Context, id string) error {
	return s.assistant.Undoer.Undo(ctx, id)
}

func (s conversations) redo(ctx context.Context, _ string) error { return s.assistant.Undoer.Redo(ctx) }

func (s conversations) diff(ctx context.Context, _ string) error {
	changes, err := s.assistant.Undoer.Changes(ctx, 0)
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		s.tell(conversation.Info, "Nothing has changed since this conversation began.")
		return nil
	}
	s.user.Show(conversation.Document{Title: "Changes since the conversation began", Body: []conversation.Section{{Changes: changes}}})
	return nil
}

func (s conversations) rewind(ctx context.Context, _ string) error {
	turns := s.assistant.Recorder.Turns()
	if len(turns) == 0 {
		return errors.New("there is no turn to go back to yet")
	}
	var choices []conversation.Choice
	for i, turn := range slices.Backward(turns) {
		choices = append(choices, conversation.Choice{Label: oneLine(turn.Text), Detail: fmt.Sprintf("turn %d", i+1)})
	}
	picked, err := s.user.Ask(ctx, conversation.Question{Title: "Go back to before which turn?", Choices: choices})
	if err != nil || picked == conversation.Dismissed {
		return err
	}
	const both, files, messages = 0, 1, 2
	what, err := s.user.Ask(ctx, conversation.Question{
		Title:   "What should go back?",
		Body:    []conversation.Section{{Text: "To before: " + choices[picked].Label}},
		Choices: []conversation.Choice{both: {Key: 'b', Label: "both"}, files: {Key: 'f', Label: "files"}, messages: {Key: 'c', Label: "conversation"}},
	})
	if err != nil || what == conversation.Dismissed {
		return err
	}
	defer func() { s.user.Show(s.assistant.Window.Measure()) }()
	return s.assistant.Undoer.Rewind(ctx, len(turns)-picked, what != messages, what != files)
}

func (s conversations) newConversation(ctx context.Context, _ string) error {
	return s.open(ctx, conversation.New(environment.History(), s.Workspace.Dir()))
}

func (s conversations) resume(ctx context.Context, id string) error {
	if id == "" {
		entries, err := environment.History().List(s.Workspace.Dir())
		if err != nil {
			return err
		}
		entries = slices.DeleteFunc(entries, func(e conversation.StoreEntry) bool { return e.ID == s.assistant.Recorder.ID() })
		if len(entries) == 0 {
			return errors.New("this workspace has no other conversation")
		}
		var choices []conversation.Choice
		for _, entry := range entries {
			choices = append(choices, conversation.Choice{Label: oneLine(entry.Title), Detail: entry.Updated.Format("Jan 2 15:04")})
		}
		picked, err := s.user.Ask(ctx, conversation.Question{Title: "Resume which conversation?", Choices: choices})
		if err != nil || picked == conversation.Dismissed {
			return err
		}
		id = entries[picked].ID
	}
	stored, err := conversation.Resume(environment.History(), id, s.Workspace.Dir())
	if err != nil {
		return err
	}
	return s.open(ctx, stored)
}

func (s conversations) open(ctx context.Context, c *conversation.Conversation) error {
	// Assistant.Open would end them too, but say so only in the conversation that is left.
	running := s.assistant.Jobs.Running()
	s.assistant.Jobs.End(ctx, "as its conversation was left")
	if len(running) > 0 {
		defer s.tell(conversation.Info, "Stopped %s of the conversation that you left.", textutil.Count(len(running), "job"))
	}
	if s.assistant.Tools.KeepState {
		s.sandboxes.box.close()
		s.sandboxes.box.warm()
	}
	s.assistant.Open(ctx, c)
	model, earlier := s.assistant.Model, c.Model()
	if model.Server.Provider == nil {
		return nil
	}
	// A conversation keeps the window that it had with this model, where the window is ours to set.
	if earlier.Model == model.Name && earlier.Window != model.Window {
		return s.models.chooseAgain(ctx)
	}
	s.models.prefill.start()
	s.user.Show(s.assistant.Window.Measure())
	return nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
