package locate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/verify"
)

// listedSuspects is how many the output of a traced run names.
const listedSuspects = 3

// Trace is a run of the check that records what each test does.
type Trace struct {
	Check *verify.Check
	// Asked, when set, are the failures that matter.
	Asked []verify.Failure
	// InPlace is set where the workspace is a throwaway copy already.
	InPlace bool

	// Report and Evidence are set once it has run.
	Report   *project.TestReport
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
		p.OnCopy = true
	}
	p.Run, p.Bounded = t.run, true
	return p
}

func (t *Trace) run(ctx context.Context, card tools.Card, box tools.Sandbox) conversation.CallFinished {
	set, began := t.Check.Tools, time.Now()
	finished := conversation.CallFinished{ID: card.ID}
	report, err := project.TraceTests(ctx, box, set.Workspace.FS(),
		project.TestRequest{Command: card.Source, Timeout: t.Check.Limit()})
	switch {
	case ctx.Err() != nil:
		finished.Outcome = conversation.Cancelled
	case err != nil:
		finished.Outcome = conversation.Failed
		finished.Notes = []string{"The tests could not be traced: " + err.Error()}
	default:
		t.Report, t.Evidence = &report, Gather(ctx, set, card.Source, report, t.Asked)
		finished.Outcome, finished.Output, finished.Notes = conversation.Succeeded, t.Evidence.summary(), report.Notes
	}
	finished.DurationMS = time.Since(began).Milliseconds()
	return finished
}

func (e Evidence) summary() string {
	if e.Passed {
		return "No test fails."
	}
	if len(e.Suspects) == 0 {
		return textutil.Count(e.FailureCount, "failure") + ", and no suspect."
	}
	lines := []string{textutil.Count(e.FailureCount, "failure") + ". Suspects:"}
	for i := range e.Suspects[:min(len(e.Suspects), listedSuspects)] {
		lines = append(lines, e.Suspects[i].Title(i+1))
	}
	return strings.Join(lines, "\n")
}

// ErrNoCheck is the error of Why for a project without tests.
var ErrNoCheck = errors.New("there is no check to trace: none was found, or it is off")

// Why proposes a traced run of the check between turns. The evidence is nil if the user denied or stopped it.
func Why(ctx context.Context, runner *call.Runner, c *verify.Check) (*Evidence, error) {
	proposal, ok := c.Proposal(ctx, "on a copy, and again to see which lines each test runs")
	if !ok {
		return nil, ErrNoCheck
	}
	trace := &Trace{Check: c}
	runner.Recorder.ClearFault()
	runner.Recorder.Name("/why")
	finished, err := runner.Run(ctx, trace.Wrap(proposal))
	runner.CloseAll(ctx, conversation.Cancelled)
	switch {
	case err != nil || finished.Outcome == conversation.Denied || finished.Outcome == conversation.Cancelled:
		return nil, err
	case trace.Report == nil:
		return nil, fmt.Errorf("the check did not run: %s", strings.Join(finished.Notes, " "))
	}
	return &trace.Evidence, nil
}
