package check

import (
	"context"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/agent/intent"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/ecosystem"
	"sandpiper/internal/workspace/index"
)

// Receipt says what the turn came to.
func (r *Review) Receipt(ctx context.Context, turn *agent.Turn) events.Receipt {
	receipt := events.Receipt{Check: events.CheckNotRun, CheckCommand: r.command}
	var err error
	if receipt.Changes, err = r.Undoer.Changes(ctx, turn.FirstCall); err != nil {
		r.Undoer.Recorder.Notice(events.Warning, "The turn's changes cannot be listed: %v", err)
	}
	for _, change := range receipt.Changes {
		if !change.Dir && (index.IsTest(change.Path) || r.runsFrom(change.Path)) {
			receipt.TestsChanged = append(receipt.TestsChanged, change.Path)
		}
	}
	switch last := r.last; {
	case last == nil:
	case !changedSince(turn, last.calls):
		receipt.Check, receipt.CheckDetail = last.verdict, last.detail
		receipt.ChangedByCheck = last.rewrote
		receipt.FailedBefore = last.verdict == events.CheckFailed && r.before != nil && len(r.toFix(turn)) == 0 && !slices.ContainsFunc(last.failures, r.before.lacks)
	case last.verdict != events.CheckNotRun:
		receipt.ChangedAfterCheck, receipt.CheckDetail = true, "it "+last.verdict+" then"
	}
	if r.Setting == Off && len(receipt.Changes) > 0 {
		receipt.CheckDetail = "the check is off"
	}
	if intent.ClaimsSuccess(turn.Reply.Message.Content) {
		receipt.Contradicted = failedLast(turn)
	}
	return receipt
}

// runsFrom reports whether a file says what the check does: it is the script that is run, or the manifest that has the command.
func (r *Review) runsFrom(file string) bool {
	words := strings.Fields(r.command)
	for i, word := range words {
		isRun := i == 0 || slices.Contains(strings.Fields("sh bash python python3 node && ;"), words[i-1])
		switch {
		case isRun && path.Clean(word) == file, word == "make" && strings.HasSuffix(strings.ToLower(file), "makefile"),
			file == "package.json" && slices.Contains([]string{"npm", "pnpm", "yarn"}, word):
			return true
		}
	}
	return false
}

// failedLast returns the latest run of tests in the workspace, the model's or ours, if that failed.
func failedLast(turn *agent.Turn) string {
	for _, c := range slices.Backward(turn.Calls()) {
		isTests := c.Card.Tool == "check" || c.Card.Tool == "bash" && ecosystem.RunsTests(c.Card.Source)
		if !isTests || c.OnCopy || c.Result == nil || c.Result.ExitCode == nil {
			continue
		}
		// A shell line may go on after the tests, and end well.
		if c.Result.Outcome == events.Succeeded && (c.Card.Tool == "check" || !failedTally().MatchString(c.Result.Output)) {
			break
		}
		return c.Card.Summary
	}
	return ""
}
