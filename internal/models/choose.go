package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sandpiper/llm"
)

const (
	// unknownWindow is assumed of a server that has fixed its window and does not say at what.
	unknownWindow = 8192
	// mostDescribed bounds the search for a model with tools.
	mostDescribed = 12
)

// Preference is what is known of the model that the user wants.
type Preference struct {
	// Name must be had. Without it, Earlier and then Last are taken if the server has them.
	Name, Earlier, Last string
	// Window is --context. EarlierWindow is the window that a resumed conversation had; it is kept if the model and the
	// profile are still Earlier and EarlierProfile.
	Window, EarlierWindow int
	// Profile names one of Profiles, in place of the one that matches the model.
	Profile, EarlierProfile string
	Profiles                Profiles
}

// Choose picks a model of the server, with its profile and window.
func Choose(ctx context.Context, server Server, want Preference) (Model, error) {
	described, err := describe(ctx, server, want)
	if err != nil {
		return Model{}, err
	}
	if server.Kind == LlamaCpp && described.Window == 0 && want.Window == 0 {
		// Its router knows a model's window only once it has loaded the model, which any request makes it do.
		hello := llm.Request{
			Model: described.Name, Messages: []llm.Message{{Role: llm.RoleUser, Content: "…"}}, MaxTokens: 1,
		}
		if _, err := server.Chat(ctx, hello, nil); err == nil {
			described, err = server.Describe(ctx, described.Name)
			if err != nil {
				return Model{}, err
			}
		}
	}
	model := Model{Model: described, Server: server, Profile: want.Profiles.For(described)}
	if want.Profile != "" {
		model.Profile, err = want.Profiles.Named(want.Profile)
		if err != nil {
			return Model{}, err
		}
	}
	switch server.Kind {
	case Ollama:
		window := cmp.Or(want.Window, model.Profile.Window)
		if want.Window == 0 && want.Earlier == model.Name &&
			cmp.Or(want.EarlierProfile, model.Profile.Name) == model.Profile.Name {
			window = want.EarlierWindow
		}
		// Ollama would cut a larger window down without a word.
		model.Window = min(window, cmp.Or(model.MaxWindow, window))
	default:
		model.Window = cmp.Or(want.Window, model.Window, min(unknownWindow, cmp.Or(model.MaxWindow, unknownWindow)))
	}
	return model, nil
}

func describe(ctx context.Context, server Server, want Preference) (llm.Model, error) {
	if want.Name != "" {
		model, err := server.Describe(ctx, want.Name)
		if errors.Is(err, llm.ErrNoModel) {
			installed, _ := server.Models(ctx)
			if len(installed) > 0 {
				err = fmt.Errorf("%w. It has: %s", err, strings.Join(Names(installed), ", "))
			}
		}
		return model, err
	}
	installed, err := server.Models(ctx)
	if err != nil {
		return llm.Model{}, err
	}
	for _, name := range []string{want.Earlier, want.Last} {
		if slices.Contains(Names(installed), name) {
			return server.Describe(ctx, name)
		}
	}
	// A model that runs elsewhere is used only when the user names it.
	installed = slices.DeleteFunc(installed, func(m llm.Model) bool { return m.Remote })
	var first llm.Model
	for _, listed := range installed[:min(len(installed), mostDescribed)] {
		var model llm.Model
		model, err = server.Describe(ctx, listed.Name)
		if err == nil && model.Tools {
			return model, nil
		} else if err == nil {
			first = cmp.Or(first, model)
		}
	}
	if first.Name != "" {
		return first, nil
	}
	return first, cmp.Or(err, error(NoModels{server}))
}

// NoModels is the error of a server that has none.
type NoModels struct{ Server Server }

func (e NoModels) Is(target error) bool { return target == llm.ErrNoModel }

func (e NoModels) Error() string {
	if e.Server.Kind == Ollama {
		return fmt.Sprintf("Ollama at %s has no model yet. Get one with /model, or run: ollama pull %s", e.Server.URL,
			Suggestions()[0].Name)
	}
	return fmt.Sprintf("the server at %s lists no model; load one there, or name it with --model", e.Server.URL)
}

// Names lists the names of models.
func Names(installed []llm.Model) (names []string) {
	for _, model := range installed {
		names = append(names, model.Name)
	}
	return names
}
