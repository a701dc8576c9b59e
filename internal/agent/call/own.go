package call

import (
	"context"

	"sandpiper/internal/agent/reply"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/tools"
)

// ByUser makes a change that the user has seen and chosen, as a call that can be undone. told is for the model, if it succeeds.
func (r *Runner) ByUser(ctx context.Context, card tools.Card, writes []string, told string, change func() error) (events.CallFinished, error) {
	r.Recorder.ClearFault()
	card.ID = reply.NewCallID()
	r.Recorder.Record(events.CallProposed{Card: card})
	r.Recorder.Record(events.CallDecided{ID: card.ID, Decision: string(events.Allow), By: "user"})
	finished := r.checkpointed(ctx, card.ID, writes, func() events.CallFinished {
		if err := change(); err != nil {
			return unrun(card.ID, events.Failed, err.Error(), "The user tried to change files: ")
		}
		return events.CallFinished{ID: card.ID, Result: events.Result{Outcome: events.Succeeded}, Told: told}
	})
	if len(finished.Changes) == 0 {
		finished.Told = ""
	}
	r.Recorder.Record(finished)
	return finished, r.Recorder.Fault()
}
