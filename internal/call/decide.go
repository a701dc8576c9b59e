package call

import (
	"context"
	"errors"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
)

func (r *Runner) prepareAndDecide(ctx context.Context, p *pending) (_ conversation.CallFinished, err error) {
	proposal, batch, id := p.proposal, p.proposal.batch, p.proposal.Call.ID
	p.Call, err = r.prepare(ctx, proposal)
	if ctx.Err() != nil {
		return conversation.CallFinished{}, ctx.Err()
	}
	if err != nil {
		return r.reject(proposal, err)
	}
	if proposal.Call.Recovered {
		p.Card.Notes = append(p.Card.Notes, "recovered from the model's text")
	}
	p.Card.Notes = append(p.Card.Notes, proposal.Notes...)
	p.Card.Provisional = proposal.Provisional
	r.propose(p)
	if proposal.Tried != nil {
		p.takeTried(proposal.Tried)
	}
	decided, ok := r.decideUnasked(p)
	// What the user has just said may be "stop". A call with a card is still theirs to decide, and a read does no harm.
	runsUnasked := ok && batch.skipReason == "" && p.Card.Place != tools.HostReads
	if runsUnasked && proposal.Outdated != nil && proposal.Outdated() {
		batch.skipReason = "a message from the user came first"
	}
	switch {
	case batch.skipReason != "":
		return batch.skip(id), nil
	case ok && decided.Decision != string(conversation.Allow):
		r.Recorder.Record(decided)
		leadIn := "Blocked by " + decided.By + ", and not run. Do not retry it as it was. "
		return notRun(id, conversation.Blocked, decided.Reason, leadIn), nil
	case ok:
		if finished, done, err := r.allow(ctx, p, decided); done || err != nil {
			return finished, err
		}
	}
	for {
		if finished, done, err := r.askUser(ctx, p); done || err != nil {
			return finished, err
		}
	}
}

// reject ends a call for which no card could be made.
func (r *Runner) reject(proposal Proposal, err error) (conversation.CallFinished, error) {
	if proposal.Approved {
		return conversation.CallFinished{}, err // the user reads the error, and there is no call
	}
	id := proposal.Call.ID
	r.Recorder.Record(conversation.CallProposed{Card: rawCard(proposal.Call, proposal.Origin)})
	if proposal.batch.skipReason != "" {
		return proposal.batch.skip(id), nil
	}
	if errors.Is(err, tools.ErrUnavailable) {
		r.Recorder.Record(didNotRun(id, err))
		return conversation.CallFinished{}, err
	}
	return notRun(id, conversation.Invalid, err.Error(), "Error: "), nil
}

// decideUnasked looks for an existing decision: the policy's, or one that the user made earlier.
func (r *Runner) decideUnasked(p *pending) (decided conversation.CallDecided, ok bool) {
	allowed := conversation.CallDecided{ID: p.Card.ID, Decision: string(conversation.Allow), By: "user"}
	if p.proposal.Approved {
		return allowed, true
	}
	if tried := p.proposal.Tried; tried != nil {
		allowed.By = r.Policy.Mode()
		return allowed, tried.Unasked && r.Policy.Approves() == "all" // the user may have gone back to asking
	}
	if decided, ok := r.Policy.Decide(p.Call); ok {
		return decided, true
	}
	allowed.Batch = true
	if earlier := p.proposal.AllowedWith; earlier != nil && earlier.Card.Source == p.Card.Source {
		allowed.By = earlier.Decision.By
		return allowed, earlier.Decision.Decision == string(conversation.Allow)
	}
	shown, ok := p.proposal.batch.allowed[p.offer.Number]
	delete(p.proposal.batch.allowed, p.offer.Number) // it was allowed once
	if ok && !asShown(shown, p.Card) {
		p.offer.Problem = "This call has changed since you allowed its batch."
		return allowed, false
	}
	return allowed, ok
}

// askUser offers the call once. After an edit or a trial it is not done, and must be offered again.
func (r *Runner) askUser(ctx context.Context, p *pending) (finished conversation.CallFinished, done bool, err error) {
	batch := p.proposal.batch
	p.offer.Card, p.offer.CanTry = p.Card, r.canTry(p)
	p.offer.Rule, p.offer.Later = "", nil
	var grant func(bool) ([]string, error)
	var later map[int]tools.Card
	if p.tried == nil {
		p.offer.Rule, grant = r.Policy.Offer(p.Call)
		p.offer.Later, later = r.preview(ctx, batch, p.offer.Number)
	}
	decision, err := r.Recorder.Approve(ctx, p.offer)
	err = errors.Join(err, ctx.Err())
	if err != nil {
		return finished, false, err
	}
	p.offer.Problem = ""
	decided := conversation.CallDecided{ID: p.Card.ID, Decision: string(decision.Verdict), By: "user"}
	if decision.Unasked {
		decided.By = r.Policy.Mode()
	}
	// One yes covers the hooks of a run, as their card says.
	if p.proposal.Origin == tools.FromHook && decision.Verdict == conversation.Allow && !p.edited && !decision.Unasked {
		decision.Verdict = conversation.AllowForRun
	}
	switch verdict := decision.Verdict; {
	case verdict == conversation.Allow:
		return r.allow(ctx, p, decided)
	case p.tried != nil: // it can only be applied or discarded
	case verdict == conversation.AllowForRun, verdict == conversation.AllowForProject:
		decided.Granted, err = grant(verdict == conversation.AllowForProject)
		if err != nil {
			p.offer.Problem = "The rule could not be stored: " + err.Error()
			return finished, false, nil
		}
		decided.Decision = string(conversation.Allow)
		r.Recorder.Record(decided)
		r.announce(p.offer.Rule, verdict)
		return r.execute(ctx, p), true, nil
	case verdict == conversation.AllowBatch:
		decided.Decision, decided.Batch, batch.allowed = string(conversation.Allow), true, later
		return r.allow(ctx, p, decided)
	case verdict == conversation.Edit:
		if err := r.edit(ctx, p, decision.Source); err != nil {
			p.offer.Problem = "Your edit was not accepted: " + err.Error()
		}
		return finished, false, nil
	case verdict == conversation.Try && p.offer.CanTry:
		r.Recorder.Record(decided)
		if err := r.try(ctx, p); err != nil {
			p.offer.Problem = "The try on a copy could not run: " + err.Error()
		}
		return finished, false, ctx.Err()
	}
	decided.Decision, decided.Reason = "deny", decision.Reason
	r.Recorder.Record(decided)
	batch.allowed = nil // the later calls were allowed as a whole with this one
	if !decision.Unasked && strings.TrimSpace(decision.Reason) != "" {
		batch.skipReason = "the user denied an earlier call of this reply"
	}
	return denied(p, decision), true, nil
}

// allow runs the call, or applies what it did on the copy. It is not done if the changes could not be applied.
func (r *Runner) allow(
	ctx context.Context, p *pending, decided conversation.CallDecided,
) (conversation.CallFinished, bool, error) {
	if p.tried != nil {
		return r.applyTried(ctx, p, decided)
	}
	r.Recorder.Record(decided)
	return r.execute(ctx, p), true, nil
}

// announce tells the user of a rule that their answer has put in force.
func (r *Runner) announce(rule string, verdict conversation.Verdict) {
	scope := map[conversation.Verdict]string{
		conversation.AllowForRun: "for this run", conversation.AllowForProject: "in this project",
	}[verdict]
	if rule != "" && scope != "" {
		r.Recorder.Notice(conversation.Info, "Allowed %s: %s. /rules revokes it.", scope, rule)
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
	r.Recorder.Record(conversation.CallDecided{ID: p.Card.ID, Decision: string(conversation.Edit), By: "user"})
	r.propose(p)
	return nil
}

func denied(p *pending, decision conversation.Decision) conversation.CallFinished {
	reason := strings.TrimSpace(decision.Reason)
	if p.proposal.Tried != nil {
		finished := notRun(p.Card.ID, conversation.Denied, reason, "The user discarded that work, and says: ")
		if reason == "" || decision.Unasked {
			finished.ModelText = ""
		}
		return finished
	}
	told := "The user denied this call, so it did not run. Do not retry it as it was."
	if p.tried != nil {
		told = "The user tried this call on a copy and denied it, so the workspace is unchanged. " +
			"Do not retry it as it was."
	}
	if reason != "" {
		told += " Reason: "
	}
	finished := notRun(p.Card.ID, conversation.Denied, reason, told)
	if p.tried != nil {
		finished.Output = p.tried.Output
		finished.Notes = append(finished.Notes, "Tried on a copy; its changes were discarded.")
	}
	return finished
}
