package call

import (
	"context"
	"errors"

	"sandpiper/internal/conversation/events"
	"sandpiper/internal/tools"
)

// CopyOffer is all that the copy has come to hold, as one call.
type CopyOffer struct {
	Card tools.Card
	// Receipt is of the copy.
	Receipt events.Receipt
	// Unasked applies it on the standing decision of --approve all.
	Unasked bool
	// BeforeApply runs between the decision and the first write.
	BeforeApply func()
}

// OfferCopy has the copy's changes decided and applied as one undoable step. The caller records the result.
// whole is false if some file was left as the user has it.
func (r *Runner) OfferCopy(ctx context.Context, o CopyOffer) (finished events.CallFinished, whole bool, err error) {
	r.Recorder.Record(events.CallProposed{Card: o.Card})
	trial := &events.Result{Outcome: events.Succeeded, Changes: o.Receipt.Changes}
	offer := events.Offer{Card: o.Card, Number: 1, Of: 1, Trial: trial, Receipt: &o.Receipt}
	for {
		decided := events.CallDecided{ID: o.Card.ID, Decision: string(events.Allow), By: r.Policy.Mode()}
		if !o.Unasked || r.Policy.Approves() != "all" { // the user may have gone back to asking meanwhile
			decision, err := r.Recorder.Approve(ctx, offer)
			if err = errors.Join(err, ctx.Err()); err != nil {
				return finished, false, err
			}
			if !decision.Unasked {
				decided.By = "user"
			}
			if decision.Verdict != events.Allow {
				decided.Decision, decided.Reason = "deny", decision.Reason
				r.Recorder.Record(decided)
				finished = unrun(o.Card.ID, events.Denied, decision.Reason, "The user discarded that work, and says: ")
				if decision.Reason == "" || decision.Unasked {
					finished.Told = ""
				}
				return finished, false, nil
			}
		}
		transfer, err := r.Copy.Confirm(ctx, r.Recorder)
		if err != nil || ctx.Err() != nil {
			return finished, false, errors.Join(err, ctx.Err())
		}
		if o.Unasked = false; transfer == nil {
			offer.Problem = "Nothing was applied, since a file has changed here too."
			continue
		}
		r.Recorder.Record(decided)
		o.BeforeApply()
		finished = r.transfer(ctx, transfer, events.CallFinished{ID: o.Card.ID, Result: events.Result{Outcome: events.Succeeded}, Told: "Your work was applied to the workspace."})
		return finished, len(finished.Notes) == 0, nil
	}
}
