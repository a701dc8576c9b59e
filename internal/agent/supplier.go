package agent

import (
	"context"

	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/llm"
)

// A Supplier holds the turn up while it gets the sandbox what a call needs.
type Supplier interface {
	BeforeCall(context.Context, llm.Call) error
	// AfterCall reports whether the call failed for lack of something that the sandbox now has.
	AfterCall(context.Context, *conversation.Call) (again bool, err error)
}

// Propose has a call decided, run and recorded. One of a reviewer is proposed again if it can now succeed.
func (t *Turn) Propose(ctx context.Context, p call.Proposal) (conversation.CallFinished, error) {
	if t.supplier == nil || p.OnCopy {
		return t.run(ctx, p)
	}
	if err := t.supplier.BeforeCall(ctx, p.Call); err != nil {
		return conversation.CallFinished{}, err
	}
	finished, err := t.run(ctx, p)
	if err != nil {
		return finished, err
	}
	again, err := t.supplier.AfterCall(ctx, t.agent.Recorder.Calls.ByID(finished.ID))
	if !again || err != nil {
		return finished, err
	}
	t.seen = nil
	if p.Call.ID != "" {
		return finished, nil // the model's own call, which has had its one result
	}
	return t.Propose(ctx, p)
}
