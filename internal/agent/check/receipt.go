package check

import (
	"context"

	"sandpiper/internal/agent"
	"sandpiper/internal/agent/intent"
	"sandpiper/internal/conversation/events"
)

// Receipt says what the turn came to.
func (r *Review) Receipt(ctx context.Context, turn *agent.Turn) events.Receipt {
	r.Copy.StopBackground()
	receipt := events.Receipt{Check: events.CheckNotRun}
	if last := r.last; last != nil {
		if last.run != nil && r.judge.hasLapsed(ctx, turn, last) {
			last.lapse()
		}
		receipt = last.Receipt
	} else if r.judge.hasCheck() {
		receipt.CheckCommand, _ = r.Command(ctx)
	}
	var err error
	receipt.Changes, err = r.Undoer.Changes(ctx, turn.FirstCall)
	if err != nil {
		r.Undoer.Recorder.Notice(events.Warning, "The turn's changes cannot be listed: %v", err)
	}
	if receipt.Check == events.CheckNotRun && len(receipt.Changes) > 0 {
		change, _ := ReadChange(ctx, r.Tools, turn.Calls(), receipt.CheckCommand, r.judge.baselineSoFar()) // reported above
		receipt.TestsChanged = change.Paths(File.ChangesTests)
	}
	if r.Setting == Off && len(receipt.Changes) > 0 {
		receipt.CheckDetail = "the check is off"
	}
	if r.fails() && intent.ClaimsSuccess(turn.Reply.Message.Content) {
		receipt.Contradicted = receipt.CheckCommand
	}
	return receipt
}
