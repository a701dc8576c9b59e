package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/assistant"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/textutil"
)

// conversations carries out the actions that go back in a conversation, shorten it, or switch to another.
type conversations struct {
	// dir is the workspace's.
	dir       string
	user      conversation.Notifier
	lock      assistantLock
	models    *modelChooser
	sandboxes *environment.Sandboxes
}

func (c conversations) undo(ctx context.Context, callID string) error {
	return c.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		return a.Undoer.Undo(ctx, callID)
	})
}

func (c conversations) redo(ctx context.Context) error {
	return c.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error { return a.Undoer.Redo(ctx) })
}

func (c conversations) compact(ctx context.Context, focus string) error {
	return c.models.withModel(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		return agent.Compactor{Window: &a.Window}.Compact(ctx, focus)
	})
}

func (c conversations) diff(ctx context.Context) error {
	return c.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		changes, err := a.Undoer.Changes(ctx, 0)
		if err != nil {
			return err
		}
		if len(changes) == 0 {
			c.user.Tell(conversation.Info, "Nothing has changed since this conversation began.")
			return nil
		}
		c.user.Show(conversation.Document{
			Title: "Changes since the conversation began", Body: []conversation.Section{{Changes: changes}},
		})
		return nil
	})
}

func (c conversations) rewind(ctx context.Context) error { return c.lock.with(ctx, c.askAndRewind) }

func (c conversations) askAndRewind(ctx context.Context, a *assistant.Assistant) error {
	turns := a.Recorder.Turns()
	if len(turns) == 0 {
		return errors.New("there is no turn to go back to yet")
	}
	var choices []conversation.Choice
	for i, turn := range slices.Backward(turns) {
		choices = append(choices, conversation.Choice{Label: oneLine(turn.Text), Detail: fmt.Sprintf("turn %d", i+1)})
	}
	picked, err := c.user.Ask(ctx, conversation.Question{Title: "Go back to before which turn?", Choices: choices})
	if err != nil || picked == conversation.Dismissed {
		return err
	}
	const both, files, messages = 0, 1, 2
	what, err := c.user.Ask(ctx, conversation.Question{
		Title: "What should go back?",
		Body:  []conversation.Section{{Text: "To before: " + choices[picked].Label}},
		Choices: []conversation.Choice{
			both:     {Key: 'b', Label: "both"},
			files:    {Key: 'f', Label: "files"},
			messages: {Key: 'c', Label: "conversation"},
		},
	})
	if err != nil || what == conversation.Dismissed {
		return err
	}
	err = a.Undoer.Rewind(ctx, len(turns)-picked, what != messages, what != files)
	c.user.Show(a.Window.Measure())
	return err
}

func (c conversations) startNew(ctx context.Context) error {
	return c.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		return c.open(ctx, a, conversation.New(environment.History(), c.dir))
	})
}

// resume continues a stored conversation. With an empty id, the user picks one.
func (c conversations) resume(ctx context.Context, id string) error {
	return c.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) (err error) {
		if id == "" {
			id, err = c.pickOther(ctx, a.Recorder.ID())
		}
		if err != nil || id == "" {
			return err
		}
		stored, err := conversation.Resume(environment.History(), id, c.dir)
		if err != nil {
			return err
		}
		return c.open(ctx, a, stored)
	})
}

// pickOther returns an empty id if the user picks none.
func (c conversations) pickOther(ctx context.Context, current string) (id string, err error) {
	entries, err := environment.History().List(c.dir)
	if err != nil {
		return "", err
	}
	entries = slices.DeleteFunc(entries, func(e conversation.StoreEntry) bool { return e.ID == current })
	if len(entries) == 0 {
		return "", errors.New("this workspace has no other conversation")
	}
	var choices []conversation.Choice
	for _, e := range entries {
		choices = append(choices, conversation.Choice{Label: oneLine(e.Title), Detail: e.Updated.Format("Jan 2 15:04")})
	}
	picked, err := c.user.Ask(ctx, conversation.Question{Title: "Resume which conversation?", Choices: choices})
	if err != nil || picked == conversation.Dismissed {
		return "", err
	}
	return entries[picked].ID, nil
}

func (c conversations) open(ctx context.Context, a *assistant.Assistant, next *conversation.Conversation) error {
	// Assistant.Open would end the jobs too, but say so only in the conversation that is left.
	running := len(a.Jobs.Running())
	a.Jobs.End(ctx, "because its conversation was closed")
	if running > 0 {
		defer c.user.Tell(conversation.Info, "Stopped %s of the conversation that you left.",
			textutil.Count(running, "job"))
	}
	c.sandboxes.DropVariables()
	a.Open(ctx, next)
	return c.models.fitConversation(ctx, a)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
