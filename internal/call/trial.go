package call

import (
	"context"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

// Tried is work that the copy holds, such as an attempt. Its result has notes only if some file was not applied.
type Tried struct {
	// Receipt is of the copy.
	Receipt conversation.Receipt
	// Unasked applies it on the standing decision of --approve all.
	Unasked bool
	// BeforeApply, when set, runs between the decision and the first write.
	BeforeApply func()
}

func (p *pending) takeTried(tried *Tried) {
	succeeded := conversation.Result{Outcome: conversation.Succeeded}
	p.tried = &conversation.CallFinished{
		ID: p.Card.ID, Result: succeeded, ModelText: "Your work was applied to the workspace.",
	}
	p.offer.Trial = &conversation.Result{Outcome: conversation.Succeeded, Changes: tried.Receipt.Changes}
	p.offer.Receipt = &tried.Receipt
}

func (r *Runner) canTry(p *pending) bool {
	// A trial would start without the kept variables, and so show something else than the call does.
	needsVariables := r.Tools.KeepState && p.Card.Tool == "python"
	return p.Card.Place == tools.InSandbox && !p.Card.ReadOnly && !p.Card.Job && !needsVariables &&
		p.tried == nil && !p.proposal.OnCopy && p.proposal.Origin != tools.FromHook
}

// runOnCopy runs the call on a copy of the workspace, which stays as it is.
func (r *Runner) runOnCopy(ctx context.Context, p *pending) (conversation.CallFinished, error) {
	r.Recorder.Show(conversation.Waiting{For: "a copy of the workspace"})
	prepare := p.proposal.PrepareCopy
	if prepare == nil {
		prepare = r.Copy.Reset
	}
	r.Copy.AwaitBackground(ctx)
	box, err := prepare(ctx)
	if err == nil {
		err = r.start(conversation.CallStarted{ID: p.Card.ID, Trial: true}, false)
	}
	if err != nil {
		return conversation.CallFinished{}, err
	}
	return r.run(ctx, p, box), nil
}

// try keeps the result of a run on the copy for the user to judge.
func (r *Runner) try(ctx context.Context, p *pending) error {
	running, done := r.Stopper.watch(ctx)
	defer done()
	finished, err := r.runOnCopy(running, p)
	if err != nil {
		return err
	}
	shown := finished.Result
	shown.Changes, err = r.Copy.Changes(ctx)
	if err != nil {
		return err
	}
	p.tried, p.offer.Trial = &finished, &shown
	return nil
}

// applyTried makes the copy's changes in the workspace, without running the call again.
func (r *Runner) applyTried(
	ctx context.Context, p *pending, decided conversation.CallDecided,
) (finished conversation.CallFinished, done bool, err error) {
	// The user may have changed files while the card waited.
	transfer, err := r.confirmTransfer(ctx)
	switch {
	case ctx.Err() != nil:
		return finished, false, ctx.Err()
	case err != nil && p.proposal.Tried != nil:
		return finished, false, err
	case err != nil:
		p.offer.Problem = "The changes cannot be applied: " + err.Error()
		return finished, false, nil
	case transfer == nil:
		p.offer.Problem = "Nothing was applied, since a file has also changed in the workspace."
		return finished, false, nil
	}
	r.Recorder.Record(decided)
	finished = *p.tried
	if tried := p.proposal.Tried; tried == nil {
		finished.Notes = append(finished.Notes, "Tried on a copy, then applied.")
	} else if tried.BeforeApply != nil {
		tried.BeforeApply()
	}
	// Only these paths: the user's own edits in the meantime are not the call's.
	return r.checkpointed(ctx, finished.ID, transfer.plan.Paths(), func(ctx context.Context) conversation.CallFinished {
		if err := transfer.apply(ctx); err != nil {
			note := "Not all of this call's changes were applied: " + err.Error()
			finished.Notes, finished.ModelText = append(finished.Notes, note), textutil.JoinLines(finished.ModelText, note)
		}
		return finished
	}), true, nil
}
