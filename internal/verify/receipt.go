package verify

import (
	"context"

	"sandpiper/internal/agent"
	"sandpiper/internal/conversation"
)

// Receipt says what the turn came to.
func (r *TurnCheck) Receipt(ctx context.Context, turn *agent.Turn) conversation.Receipt {
	r.Copy.StopBackground()
	receipt := conversation.Receipt{Check: conversation.CheckNotRun}
	if last := r.last; last != nil {
		if last.run != nil && r.judge.hasLapsed(ctx, turn, last) {
			last.lapse()
		}
		receipt = last.Receipt
	} else if r.judge.hasCheck() {
		receipt.CheckCommand, _ = r.Command(ctx)
	}
	receipt.Services = conversation.ServicesReached(turn.Calls())
	var err error
	receipt.Changes, err = r.Undoer.Changes(ctx, turn.FirstCall)
	if err != nil {
		r.Undoer.Recorder.Notice(conversation.Warning, "The turn's changes cannot be listed: %v", err)
	}
	if receipt.Check == conversation.CheckNotRun && len(receipt.Changes) > 0 {
		change, _ := ReadNetChange(ctx, r.Tools, turn.Calls()) // reported above
		if change.sortTests(ctx, r.Tools, receipt.CheckCommand, r.judge.baselineSoFar()) == nil {
			receipt.TestsChanged = change.Paths(ChangedFile.ChangesTests)
		}
	}
	if r.Setting == Off && len(receipt.Changes) > 0 {
		receipt.CheckDetail = "the check is off"
	}
	if r.fails() && agent.ClaimsSuccess(turn.Reply.Message.Content) {
		receipt.Contradicted = receipt.CheckCommand
	}
	return receipt
}
