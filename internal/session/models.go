package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"sandpiper/internal/agent"
	"sandpiper/internal/modelserver"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
)

const (
	searchPause = 2 * time.Second
	// loadingPatience is how long a run with no screen waits for a server that is loading its model.
	loadingPatience = 2 * time.Minute
)

// models is the state of the search for a model.
type models struct {
	// tried is closed once the search has a first answer, good or bad.
	tried      chan struct{}
	stopSearch context.CancelFunc
	// server is that of the model in use. Whoever holds the agent may use it.
	server modelserver.Server

	mu      sync.Mutex
	problem error
}

// settle notes the latest answer, and reports whether it is news.
func (m *models) settle(problem error) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	news := fmt.Sprint(problem) != fmt.Sprint(m.problem)
	if m.problem = problem; !isClosed(m.tried) {
		close(m.tried)
	}
	return news
}

// withModel is withAgent for a job that needs a model.
func (s *Session) withModel(ctx context.Context, job func(context.Context) error) error {
	select {
	case <-s.models.tried:
	case <-s.life.Done():
		return context.Cause(s.life)
	case <-ctx.Done():
		return ctx.Err()
	}
	return s.withAgent(ctx, func(ctx context.Context) error {
		s.models.mu.Lock()
		problem := s.models.problem
		s.models.mu.Unlock()
		if s.agent.Model.Provider == nil {
			return problem
		}
		return job(ctx)
	})
}

func (s *Session) wish(name string) Wish {
	wish := WishOf(s.Setup)
	wish.Name, wish.Earlier = name, s.agent.Conversation().Model()
	return wish
}

// findModel looks for the server and its model in the background, until it has them or /model takes over.
func (s *Session) findModel() {
	var ctx context.Context
	ctx, s.models.stopSearch = context.WithCancel(s.life)
	wish := s.wish(s.Config.Model)
	s.user.Show(agent.Status{Part: agent.ModelPart, Text: "looking for a model"})
	s.spawn(func(context.Context) {
		start, offered := time.Now(), !s.Interactive
		for {
			server, err := modelserver.Find(ctx, s.Config.Server, s.Key)
			found := err == nil
			var model agent.Model
			if found {
				model, err = Choose(ctx, server, wish)
			}
			if err == nil {
				_ = s.withAgent(ctx, func(context.Context) error { s.use(server, model); return nil }) // fails only when stopped
				return
			}
			if ctx.Err() != nil {
				return
			}
			loading := found && errors.Is(err, llm.ErrUnavailable) && time.Since(start) < loadingPatience
			if loading {
				s.user.Show(agent.Status{Part: agent.ModelPart, Text: "the server is loading its model"})
			} else if s.noModel(err); !s.Interactive {
				return
			}
			if _, canPull := server.Provider.(llm.Puller); canPull && !offered && errors.Is(err, llm.ErrNoModel) {
				offered = true
				name, err := s.offerPull(ctx, server, wish.Name)
				wish.Name = cmp.Or(name, wish.Name)
				s.report(ctx, err)
				continue
			}
			select {
			case <-time.After(searchPause):
			case <-ctx.Done():
				return
			}
		}
	})
}

func (s *Session) noModel(err error) {
	if s.models.settle(err) && s.Interactive {
		s.user.Show(agent.Status{Part: agent.ModelPart, Text: "no model", Problem: err.Error() + "\nSandpiper keeps trying."})
	}
}

// use makes model the one that answers. The caller holds the agent.
func (s *Session) use(server modelserver.Server, model agent.Model) {
	s.models.stopSearch()
	s.models.server = server
	s.agent.Use(model)
	s.user.Show(agent.Status{Part: agent.ModelPart, Text: model.Name, Ready: true})
	s.user.Show(s.agent.Measure())
	if model.Remote {
		s.tell(agent.Warning, "%s does not run on this machine: the server passes your conversation on.", model.Name)
	}
	if s.Config.Context > model.Window {
		s.tell(agent.Warning, "%s takes at most %d tokens, so that is the window, not %d.", model.Name, model.Window, s.Config.Context)
	}
	s.models.settle(nil)
	if preloader, ok := model.Provider.(llm.Preloader); ok && s.Interactive {
		s.spawn(func(ctx context.Context) {
			if err := preloader.Preload(ctx, model.Name, model.Window); err != nil && ctx.Err() == nil {
				s.tell(agent.Warning, "%s could not be loaded: %v", model.Name, err)
			}
		})
	}
}

// switchModel is /model: with no arguments a picker, else a model, a server, or both.
func (s *Session) switchModel(ctx context.Context, args string) error {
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
		if name, err = s.pickModel(ctx, server); err != nil || name == "" {
			return err
		}
	}
	model, err := Choose(ctx, server, s.wish(name))
	if _, canPull := server.Provider.(llm.Puller); canPull && errors.Is(err, llm.ErrNoModel) {
		if name, err = s.offerPull(ctx, server, name); err != nil || name == "" {
			return err
		}
		model, err = Choose(ctx, server, s.wish(name))
	}
	if err != nil {
		return err
	}
	s.use(server, model)
	s.tell(agent.Info, "Now talking to %s at %s, with a window of %d tokens.", model.Name, server.URL, model.Window)
	return s.Memory().Set(lastModel, model.Name)
}

// serverAt finds the server at address, or with none, the one in use. The key is for the server that the run began with alone.
func (s *Session) serverAt(ctx context.Context, address string) (modelserver.Server, error) {
	switch {
	case address == "" && s.models.server.Provider != nil:
		return s.models.server, nil
	case address == "" || modelserver.Named(address, s.Config.Server):
		return modelserver.Find(ctx, cmp.Or(address, s.Config.Server), s.Key)
	}
	server, err := modelserver.Find(ctx, address, "")
	if errors.Is(err, llm.ErrKey) {
		err = fmt.Errorf("%w and start with --server: the key goes only to the server that a run began with", err)
	}
	return server, err
}

// pickModel lists the server's models, and for Ollama those worth downloading. It returns "" when none is picked.
func (s *Session) pickModel(ctx context.Context, server modelserver.Server) (string, error) {
	models, err := server.Models(ctx)
	if err != nil {
		return "", err
	}
	var choices []agent.Choice
	for _, model := range models {
		choice := agent.Choice{Label: model.Name}
		switch {
		case model.Name == s.agent.Model.Name:
			choice.Detail = "in use"
		case model.Remote:
			choice.Detail = "runs on another machine"
		case model.Size > 0:
			choice.Detail = workspace.Size(model.Size)
		}
		choices = append(choices, choice)
	}
	if _, canPull := server.Provider.(llm.Puller); canPull {
		choices = append(choices, slices.DeleteFunc(suggestions(), func(c agent.Choice) bool { return slices.Contains(names(models), c.Label) })...)
	}
	if len(choices) == 0 {
		return "", noModels{server}
	}
	return s.pick(ctx, "Model on "+server.URL, choices)
}

func (s *Session) pick(ctx context.Context, title string, choices []agent.Choice) (string, error) {
	answer, err := s.user.Ask(ctx, agent.Question{Title: title, Choices: choices})
	if err != nil || answer == agent.Dismissed {
		return "", err
	}
	return choices[answer].Label, nil
}

func suggestions() (choices []agent.Choice) {
	for _, model := range modelserver.Suggestions() {
		detail := fmt.Sprintf("%s download, for %s of memory", workspace.Size(model.DownloadBytes), workspace.Size(model.MemoryBytes))
		if !model.Fits {
			detail += " (more than you have)"
		}
		choices = append(choices, agent.Choice{Label: model.Name, Detail: detail})
	}
	return choices
}

// offerPull downloads the named model, or one that the user picks. It returns "" when they want none.
func (s *Session) offerPull(ctx context.Context, server modelserver.Server, name string) (_ string, err error) {
	if name == "" {
		if name, err = s.pick(ctx, "Ollama has no model yet. Download one?", suggestions()); err != nil || name == "" {
			return "", err
		}
	} else if answer, err := s.user.Ask(ctx, agent.Question{
		Title:   fmt.Sprintf("Ollama does not have %s. Download it?", name),
		Choices: []agent.Choice{{Key: 'y', Label: "download"}, {Key: 'n', Label: "not now"}},
	}); err != nil || answer != 0 {
		return "", err
	}
	job := "Downloading " + name
	defer s.user.Show(agent.Progress{Job: job, Finished: true})
	err = server.Provider.(llm.Puller).Pull(ctx, name, func(status string, done, total int64) {
		s.user.Show(agent.Progress{Job: job, Line: status, Done: done, Total: total})
	})
	if err != nil {
		return "", err
	}
	return name, nil
}
