package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sandpiper/internal/assistant"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/models"
	"sandpiper/llm"
)

const (
	searchPause = 2 * time.Second
	// loadingTimeout is how long a run with no screen waits for a server that is loading its model.
	loadingTimeout = 2 * time.Minute
)

// lastModel is a key of the workspace's memory.
const lastModel = "model"

// modelChooser finds a model, and switches to another.
type modelChooser struct {
	setup       environment.Setup
	key         string
	temperature *float64
	interactive bool
	user        conversation.Notifier
	life        *lifetime
	lock        assistantLock
	prefill     *prefill

	// searching ends once there is a model.
	searching  context.Context
	stopSearch context.CancelFunc
	// answered is closed once the search has a first answer, good or bad.
	answered chan struct{}
	// searchPaused is closed once the search has ended or first pauses, which is after any download that it offered.
	searchPaused chan struct{}

	mu sync.Mutex
	// problem is why the search has no model yet.
	problem error
	// think and profile are the user's settings, which outlast a model.
	think, profile string
}

func newModelChooser(
	options Options, user conversation.Notifier, life *lifetime, lock assistantLock, prefill *prefill,
) *modelChooser {
	m := &modelChooser{
		setup: options.Setup, key: options.Key, temperature: options.Temperature, interactive: options.Interactive,
		user: user, life: life, lock: lock, prefill: prefill,
		answered: make(chan struct{}), searchPaused: make(chan struct{}),
		think: options.Config.Think, profile: options.Config.Profile,
	}
	m.searching, m.stopSearch = context.WithCancel(life.ctx)
	return m
}

func (m *modelChooser) settings() (think, profile string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.think, m.profile
}

func (m *modelChooser) setSettings(think, profile string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.think, m.profile = think, profile
}

// noteAnswer keeps the search's latest answer, and reports whether it differs from the one before.
func (m *modelChooser) noteAnswer(problem error) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	differs := fmt.Sprint(problem) != fmt.Sprint(m.problem)
	m.problem = problem
	if !isClosed(m.answered) {
		close(m.answered)
	}
	return differs
}

// awaitFirstAnswer returns once the search has found a model, or has failed for the first time.
func (m *modelChooser) awaitFirstAnswer(ctx context.Context) error {
	select {
	case <-m.answered:
		return nil
	case <-m.life.ctx.Done():
		return context.Cause(m.life.ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// withModel takes the assistant's lock for work that needs a model. Without one, it returns the reason.
func (m *modelChooser) withModel(ctx context.Context, work assistantWork) error {
	if err := m.awaitFirstAnswer(ctx); err != nil {
		return err
	}
	return m.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		if a.Model.Server.Provider != nil {
			return work(ctx, a)
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.problem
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
	want := models.Preference{
		Name: s.Config.Model, Window: s.Config.Context, Profile: s.Config.Profile, Profiles: profiles,
	}
	if s.Workspace != nil {
		want.Last = s.Memory().Get(lastModel)
	}
	return want, err
}

// preference reads the profiles again, so that an edit to them needs no restart.
func (m *modelChooser) preference(a *assistant.Assistant, name string) (models.Preference, error) {
	setup, earlier := m.setup, a.Recorder.Model()
	setup.Config.Model = name
	_, setup.Config.Profile = m.settings()
	want, err := PreferenceOf(setup)
	want.Earlier, want.EarlierWindow, want.EarlierProfile = earlier.Model, earlier.Window, earlier.Profile
	return want, err
}

// choose makes the named model of a server the one that answers.
func (m *modelChooser) choose(ctx context.Context, a *assistant.Assistant, server models.Server, name string) error {
	want, err := m.preference(a, name)
	if err != nil {
		return err
	}
	model, err := models.Choose(ctx, server, want)
	if err == nil {
		m.use(a, model)
	}
	return err
}

// chooseAgain works out the profile and the window of the model in use again.
func (m *modelChooser) chooseAgain(ctx context.Context, a *assistant.Assistant) error {
	return m.choose(ctx, a, a.Model.Server, a.Model.Name)
}

// fitConversation runs after a switch to another conversation, which keeps the window that it had with this model.
func (m *modelChooser) fitConversation(ctx context.Context, a *assistant.Assistant) error {
	if a.Model.Server.Provider == nil {
		return nil
	}
	earlier := a.Recorder.Model()
	if earlier.Model == a.Model.Name && earlier.Window != a.Model.Window {
		return m.chooseAgain(ctx, a)
	}
	m.prefill.start(a)
	m.user.Show(a.Window.Measure())
	return nil
}

// find looks for the server and its model in the background, until it has them or /model takes over.
func (m *modelChooser) find(a *assistant.Assistant) error {
	want, err := m.preference(a, m.setup.Config.Model)
	if err != nil {
		return err
	}
	m.user.Show(conversation.Status{Part: conversation.ModelPart, Text: "looking for a model"})
	m.life.Go(func(context.Context) { m.search(m.searching, want) })
	return nil
}

func (m *modelChooser) search(ctx context.Context, want models.Preference) {
	markPaused := sync.OnceFunc(func() { close(m.searchPaused) })
	defer markPaused()
	start, mayOfferPull := time.Now(), m.interactive
	for {
		server, err := models.Find(ctx, m.setup.Config.Server, m.key)
		found := err == nil
		var model models.Model
		if found {
			model, err = models.Choose(ctx, server, want)
		}
		switch {
		case err == nil:
			_ = m.lock.do(ctx, func(a *assistant.Assistant) { m.use(a, model) }) // it fails only when cancelled
			return
		case ctx.Err() != nil:
			return
		case found && errors.Is(err, llm.ErrUnavailable) && time.Since(start) < loadingTimeout:
			m.user.Show(conversation.Status{Part: conversation.ModelPart, Text: "the server is loading its model"})
		case !m.interactive:
			m.noteAnswer(err)
			return
		case m.noteAnswer(err):
			problem := err.Error() + "\nSandpiper keeps trying."
			m.user.Show(conversation.Status{Part: conversation.ModelPart, Text: "no model", Problem: problem})
		}
		if mayOfferPull && canPull(server) && errors.Is(err, llm.ErrNoModel) {
			mayOfferPull = false
			name, err := offerPull(ctx, m.user, server, want.Name)
			want.Name = cmp.Or(name, want.Name)
			m.user.Report(ctx, err)
			continue
		}
		markPaused()
		select {
		case <-time.After(searchPause):
		case <-ctx.Done():
			return
		}
	}
}

func (m *modelChooser) use(a *assistant.Assistant, model models.Model) {
	m.stopSearch()
	think, _ := m.settings()
	model.Profile.Think = cmp.Or(think, model.Profile.Think)
	model.Profile.Temperature = cmp.Or(m.temperature, model.Profile.Temperature)
	a.Use(model)
	m.user.Show(conversation.Status{Part: conversation.ModelPart, Text: model.Name, Ready: true})
	m.user.Show(a.Window.Measure())
	if model.Server.Warning != "" {
		m.user.Tell(conversation.Warning, "%s", model.Server.Warning)
	}
	if model.Remote {
		m.user.Tell(conversation.Warning,
			"%s does not run on this machine: the server passes your conversation on.", model.Name)
	}
	if m.setup.Config.Context > model.Window {
		m.user.Tell(conversation.Warning, "%s takes at most %d tokens, so that is the window, not %d.", model.Name,
			model.Window, m.setup.Config.Context)
	}
	m.noteAnswer(nil)
	m.prefill.start(a)
}
