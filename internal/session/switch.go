package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/models"
	"sandpiper/internal/state"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
)

// switchModel is /model: with no arguments a picker, else a model, a server, or both.
func (s *modelChooser) switchModel(ctx context.Context, args string) error {
	var address, name string
	for _, word := range strings.Fields(args) {
		if strings.Contains(word, "://") {
			address = word
		} else {
			name = word
		}
	}
	server, err := s.serverAt(ctx, address)
	if err != nil {
		return err
	}
	if args == "" {
		name, err = s.pickModel(ctx, server)
		if err != nil || name == "" {
			return err
		}
	}
	model, err := s.choose(ctx, server, name)
	if _, canPull := server.Provider.(llm.Puller); canPull && errors.Is(err, llm.ErrNoModel) {
		name, err = s.offerPull(ctx, server, name)
		if err != nil || name == "" {
			return err
		}
		model, err = s.choose(ctx, server, name)
	}
	if err != nil {
		return err
	}
	s.use(model)
	s.tell(conversation.Info, "Now talking to %s at %s, with a window of %d tokens and the profile %s.", model.Name, server.URL, model.Window, model.Profile.Name)
	return s.Memory().Set(lastModel, model.Name)
}

// serverAt finds the server at address, or with none, the one in use. The key is for the server that the run began with alone.
func (s *modelChooser) serverAt(ctx context.Context, address string) (models.Server, error) {
	switch {
	case address == "" && s.assistant.Model.Server.Provider != nil:
		return s.assistant.Model.Server, nil
	case address == "" || models.Named(address, s.Config.Server):
		return models.Find(ctx, cmp.Or(address, s.Config.Server), s.Key)
	}
	server, err := models.Find(ctx, address, "")
	if errors.Is(err, llm.ErrKey) {
		err = fmt.Errorf("%w and start with --server: the key goes only to the server that a run began with", err)
	}
	return server, err
}

// pickModel lists the server's installed, and for Ollama those worth downloading. It returns "" when none is picked.
func (s *modelChooser) pickModel(ctx context.Context, server models.Server) (string, error) {
	installed, err := server.Models(ctx)
	if err != nil {
		return "", err
	}
	var choices []conversation.Choice
	for _, model := range installed {
		choice := conversation.Choice{Label: model.Name}
		switch {
		case model.Name == s.assistant.Model.Name:
			choice.Detail = "in use"
		case model.Remote:
			choice.Detail = "runs on another machine"
		case model.Size > 0:
			choice.Detail = workspace.Size(model.Size)
		}
		choices = append(choices, choice)
	}
	if _, canPull := server.Provider.(llm.Puller); canPull {
		choices = append(choices, slices.DeleteFunc(suggestions(), func(c conversation.Choice) bool { return slices.Contains(models.Names(installed), c.Label) })...)
	}
	if len(choices) == 0 {
		return "", models.NoModels{Server: server}
	}
	return s.pick(ctx, "Model on "+server.URL, choices)
}

func suggestions() (choices []conversation.Choice) {
	for _, model := range models.Suggestions() {
		detail := fmt.Sprintf("%s download, for %s of memory", workspace.Size(model.DownloadBytes), workspace.Size(model.MemoryBytes))
		if !model.Fits {
			detail += " (more than you have)"
		}
		choices = append(choices, conversation.Choice{Label: model.Name, Detail: detail})
	}
	return choices
}

// offerPull downloads the named model, or one that the user picks. It returns "" when they want none.
func (s *modelChooser) offerPull(ctx context.Context, server models.Server, name string) (_ string, err error) {
	if name == "" {
		name, err = s.pick(ctx, "Ollama has no model yet. Download one?", suggestions())
		if err != nil || name == "" {
			return "", err
		}
	} else if answer, err := s.user.Ask(ctx, conversation.Question{
		Title:   fmt.Sprintf("Ollama does not have %s. Download it?", name),
		Choices: []conversation.Choice{{Key: 'y', Label: "download"}, {Key: 'n', Label: "not now"}},
	}); err != nil || answer != 0 {
		return "", err
	}
	job := "Downloading " + name
	defer s.user.Show(conversation.Progress{Job: job, Finished: true})
	err = server.Provider.(llm.Puller).Pull(ctx, name, func(status string, done, total int64) {
		s.user.Show(conversation.Progress{Job: job, Line: status, Done: done, Total: total})
	})
	if err != nil {
		return "", err
	}
	return name, nil
}

func (s *modelChooser) setThinking(ctx context.Context, level string) (err error) {
	if !s.assistant.Model.Thinking {
		return fmt.Errorf("%s has no thinking to set", s.assistant.Model.Name)
	}
	levels := []string{"default", "off", "on", "low", "medium", "high"}
	if level == "" {
		var choices []conversation.Choice
		for _, level := range levels {
			choices = append(choices, conversation.Choice{Label: level})
		}
		level, err = s.pick(ctx, "Thinking", choices)
		if err != nil || level == "" {
			return err
		}
	}
	if !slices.Contains(levels, level) {
		return errors.New("/think takes one of: " + strings.Join(levels, ", "))
	}
	s.think = strings.TrimPrefix(level, "default")
	if err := s.chooseAgain(ctx); err != nil {
		return err
	}
	s.tell(conversation.Info, "Thinking: %s.", level)
	return nil
}

// setProfile is /profile: it shows the profile in use, after switching to the named one.
func (s *modelChooser) setProfile(ctx context.Context, name string) error {
	was := s.profile
	s.profile = cmp.Or(name, was)
	if err := s.chooseAgain(ctx); err != nil {
		s.profile = was
		return err
	}
	model := s.assistant.Model
	s.user.Show(conversation.Document{Title: "The profile of " + model.Name, Body: []conversation.Section{{
		Text: "To change it, put the keys that differ under the same name in " + filepath.Join(state.ConfigDir(), "profiles.toml") + ".",
		Code: model.Profile.String(), Language: "toml",
	}}})
	return nil
}
