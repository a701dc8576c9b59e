package assistant

import (
	"sandpiper/internal/agent"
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
