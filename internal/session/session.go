// Package session is one run of the assistant, without a front end. It starts the model and the sandbox in the
// background, and carries out the user's actions: typed methods, and the / commands that are parsed into them.
package session

import (
	"cmp"
	"context"
	"sync"

	"sandpiper/internal/agent"
	"sandpiper/internal/assistant"
	"sandpiper/internal/call"
	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/tools"
	"sandpiper/sandbox/redact"
)

// Options say how a session starts.
type Options struct {
	environment.Setup
	// Conversation is the one to continue, or nil for a new one.
	Conversation *conversation.Conversation
	// Guests are the MCP servers that an editor passed. Each starts only if the user agrees.
	Guests map[string]config.MCPServer
	// Key goes to the model server that the settings name, and to no other.
	Key string
	// Interactive is set when someone is watching: the session then keeps looking for a server, and makes offers.
	Interactive bool
	// Relayed is set when prompts come through a pipe or an editor, and so may hold text that the user did not type.
	Relayed bool
	// OneTurn is set when the run ends with its first turn.
	OneTurn bool
	// Publish lists the ports to publish from the start.
	Publish []environment.PortMapping
	// Exact switches off the repair of a model's calls: see tools.Set.
	Exact bool
	// Attempts, if set, has each message worked on in a copy, up to that many times.
	Attempts int
	// TestsMayChange accepts a check that is unproven.
	TestsMayChange bool
	// Temperature, if set, replaces the profile's.
	Temperature *float64

	// direct is set when another agent makes the calls, so that no model and no MCP server is needed.
	direct bool
}

// Session serves one user in one workspace. It wires the parts together; each part has only what it uses.
// Its methods may be called from any goroutine.
type Session struct {
	options Options
	user    conversation.Notifier
	life    *lifetime
	lock    assistantLock
	// These reach a running turn, which holds the lock.
	steering agent.Steering
	stopper  call.Stopper
	// offersDone is closed once the offers of an interactive start are answered.
	offersDone chan struct{}

	environment   *environment.Environment
	sandbox       sandboxControl
	prefill       *prefill
	models        *modelChooser
	mcp           *mcpServers
	approvals     *approvals
	jobs          *jobs
	turns         *turns
	conversations conversations
	reviews       *reviews
	checks        checks
	project       project
}

// New returns a session that starts to work when Run is called.
func New(options Options, user conversation.User) *Session {
	life, notifier := newLifetime(), conversation.Notifier{User: user}
	lock := assistantLock{life: life.ctx, free: make(chan *assistant.Assistant, 1)}
	s := &Session{options: options, user: notifier, life: life, lock: lock, offersDone: make(chan struct{})}
	s.prefill = &prefill{user: user, life: life, enabled: options.Interactive}
	s.models = newModelChooser(options, notifier, life, lock, s.prefill)
	s.mcp = &mcpServers{
		setup: options.Setup, interactive: options.Interactive,
		user: notifier, life: life, lock: lock, prefill: s.prefill,
	}
	lender := assistantLender{lock: lock, mcp: s.mcp, prefill: s.prefill}
	s.environment = environment.New(environment.Options{
		Setup: options.Setup, User: user, Interactive: options.Interactive, Life: life, WithAssistant: lender.lend,
	})
	s.sandbox = sandboxControl{user: notifier, environment: s.environment, lender: lender}
	s.approvals = newApprovals(options, notifier)
	s.jobs = &jobs{user: notifier, lock: lock, changed: make(chan struct{}, 1)}
	s.turns = &turns{
		user: notifier, lock: lock, environment: s.environment,
		models: s.models, mcp: s.mcp, approvals: s.approvals, prefill: s.prefill,
	}
	s.conversations = conversations{
		dir: options.Workspace.Dir(), user: notifier, lock: lock, models: s.models, sandboxes: s.environment.Sandboxes,
	}
	s.reviews = &reviews{user: notifier, lock: lock, startTurn: s.turns.startTurn}
	s.checks = checks{user: notifier, lock: lock, awaitImage: s.environment.AwaitImage}
	s.project = project{lock: lock, reach: options.Reach, awaitModel: s.models.awaitFirstAnswer}
	return s
}

// Run starts everything, and cleans up when ctx ends.
func (s *Session) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { s.life.end(nil) })()
	a, err := s.newAssistant()
	if err != nil {
		s.life.end(err)
		return err
	}
	if err := s.start(a); err != nil {
		s.life.end(err)
	} else {
		s.lock.free <- a
		<-s.life.ctx.Done()
		<-s.lock.free
	}
	s.life.goroutines.Wait()
	s.close(a)
	cause := context.Cause(s.life.ctx)
	if cause == s.life.ctx.Err() { //nolint:errorlint // a plain cancel is no fault, but an error that wraps one is
		return nil
	}
	return cause
}

// RunWhile runs the session for as long as work takes. The session's own error comes before that of work.
func (s *Session) RunWhile(ctx context.Context, work func(context.Context) error) error {
	// The session outlasts ctx, so that interrupted work can still record how it ended.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	ctx, stopWork := context.WithCancel(ctx)
	defer stopWork()
	ended := make(chan error, 1)
	go func() {
		ended <- s.Run(life)
		stopWork()
	}()
	err := work(ctx)
	end()
	return cmp.Or(<-ended, err)
}

func (s *Session) newAssistant() (*assistant.Assistant, error) {
	options, settings, sandboxes := s.options, s.options.Config, s.environment.Sandboxes
	redactor, err := options.Redactor(redact.Secrets)
	if err != nil {
		return nil, err
	}
	if err := s.approvals.load(options.Setup); err != nil {
		return nil, err
	}
	checkpoints, err := options.Checkpoints()
	if err != nil {
		return nil, err
	}
	toolchains, timeout := options.Images().Equipment()
	hints := &environment.InstallHints{User: s.user.User}
	var web *tools.Web
	if settings.Fetch {
		web = &tools.Web{}
	}
	a := assistant.New(hints, assistant.Options{
		Tools: &tools.Set{
			Site:   tools.Site{Workspace: options.Workspace, Sandbox: sandboxes.Workspace, Checkpoints: checkpoints},
			Skills: s.environment.LoadSkills(), Redactor: redactor, Web: web, Screen: cmp.Or(settings.Screen, "advise"),
			Timeout: timeout, KeepState: settings.KeepState, Exact: options.Exact,
		},
		Approve: settings.Approve, Rules: s.approvals.rules, Check: settings.Check, MaxSteps: settings.MaxSteps,
		Hooks:       settings.Hooks,
		CopySandbox: sandboxes.OnCopy, EndCopySandbox: sandboxes.RestartCopy, ReadOnlySandbox: sandboxes.ReadOnly,
		Steering: &s.steering, Stopper: &s.stopper, Jobs: s.jobs.options(options, s.environment),
	})
	a.TestsMayChange = options.TestsMayChange
	a.Window.Prompt.Surroundings.Toolchains = toolchains
	a.Window.Prompt.WorkspaceImagesOnly = options.Relayed
	a.Window.Prompt.Surroundings.Access = options.Access
	a.Window.Prompt.Surroundings.Services = s.environment.Services.Addresses
	s.environment.Services.RedactWith(redactor)
	if len(settings.AllowHosts) > 0 {
		a.Copy.SandboxWithHosts = sandboxes.OnCopyWithHosts
	}
	if options.Interactive {
		a.Installer = s.environment.NewInstaller(s.sandbox.lender.adapt(a), hints)
		a.Window.Prompt.Surroundings.Installs = true
	}
	s.jobs.list.Store(a.Jobs)
	return a, nil
}

// start opens the conversation, and starts all background work.
func (s *Session) start(a *assistant.Assistant) error {
	options := s.options
	if options.Conversation == nil {
		options.Conversation = conversation.New(environment.History(), options.Workspace.Dir())
	}
	a.Open(s.life.ctx, options.Conversation)
	s.approvals.showPlan(false)
	s.environment.ShowNotices()
	if err := s.environment.Start(options.Publish); err != nil {
		return err
	}
	if !options.direct {
		if err := s.models.find(a); err != nil {
			return err
		}
		s.mcp.connect()
	}
	s.life.Go(warmUp{
		user: s.user, interactive: options.Interactive, checkpoints: a.Tools.Checkpoints, index: a.Tools.Definitions(),
		sandbox: s.environment.Sandboxes.Workspace, awaitModel: s.models.awaitFirstAnswer,
	}.run)
	s.life.Go(s.jobs.follow)
	if !options.Interactive {
		options.Review(s.life.ctx, s.user)
		return nil
	}
	s.life.Go(func(ctx context.Context) {
		defer close(s.offersDone)
		s.environment.MakeOffers(ctx)
		s.mcp.admitGuests(ctx, options.Guests)
	})
	return nil
}

func (s *Session) close(a *assistant.Assistant) {
	a.EndJobs()
	var closing sync.WaitGroup
	closing.Go(s.mcp.close)
	// The sandboxes of the copies must end before the assistant removes the copies.
	s.environment.Close()
	a.Close()
	a.Tools.Checkpoints.Close()
	closing.Wait()
}
