// Package prove tells how far a change can be believed, by running the check on versions of it. They are put together
// from the checkpoints, on the copy of the workspace, and no model takes part.
package prove

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sandpiper/internal/agent/call"
	"sandpiper/internal/agent/check"
	"sandpiper/internal/agent/review"
	"sandpiper/internal/conversation"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/english"
	"sandpiper/internal/tools"
)

// Run proposes the check once, for all of its runs, and records what they show of the latest turn or, with all, of the conversation.
func Run(ctx context.Context, runner *call.Runner, c *check.Check, all bool) error {
	recorder := runner.Recorder
	calls := review.Scope(recorder.Conversation, all)
	planned, err := readChange(ctx, runner.Tools, calls, "")
	if err != nil {
		return err
	}
	if len(planned.Files) == 0 {
		recorder.Tell(events.Info, "There is nothing to prove: no file that can be put back has changed.")
		return nil
	}
	proposal, ok := c.Proposal(ctx, fmt.Sprintf("for /prove: about %d runs, all on a copy", planned.runs()))
	if !ok {
		recorder.Tell(events.Warning, "Nothing can be proved without a check, and there is none or it is off. /check COMMAND names one.")
		return nil
	}
	var findings []events.Finding
	proposal.Without = []*conversation.Call{}
	proposal.Run = func(ctx context.Context, card tools.Card, _ tools.Sandbox) events.CallFinished {
		b := &bench{runner: runner, check: c, card: card, limit: c.Limit(), expected: planned.runs(), known: map[string]*check.Run{}}
		q := &inquiry{bench: b}
		err := q.answer(ctx, calls)
		finished := b.result()
		findings, finished.Outcome = q.conclude(ctx, err)
		return finished
	}
	recorder.ClearFault()
	_, err = runner.Run(ctx, proposal)
	runner.CloseAll(ctx, events.Cancelled)
	if len(findings) > 0 {
		var lines []string
		for _, finding := range findings {
			lines = append(lines, finding.Text)
		}
		recorder.Record(events.Notice{Level: events.Info, Text: strings.Join(lines, "\n"), Proof: &events.Proof{Findings: findings}})
	}
	return errors.Join(err, recorder.Fault())
}

// conclude returns the findings, with all that limits them, and how the call ended: as the check did on the present files.
func (q *inquiry) conclude(ctx context.Context, err error) ([]events.Finding, events.Outcome) {
	outcome := events.Succeeded
	var unsteady flaky
	switch {
	case err == nil && killed(q.present):
		outcome = events.Killed
	case err == nil && !q.present.Succeeded():
		outcome = events.Failed
	case err == nil:
	case errors.As(err, &unsteady):
		outcome, q.findings = events.Failed, nil
		q.say(events.Doubtful, "The check is flaky: it both passed and failed %s, so its runs prove nothing", unsteady.on)
	case ctx.Err() != nil:
		outcome = events.Cancelled
		q.say(events.Doubtful, "Stopped, so the other questions are open")
	default:
		outcome = events.Failed
		q.say(events.Doubtful, "The other questions are open: %v", err)
	}
	if len(q.Fixed) > 0 {
		q.say(events.Doubtful, "Left as they are now in every run, since no copy is kept: %s", some(q.Fixed))
	}
	if q.moved {
		q.say(events.Doubtful, "The workspace changed meanwhile, so not all runs had the same files")
	}
	return q.findings, outcome
}

func some(names []string) string { return english.Some(names, 6) }
