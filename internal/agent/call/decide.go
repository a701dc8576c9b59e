// Package call takes one call from its proposal to its result: card, decision, checkpoint, run, record.
package call

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"sandpiper/internal/agent/reply"
	"sandpiper/internal/agent/undo"
	"sandpiper/internal/agent/window"
	"sandpiper/internal/conversation"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/prose"
	"sandpiper/internal/tools"
	"sandpiper/llm"
	"sandpiper/sandbox"
)

// Policy decides the calls that the user need not be asked about.
type Policy interface {
	Decide(*tools.Call) (decided events.CallDecided, ok bool)
	Offer(*tools.Call) (rule string, grant func(forProject bool) (granted []string, err error))
	Approves() string
	Mode() string
}

// Runner is the only way by which a call comes to run.
type Runner struct {
	Recorder *conversation.Recorder
	Tools    *tools.Set
	Policy   Policy
	Window   *window.Window
	Copy     *undo.Copy
	Stopper  *Stopper
	// News, when set, returns what the model has yet to hear of jobs. Within a turn only a result can carry that.
	News func() string
}

// Proposal is a call that someone wants to make.
type Proposal struct {
	// Call gets an id if it has none.
	Call llm.Call
	// Prepare, when set, makes the card in place of the tool that Call names.
	Prepare func(ctx context.Context, id string) (*tools.Call, error)
	// Notes are pinned on the card.
	Notes []string
	// Why is what the model said before it.
	Why string
	// Outdated, when set, reports whether the user has said something that the proposer had not heard.
	Outdated func() bool
	// Without, when set, has the call run on a copy of the workspace that lacks these calls' changes.
	Without []*conversation.Call
	// Run, when set, runs the allowed card in its own way, which the card's notes must describe.
	Run RunFunc
	// AllowedWith, when set, is an earlier call whose card announced this one, so that its decision covers both.
	AllowedWith *conversation.Call
	// Plain gives the model the result without brackets.
	Plain bool
	// Bounded is set by a proposer that bounds its own repeats.
	Bounded bool
	// Amend, when set, may change what the model is told before the result is recorded.
	Amend func(*events.CallFinished)

	// number counts from 1 in the batch.
	number int
	batch  *Batch
}

// RunFunc runs an allowed card in the sandbox of the workspace, or in that of the copy.
type RunFunc func(context.Context, tools.Card, tools.Sandbox) events.CallFinished

// pending is a call on its way to a result.
type pending struct {
	*tools.Call
	offer events.Offer
	batch *Batch
	// budget is how many bytes of output the model can take.
	budget      int
	without     []*conversation.Call
	run         RunFunc
	allowedWith *conversation.Call
	edited      bool
	// tried is the result of a trial on the copy.
	tried *events.CallFinished
}

// Run checks a call, gets it decided, runs it or not, and records its one result. After an error, CloseAll gives it that.
func (r *Runner) Run(ctx context.Context, proposal Proposal) (events.CallFinished, error) {
	if err := errors.Join(ctx.Err(), r.Recorder.Fault()); err != nil {
		return events.CallFinished{}, err
	}
	if proposal.Call.ID == "" {
		proposal.Call.ID = reply.NewCallID()
	}
	if proposal.batch == nil {
		proposal = NewBatch([]Proposal{proposal})[0]
	}
	of := len(proposal.batch.calls)
	p := &pending{
		offer: events.Offer{Number: proposal.number, Of: of, Why: proposal.Why}, batch: proposal.batch,
		budget: r.Window.ResultBudget(of), without: proposal.Without, run: proposal.Run, allowedWith: proposal.AllowedWith,
	}
	finished, err := r.prepareAndDecide(ctx, p, proposal)
	if err != nil {
		return finished, err
	}
	if p.edited && r.Recorder.Calls.ByID(finished.ID).Running != nil {
		source := tools.Clip(r.Tools.Conceal(p.Call, p.Card.Source), p.budget)
		finished.Told = fmt.Sprintf("The user edited this call first. What really ran:\n%s\n\n%s", source, finished.Told)
	}
	if finished.Outcome == events.Succeeded {
		r.Window.Prompt.AddFolderRules(p.Card, &finished)
	}
	finished.Plain = proposal.Plain
	if proposal.Amend != nil {
		proposal.Amend(&finished)
	}
	if r.News != nil {
		finished.Told = prose.Lines(finished.Told, r.News())
	}
	r.Recorder.Record(finished)
	return finished, nil
}

func (r *Runner) prepareAndDecide(ctx context.Context, p *pending, proposal Proposal) (_ events.CallFinished, err error) {
	id := proposal.Call.ID
	if p.Call, err = r.prepare(ctx, proposal); ctx.Err() != nil {
		return events.CallFinished{}, ctx.Err()
	}
	if err != nil {
		r.Recorder.Record(events.CallProposed{Card: rawCard(proposal.Call)})
		if p.batch.returned != "" {
			return p.batch.giveBack(id), nil
		}
		if errors.Is(err, tools.ErrUnavailable) {
			r.Recorder.Record(didNotRun(id, err))
			return events.CallFinished{}, err
		}
		return unrun(id, events.Invalid, err.Error(), "Error: "), nil
	}
	if proposal.Call.Recovered {
		p.Card.Notes = append(p.Card.Notes, "recovered from the model's text")
	}
	p.Card.Notes = append(p.Card.Notes, proposal.Notes...)
	r.Recorder.Record(events.CallProposed{Card: p.Card})
	decided, ok := r.decideUnasked(p)
	// What the user has just said may be "stop". A call with a card is still theirs to decide, and a read does no harm.
	if ok && p.batch.returned == "" && p.Card.Place != tools.HostReads && proposal.Outdated != nil && proposal.Outdated() {
		p.batch.returned = "a message from the user came first"
	}
	if p.batch.returned != "" {
		return p.batch.giveBack(id), nil
	}
	if ok {
		r.Recorder.Record(decided)
		if decided.Decision == string(events.Allow) {
			return r.execute(ctx, p), nil
		}
		return unrun(id, events.Blocked, decided.Reason, "Blocked by "+decided.By+", and not run. Do not retry it as it was. "), nil
	}
	for {
		if finished, done, err := r.askUser(ctx, p); done || err != nil {
			return finished, err
		}
	}
}

// decideUnasked looks for a decision that stands already: the policy's, or the user's for an earlier card.
func (r *Runner) decideUnasked(p *pending) (decided events.CallDecided, ok bool) {
	if decided, ok = r.Policy.Decide(p.Call); ok {
		return decided, true
	}
	if earlier := p.allowedWith; earlier != nil && earlier.Card.Source == p.Card.Source {
		decided = events.CallDecided{ID: p.Card.ID, Decision: earlier.Decision.Decision, By: earlier.Decision.By, Batch: true}
		return decided, decided.Decision == string(events.Allow)
	}
	shown, allowed := p.batch.allowed[p.offer.Number]
	delete(p.batch.allowed, p.offer.Number) // it was allowed once
	if ok = allowed && asShown(shown, p.Card); allowed && !ok {
		p.offer.Problem = "This is no longer what you allowed with the batch."
	}
	return events.CallDecided{ID: p.Card.ID, Decision: string(events.Allow), By: "user", Batch: true}, ok
}

func (r *Runner) prepare(ctx context.Context, proposal Proposal) (*tools.Call, error) {
	c := proposal.Call
	if c.Malformed != "" {
		return nil, fmt.Errorf("the arguments are not a valid JSON object, or have stray markup in them: %s", tools.Clip(c.Malformed, 200))
	}
	if c.Name == "python" || c.Name == "bash" || c.Name == "check" {
		r.Recorder.Show(events.Waiting{For: "the sandbox"})
	}
	if proposal.Prepare != nil {
		return proposal.Prepare(ctx, c.ID)
	}
	return r.Tools.Prepare(ctx, c.ID, c.Name, c.Arguments)
}

// rawCard stands for a call that was never checked.
func rawCard(call llm.Call) tools.Card {
	source := cmp.Or(call.Malformed, string(call.Arguments))
	return tools.Card{ID: call.ID, Tool: call.Name, Arguments: call.Arguments, Summary: tools.Head(source, 200), Source: source, Language: "json"}
}

// unrun is the result of a call that did not run. The model gets the reason after a lead-in.
func unrun(id string, outcome events.Outcome, reason, leadIn string) events.CallFinished {
	finished := events.CallFinished{ID: id, Result: events.Result{Outcome: outcome}, Told: leadIn + reason}
	if reason != "" {
		finished.Notes = []string{reason}
	}
	return finished
}

func didNotRun(id string, err error) events.CallFinished {
	return unrun(id, events.Failed, err.Error(), "This call did not run: ")
}

// askUser offers the call once. After an edit or a trial it is not done, and must be offered again.
func (r *Runner) askUser(ctx context.Context, p *pending) (finished events.CallFinished, done bool, err error) {
	p.offer.Card = p.Card
	// A trial would start without the kept variables, and so show something else than the call does.
	p.offer.CanTry = p.Card.Place == tools.InSandbox && !p.Card.ReadOnly && !p.Card.Job && p.tried == nil && p.without == nil && (!r.Tools.KeepState || p.Card.Tool != "python")
	var grant func(bool) ([]string, error)
	var later map[int]tools.Card
	if p.offer.Rule, p.offer.Later = "", nil; p.tried == nil {
		p.offer.Rule, grant = r.Policy.Offer(p.Call)
		p.offer.Later, later = r.preview(ctx, p.batch, p.offer.Number)
	}
	decision, err := r.Recorder.Approve(ctx, p.offer)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return finished, false, err
	}
	p.offer.Problem = ""
	decided := events.CallDecided{ID: p.Card.ID, Decision: string(decision.Verdict), By: "user"}
	if decision.Unasked {
		decided.By = r.Policy.Mode()
	}
	switch verdict := decision.Verdict; {
	case verdict == events.Allow && p.tried != nil:
		// The user may have changed files while the trial was on the card.
		transfer, err := r.Copy.Confirm(ctx, r.Recorder)
		if err != nil {
			p.offer.Problem = "The changes cannot be applied: " + err.Error()
		}
		if transfer == nil {
			return finished, false, ctx.Err()
		}
		r.Recorder.Record(decided)
		return r.applyTrial(ctx, p, transfer), true, nil
	case (verdict == events.AllowForRun || verdict == events.AllowForProject) && p.tried == nil:
		if decided.Granted, err = grant(verdict == events.AllowForProject); err != nil {
			p.offer.Problem = "The rule could not be stored: " + err.Error()
			return finished, false, nil
		}
		fallthrough
	case verdict == events.Allow, verdict == events.AllowBatch && p.tried == nil:
		if decided.Decision, decided.Batch = string(events.Allow), verdict == events.AllowBatch; decided.Batch {
			p.batch.allowed = later
		}
		r.Recorder.Record(decided)
		r.announce(p.offer.Rule, verdict)
		return r.execute(ctx, p), true, nil
	case verdict == events.Edit && p.tried == nil:
		if err := r.edit(ctx, p, decision.Source); err != nil {
			p.offer.Problem = "The edit was not taken: " + err.Error()
		}
		return finished, false, nil
	case verdict == events.Try && p.offer.CanTry:
		r.Recorder.Record(decided)
		if err := r.try(ctx, p); err != nil {
			p.offer.Problem = "The trial could not run: " + err.Error()
		}
		return finished, false, ctx.Err()
	}
	decided.Decision, decided.Reason = "deny", decision.Reason
	r.Recorder.Record(decided)
	// The later calls were allowed as a whole with this one.
	if p.batch.allowed = nil; !decision.Unasked && strings.TrimSpace(decision.Reason) != "" {
		p.batch.returned = "the user denied an earlier call of this reply"
	}
	return denied(p, decision.Reason), true, nil
}

// announce leaves no rule without a sign.
func (r *Runner) announce(rule string, verdict events.Verdict) {
	scope := map[events.Verdict]string{events.AllowForRun: "for this run", events.AllowForProject: "in this project"}[verdict]
	if rule != "" && scope != "" {
		r.Recorder.Notice(events.Info, "Allowed %s: %s. /rules revokes it.", scope, rule)
	}
}

func (r *Runner) edit(ctx context.Context, p *pending, source string) error {
	if source == p.Card.Source {
		return nil
	}
	call, err := r.Tools.Edit(ctx, p.Call, source)
	if err != nil {
		return err
	}
	if call.Refusal != "" {
		return errors.New(call.Refusal)
	}
	call.Card.Notes = append(call.Card.Notes, "edited by you")
	p.Call, p.edited = call, true
	r.Recorder.Record(events.CallDecided{ID: p.Card.ID, Decision: string(events.Edit), By: "user"})
	r.Recorder.Record(events.CallProposed{Card: p.Card})
	return nil
}

func denied(p *pending, reason string) events.CallFinished {
	told := "The user denied this call, so it did not run. Do not retry it as it was."
	if p.tried != nil {
		told = "The user tried this call on a copy and denied it, so the workspace is unchanged. Do not retry it as it was."
	}
	if reason = strings.TrimSpace(reason); reason != "" {
		told += " Reason: "
	}
	finished := unrun(p.Card.ID, events.Denied, reason, told)
	if p.tried != nil {
		finished.Output = p.tried.Output
		finished.Notes = append(finished.Notes, "Tried on a copy; its changes were discarded.")
	}
	return finished
}

// Shell runs a command that the user typed, in the sandbox. The model hears of it with the next message.
func (r *Runner) Shell(ctx context.Context, command string) error {
	r.Recorder.ClearFault()
	c := New("bash", map[string]any{"command": command, "timeout": sandbox.MaxTimeout.Seconds()})
	if job, ok := strings.CutSuffix(command, " &"); ok {
		c = New("bash", map[string]any{"command": job, "background": true})
	}
	c.ID = reply.NewCallID()
	prepared, err := r.prepare(ctx, Proposal{Call: c})
	if err != nil {
		return err
	}
	if prepared.Refusal != "" {
		return errors.New("screening refuses this command: " + prepared.Refusal)
	}
	p := &pending{Call: prepared, budget: r.Window.ResultBudget(1)}
	p.Card.Notes = []string{"run by you"}
	r.Recorder.Name("!" + command)
	r.Recorder.Record(events.CallProposed{Card: p.Card})
	r.Recorder.Record(events.CallDecided{ID: c.ID, Decision: string(events.Allow), By: "user"})
	finished := r.execute(ctx, p)
	finished.Told = prose.Lines("The user ran: "+tools.Clip(r.Tools.Redactor.Text(command), p.budget), finished.Told)
	r.Recorder.Record(finished)
	return r.Recorder.Fault()
}

// New writes a call as a model would.
func New(tool string, arguments map[string]any) llm.Call {
	encoded, _ := json.Marshal(arguments) // callers give only text and numbers
	return llm.Call{Name: tool, Arguments: encoded}
}
