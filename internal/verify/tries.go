package verify

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
)

// This file is what a loop of tries needs of the check: each try is measured against the run that was last kept.

// Failing runs the check if it is due, and returns the failures that the turn has to fix.
func (r *TurnCheck) Failing(ctx context.Context, turn *agent.Turn) ([]Failure, error) {
	if err := r.runIfDue(ctx, turn); err != nil {
		return nil, err
	}
	return r.toFix(), nil
}

// HasWork reports whether the latest run has failures that the turn made, or was given to fix.
func (r *TurnCheck) HasWork() bool { return len(r.toFix()) > 0 }

// Latest is the latest run on the files as they are.
func (r *TurnCheck) Latest() *Run { return r.last.run }

// Improved reports whether the latest run is better than the one that was kept.
func (r *TurnCheck) Improved() bool { return r.last.run.improvesOn(r.kept.run) }

// improvesOn reports whether a run fixed a failure and brought no new one, or got past one that hid other tests.
func (r *Run) improvesOn(kept *Run) bool {
	added := r.Beyond(kept)
	if r.Failed < kept.Failed && len(added) == 0 {
		return r.Passed >= kept.Passed
	}
	if len(added) < len(r.Failures) {
		return false
	}
	// Any wrong edit can end an endless loop.
	uncovered := kept.HidesTests() && kept.KillReason() == "" && !r.HidesTests()
	return r.Passed > kept.Passed || uncovered
}

// Outcome says in a line what became of the failures in the latest run. failure is its first.
func (r *TurnCheck) Outcome(failure Failure) string {
	const mostBytes = 160
	lines := strings.Split(strings.TrimSpace(cmp.Or(failure.Message, failure.Text)), "\n")
	gist := strings.Join(strings.Fields(strings.Join(lines[:min(len(lines), 3)], " ")), " ")
	if !failure.Reported {
		gist = lines[len(lines)-1]
	}
	gist = tools.Clip(gist, mostBytes)
	kept := r.kept.run.Failures
	isSame := func(f Failure) bool { return f.Name == failure.Name && f.Message == failure.Message }
	switch {
	case slices.ContainsFunc(kept, isSame):
		return "The test failed just as before."
	case failure.IsTest && !slices.ContainsFunc(kept, func(f Failure) bool { return f.Name == failure.Name }):
		return "It broke " + failure.Name + ": " + gist
	}
	return "The test then failed with: " + gist
}

// Keep makes the latest run the one to improve on.
func (r *TurnCheck) Keep() { r.kept = r.last }

// SinceKept returns the turn's calls after that run.
func (r *TurnCheck) SinceKept(turn *agent.Turn) []*conversation.Call {
	return turn.Calls()[r.kept.calls:]
}

// BackToKept is for when all that has changed since Keep was taken back. That run's verdict holds again.
func (r *TurnCheck) BackToKept(turn *agent.Turn) {
	again := *r.kept
	again.calls = len(turn.Calls())
	r.last = &again
}

// PassedBefore reports whether the check ran tests, and passed on the files as the turn found them.
func (r *TurnCheck) PassedBefore() bool {
	before := r.judge.before
	return before != nil && before.Succeeded() && before.Counted()
}

// Traceable returns the latest run as a proposal under its own decision, if its card announced a traced run.
func (r *TurnCheck) Traceable() (_ call.Proposal, ok bool) {
	p := r.AsProposal("")
	p.AllowedWith = r.last.call
	return p, r.last.traceable
}

// AsProposal is the turn's check as a call, with why pinned on its card.
func (r *TurnCheck) AsProposal(why string) call.Proposal {
	command, _ := r.judge.selected.describe()
	p := r.proposal(command, "", nil)
	p.Notes = notes("", why)
	return p
}
