// Package session is one run of the assistant with no UI: it warms up the model and the sandbox behind
// the user's back, and turns what the user submits into turns and commands.
package session

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"sandpiper/internal/agent"
	"sandpiper/internal/assistant"
	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/tools"
	"sandpiper/sandbox/redact"
)

// MaxPromptBytes is far above what any window holds.
const MaxPromptBytes = 16 << 20

// ErrLongPrompt refuses a message of more than MaxPromptBytes.
var ErrLongPrompt = errors.New("a prompt may take 16 MiB; put the text in a file in the workspace, and name that")

// Options say how a session starts.
type Options struct {
	environment.Setup
	// Conversation is the one to go on with, or nil for a new one.
	Conversation *conversation.Conversation
	// Guests are the MCP servers that an editor passed. Each starts only if the user agrees.
	Guests map[string]config.MCPServer
	// Key goes to the model server that the settings name, and to no other.
	Key string
	// Interactive is set when someone is watching: the session then keeps looking for a server, and makes offers.
	Interactive bool
	// OneTurn is set when the run ends with its first turn.
	OneTurn bool
	// Publish lists the ports to publish from the start.
	Publish []environment.PortMapping
	// Exact serves measurement: see tools.Set.
	Exact bool
	// Attempts, when set, has each message worked on in a copy, up to so many times.
	Attempts int
	// TestsMayChange accepts a check that is unproven.
	TestsMayChange bool
	// Temperature, when set, takes the place of the profile's.
	Temperature *float64
}

// Session serves one user in one workspace.
type Session struct {
	*core
	sandboxes     *sandboxes
	installer     *installer
	models        *modelChooser
	prefill       *prefill
	outside       *outside
	conversations conversations
	approvals     *approvals
	reviews       *reviews
	jobs          *jobs
	ports         *ports
	// offered is closed once the offers of an interactive start are over.
	offered chan struct{}
	// direct is set when another agent makes the calls, so that there is no use for a model or its MCP servers.
	direct bool
}

// New returns a session that starts to work when Run is called.
func New(options Options, user conversation.User) *Session {
	hints := &advisingUser{User: user}
	c := &core{Options: options, user: hints, work: make(chan struct{}, 1)}
	c.work <- struct{}{}
	c.life, c.end = context.WithCancelCause(context.Background())
	s := &Session{core: c, offered: make(chan struct{}), prefill: &prefill{core: c}, sandboxes: &sandboxes{core: c, box: &box{session: c}}}
	s.models = &modelChooser{core: c, prefill: s.prefill, tried: make(chan struct{}), settled: make(chan struct{}), think: options.Config.Think, profile: options.Config.Profile}
	s.approvals = newApprovals(c)
	s.outside = &outside{core: c, prefill: s.prefill}
	s.sandboxes.outside, s.sandboxes.image = s.outside, &image{core: c, sandboxes: s.sandboxes}
	s.installer = &installer{image: s.sandboxes.image, hints: hints, offered: map[string]bool{}}
	s.reviews = &reviews{core: c, prompt: s.Prompt}
	s.sandboxes.box.keepState.Store(options.Config.KeepState)
	s.ports = newPorts(c, s.sandboxes.box)
	s.jobs = &jobs{core: c, box: s.sandboxes.box, ports: s.ports, stirred: make(chan struct{}, 1)}
	s.conversations = conversations{c, s.models, s.sandboxes}
	return s
}

// Run starts everything, and puts it all away when ctx ends.
func (s *Session) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { s.end(nil) })()
	if err := s.start(); err != nil {
		s.end(err)
		return err
	}
	<-s.life.Done()
	s.work <- struct{}{}
	s.background.Wait()
	s.close()
	if cause := context.Cause(s.life); cause != s.life.Err() { //nolint:errorlint // only the very error of a plain cancel is no fault
		return cause
	}
	return nil
}

func (s *Session) start() error {
	redactor, err := s.Redactor(redact.Secrets)
	if err != nil {
		return err
	}
	if err := s.approvals.load(); err != nil {
		return err
	}
	checkpoints, err := s.Checkpoints()
	if err != nil {
		return err
	}
	s.skills.Store(s.Skills())
	s.sandboxes.planBox = &box{session: s.core, trialDir: s.Workspace.Dir()}
	s.assistant = assistant.New(s.user, assistant.Options{
		Tools: &tools.Set{
			Site:   tools.Site{Workspace: s.Workspace, Sandbox: s.sandboxes.box, Checkpoints: checkpoints},
			Skills: s.skills.Load(), Redactor: redactor,
			Screen: cmp.Or(s.Config.Screen, "advise"), Timeout: s.Config.Timeout, KeepState: s.Config.KeepState, Exact: s.Exact,
		},
		Approve: s.Config.Approve, Check: s.Config.Check, MaxSteps: s.Config.MaxSteps, CopySandbox: s.sandboxes.onCopy, EndCopySandbox: s.sandboxes.restartCopy,
		Rules: s.approvals.rules, Steering: &s.steering, Stopper: &s.stopper,
		ReadOnlySandbox: s.sandboxes.planBox, Jobs: s.jobs.options(s.direct),
	})
	s.assistant.TestsMayChange = s.TestsMayChange
	if len(s.Config.AllowHosts) > 0 {
		s.assistant.Copy.SandboxWithHosts = s.sandboxes.onCopyWithHosts
	}
	s.jobs.list.Store(s.assistant.Jobs)
	s.sandboxes.image.equip()
	s.assistant.Window.Prompt.Surroundings.Access = s.Access
	if s.Interactive {
		s.assistant.Supplier, s.assistant.Window.Prompt.Surroundings.Installs = s.installer, true
	}
	if s.Conversation == nil {
		s.Conversation = conversation.New(environment.History(), s.Workspace.Dir())
	}
	s.assistant.Open(s.life, s.Conversation)
	s.showMode()
	s.showSkipped()
	s.project().showRepository()
	if !s.direct {
		for _, mapping := range s.Publish {
			if err := s.ports.open(mapping); err != nil {
				s.close()
				return err
			}
		}
		if err := s.models.find(); err != nil {
			s.close()
			return err
		}
		s.outside.connect()
	}
	s.sandboxes.box.warm()
	definitions := s.assistant.Tools.Definitions()
	s.spawn(func(ctx context.Context) { s.warmWorkspace(ctx, definitions) })
	s.spawn(s.jobs.follow)
	if s.Interactive {
		s.spawn(func(ctx context.Context) {
			defer close(s.offered)
			s.sandboxes.makeOffers(ctx)
			s.outside.admitGuests(ctx)
		})
	} else {
		s.Review(s.life, s.user)
	}
	<-s.work
	return nil
}

func (s *Session) close() {
	s.assistant.EndJobs()
	var closing sync.WaitGroup
	closing.Go(s.ports.close)
	closing.Go(s.sandboxes.box.close)
	closing.Go(s.sandboxes.planBox.close)
	closing.Go(s.outside.close)
	s.sandboxes.closeCopies()
	s.assistant.Close()
	s.assistant.Tools.Checkpoints.Close()
	closing.Wait()
}

// Submit acts on a prompt, a /command or a !shell line, and returns when that is done.
func (s *Session) Submit(ctx context.Context, text string) error {
	if len(text) > MaxPromptBytes {
		return ErrLongPrompt
	}
	if err := s.sandboxes.awaitTrust(ctx); err != nil {
		return err
	}
	trimmed := strings.TrimSpace(text)
	if command, ok := strings.CutPrefix(trimmed, "!"); ok {
		command = strings.TrimSpace(command)
		if command == "" {
			return errors.New("put a command after the !, as in !ls")
		}
		if err := s.sandboxes.awaitImage(ctx); err != nil {
			return err
		}
		return s.withAssistant(ctx, func(ctx context.Context) error {
			_, err := s.assistant.Calls.Run(ctx, s.assistant.Calls.UserCommand(command))
			return err
		})
	}
	if name, args, ok := ParseCommand(text); ok {
		return s.command(ctx, name, args)
	}
	if err := s.sandboxes.awaitImage(ctx); err != nil {
		return err
	}
	return s.Prompt(ctx, text)
}

// Prompt runs a turn on text, whatever it starts with.
func (s *Session) Prompt(ctx context.Context, text string, attached ...agent.Attachment) error {
	return s.turn(ctx, text, s.standingAttempts, attached...)
}

// turn asks for the number of attempts once it holds the assistant.
func (s *Session) turn(ctx context.Context, text string, attempts func() int, attached ...agent.Attachment) error {
	return s.models.withModel(ctx, func(ctx context.Context) error {
		s.outside.add(ctx)
		s.approvals.recount()
		if err := s.installer.beforeTurn(ctx); err != nil {
			return err
		}
		if err := s.prefill.await(ctx); err != nil {
			return err
		}
		if count := attempts(); count > 0 {
			_, err := s.assistant.Attempts(ctx, count, text, attached...)
			return err
		}
		ended, err := s.assistant.Turn(ctx, text, attached...)
		if err != nil || ended.Reason != "done" || !s.assistant.Policy.Plan {
			return err
		}
		return s.offerPlan(ctx)
	})
}

func (s *Session) showMode() { s.approvals.show(s.assistant.Policy.Plan, s.Attempts) }
