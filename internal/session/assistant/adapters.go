package assistant

import (
	"context"

	"sandpiper/internal/agent/call"
	"sandpiper/internal/agent/undo"
	"sandpiper/internal/agent/window"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/tools"
)

// resultReader is the model's window as a call.Reader.
type resultReader struct{ *window.Window }

func (resultReader) Fit(text string, budget int) int { return window.Fit(text, budget) }

func (r resultReader) SeesImages() bool { return r.Model.Vision }

func (r resultReader) AddFolderRules(card tools.Card, finished *events.CallFinished) {
	r.Prompt.AddFolderRules(card, finished)
}

// trialCopy is the copy of the workspace as a call.Copy.
type trialCopy struct{ *undo.Copy }

func (c trialCopy) Confirm(ctx context.Context, user events.Asker) (call.Transfer, error) {
	transfer, err := c.Copy.Confirm(ctx, user)
	if transfer == nil {
		return nil, err
	}
	return transfer, nil
}
