package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/models"
	"sandpiper/llm"
)

const (
	searchPause = 2 * time.Second
	// loadingPatience is how long a run with no screen waits for a server that is loading its model.
	loadingPatience = 2 * time.Minute
)

// lastModel is a key of the workspace's memory.
const lastModel = "model"

// modelChooser finds a model, and switches to another.
type modelChooser struct {
	*core
	prefill *prefill
	// tried is closed once the search has a first answer, good or bad.
	tried      chan struct{}
	stopSearch context.CancelFunc
	// settled is closed once the search has ended or first pauses, which is after any download that it offered.
	settled chan struct{}
	// think and profile are the user's settings, which outlast a model. They are for whoever holds the assistant.
	think, profile string

	mu      sync.Mutex
	problem error
}

// noteAnswer keeps the search's latest answer, and reports whether it is news.
func (s *modelChooser) noteAnswer(problem error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	news := fmt.Sprint(problem) != fmt.Sprint(s.problem)
	s.problem = problem
	if !isClosed(s.tried) {
		close(s.tried)
	}
	return news
}

// withModel is withAssistant for a job that needs a model.
func (s *modelChooser) withModel(ctx context.Context, job func(context.Context) error) error {
	select {
	case <-s.tried:
	case <-s.life.Done():
		return context.Cause(s.life)
	case <-ctx.Done():
		return ctx.Err()
	}
	return s.withAssistant(ctx, func(ctx context.Context) error {
		s.mu.Lock()
		problem := s.problem
		s.mu.Unlock()
		if s.assistant.Model.Server.Provider == nil {
			return problem
		}
		return job(ctx)
	})
}

// PreferenceOf reads the settings, and the model that was last picked in the workspace.
func PreferenceOf(s environment.Setup) (models.Preference, error) {
	path, err := environment.OwnFile(environment.ProfilesName)
	if err != nil {
		return models.Preference{}, err
	}
	profiles, err := models.LoadProfiles(path)
	if err == nil && s.Config.Profile != "" {
		_, err = profiles.Named(s.Config.Profile)
	}
	want := models.Preference{Name: s.Config.Model, Window: s.Config.Context, Profile: s.Config.Profile, Profiles: profiles}
	if s.Workspace != nil {
		want.Last = s.Memory().Get(lastModel)
	}
	return want, err
}

// preference reads the profiles anew, so that an edit to them needs no restart.
func (s *modelChooser) preference(name string) (models.Preference, error) {
	settings, earlier := s.Setup, s.assistant.Recorder.Model()
	settings.Config.Model, settings.Config.Profile = name, s.profile
	want, err := PreferenceOf(settings)
	want.Earlier, want.EarlierWindow, want.EarlierProfile = earlier.Model, earlier.Window, earlier.Profile
	return want, err
}

func (s *modelChooser) choose(ctx context.Context, server models.Server, name string) (models.Model, error) {
	want, err := s.preference(name)
	if err != nil {
		return models.Model{}, err
	}
	return models.Choose(ctx, server, want)
}

// chooseAgain settles the profile and window of the model in use anew.
func (s *modelChooser) chooseAgain(ctx context.Context) error {
	model, err := s.choose(ctx, s.assistant.Model.Server, s.assistant.Model.Name)
	if err == nil {
		s.use(model)
	}
	return err
}

// find looks for the server and its model in the background, until it has them or /model takes over.
func (s *modelChooser) find() error {
	var ctx context.Context
	ctx, s.stopSearch = context.WithCancel(s.life)
	want, err := s.preference(s.Config.Model)
	if err != nil {
		return err
	}
	s.user.Show(conversation.Status{Part: conversation.ModelPart, Text: "looking for a model"})
	s.spawn(func(context.Context) {
		settle := sync.OnceFunc(func() { close(s.settled) })
		defer settle()
		start, offered := time.Now(), !s.Interactive
		for {
			server, err := models.Find(ctx, s.Config.Server, s.Key)
			found := err == nil
			var model models.Model
			if found {
				model, err = models.Choose(ctx, server, want)
			}
			if err == nil {
				_ = s.withAssistant(ctx, func(context.Context) error { s.use(model); return nil }) // fails only when stopped
				return
			}
			if ctx.Err() != nil {
				return
			}
			loading := found && errors.Is(err, llm.ErrUnavailable) && time.Since(start) < loadingPatience
			if loading {
				s.user.Show(conversation.Status{Part: conversation.ModelPart, Text: "the server is loading its model"})
			} else if s.noModel(err); !s.Interactive {
				return
			}
			if _, canPull := server.Provider.(llm.Puller); canPull && !offered && errors.Is(err, llm.ErrNoModel) {
				offered = true
				name, err := s.offerPull(ctx, server, want.Name)
				want.Name = cmp.Or(name, want.Name)
				s.report(ctx, err)
				continue
			}
			settle()
			select {
			case <-time.After(searchPause):
			case <-ctx.Done():
				return
			}
		}
	})
	return nil
}

func (s *modelChooser) noModel(err error) {
	if s.noteAnswer(err) && s.Interactive {
		s.user.Show(conversation.Status{Part: conversation.ModelPart, Text: "no model", Problem: err.Error() + "\nSandpiper keeps trying."})
	}
}

// use makes model the one that answers. The caller holds the assistant.
func (s *modelChooser) use(model models.Model) {
	s.stopSearch()
	model.Profile.Think = cmp.Or(s.think, model.Profile.Think)
	model.Profile.Temperature = cmp.Or(s.Temperature, model.Profile.Temperature)
	s.assistant.Use(model)
	s.user.Show(conversation.Status{Part: conversation.ModelPart, Text: model.Name, Ready: true})
	s.user.Show(s.assistant.Window.Measure())
	if model.Server.Warning != "" {
		s.tell(conversation.Warning, "%s", model.Server.Warning)
	}
	if model.Remote {
		s.tell(conversation.Warning, "%s does not run on this machine: the server passes your conversation on.", model.Name)
	}
	if s.Config.Context > model.Window {
		s.tell(conversation.Warning, "%s takes at most %d tokens, so that is the window, not %d.", model.Name, model.Window, s.Config.Context)
	}
	s.noteAnswer(nil)
	s.prefill.start()
}
