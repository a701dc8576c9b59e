package assistant

import (
	"context"

	"sandpiper/internal/agent"
	"sandpiper/internal/call"
	"sandpiper/internal/changes"
	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
)

// resultReader is the model's window as a call.Reader.
type resultReader struct{ *agent.Window }

func (resultReader) Fit(text string, budget int) int { return agent.FitBudget(text, budget) }

func (r resultReader) SeesImages() bool { return r.Model.Vision }

func (r resultReader) AddFolderRules(card tools.Card, finished *conversation.CallFinished) {
	r.Prompt.AddFolderRules(card, finished)
}

// trialCopy is the copy of the workspace as a call.Copy.
type trialCopy struct{ *changes.Copy }

func (c trialCopy) Confirm(ctx context.Context, user conversation.Asker) (call.Transfer, error) {
	transfer, err := c.Copy.Confirm(ctx, user)
	if transfer == nil {
		return nil, err
	}
	return transfer, nil
}
