package verify

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sandpiper/internal/call"
	"sandpiper/internal/changes"
	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

// This file tells how far a change can be believed, by running the check on versions of it. They are put together
// from the checkpoints, on the copy of the workspace, and no model takes part.

// Prove proposes the check once, for all of its runs, and records what they show of the latest turn or, with all, of
// the conversation.
func Prove(ctx context.Context, runner *call.Runner, c *Check, all bool) error {
	recorder := runner.Recorder
	calls := changes.ReviewScope(recorder.Conversation, all)
	planned, err := readSubject(ctx, runner.Tools, calls, "")
	if err != nil {
		return err
	}
	if len(planned.Files) == 0 {
		recorder.Tell(conversation.Info, "There is nothing to prove: no file with a saved earlier version has changed.")
		return nil
	}
	proposal, ok := c.Proposal(ctx, fmt.Sprintf("for /prove: about %d runs, all on a copy", planned.runs()))
	if !ok {
		recorder.Tell(conversation.Warning,
			"Nothing can be proved without a check, and there is none or it is off. /check COMMAND names one.")
		return nil
	}
	var findings []conversation.Finding
	proposal.OnCopy = true
	proposal.Run = func(ctx context.Context, card tools.Card, _ tools.Sandbox) conversation.CallFinished {
		b := &bench{
			runner: runner, check: c, card: card, limit: c.Limit(), expected: planned.runs(), known: map[string]*Run{},
		}
		q := &inquiry{bench: b}
		err := q.answer(ctx, calls)
		finished := b.result()
		findings, finished.Outcome = q.conclude(ctx, err)
		return finished
	}
	recorder.ClearFault()
	_, err = runner.Run(ctx, proposal)
	runner.CloseAll(ctx, conversation.Cancelled)
	if len(findings) > 0 {
		var lines []string
		for _, finding := range findings {
			lines = append(lines, finding.Text)
		}
		recorder.Record(conversation.Notice{
			Level: conversation.Info, Text: strings.Join(lines, "\n"), Proof: &conversation.Proof{Findings: findings},
		})
	}
	return errors.Join(err, recorder.Fault())
}

// conclude returns the findings, with all that limits them, and how the call ended:
// as the check did on the present files.
func (q *inquiry) conclude(ctx context.Context, err error) ([]conversation.Finding, conversation.Outcome) {
	outcome := conversation.Succeeded
	var unsteady flaky
	switch {
	case err == nil && killed(q.present):
		outcome = conversation.Killed
	case err == nil && !q.present.Succeeded():
		outcome = conversation.Failed
	case err == nil:
	case errors.As(err, &unsteady):
		outcome, q.findings = conversation.Failed, nil
		q.say(conversation.Doubtful, "The check is flaky: it both passed and failed %s, so its runs prove nothing",
			unsteady.on)
	case ctx.Err() != nil:
		outcome = conversation.Cancelled
		q.say(conversation.Doubtful, "Stopped before the remaining runs")
	default:
		outcome = conversation.Failed
		q.say(conversation.Doubtful, "The remaining runs could not be made: %v", err)
	}
	if len(q.NoCopy) > 0 {
		q.say(conversation.Doubtful, "Left as they are now in every run, since no copy is kept: %s", some(q.NoCopy))
	}
	if q.moved {
		q.say(conversation.Doubtful, "The workspace changed meanwhile, so not all runs had the same files")
	}
	return q.findings, outcome
}

func some(names []string) string { return textutil.ListSome(names, 6) }
