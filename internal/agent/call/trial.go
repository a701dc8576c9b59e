package call

import (
	"context"

	"sandpiper/internal/agent/undo"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/prose"
)

// runOnCopy runs the call on a copy of the workspace, which stays as it is.
func (r *Runner) runOnCopy(ctx context.Context, p *pending) (events.CallFinished, error) {
	r.Recorder.Show(events.Waiting{For: "a copy of the workspace"})
	box, err := r.Copy.Reset(ctx, p.without)
	if err == nil {
		err = r.start(events.CallStarted{ID: p.Card.ID, Trial: true}, false)
	}
	if err != nil {
		return events.CallFinished{}, err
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
	if shown.Changes, err = r.Copy.Changes(ctx); err != nil {
		return err
	}
	p.tried, p.offer.Trial = &finished, &shown
	return nil
}

// applyTrial makes the trial's changes in the workspace, without running the call again.
func (r *Runner) applyTrial(ctx context.Context, p *pending, transfer *undo.Transfer) events.CallFinished {
	finished := *p.tried
	finished.Notes = append(finished.Notes, "Tried on a copy, then applied.")
	return r.transfer(ctx, transfer, finished)
}

// transfer makes the copy's changes as the call that finished so. It adds a note if some are not made.
func (r *Runner) transfer(ctx context.Context, transfer *undo.Transfer, finished events.CallFinished) events.CallFinished {
	// Only these paths: the user's own edits in the meantime are not the call's.
	return r.checkpointed(ctx, finished.ID, transfer.Paths(), func() events.CallFinished {
		if err := transfer.Apply(ctx); err != nil {
			note := "Not all of this call's changes were applied: " + err.Error()
			finished.Notes, finished.Told = append(finished.Notes, note), prose.Lines(finished.Told, note)
		}
		return finished
	})
}
