package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sandpiper/internal/agent"
	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/llm"
)

// MaxAttempts bounds the attempts of a turn.
const MaxAttempts = 100

// ValidateAttempts refuses a number of attempts that is out of range.
func ValidateAttempts(n int) error {
	if n < 1 || n > MaxAttempts {
		return fmt.Errorf("the number of attempts must be from 1 to %d, such as 3", MaxAttempts)
	}
	return nil
}

// AttemptResult is what one attempt came to, on the copy.
type AttemptResult struct {
	conversation.Receipt
	// Worked is set if the model changed a file. Changes may be no more than what the check wrote.
	Worked bool
	// ByCheck are the files that only the check changed, which a commit leaves out.
	ByCheck []string
	// Checkpoints are those of its calls, in the copy's own store.
	Checkpoints []string
	number      int
}

func (r AttemptResult) passed() bool {
	return r.Worked && r.Check == conversation.CheckPassed && !r.NotReproduced
}

// Attempts is the attempts of one turn.
type Attempts struct {
	Recorder *conversation.Recorder
	Calls    *call.Runner
	Copy     *call.CopyRunner
	Request  string
	// Check is the project's, if it has one. Without it nothing tells attempts apart, so there is just one.
	Check string
	Count int
	// Unasked applies an attempt that passed without a card.
	Unasked bool
	// TestsMayChange extends that to an unproven one, if none passed.
	TestsMayChange bool
	// Work runs the loop once, on a fork of the conversation. The first attempt has the number 1.
	Work func(ctx context.Context, site tools.Site, user conversation.User, number int) (AttemptResult, error)

	// latest is the attempt whose files the copy holds, and whose messages the model's view has.
	latest int
	made   int
}

// Run makes the attempts and offers the best. The receipt is of the real workspace.
func (s *Attempts) Run(ctx context.Context) (conversation.Receipt, error) {
	receipt := conversation.Receipt{Check: conversation.CheckNotRun, CheckCommand: s.Check}
	best, err := s.search(ctx)
	if best == nil || ctx.Err() != nil || err != nil && !best.Worked {
		ForgetAttempts(s.Recorder)
		return receipt, cmp.Or(err, ctx.Err())
	}
	if err != nil {
		s.Recorder.Notice(conversation.Error, "%v", err)
	}
	if best.Worked {
		return s.offer(ctx, *best)
	}
	s.Recorder.Notice(conversation.Warning, "No attempt changed a file, so there is nothing to apply.")
	// The copy was the workspace all along, so its verdict holds, and so does what the model found out.
	// What only the check wrote there is no work, and stays behind.
	receipt = best.Receipt
	receipt.Changes, receipt.TestsChanged = nil, nil
	if len(receipt.ChangedByCheck) > 0 {
		return outdated(receipt), nil
	}
	return s.receipt(ctx, receipt), nil
}

// search returns the first attempt that passes, or else the nearest.
func (s *Attempts) search(ctx context.Context) (best *AttemptResult, err error) {
	if s.Check == "" && s.Count > 1 {
		s.Count = 1
		s.Recorder.Notice(conversation.Info,
			"There is no check to judge attempts by, so there is just one, for you to review. "+
				"/check or --check names one.")
	}
	for number := 1; number <= s.Count; number++ {
		result, err := s.attempt(ctx, number)
		if (err == nil || result.Worked) && (best == nil || s.nearer(result, *best)) {
			best = &result
		}
		if err != nil {
			return best, err
		}
		if result.passed() || !result.Worked && agent.IsQuestion(s.Request) {
			break
		}
		if s.Check == "" || result.Check == conversation.CheckNotRun && len(result.TestsChanged) == 0 &&
			!result.ChangedAfterCheck {
			break // a check that cannot run, through no fault of this attempt, judges no later one either
		}
		s.Recorder.Notice(conversation.Info, "Attempt %d %s.", number, shortfall(result))
	}
	return best, nil
}

func (s *Attempts) attempt(ctx context.Context, number int) (AttemptResult, error) {
	s.Recorder.Show(conversation.Waiting{For: "a copy of the workspace"})
	s.latest = 0
	site, err := s.Copy.Site(ctx)
	if err != nil {
		return AttemptResult{}, err
	}
	if site.Sandbox.Info().Network {
		return AttemptResult{}, errors.New("attempts run unasked, so they need a sandbox with no network, " +
			"and the compose file gives it one; set network_mode: none there, or send the request without attempts")
	}
	if number > 1 {
		s.Recorder.Record(conversation.Restarted{Bare: true})
	}
	s.Recorder.Notice(conversation.Info, "Attempt %d of %d, on a copy. Your files stay as they are.", number, s.Count)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	result, err := s.Work(ctx, site, relay{s.Recorder, stop}, number)
	if isModelError(err) {
		s.Recorder.Notice(conversation.Info, "Attempt %d ended early: %v", number, err)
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
	return errors.As(err, &agent.Stop{}) || errors.As(err, new(agent.UselessReplyError)) ||
		errors.Is(err, llm.ErrRepeating) || errors.Is(err, llm.ErrIncomplete) || errors.Is(err, llm.ErrOverflow)
}

// nearer reports whether a is the better offer. Of two equals the later wins, since the copy still holds it.
func (s *Attempts) nearer(a, b AttemptResult) bool {
	rank := func(r AttemptResult) []int {
		lines := 0
		for _, change := range r.Changes {
			lines += change.Added + change.Removed
		}
		one := map[bool]int{true: 1}
		tests := cmp.Or(r.Tests, &conversation.Tests{})
		keptTests := r.Check != conversation.CheckUnproven && len(tests.Lost) == 0
		return []int{
			one[r.Worked], one[r.passed()], one[r.Check == conversation.CheckPassed],
			one[s.TestsMayChange && r.Accepted(true)],
			one[keptTests], one[len(r.TestsChanged) == 0], tests.Passed, -tests.Failed, -lines,
		}
	}
	return slices.Compare(rank(a), rank(b)) >= 0
}

func shortfall(r AttemptResult) string {
	switch {
	case !r.Worked:
		return "changed no file"
	case r.Check == conversation.CheckNotRun:
		return "could not be checked (" + r.CheckDetail + ")"
	case r.Check == conversation.CheckPassed:
		return "wrote no test that shows the bug"
	case r.Check == conversation.CheckUnproven && r.Tests != nil && len(r.Tests.Lost) > 0:
		return "is unproven: it removed, skipped or rewrote " + textutil.ListSome(r.Tests.Lost, 3)
	case r.Check == conversation.CheckUnproven:
		return "is unproven: " + r.Doubt
	case r.OnlyInWorkspace:
		return "failed the check on a clean copy"
	case r.CheckDetail != "":
		return "failed the check (" + r.CheckDetail + ")"
	}
	return "failed the check"
}

// ForgetAttempts takes the attempts of the present turn out of the model's view,
// so that it does not take their work for applied.
func ForgetAttempts(recorder *conversation.Recorder) {
	recorder.Record(conversation.Restarted{Bare: true})
	recorder.Note("You worked on that request in a throwaway copy, and nothing of it was kept. No file has changed.")
}

// AreUnappliedAttempts reports whether the calls of a turn are those of attempts, of which none reached the workspace.
func AreUnappliedAttempts(calls []*conversation.Call) bool {
	return slices.ContainsFunc(calls, func(c *conversation.Call) bool { return c.Decision.By == decider }) &&
		!slices.ContainsFunc(calls, func(c *conversation.Call) bool {
			return c.Card.Tool == applyTool && c.HasActiveChanges()
		})
}
