package agent

import (
	"context"
	"strings"

	"sandpiper/internal/conversation"
)

// UselessReplyError ends a turn after a second unusable reply.
type UselessReplyError string

func (e UselessReplyError) Error() string { return string(e) }

// Nudger is a Reviewer that asks again after an empty, cut-off or unreadable reply. It serves one turn.
type Nudger struct {
	Recorder *conversation.Recorder
	// Plan is set in plan mode, where an answer may just say what the model would do.
	Plan bool
	// callsAtNudge is 1 more than the turn's calls at the last nudge. A call since then earns another.
	callsAtNudge int
}

// BeforeFinish objects once to an unusable reply. A second in a row ends the turn.
func (n *Nudger) BeforeFinish(_ context.Context, turn *Turn) (*Objection, error) {
	message := turn.Reply.Message
	var tell, otherwise string
	var next RequestOptions
	switch {
	case turn.Handled:
		return nil, nil
	case turn.Reply.Garbled:
		tell = "Your call could not be read, so nothing ran. Write it again, in exactly the form that the tools take."
		next.RequireCall = true
		otherwise = "The model wrote a call that could not be read, twice. Rephrase, or try another model with /model."
	case turn.Reply.CutOff:
		tell = "Your reply ran out of room, and any call in it was dropped. Go on in smaller steps."
		otherwise = "The reply hit the token limit twice. Ask for less at a time, " +
			"or raise --context or the profile's reply_tokens."
	case !n.Plan && Announces(message.Content):
		tell = "You said what you would do, but did not do it. Do it now, or give your final answer."
	case strings.TrimSpace(message.Content) != "":
		return nil, nil
	case message.Thinking != "":
		tell = "You gave no answer and made no call. Answer now, or call a tool."
		otherwise = "Twice the model gave only thinking, with no answer and no call. Try /think off, or rephrase."
	default:
		tell = "Your reply was empty. Answer now, or call one of the listed tools with valid JSON."
		otherwise = "The model's reply was empty twice; the server may have dropped a malformed call. Rephrase, " +
			"or try another model with /model."
	}
	switch calls := len(turn.Calls()) + 1; {
	case calls != n.callsAtNudge:
		n.callsAtNudge = calls
		n.Recorder.Notice(conversation.Info, "The model was told: %s", tell)
		return &Objection{Tell: "[" + tell + "]", Next: next}, nil
	case otherwise == "":
		return nil, nil
	}
	return nil, UselessReplyError(otherwise)
}
