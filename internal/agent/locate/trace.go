package locate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sandpiper/internal/agent/call"
	"sandpiper/internal/agent/check"
	"sandpiper/internal/conversation"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/ecosystem"
	"sandpiper/internal/text/english"
	"sandpiper/internal/tools"
)

// listedSuspects is how many the output of a traced run names.
const listedSuspects = 3

// Trace is a run of the check that records what each test does.
type Trace struct {
	Check *check.Check
	// Asked, when set, are the failures that matter.
	Asked []check.Failure
	// InPlace is set where the workspace is a throwaway copy already.
	InPlace bool

	// Report and Evidence are set once it has run.
	Report   *ecosystem.Report
	Evidence Evidence
}

// Wrap turns the proposal of a check into that of its traced run.
func (t *Trace) Wrap(p call.Proposal) call.Proposal {
	prepare := p.Prepare
	p.Prepare = func(ctx context.Context, id string) (*tools.Call, error) {
		prepared, err := prepare(ctx, id)
		if err == nil {
			prepared.Card.Purpose = tools.Trace
		}
		return prepared, err
	}
	if !t.InPlace {
		p.Without = []*conversation.Call{}
	}
	p.Run, p.Bounded = t.run, true
	return p
}

func (t *Trace) run(ctx context.Context, card tools.Card, box tools.Sandbox) events.CallFinished {
	set, began := t.Check.Tools, time.Now()
	finished := events.CallFinished{ID: card.ID}
	report, err := ecosystem.Trace(ctx, box, set.Workspace.FS(),
		ecosystem.Request{Command: card.Source, Timeout: t.Check.Limit()})
	switch {
	case ctx.Err() != nil:
		finished.Outcome = events.Cancelled
	case err != nil:
		finished.Outcome, finished.Notes = events.Failed, []string{"The tests could not be traced: " + err.Error()}
	default:
		t.Report, t.Evidence = &report, Gather(ctx, set, card.Source, report, t.Asked)
		finished.Outcome, finished.Output, finished.Notes = events.Succeeded, t.Evidence.summary(), report.Notes
	}
	finished.DurationMS = time.Since(began).Milliseconds()
	return finished
}

func (e Evidence) summary() string {
	if e.Passed {
		return "No test fails."
	}
	if len(e.Suspects) == 0 {
		return english.Count(e.FailureCount, "failure") + ", and no suspect."
	}
	lines := []string{english.Count(e.FailureCount, "failure") + ". Suspects:"}
	for i := range e.Suspects[:min(len(e.Suspects), listedSuspects)] {
		lines = append(lines, e.Suspects[i].Title(i+1))
	}
	return strings.Join(lines, "\n")
}

// ErrNoCheck is the error of Why for a project without tests.
var ErrNoCheck = errors.New("there is no check to trace: none was found, or it is off")

// Why proposes a traced run of the check between turns. The evidence is nil if the user denied or stopped it.
func Why(ctx context.Context, runner *call.Runner, c *check.Check) (*Evidence, error) {
	proposal, ok := c.Proposal(ctx, "on a copy, and again to see which lines each test runs")
	if !ok {
		return nil, ErrNoCheck
	}
	trace := &Trace{Check: c}
	runner.Recorder.ClearFault()
	runner.Recorder.Name("/why")
	finished, err := runner.Run(ctx, trace.Wrap(proposal))
	runner.CloseAll(ctx, events.Cancelled)
	switch {
	case err != nil || finished.Outcome == events.Denied || finished.Outcome == events.Cancelled:
		return nil, err
	case trace.Report == nil:
		return nil, fmt.Errorf("the check did not run: %s", strings.Join(finished.Notes, " "))
	}
	return &trace.Evidence, nil
}
