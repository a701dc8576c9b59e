package environment

import (
	"context"
	"fmt"
	"sync"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/sandbox"
	"sandpiper/skills"
)

// Sandboxes are those of the workspace, of plan mode and of each copy. Each opens when it is first needed.
type Sandboxes struct {
	Workspace *Box
	// ReadOnly runs the model's commands in plan mode.
	ReadOnly *Box

	setup    Setup
	skills   func() *skills.Set
	services *Services
	user     conversation.Notifier
	life     Lifetime

	mu     sync.Mutex
	copies map[copyKind]*Box
}

// copyKind tells the sandboxes of copies apart. Its zero value stands for the workspace's own sandbox.
type copyKind struct {
	// dir is mounted in place of the workspace. If it is the workspace itself, it is read-only.
	dir string
	// withHosts leaves the allowed hosts open.
	withHosts bool
}

func newSandboxes(
	setup Setup, skills func() *skills.Set, services *Services, user conversation.Notifier, life Lifetime,
) *Sandboxes {
	s := &Sandboxes{setup: setup, skills: skills, services: services, user: user, life: life}
	s.copies = map[copyKind]*Box{}
	s.Workspace = s.newBox(copyKind{})
	s.Workspace.afterOpen = services.watchStart
	s.Workspace.keepState.Store(setup.Config.KeepState)
	s.ReadOnly = s.newBox(copyKind{dir: setup.Workspace.Dir()})
	return s
}

func (s *Sandboxes) newBox(kind copyKind) *Box {
	configure := func(ctx context.Context) (sandbox.Config, error) { return s.config(ctx, kind) }
	return &Box{configure: configure, showsStatus: kind.dir == "", user: s.user, life: s.life}
}

// config is called each time that a sandbox opens, in the background.
func (s *Sandboxes) config(_ context.Context, kind copyKind) (sandbox.Config, error) {
	config, err := s.setup.Sandbox(s.skills())
	config.Trial, config.TrialHosts = kind.dir, kind.withHosts
	if kind.dir == config.Workspace {
		config.Protected = append(config.Protected, ".")
	}
	if err == nil {
		err = s.services.addTo(&config)
	}
	return config, err
}

// OnCopy returns the sandbox of a copy, cleared of what earlier runs left in it.
func (s *Sandboxes) OnCopy(ctx context.Context, dir string) (tools.Sandbox, error) {
	return cleared(ctx, s.copyBox(copyKind{dir: dir}))
}

// OnCopyWithHosts is OnCopy with the allowed hosts open.
func (s *Sandboxes) OnCopyWithHosts(ctx context.Context, dir string) (tools.Sandbox, error) {
	return cleared(ctx, s.copyBox(copyKind{dir: dir, withHosts: true}))
}

// RestartCopy makes the next sandbox of a copy a new one. Its build cache stays.
func (s *Sandboxes) RestartCopy(dir string) { s.copyBox(copyKind{dir: dir}).stop() }

// DropVariables restarts the workspace's sandbox if it keeps Python variables.
func (s *Sandboxes) DropVariables() {
	if s.Workspace.KeepsState() {
		s.reportLostData()
		s.Workspace.Close()
		s.Workspace.warm()
	}
}

func cleared(ctx context.Context, box *Box) (tools.Sandbox, error) {
	opened, err := box.get(ctx)
	if err != nil {
		return nil, err
	}
	// They start while the rest is cleared.
	opened.FreshenServices()
	if err := box.cache.Reset(ctx, opened); err != nil {
		box.Close() // the next one starts empty
		return nil, fmt.Errorf("clear the copy's sandbox: %w", err)
	}
	return opened, nil
}

func (s *Sandboxes) copyBox(kind copyKind) *Box {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.copies[kind] == nil {
		s.copies[kind] = s.newBox(kind)
	}
	return s.copies[kind]
}

// restart may come in the middle of a turn.
func (s *Sandboxes) restart(a Assistant) {
	a.LeaveSandbox()
	if lost := s.reportLostData(); lost != "" {
		a.TellModel(lost)
	}
	s.close()
	s.Workspace.warm()
	if s.Workspace.KeepsState() {
		a.TellModel("The sandbox was restarted, so Python variables from earlier calls are gone.")
	}
}

// reportLostData is for a sandbox that is about to restart. It returns what it told the user, or "".
func (s *Sandboxes) reportLostData() string {
	names := s.Workspace.servicesInUse()
	if names == "" {
		return ""
	}
	text := "The sandbox was restarted, so the data that earlier calls stored in " + names + " is gone."
	s.user.Tell(conversation.Info, "%s", text)
	return text
}

// restartWarnings say what is lost if the user's answer restarts the sandbox.
func (s *Sandboxes) restartWarnings(a Assistant) (warnings []conversation.Section) {
	warn := func(text string) { warnings = append(warnings, conversation.Section{Text: text}) }
	if s.Workspace.KeepsState() {
		warn("The sandbox restarts, so Python variables are lost.")
	}
	if names := s.Workspace.servicesInUse(); names != "" {
		warn("The sandbox restarts, so the data in " + names + " is lost.")
	}
	if a.RunningJobs() > 0 {
		warn("The sandbox restarts, which stops " + textutil.Count(a.RunningJobs(), "job") + ".")
	}
	return warnings
}

func (s *Sandboxes) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	var closing sync.WaitGroup
	closing.Go(s.Workspace.Close)
	closing.Go(s.ReadOnly.Close)
	for _, box := range s.copies {
		closing.Go(box.Close)
	}
	closing.Wait()
}
