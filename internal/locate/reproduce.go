package locate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sandpiper/internal/agent"
	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/index"
	"sandpiper/internal/verify"
)

// This file has an attempt show a bug that was told in words with a failing test, by which its fix is then judged.
// It works only on a throwaway copy, since it puts the old code back for a moment.

// mostObjections is how often the model is sent back for a test. Then the attempt goes on without one.
const mostObjections = 2

// Reproducer is a reviewer for one attempt.
type Reproducer struct {
	Brief    *Brief
	Check    *verify.TurnCheck
	Recorder *conversation.Recorder

	// wanted is set if the request tells of a bug that no test shows yet, and ask then says how to write one.
	wanted bool
	ask    string
	// judged are the versions of the tests that were last run on the old code, and verdict what came of that.
	judged     []string
	verdict    Reproduction
	objections int
	// changedSource is set while the attempt has changed more than tests and documents.
	changedSource, changedAny bool
}

// Reproduction is what the attempt's tests did on the old code. It has a Problem or a Failure.
type Reproduction struct {
	Problem, Failure string
	evidence         Evidence
}

// Begin sends the brief, and asks for a test first if the request tells of a bug and the tests pass.
func (r *Reproducer) Begin(ctx context.Context, turn *agent.Turn) error {
	err := r.Brief.Send(ctx, turn)
	r.wanted = err == nil && r.Check.PassedBefore() && agent.ReportsFault(turn.Request)
	if r.wanted {
		r.ask = r.Brief.AskForTest(ctx)
		r.Recorder.Notice(conversation.Info, "The tests pass, so the model is asked for one that shows the bug.")
		r.Recorder.Record(conversation.Told{Text: r.ask, Plain: true})
	}
	return err
}

// BeforeFinish sends the model back until a test shows the bug, and then on to the fix.
func (r *Reproducer) BeforeFinish(ctx context.Context, turn *agent.Turn) (*agent.Objection, error) {
	fresh, err := r.Judge(ctx, turn)
	switch {
	case err != nil || !r.needsTest():
		return nil, err
	case r.verdict.Problem != "" && r.objections < mostObjections:
		r.objections++
		r.Recorder.Notice(conversation.Info, "The model was told: %s", r.verdict.Problem)
		return &agent.Objection{
			Tell: r.verdict.Problem + "\n" + r.ask, Next: agent.RequestOptions{Variation: r.objections - 1},
		}, nil
	case r.verdict.Problem != "" || !fresh || r.changedSource:
		return nil, nil
	}
	failures, err := r.Check.Failing(ctx, turn)
	if err != nil || len(failures) == 0 {
		return nil, err
	}
	r.Check.Keep()
	text, err := r.Brief.FixWith(ctx, turn, r.verdict.evidence)
	return &agent.Objection{Tell: text, Afresh: r.Brief.Focus != nil}, err
}

// needsTest is false for work that no test can show, such as a fix to a document.
func (r *Reproducer) needsTest() bool {
	return r.wanted && (r.changedSource || !r.changedAny || len(r.judged) > 0)
}

// Outcome is for the receipt: the test that shows the bug, or that one is missing.
func (r *Reproducer) Outcome() (reproduced string, missing bool) {
	return r.verdict.Failure, r.needsTest() && r.changedAny && r.verdict.Failure == ""
}

// Judge runs the attempt's tests on the old code, unless these very tests have been. fresh is set if it did.
func (r *Reproducer) Judge(ctx context.Context, turn *agent.Turn) (fresh bool, err error) {
	if !r.wanted {
		return false, nil
	}
	work := slices.DeleteFunc(slices.Clone(turn.Calls()), func(c *conversation.Call) bool { return !c.HasEdits() })
	deltas, _, err := r.Check.Tools.Checkpoints.Versions.Deltas(ctx, conversation.Checkpoints(work))
	if err != nil {
		return false, err
	}
	var tests []string
	var others []checkpoint.Swap
	r.changedSource, r.changedAny = false, len(deltas) > 0
	for _, delta := range deltas {
		switch {
		case !delta.Kept || delta.Dir:
		case index.IsTest(delta.Path):
			tests = append(tests, delta.After.Identity())
		default:
			others = append(others, checkpoint.Swap{From: delta.After, To: delta.Before})
			r.changedSource = r.changedSource || index.IsSource(delta.Path)
		}
	}
	if len(tests) == 0 {
		r.judged, r.verdict = nil, Reproduction{Problem: "No test shows the bug yet."}
		return false, nil
	}
	if slices.Equal(tests, r.judged) {
		return false, nil
	}
	trace, err := r.traceWithout(ctx, turn, others)
	if err != nil {
		return false, err
	}
	r.judged, r.verdict = tests, judge(turn.Request, trace)
	if r.verdict.Failure != "" {
		r.Recorder.Notice(conversation.Info, "A new or changed test fails on the old code: %s", r.verdict.Failure)
	}
	return true, nil
}

// traceWithout traces the check with some changes taken out, and puts them back.
func (r *Reproducer) traceWithout(ctx context.Context, turn *agent.Turn, changes []checkpoint.Swap) (*Trace, error) {
	if err := r.swap(ctx, changes); err != nil {
		return nil, err
	}
	trace := &Trace{Check: r.Check.Check, InPlace: true}
	_, err := turn.Propose(ctx, trace.Wrap(r.Check.AsProposal("the new test, on the old code")))
	var back []checkpoint.Swap
	for _, change := range changes {
		back = append(back, checkpoint.Swap{From: change.To, To: change.From})
	}
	return trace, errors.Join(err, r.swap(context.WithoutCancel(ctx), back))
}

func (r *Reproducer) swap(ctx context.Context, swaps []checkpoint.Swap) error {
	if len(swaps) == 0 {
		return nil
	}
	plan, err := r.Check.Tools.Checkpoints.PlanSwaps(ctx, swaps)
	if err != nil {
		return err
	}
	if len(plan.Conflicts) > 0 {
		return agent.Stop{
			Reason: "error", Text: fmt.Sprintf("The tests changed %s, so they cannot judge a fix.", plan.Conflicts[0]),
		}
	}
	_, err = plan.Apply(ctx, nil)
	return err
}
