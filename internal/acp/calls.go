package acp

import (
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
)

// calls keeps an entry for each call.
type calls struct {
	out   *transcript
	live  *liveOutput
	state conversation.Calls
	// listed says which calls the editor has an entry for.
	listed map[string]bool
}

// show sends the whole state of the call that an event is about, so that it does not matter what the editor has seen of
// it.
func (cs *calls) show(event conversation.Event, content *content) {
	call := cs.state.Apply(event, time.Time{})
	if call == nil || call.Result == nil && content.past {
		return
	}
	e := cardEntry(call.Card)
	e.status, e.title = statusOf(call), e.title+afterTitle(call)
	switch event.(type) {
	case conversation.CallDecided, conversation.JobRunning:
		return
	case conversation.CallProposed, conversation.CallStarted:
		e.content = content.card(call.Card)
	case conversation.CallFinished, conversation.JobEnded:
		if call.Result == nil {
			return // a job that ended before its call did
		}
		e.content, e.locations = content.finished(call), content.locations(call.Result.Changes)
	}
	if e.status != sdk.ToolCallStatusInProgress {
		cs.live.stop(e.id)
	} else if e.content != nil {
		cs.live.start(e.id, e.content)
	}
	if cs.listed[call.Card.ID] {
		cs.out.send(e.updated())
	} else if e.content != nil || call.Result == nil {
		cs.listed[call.Card.ID] = true
		cs.out.entry(e)
	}
}

func statusOf(call *conversation.Call) sdk.ToolCallStatus {
	switch call.State() {
	case conversation.StatePending:
		return sdk.ToolCallStatusPending
	case conversation.StateRunning, conversation.StateTrying:
		return sdk.ToolCallStatusInProgress
	}
	if conversation.Describe(call).Result.Outcome == conversation.Succeeded {
		return sdk.ToolCallStatusCompleted
	}
	return sdk.ToolCallStatusFailed
}

// afterTitle says what the protocol's four statuses cannot, such as "denied" or "undone".
func afterTitle(call *conversation.Call) string {
	if tags := call.Tags(); tags != nil {
		return " (" + textutil.SafeLine(strings.Join(tags, ", ")) + ")"
	}
	return ""
}
