package verify

import (
	"context"
	"slices"

	"sandpiper/internal/conversation"
	"sandpiper/internal/workspace"
)

// decider stands in the log for whoever let an attempt's calls run.
const decider = "attempt on a copy"

// relay is the user of an attempt. It puts all that happens into the real conversation, as having happened on a copy.
type relay struct {
	recorder *conversation.Recorder
	// stop ends the attempt, as a call that cannot be stored must not run.
	stop context.CancelCauseFunc
}

// Approve is reached only by what no standing decision may cover, and that stays undone.
func (relay) Approve(context.Context, conversation.Offer) (conversation.Decision, error) {
	return conversation.Decision{Unasked: true, Reason: "this cannot be done in an attempt on a copy"}, nil
}

// Ask declines, so an attempt ends when its steps run out.
func (relay) Ask(context.Context, conversation.Question) (int, error) {
	return conversation.Dismissed, nil
}

func (r relay) Show(event conversation.Event) {
	switch e := event.(type) {
	case conversation.Opened, conversation.Compacted:
		return // of the attempt's own view
	case conversation.CallDecided:
		if e.Decision == string(conversation.Allow) {
			e.By = decider
		}
		event = e
	case conversation.CallStarted:
		event = conversation.CallStarted{ID: e.ID, Trial: true}
	case conversation.CallFinished:
		// Whatever reads Changes takes them for the workspace's.
		if len(e.Changes) > 0 {
			e.Notes = append(slices.Clip(e.Notes), "In the copy: "+workspace.Summarize(e.Changes))
		}
		e.Changes, e.Checkpoint = nil, ""
		event = e
	}
	if !conversation.IsStored(event) {
		r.recorder.Show(event)
		return
	}
	r.recorder.Record(event)
	if r.recorder.Fault() != nil {
		r.stop(r.recorder.Fault())
	}
}
