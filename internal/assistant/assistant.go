// Package assistant wires the agent's loop to its tools, policy, check, undo and jobs, and runs turns with them.
package assistant

import (
	"cmp"
	"context"

	"sandpiper/internal/agent"
	"sandpiper/internal/call"
	"sandpiper/internal/changes"
	"sandpiper/internal/checkpoint"
	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/locate"
	"sandpiper/internal/models"
	"sandpiper/internal/policy"
	"sandpiper/internal/smallmodel"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/verify"
	"sandpiper/llm"
)

// Options are the user's settings.
type Options struct {
	Tools          *tools.Set
	Approve, Check string
	MaxSteps       int
	Hooks          config.Hooks
	// CopySandbox returns a sandbox whose workspace is dir.
	CopySandbox func(ctx context.Context, dir string) (tools.Sandbox, error)
	// EndCopySandbox, when set, makes the next one new.
	EndCopySandbox func(dir string)
	Jobs           call.JobOptions
	// Rules, when set, are the user's; without them a card offers none.
	Rules *policy.Rules
	// ReadOnlySandbox, when set, runs the model's shell commands in plan mode.
	ReadOnlySandbox tools.Sandbox
	// Steering and Stopper, when set, are the user's way into a running turn.
	Steering *agent.Steering
	Stopper  *call.Stopper
}

// Assistant works on one conversation at a time. It is not safe for concurrent use.
type Assistant struct {
	agent.Agent
	Model  models.Model
	Tools  *tools.Set
	Policy policy.Policy
	Window agent.Window
	Undoer changes.Undoer
	Copy   *call.CopyRunner
	Check  verify.Check
	Hooks  verify.Hooks
	Jobs   *call.Jobs
	// TestsMayChange has an unproven attempt applied like one that passed.
	TestsMayChange bool
	// Installer, if set, offers to install missing dependencies. Attempts have none.
	Installer Installer
}

// Installer runs before each turn, and before and after each of its calls.
type Installer interface {
	agent.Installer
	BeforeTurn(context.Context) error
}

// New returns an assistant with no conversation and no model; Open and Use give it those.
func New(user conversation.User, options Options) *Assistant {
	set := options.Tools
	recorder := &conversation.Recorder{User: user, Redactor: set.Redactor}
	a := &Assistant{
		Tools: set, Policy: policy.Policy{Approve: options.Approve, Rules: options.Rules},
		Undoer: changes.Undoer{Recorder: recorder, Checkpoints: set.Checkpoints},
	}
	set.ReadOnly = func() tools.Sandbox {
		// What the user types after a ! is not the model's, and may write.
		if a.Policy.Plan && recorder.View.InTurn {
			return options.ReadOnlySandbox
		}
		return nil
	}
	a.Window = agent.Window{
		Model: &a.Model, Recorder: recorder, Prompt: &agent.Prompt{Model: &a.Model, Set: set, Recorder: recorder},
	}
	a.Copy = &call.CopyRunner{
		Copy: checkpoint.NewCopy(set.Checkpoints), Sandbox: options.CopySandbox, Restart: options.EndCopySandbox,
	}
	a.Check = verify.Check{
		Setting: options.Check, Tools: set, Undoer: a.Undoer, Policy: &a.Policy, Copy: a.Copy,
		Baselines: &verify.Baselines{},
	}
	a.Hooks = verify.Hooks{Settings: options.Hooks, Check: &a.Check}
	a.Window.Prompt.Surroundings.Check = a.Check.Command
	a.Jobs = call.NewJobs(options.Jobs, recorder, set)
	set.Jobs, set.Helper = a.Jobs, a.answerTask
	if set.Web != nil {
		set.Web.Allows, set.Web.Typed = a.Policy.AllowsHost, a.Policy.TypedHost
	}
	a.Agent = agent.Agent{
		Recorder: recorder, MaxSteps: options.MaxSteps, Steering: cmp.Or(options.Steering, &agent.Steering{}),
		Replies: &agent.Requester{Model: &a.Model, Window: &a.Window, Recorder: recorder, Tools: set},
		Calls: &call.Runner{
			Recorder: recorder, Tools: set, Policy: &a.Policy, Reader: resultReader{&a.Window},
			Stopper: cmp.Or(options.Stopper, &call.Stopper{}),
			Copy:    a.Copy,
			News:    a.Jobs.News,
		},
	}
	return a
}

// Use switches to a model.
func (a *Assistant) Use(model models.Model) {
	a.Model, a.Tools.Offered = model, model.Profile.Offered()
	a.Window.Reset()
	a.Window.ForgetSpeed()
}

// Open closes the present conversation and continues c. Calls that a crash left open in c are closed, never rerun.
func (a *Assistant) Open(ctx context.Context, c *conversation.Conversation) {
	a.Jobs.End(ctx, "because its conversation was closed")
	a.Recorder.Open(c)
	a.Window.Reset()
	a.Tools.Forget()
	if old := c.MovedFrom(); old != "" {
		if err := a.Tools.Checkpoints.Import(ctx, old, conversation.Checkpoints(c.Calls.All)); err != nil {
			a.Recorder.Tell(conversation.Warning, "The calls from before the folder was renamed cannot be undone: %v",
				err)
		}
	}
	a.Calls.CloseAll(ctx, conversation.Interrupted)
	a.Jobs.Open(ctx)
	if c.View.InTurn {
		a.Recorder.Notice(conversation.Warning, "Sandpiper ended in the middle of this turn. Nothing was run again.")
		first := c.Turns()[len(c.Turns())-1].Calls
		changes, _ := a.Undoer.Changes(ctx, first) // each call has its own on record
		if verify.AreUnappliedAttempts(c.Calls.All[first:]) {
			verify.ForgetAttempts(a.Recorder)
		}
		receipt := conversation.Receipt{Check: conversation.CheckNotRun, Changes: changes, CheckDetail: "interrupted"}
		a.Recorder.Record(conversation.TurnEnded{Reason: "interrupted", Receipt: receipt})
	}
	if a.Tools.KeepState && len(c.Turns()) > 0 {
		a.Recorder.Note("Python variables from earlier calls are gone.")
	}
}

// Close ends the jobs, and releases the conversation and the copy of the workspace.
func (a *Assistant) Close() {
	a.EndJobs()
	a.Recorder.Close()
	a.Copy.Close()
}

// EndJobs is the part of Close that is best done while the sandbox is open.
func (a *Assistant) EndJobs() { a.Jobs.End(context.Background(), "because Sandpiper ended") }

// Turn works on one message of the user. An error means that the turn never started, and nothing was stored.
func (a *Assistant) Turn(
	ctx context.Context, text string, attached ...agent.Attachment,
) (conversation.TurnEnded, error) {
	a.Steering.Open()
	defer a.Steering.Close()
	if err := a.begin(ctx, text, attached); err != nil {
		return conversation.TurnEnded{}, err
	}
	briefing := a.brief(a.Check.Review(ctx, a.Model.Profile.Rounds), text, locate.TryHistory{})
	return a.Run(ctx, text, a.helpers(briefing, text)), nil
}

// begin records the start of a turn.
func (a *Assistant) begin(ctx context.Context, text string, attached []agent.Attachment) error {
	recorder, prompt := a.Recorder, a.Window.Prompt
	recorder.ClearFault()
	prompt.Build()
	started, notices := prompt.Compose(text, attached, a.Policy.Plan)
	message := llm.Message{Content: cmp.Or(started.Content, text), Images: started.Images}
	if err := a.Window.CheckRoom(message); err != nil {
		return err
	}
	recorder.Name(text)
	if !recorder.View.Began {
		recorder.Record(prompt.Begin(ctx))
	}
	prompt.Update(ctx)
	chosen := conversation.ModelChosen{
		Server: a.Model.Server.URL, Model: a.Model.Name, Window: a.Model.Window, Profile: a.Model.Profile.Name,
	}
	if chosen != recorder.Model() {
		recorder.Record(chosen)
		if n := agent.CountImages(recorder.View.Messages); n > 0 && !a.Model.Vision {
			lost := textutil.Count(n, "earlier image")
			notices = append(notices, a.Model.Name+" cannot see images, so it does not get "+lost+".")
		}
	}
	recorder.Record(started)
	for _, notice := range notices {
		recorder.Notice(conversation.Warning, "%s", notice)
	}
	return nil
}

// compose attaches the files that a message names, for one sent during a turn.
// Compaction keeps both it and the turn's request, so the two must fit the window together.
func (a *Assistant) compose(text string) (conversation.Steered, error) {
	message, notices := a.Window.Prompt.Compose(text, nil, false)
	for _, notice := range notices {
		a.Recorder.Notice(conversation.Warning, "%s", notice)
	}
	content := a.Recorder.View.Request.Content + cmp.Or(message.Content, text)
	return conversation.Steered(message), a.Window.CheckRoom(llm.Message{Content: content, Images: message.Images})
}

func (a *Assistant) brief(review *verify.TurnCheck, request string, history locate.TryHistory) *locate.Brief {
	attached := a.Window.Prompt.Mentions(request)
	return &locate.Brief{Window: &a.Window, Check: review, Attached: attached, Files: attached, History: history}
}

// helpers picks the loop's helpers by the model's profile. In plan mode, none of them may propose a call.
func (a *Assistant) helpers(briefing *locate.Brief, request string) agent.Helpers {
	profile, plan := a.Model.Profile, a.Policy.Plan
	nudger := &agent.Nudger{Recorder: a.Recorder, Plan: plan}
	review := briefing.Check
	receipt := func(ctx context.Context, turn *agent.Turn) conversation.Receipt {
		a.Jobs.EndTurn(ctx)
		return review.Receipt(ctx, turn)
	}
	helpers := agent.Helpers{Reviewers: []agent.Reviewer{nudger, review}, Receipt: receipt, Compose: a.compose}
	hooks := a.Hooks.Begin()
	if !plan {
		helpers.AfterCalls = hooks.AfterCalls
		helpers.Installer, helpers.WhileThinking = a.Installer, review.WhileThinking
	}
	if profile.Brief {
		helpers.Brief = briefing.Send
	}
	switch {
	case plan:
		briefing.Check, helpers.Reviewers = nil, []agent.Reviewer{nudger}
	case profile.Fenced():
		editor := &smallmodel.Editor{
			Tools: a.Tools, Recorder: a.Recorder, Brief: briefing, Check: review, Hooks: hooks, Request: request,
		}
		helpers.Enough = editor.Enough
		helpers.Reviewers = []agent.Reviewer{editor, nudger, &smallmodel.Retrier{Editor: editor}}
	}
	return helpers
}
