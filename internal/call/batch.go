package call

import (
	"bytes"
	"context"
	"slices"

	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// maxPreviewed bounds the later calls that a card shows, and so what one key allows.
const maxPreviewed = 19

// Batch is the calls of one reply, which the user may read and allow together.
type Batch struct {
	calls []Proposal
	// allowed has the cards that the user allowed ahead, by the number of their call.
	allowed map[int]tools.Card
	// skipReason, once set, says why the remaining calls are not run.
	skipReason string
}

// NewBatch numbers the proposals of one reply, and ties them together. They are to be run in their order.
func NewBatch(proposals []Proposal) []Proposal {
	b := &Batch{calls: proposals}
	for i := range proposals {
		proposals[i].number, proposals[i].batch = i+1, b
	}
	return proposals
}

// preview makes the cards of the calls after the nth. One that needs an earlier call's work is left for its own turn.
func (r *Runner) preview(ctx context.Context, b *Batch, n int) (later []tools.Card, byNumber map[int]tools.Card) {
	byNumber = map[int]tools.Card{}
	for _, proposal := range b.calls[n:min(n+maxPreviewed, len(b.calls))] {
		call, err := r.prepare(ctx, proposal)
		if err != nil {
			continue
		}
		if decided, ok := r.Policy.Decide(call); !ok || decided.Decision == string(conversation.Allow) {
			later, byNumber[proposal.number] = append(later, call.Card), call.Card
		}
	}
	return later, byNumber
}

// asShown reports whether a call still does what its card said before the earlier calls ran, with no new warning.
func asShown(shown, now tools.Card) bool {
	isNew := func(note string) bool { return !slices.Contains(shown.Notes, note) }
	return shown.Tool == now.Tool && shown.Place == now.Place && shown.Job == now.Job &&
		shown.ReadOnly == now.ReadOnly && bytes.Equal(shown.Arguments, now.Arguments) &&
		slices.Equal(changedLines(shown.Diff), changedLines(now.Diff)) && !slices.ContainsFunc(now.Notes, isNew)
}

// changedLines leaves out a diff's line numbers and context, which an earlier edit of the file may have moved.
func changedLines(diff workspace.Hunks) (lines []string) {
	for _, line := range diff.Changed() {
		lines = append(lines, string(line.Mark)+line.Text)
	}
	return lines
}

func (b *Batch) skip(id string) conversation.CallFinished {
	finished := notRun(id, conversation.Cancelled, "Not run: "+b.skipReason+".", "")
	finished.ModelText += " Make this call again only if it still fits."
	return finished
}
