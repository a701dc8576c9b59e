package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sandpiper/internal/assistant"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/models"
	"sandpiper/internal/state"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
)

// switchTo changes the server, the model or both. With neither, the user picks a model.
func (m *modelChooser) switchTo(ctx context.Context, address, name string) error {
	return m.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		server, err := m.serverAt(ctx, address, a.Model.Server)
		if err != nil {
			return err
		}
		if address == "" && name == "" {
			name, err = pickModel(ctx, m.user, server, a.Model.Name)
			if err != nil || name == "" {
				return err
			}
		}
		err = m.choose(ctx, a, server, name)
		if canPull(server) && errors.Is(err, llm.ErrNoModel) {
			name, err = offerPull(ctx, m.user, server, name)
			if err != nil || name == "" {
				return err
			}
			err = m.choose(ctx, a, server, name)
		}
		if err != nil {
			return err
		}
		m.user.Tell(conversation.Info, "Now talking to %s at %s, with a window of %d tokens and the profile %s.",
			a.Model.Name, server.URL, a.Model.Window, a.Model.Profile.Name)
		return m.setup.Memory().Set(lastModel, a.Model.Name)
	})
}

// serverAt finds the server at an address. The key goes only to the server that the run began with.
func (m *modelChooser) serverAt(ctx context.Context, address string, inUse models.Server) (models.Server, error) {
	switch {
	case address == "" && inUse.Provider != nil:
		return inUse, nil
	case address == "" || models.Named(address, m.setup.Config.Server):
		return models.Find(ctx, cmp.Or(address, m.setup.Config.Server), m.key)
	}
	server, err := models.Find(ctx, address, "")
	if errors.Is(err, llm.ErrKey) {
		err = fmt.Errorf("%w and start with --server: the API key goes only to the server named at the start", err)
	}
	return server, err
}

// setThinking takes one of the levels. With none, the user picks one.
func (m *modelChooser) setThinking(ctx context.Context, level string) error {
	return m.withModel(ctx, func(ctx context.Context, a *assistant.Assistant) (err error) {
		if !a.Model.Thinking {
			return fmt.Errorf("%s does not support thinking", a.Model.Name)
		}
		levels := []string{"default", "off", "on", "low", "medium", "high"}
		if level == "" {
			var choices []conversation.Choice
			for _, level := range levels {
				choices = append(choices, conversation.Choice{Label: level})
			}
			level, err = pick(ctx, m.user, "Thinking", choices)
			if err != nil || level == "" {
				return err
			}
		}
		if !slices.Contains(levels, level) {
			return errors.New("/think takes one of: " + strings.Join(levels, ", "))
		}
		_, profile := m.settings()
		m.setSettings(strings.TrimPrefix(level, "default"), profile)
		if err := m.chooseAgain(ctx, a); err != nil {
			return err
		}
		m.user.Tell(conversation.Info, "Thinking: %s.", level)
		return nil
	})
}

// setProfile switches to the named profile, if there is a name, and shows the one in use.
func (m *modelChooser) setProfile(ctx context.Context, name string) error {
	return m.withModel(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		think, before := m.settings()
		m.setSettings(think, cmp.Or(name, before))
		if err := m.chooseAgain(ctx, a); err != nil {
			m.setSettings(think, before)
			return err
		}
		file := filepath.Join(state.ConfigDir(), environment.ProfilesName)
		m.user.Show(conversation.Document{Title: "The profile of " + a.Model.Name, Body: []conversation.Section{{
			Text: "To change it, put the keys that differ under the same name in " + file + ".",
			Code: a.Model.Profile.String(), Language: "toml",
		}}})
		return nil
	})
}

// pick returns the label of the user's choice, or "" if they make none.
func pick(ctx context.Context, user conversation.Asker, title string, choices []conversation.Choice) (string, error) {
	answer, err := user.Ask(ctx, conversation.Question{Title: title, Choices: choices})
	if err != nil || answer == conversation.Dismissed {
		return "", err
	}
	return choices[answer].Label, nil
}

// pickModel lists the server's models, and for Ollama those worth downloading.
func pickModel(ctx context.Context, user conversation.Asker, server models.Server, inUse string) (string, error) {
	installed, err := server.Models(ctx)
	if err != nil {
		return "", err
	}
	var choices []conversation.Choice
	for _, model := range installed {
		choice := conversation.Choice{Label: model.Name}
		switch {
		case model.Name == inUse:
			choice.Detail = "in use"
		case model.Remote:
			choice.Detail = "runs on another machine"
		case model.Size > 0:
			choice.Detail = workspace.Size(model.Size)
		}
		choices = append(choices, choice)
	}
	if canPull(server) {
		isInstalled := func(c conversation.Choice) bool { return slices.Contains(models.Names(installed), c.Label) }
		choices = append(choices, slices.DeleteFunc(suggestions(), isInstalled)...)
	}
	if len(choices) == 0 {
		return "", models.NoModels{Server: server}
	}
	return pick(ctx, user, "Model on "+server.URL, choices)
}

func suggestions() (choices []conversation.Choice) {
	for _, model := range models.Suggestions() {
		download, memory := workspace.Size(model.DownloadBytes), workspace.Size(model.MemoryBytes)
		detail := fmt.Sprintf("%s download, for %s of memory", download, memory)
		if !model.Fits {
			detail += " (more than you have)"
		}
		choices = append(choices, conversation.Choice{Label: model.Name, Detail: detail})
	}
	return choices
}

func canPull(server models.Server) bool {
	_, ok := server.Provider.(llm.Puller)
	return ok
}

// offerPull downloads the named model, or one that the user picks. It returns "" if they want none.
func offerPull(ctx context.Context, user conversation.User, server models.Server, name string) (string, error) {
	name, err := askToPull(ctx, user, name)
	if err != nil || name == "" {
		return "", err
	}
	title := "Downloading " + name
	defer user.Show(conversation.Progress{Job: title, Finished: true})
	err = server.Provider.(llm.Puller).Pull(ctx, name, func(status string, done, total int64) {
		user.Show(conversation.Progress{Job: title, Line: status, Done: done, Total: total})
	})
	if err != nil {
		return "", err
	}
	return name, nil
}

func askToPull(ctx context.Context, user conversation.Asker, name string) (string, error) {
	if name == "" {
		return pick(ctx, user, "Ollama has no model yet. Download one?", suggestions())
	}
	answer, err := user.Ask(ctx, conversation.Question{
		Title:   fmt.Sprintf("Ollama does not have %s. Download it?", name),
		Choices: []conversation.Choice{{Key: 'y', Label: "download"}, {Key: 'n', Label: "not now"}},
	})
	if err != nil || answer != 0 {
		return "", err
	}
	return name, nil
}
