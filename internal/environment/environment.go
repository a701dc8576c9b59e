// Package environment turns the settings into the place where calls run: sandboxes, images, services and ports.
//
// A Setup answers questions from the settings and starts nothing. An Environment owns all that runs for one session.
package environment

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/skills"
)

// Assistant is what an Environment needs of the assistant. Only the holder of the assistant's lock has one,
// so a method that takes it runs while nothing else makes calls.
type Assistant interface {
	// Recorder has the open conversation.
	Recorder() *conversation.Recorder
	RunningJobs() int
	// LeaveSandbox stops the jobs and the tests in the background, before a restart.
	LeaveSandbox()
	// UseTrusted takes up the skills, and starts the MCP servers that waited for trust.
	UseTrusted(*skills.Set)
	// UseImage takes up the toolchains and the time limit of a new image.
	UseImage(ctx context.Context, toolchains []string, timeout time.Duration)
	// TellModel adds a message to a conversation that has begun.
	TellModel(text string)
	// KnowsSandbox reports whether the model was told what the sandbox has. A small model is not.
	KnowsSandbox() bool
}

// Lifetime is that of the session.
type Lifetime interface {
	// Context ends with the session.
	Context() context.Context
	// Go runs work in a goroutine, which the session awaits before it closes the Environment.
	Go(work func(context.Context))
}

// Options connect an Environment to its session.
type Options struct {
	Setup Setup
	User  conversation.User
	// Interactive is set when someone is there to answer offers.
	Interactive bool
	Life        Lifetime
	// WithAssistant runs work with the assistant's lock held.
	WithAssistant func(ctx context.Context, work func(context.Context, Assistant) error) error
}

// Environment is where the calls of one session run.
type Environment struct {
	Sandboxes *Sandboxes
	Services  *Services
	Ports     *Ports

	setup         Setup
	user          conversation.Notifier
	withAssistant func(context.Context, func(context.Context, Assistant) error) error
	updater       *imageUpdater
	skills        atomic.Pointer[skills.Set]
	// trustGate is closed while the questions about trust at the start are open.
	trustGate gate
}

// New returns an Environment in which nothing runs yet. It does no I/O.
func New(options Options) *Environment {
	user := conversation.Notifier{User: options.User}
	e := &Environment{setup: options.Setup, user: user, withAssistant: options.WithAssistant}
	e.Services = newServices(options, user)
	e.Sandboxes = newSandboxes(options.Setup, e.Skills, e.Services, user, options.Life)
	e.Services.sandboxes = e.Sandboxes
	e.Ports = newPorts(e.Sandboxes.Workspace, user, options.Life, options.Interactive)
	e.updater = &imageUpdater{images: options.Setup.Images(), user: user, sandboxes: e.Sandboxes}
	return e
}

// Skills are those that the sandboxes have at /skills. They are nil before LoadSkills.
func (e *Environment) Skills() *skills.Set { return e.skills.Load() }

// LoadSkills reads the skills for the next sandbox that opens.
func (e *Environment) LoadSkills() *skills.Set {
	set := e.setup.Skills()
	e.skills.Store(set)
	return set
}

// Start publishes ports, and begins to open the workspace's sandbox in the background.
func (e *Environment) Start(publish []PortMapping) error {
	for _, mapping := range publish {
		if err := e.Ports.Publish(mapping); err != nil {
			return err
		}
	}
	e.Sandboxes.Workspace.warm()
	return nil
}

// Close ends all that runs.
func (e *Environment) Close() {
	var closing sync.WaitGroup
	closing.Go(e.Ports.close)
	closing.Go(e.Sandboxes.close)
	closing.Wait()
}

// ShowNotices tells the user of skipped skills, of what is mounted for git, and of hidden files.
func (e *Environment) ShowNotices() {
	show := func(text string, isWarning bool) {
		if isWarning {
			e.user.Tell(conversation.Warning, "%s", text)
		} else if text != "" {
			e.user.Tell(conversation.Info, "%s", text)
		}
	}
	e.showSkippedSkills()
	show(GitNotice(e.setup.Workspace))
	show(e.setup.HiddenNotice())
}

func (e *Environment) showSkippedSkills() {
	for _, skipped := range e.Skills().Skipped() {
		e.user.Tell(conversation.Warning, "The skill %s was skipped: %s", skipped.Path, skipped.Reason)
	}
}

// MakeOffers asks, at an interactive start, whether to trust the workspace's own files, start its services and build
// its image. It does not hold the assistant while it waits for an answer.
func (e *Environment) MakeOffers(ctx context.Context) {
	if e.setup.Review(ctx, gatedUser{e.user, &e.trustGate}) {
		e.user.Report(ctx, e.withAssistant(ctx, func(_ context.Context, a Assistant) error {
			e.Reset(a)
			return nil
		}))
		e.showSkippedSkills()
	}
	started, err := e.Services.offerAtStart(ctx, gatedUser{e.user, &e.trustGate})
	e.user.Report(ctx, err)
	if started {
		e.user.Report(ctx, e.withAssistant(ctx, func(_ context.Context, a Assistant) error {
			e.Sandboxes.restart(a)
			return nil
		}))
	}
	e.trustGate.open()
	e.updater.offerAtStart(ctx)
	e.user.Report(ctx, e.AwaitImage(ctx))
}

// AwaitTrust waits until the answers about trust have taken effect.
func (e *Environment) AwaitTrust(ctx context.Context) error {
	return e.trustGate.pass(ctx, e.user, "your answer about trust")
}

// AwaitImage waits until the image that was offered at the start is declined or in use. Call it before making calls.
// It also asks about services that the compose file now describes differently.
func (e *Environment) AwaitImage(ctx context.Context) error {
	if plan := e.Services.changedPlan(ctx); plan != nil {
		e.user.Report(ctx, e.withAssistant(ctx, func(ctx context.Context, a Assistant) error {
			_, names := e.Services.current()
			_, err := e.Services.offerAndRestart(ctx, a, plan, names)
			return err
		}))
	}
	if err := e.updater.inputGate.pass(ctx, e.user, waitingForImage); err != nil || e.updater.pending.Load() == nil {
		return err
	}
	return e.withAssistant(ctx, func(ctx context.Context, a Assistant) error {
		_, err := e.updater.usePending(ctx, a)
		return err
	})
}

// Reset restarts the sandboxes with the skills, files and image that are trusted now.
func (e *Environment) Reset(a Assistant) {
	set := e.LoadSkills()
	e.Sandboxes.restart(a)
	a.UseTrusted(set)
}

// Trust asks about the workspace's own skills, sandbox files and devcontainer, and uses those that the user accepts.
func (e *Environment) Trust(ctx context.Context, a Assistant) error {
	trusted := e.setup.Review(ctx, e.user)
	if trusted {
		e.Reset(a)
		e.showSkippedSkills()
	}
	offered, err := e.updater.offerBaseAgain(ctx, a)
	if !trusted && !offered && err == nil {
		e.user.Tell(conversation.Info, "Nothing was newly trusted.")
	}
	return err
}

// Install offers to build an image with the project's dependencies and these packages.
func (e *Environment) Install(ctx context.Context, a Assistant, packages []string) error {
	return e.updater.install(ctx, a, packages)
}

// NewInstaller returns an Installer for an assistant's turns.
func (e *Environment) NewInstaller(a Assistant, hints *InstallHints) *Installer {
	return &Installer{
		workspace: e.setup.Workspace, images: e.setup.Images(), user: e.user, updater: e.updater,
		assistant: a, hints: hints, offered: map[string]bool{},
	}
}
