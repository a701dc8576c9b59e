package check

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/agent/call"
	"sandpiper/internal/conversation"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/ecosystem"
	"sandpiper/internal/tools"
)

// This file is what a loop of tries needs of the check: each try is measured against the run that was last kept.

// Failing runs the check if it is due, and returns the failures that the turn has to fix.
func (r *Review) Failing(ctx context.Context, turn *agent.Turn) ([]Failure, error) {
	err := r.runIfDue(ctx, turn)
	if err != nil || r.last == nil || r.last.verdict != events.CheckFailed {
		return nil, err
	}
	return r.toFix(turn), nil
}

// Improved reports whether the latest run fixed a failure and brought no new one, or got past one that hid other tests.
func (r *Review) Improved() bool {
	last, kept := r.last, r.kept
	// A line of a traceback can look like a failure of its own, so only tests count.
	if last.failedTests() < kept.failedTests() && !slices.ContainsFunc(last.failures, kept.lacks) {
		return last.passed >= kept.passed
	}
	isOld := func(f Failure) bool { return !kept.lacks(f) }
	if slices.ContainsFunc(last.failures, isOld) {
		return false
	}
	// Any wrong edit can end an endless loop.
	wasHidden := slices.ContainsFunc(kept.failures, endsRun) && !strings.HasPrefix(kept.detail, "killed")
	return last.passed > kept.passed || wasHidden && !slices.ContainsFunc(last.failures, endsRun)
}

func (r *run) failedTests() (count int) {
	for _, failure := range r.failures {
		if failure.Named {
			count++
		}
	}
	return count
}

// endsRun reports whether a failure keeps other tests from running, as one to build or load the code does.
func endsRun(f Failure) bool {
	return !f.Named || strings.Contains(f.Text, "\npanic: ") || strings.Contains(f.Name, "_FailedTest") || strings.HasPrefix(f.Name, "ERROR collecting")
}

// Outcome says in a line what became of the failures in the latest run. failure is its first.
func (r *Review) Outcome(failure Failure) string {
	const mostBytes = 160
	lines := strings.Split(strings.TrimSpace(failure.Text), "\n")
	gist := lines[len(lines)-1]
	for _, pattern := range gistLines {
		if i := slices.IndexFunc(lines, pattern().MatchString); i >= 0 {
			gist = lines[i]
			break
		}
	}
	gist = tools.Clip(strings.TrimSpace(strings.TrimPrefix(gist, "E ")), mostBytes)
	switch {
	case slices.ContainsFunc(r.kept.failures, func(f Failure) bool { return f.Text == failure.Text }):
		return "The test failed just as before."
	case failure.Named && r.kept.lacks(failure):
		return "It broke " + failure.Name + ": " + gist
	}
	return "The test then failed with: " + gist
}

// gistLines match the line of a failure that says the most, the best first.
var gistLines = []func() *regexp.Regexp{lazy(`^E |\bactual:|panic:|\.go:\d+:`), lazy(`Error\b`)}

// Keep makes the latest run the one to improve on.
func (r *Review) Keep() { r.kept = r.last }

// SinceKept returns the turn's calls after that run.
func (r *Review) SinceKept(turn *agent.Turn) []*conversation.Call { return turn.Calls()[r.kept.calls:] }

// BackToKept is for when all that has changed since Keep was taken back. That run's verdict holds again.
func (r *Review) BackToKept(turn *agent.Turn) {
	again := *r.kept
	again.calls = len(turn.Calls())
	r.last = &again
}

// PassedBefore reports whether the check runs tests, and passed on the files as the turn found them.
func (r *Review) PassedBefore() bool {
	return r.before != nil && r.before.verdict == events.CheckPassed && (r.before.detail != "" || ecosystem.RunsTests(r.command))
}

// Traceable returns the latest run as a proposal under its own decision, if its card announced a traced run.
func (r *Review) Traceable() (_ call.Proposal, ok bool) {
	p := r.AsProposal("")
	p.AllowedWith = r.last.traceable
	return p, p.AllowedWith != nil
}

// AsProposal is the turn's check as a call, with why pinned on its card.
func (r *Review) AsProposal(why string) call.Proposal { return r.proposal(r.command, "", why) }

// CommandLine is the turn's check.
func (r *Review) CommandLine() string { return r.command }
