package call

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/llm"
	"sandpiper/sandbox"
)

// Policy decides the calls that the user need not be asked about.
type Policy interface {
	Decide(*tools.Call) (decided conversation.CallDecided, ok bool)
	Offer(*tools.Call) (rule string, grant func(forProject bool) (granted []string, err error))
	Approves() string
	Mode() string
}

// Reader says how much of a result the model can take, and in what form.
type Reader interface {
	// ResultBudget is how many bytes of output each of so many calls may give it.
	ResultBudget(calls int) int
	// Fit shrinks a budget for text that takes many tokens.
	Fit(text string, budget int) int
	SeesImages() bool
	// AddFolderRules adds the rules of the folder that a call has touched, if the model has not seen them.
	AddFolderRules(tools.Card, *conversation.CallFinished)
}

// Runner takes calls from their proposal to their result. No call runs any other way.
type Runner struct {
	Recorder *conversation.Recorder
	Tools    *tools.Set
	Policy   Policy
	Reader   Reader
	Copy     *CopyRunner
	Stopper  *Stopper
	// News, when set, returns what the model has not heard about jobs. In a turn it is added to the next result.
	News func() string
}

// Proposal is a call that someone wants to make.
type Proposal struct {
	// Call gets an id if it has none.
	Call llm.Call
	// Origin is the model when it is empty.
	Origin tools.Origin
	// Approved is set when the user has typed or chosen exactly this call, so that no card asks again.
	Approved bool
	// Tried, when set, is work that has run on the copy already. Allowing the call applies the copy's changes.
	Tried *Tried
	// Prepare, when set, makes the card in place of the tool that Call names.
	Prepare func(ctx context.Context, id string) (*tools.Call, error)
	// Notes are pinned on the card.
	Notes []string
	// Provisional marks the card as one whose changes the proposer may undo again.
	Provisional bool
	// Why is what the model said before it.
	Why string
	// Outdated, when set, reports whether the user has said something that the proposer had not heard.
	Outdated func() bool
	// OnCopy runs the call on the scratch copy, so that the workspace stays as it is.
	OnCopy bool
	// PrepareCopy, when set, fills that copy and returns its sandbox. Otherwise the copy is made equal to the
	// workspace.
	PrepareCopy func(context.Context) (tools.Sandbox, error)
	// Run, when set, runs the allowed card in its own way, which the card's notes must describe.
	Run RunFunc
	// AllowedWith, when set, is an earlier call whose card announced this one, so that its decision covers both.
	AllowedWith *conversation.Call
	// Plain gives the model the result without the brackets that mark a note.
	Plain bool
	// Bounded exempts the call from the turn's limit on repeats, since its proposer has a limit of its own.
	Bounded bool
	// Amend, when set, may change what the model is told before the result is recorded.
	Amend func(*conversation.CallFinished)

	// number counts from 1 in the batch.
	number int
	batch  *Batch
}

// RunFunc runs an allowed card in the sandbox of the workspace, or in that of the copy.
type RunFunc func(context.Context, tools.Card, tools.Sandbox) conversation.CallFinished

// pending is a call on its way to a result.
type pending struct {
	*tools.Call
	proposal Proposal
	offer    conversation.Offer
	// budget is how many bytes of output the model can take.
	budget int
	edited bool
	// tried is the result of a run on the copy.
	tried *conversation.CallFinished
}

// Run checks a call, gets it decided, runs it or not, and records its one result.
// After an error the call may have no result yet; CloseAll records one.
func (r *Runner) Run(ctx context.Context, proposal Proposal) (conversation.CallFinished, error) {
	if proposal.Approved {
		r.Recorder.ClearFault()
	}
	if err := errors.Join(ctx.Err(), r.Recorder.Fault()); err != nil {
		return conversation.CallFinished{}, err
	}
	if proposal.Call.ID == "" {
		proposal.Call.ID = NewID()
	}
	proposal.Origin = cmp.Or(proposal.Origin, tools.FromModel)
	if proposal.batch == nil {
		proposal = NewBatch([]Proposal{proposal})[0]
	}
	of := len(proposal.batch.calls)
	p := &pending{
		proposal: proposal,
		offer:    conversation.Offer{Number: proposal.number, Of: of, Why: proposal.Why},
		budget:   r.Reader.ResultBudget(of),
	}
	finished, err := r.prepareAndDecide(ctx, p)
	if err != nil {
		return finished, err
	}
	if p.edited && r.Recorder.Calls.ByID(finished.ID).Running != nil {
		source := tools.Clip(r.Tools.Conceal(p.Call, p.Card.Source), p.budget)
		finished.ModelText = fmt.Sprintf("The user edited this call first. What really ran:\n%s\n\n%s", source,
			finished.ModelText)
	}
	if finished.Outcome == conversation.Succeeded {
		r.Reader.AddFolderRules(p.Card, &finished)
	}
	finished.Plain = proposal.Plain
	if proposal.Amend != nil {
		proposal.Amend(&finished)
	}
	if r.News != nil {
		finished.ModelText = textutil.JoinLines(finished.ModelText, r.News())
	}
	r.Recorder.Record(finished)
	if proposal.Approved {
		return finished, r.Recorder.Fault()
	}
	return finished, nil
}

func (r *Runner) prepare(ctx context.Context, proposal Proposal) (*tools.Call, error) {
	c := proposal.Call
	if c.Malformed != "" {
		return nil, fmt.Errorf("the arguments are not a valid JSON object, or have stray markup in them: %s",
			tools.Clip(c.Malformed, 200))
	}
	if c.Name == "python" || c.Name == "bash" || c.Name == "check" || c.Name == "hook" {
		r.Recorder.Show(conversation.Waiting{For: "the sandbox"})
	}
	if proposal.Prepare != nil {
		return proposal.Prepare(ctx, c.ID)
	}
	prepared, err := r.Tools.Prepare(ctx, c.ID, c.Name, c.Arguments)
	if err == nil {
		r.noteUncovered(prepared)
	}
	return prepared, err
}

// propose records the card, which opens the call's entry or replaces its card.
func (r *Runner) propose(p *pending) {
	p.Card.ID, p.Card.Origin = p.proposal.Call.ID, p.proposal.Origin
	r.Recorder.Record(conversation.CallProposed{Card: p.Card})
}

// rawCard is the card of a call whose arguments were never checked.
func rawCard(call llm.Call, origin tools.Origin) tools.Card {
	source := cmp.Or(call.Malformed, string(call.Arguments))
	return tools.Card{
		ID: call.ID, Tool: call.Name, Origin: origin, Arguments: call.Arguments,
		Summary: tools.Head(source, 200), Source: source, Language: "json",
	}
}

// notRun returns the result of a call that did not run. The model gets the reason after a lead-in.
func notRun(id string, outcome conversation.Outcome, reason, leadIn string) conversation.CallFinished {
	finished := conversation.CallFinished{ID: id, Result: conversation.Result{Outcome: outcome}, ModelText: leadIn + reason}
	if reason != "" {
		finished.Notes = []string{reason}
	}
	return finished
}

func didNotRun(id string, err error) conversation.CallFinished {
	return notRun(id, conversation.Failed, err.Error(), "This call did not run: ")
}

// UserCommand proposes a command that the user typed after a !. The model hears of it with the next message.
func (r *Runner) UserCommand(command string) Proposal {
	c := New("bash", map[string]any{"command": command, "timeout": sandbox.MaxTimeout.Seconds()})
	if job, ok := strings.CutSuffix(command, " &"); ok {
		c = New("bash", map[string]any{"command": job, "background": true})
	}
	return Proposal{
		Call: c, Origin: tools.FromUser, Approved: true,
		Prepare: func(ctx context.Context, id string) (*tools.Call, error) {
			prepared, err := r.Tools.Prepare(ctx, id, c.Name, c.Arguments)
			if err != nil {
				return nil, err
			}
			if prepared.Refusal != "" {
				return nil, errors.New("screening refuses this command: " + prepared.Refusal)
			}
			prepared.Card.Notes = []string{"run by you"}
			r.Recorder.Name("!" + command)
			return prepared, nil
		},
		Amend: func(finished *conversation.CallFinished) {
			shown := tools.Clip(r.Tools.Redactor.Text(command), r.Reader.ResultBudget(1))
			finished.ModelText = textutil.JoinLines("The user ran: "+shown, finished.ModelText)
		},
	}
}

// Ready returns a Prepare for a call that needs no tool: one with Run or Tried. writes are the paths that Run changes.
func Ready(card tools.Card, writes ...string) func(context.Context, string) (*tools.Call, error) {
	return func(context.Context, string) (*tools.Call, error) {
		return &tools.Call{Card: card, Writes: writes}, nil
	}
}

// New writes a call as a model would.
func New(tool string, arguments map[string]any) llm.Call {
	encoded, _ := json.Marshal(arguments) // callers give only text and numbers
	return llm.Call{Name: tool, Arguments: encoded}
}

// NewID has nine letters and digits, as the strictest chat templates demand. Servers' own ids may repeat.
func NewID() string { return strings.ToLower(rand.Text()[:9]) }
