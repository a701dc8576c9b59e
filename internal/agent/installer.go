package agent

import (
	"context"

	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/llm"
)

// An Installer offers to add missing dependencies to the sandbox. The turn waits for it.
type Installer interface {
	BeforeCall(context.Context, llm.Call) error
	// AfterCall reports whether the call failed for lack of something that the sandbox now has.
	AfterCall(context.Context, *conversation.Call) (again bool, err error)
}

// Propose has a call decided, run and recorded. A reviewer's call that failed for lack of a dependency
// is proposed again once that is installed.
func (t *Turn) Propose(ctx context.Context, p call.Proposal) (conversation.CallFinished, error) {
	if t.installer == nil || p.OnCopy {
		return t.run(ctx, p)
	}
	if err := t.installer.BeforeCall(ctx, p.Call); err != nil {
		return conversation.CallFinished{}, err
	}
	finished, err := t.run(ctx, p)
	if err != nil {
		return finished, err
	}
	again, err := t.installer.AfterCall(ctx, t.agent.Recorder.Calls.ByID(finished.ID))
	if !again || err != nil {
		return finished, err
	}
	t.seen = nil
	if p.Call.ID != "" {
		return finished, nil // the model's own call, which has had its one result
	}
	return t.Propose(ctx, p)
}
