// Package attempt has the model work on a throwaway copy, unasked, until the check passes, and offers the result as one call.
package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sandpiper/internal/agent"
	"sandpiper/internal/agent/call"
	"sandpiper/internal/agent/intent"
	"sandpiper/internal/agent/nudge"
	"sandpiper/internal/agent/undo"
	"sandpiper/internal/conversation"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/english"
	"sandpiper/internal/tools"
	"sandpiper/llm"
)

// Most bounds the attempts of a turn.
const Most = 100

// Validate refuses a number of attempts that is out of range.
func Validate(n int) error {
	if n < 1 || n > Most {
		return fmt.Errorf("the number of attempts must be from 1 to %d, such as 3", Most)
	}
	return nil
}

// Result is what one attempt came to, on the copy.
type Result struct {
	events.Receipt
	// Worked is set if the model changed a file. Changes may be no more than what the check wrote.
	Worked bool
	// ByCheck are the files that only the check changed, which a commit leaves out.
	ByCheck []string
	// Checkpoints are those of its calls, in the copy's own store.
	Checkpoints []string
	number      int
}

func (r Result) passed() bool { return r.Worked && r.Check == events.CheckPassed && !r.NotReproduced }

// Series is the attempts of one turn.
type Series struct {
	Recorder *conversation.Recorder
	Calls    *call.Runner
	Copy     *undo.Copy
	Request  string
	// Check is the project's, if it has one. Without it, there is nothing to tell attempts apart, and there is just one.
	Check string
	Count int
	// Unasked applies an attempt that passed without a card.
	Unasked bool
	// TestsMayChange extends that to an unproven one, if none passed.
	TestsMayChange bool
	// Work runs the loop once, on a fork of the conversation. The first attempt has the number 1.
	Work func(ctx context.Context, site tools.Site, user events.User, number int) (Result, error)

	// latest is the attempt whose files the copy holds, and whose messages the model's view has.
	latest int
	made   int
}

// Run makes the attempts and offers the best. The receipt is of the real workspace.
func (s *Series) Run(ctx context.Context) (events.Receipt, error) {
	receipt := events.Receipt{Check: events.CheckNotRun, CheckCommand: s.Check}
	best, err := s.search(ctx)
	if best == nil || ctx.Err() != nil || err != nil && len(best.Changes) == 0 {
		Forget(s.Recorder)
		return receipt, cmp.Or(err, ctx.Err())
	}
	if err != nil {
		s.Recorder.Notice(events.Error, "%v", err)
	}
	if len(best.Changes) == 0 {
		// The copy was the workspace all along, so its verdict holds, and so does what the model found out.
		return s.receipt(ctx, best.Receipt), nil
	}
	return s.offer(ctx, *best)
}

// search returns the first attempt that passes, or else the nearest.
func (s *Series) search(ctx context.Context) (best *Result, err error) {
	if s.Check == "" && s.Count > 1 {
		s.Count = 1
		s.Recorder.Notice(events.Info, "There is no check to judge attempts by, so there is just one, for you to review. /check or --check names one.")
	}
	for number := 1; number <= s.Count; number++ {
		result, err := s.attempt(ctx, number)
		if (err == nil || result.Worked) && (best == nil || s.nearer(result, *best)) {
			best = &result
		}
		if err != nil {
			return best, err
		}
		if result.passed() || !result.Worked && intent.IsQuestion(s.Request) {
			break
		}
		if s.Check == "" || result.Check == events.CheckNotRun && len(result.TestsChanged) == 0 && !result.ChangedAfterCheck {
			break // a check that cannot run, through no fault of this attempt, judges no later one either
		}
		s.Recorder.Notice(events.Info, "Attempt %d %s.", number, shortfall(result))
	}
	return best, nil
}

func (s *Series) attempt(ctx context.Context, number int) (Result, error) {
	s.Recorder.Show(events.Waiting{For: "a copy of the workspace"})
	s.latest = 0
	site, err := s.Copy.Site(ctx)
	if err != nil {
		return Result{}, err
	}
	if site.Sandbox.Info().Network {
		return Result{}, errors.New("attempts run unasked, so they need a sandbox with no network, and the compose file gives it one; set network_mode: none there, or send the request without attempts")
	}
	if number > 1 {
		s.Recorder.Record(events.Restarted{Bare: true})
	}
	s.Recorder.Notice(events.Info, "Attempt %d of %d, on a copy. Your files stay as they are.", number, s.Count)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	result, err := s.Work(ctx, site, relay{s.Recorder, stop}, number)
	if isModelError(err) {
		s.Recorder.Notice(events.Info, "Attempt %d ended early: %v", number, err)
		err = nil
	}
	err = cmp.Or(s.Recorder.Fault(), err)
	if err == nil || result.Worked {
		s.latest, s.made = number, number
	}
	result.number = number
	return result, err
}

// isModelError reports whether an error came of what the model did in one attempt, so that the next may go better.
func isModelError(err error) bool {
	return errors.As(err, &agent.Stop{}) || errors.As(err, new(nudge.UselessError)) ||
		errors.Is(err, llm.ErrRepeating) || errors.Is(err, llm.ErrIncomplete) || errors.Is(err, llm.ErrOverflow)
}

// nearer reports whether a is the better offer. Of two equals the later wins, since the copy still holds it.
func (s *Series) nearer(a, b Result) bool {
	rank := func(r Result) []int {
		lines := 0
		for _, change := range r.Changes {
			lines += change.Added + change.Removed
		}
		one := map[bool]int{true: 1}
		tests := cmp.Or(r.Tests, &events.Tests{})
		keptTests := r.Check != events.CheckUnproven && len(tests.Lost) == 0
		return []int{
			one[r.Worked], one[r.passed()], one[r.Check == events.CheckPassed], one[s.TestsMayChange && r.Accepted(true)],
			one[keptTests], one[len(r.TestsChanged) == 0], tests.Passed, -tests.Failed, -lines,
		}
	}
	return slices.Compare(rank(a), rank(b)) >= 0
}

func shortfall(r Result) string {
	switch {
	case !r.Worked:
		return "changed no file"
	case r.Check == events.CheckNotRun:
		return "could not be checked (" + r.CheckDetail + ")"
	case r.Check == events.CheckPassed:
		return "wrote no test that shows the bug"
	case r.Check == events.CheckUnproven && r.Tests != nil && len(r.Tests.Lost) > 0:
		return "is unproven: it lost or rewrote " + english.Some(r.Tests.Lost, 3)
	case r.Check == events.CheckUnproven:
		return "is unproven: " + r.Doubt
	case r.OnlyInWorkspace:
		return "failed the check on a clean copy"
	case r.CheckDetail != "":
		return "failed the check (" + r.CheckDetail + ")"
	}
	return "failed the check"
}

// Forget takes the attempts of the present turn out of the model's view, which would else take their work for real.
func Forget(recorder *conversation.Recorder) {
	recorder.Record(events.Restarted{Bare: true})
	recorder.Note("You worked on that request in a throwaway copy, and nothing of it was kept. No file has changed.")
}

// Unapplied reports whether the calls of a turn are those of attempts, of which none reached the workspace.
func Unapplied(calls []*conversation.Call) bool {
	return slices.ContainsFunc(calls, func(c *conversation.Call) bool { return c.Decision.By == decider }) &&
		!slices.ContainsFunc(calls, func(c *conversation.Call) bool { return c.Card.Tool == applyTool && c.Stands() })
}
