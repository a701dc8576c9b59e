package check

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/agent"
	"sandpiper/internal/agent/call"
	"sandpiper/internal/conversation"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace/index"
	"sandpiper/sandbox"
)

// Proposal is the check as a call, with why pinned on its card. ok is false if there is no check.
func (c *Check) Proposal(ctx context.Context, why string) (_ call.Proposal, ok bool) {
	command, source := c.Command(ctx)
	return c.proposal(command, source, why), command != ""
}

// Limit is the time that a run of the check may take, or 0 for the sandbox's own limit.
func (c *Check) Limit() time.Duration { return min(timeouts*c.Tools.Timeout, sandbox.MaxTimeout) }

// Confirm runs a check that passed once more in a new sandbox, if the turn's code has run before it:
// what that left in /tmp, the home folder or a cache is no part of the files.
func (r *Review) Confirm(ctx context.Context, turn *agent.Turn, renew func(context.Context) (tools.Sandbox, error)) error {
	if r.last == nil || r.last.verdict != events.CheckPassed {
		return nil
	}
	earlier := turn.Calls()[:r.last.calls-1]
	if r.before != nil {
		earlier = earlier[min(r.before.calls, len(earlier)):]
	}
	if !slices.ContainsFunc(earlier, func(c *conversation.Call) bool { return c.Card.Place == tools.InSandbox }) {
		return nil
	}
	box, err := renew(ctx)
	if err != nil {
		return err
	}
	r.Tools.Sandbox = box
	r.last, err = r.run(ctx, turn, "once more, in a new container, which has only the files", nil)
	if err == nil && r.last.verdict == events.CheckFailed {
		r.Undoer.Recorder.Notice(events.Warning, "The check passed, but not again in a new container. It is flaky, or it needs something outside the workspace, such as in /tmp.")
	}
	return err
}

// Defines reports whether a file is part of what a check is: a test, the script that is run, or the manifest that has the command.
func Defines(command, file string) bool {
	return index.IsTest(file) || (&Review{command: command}).runsFrom(file)
}

// Outcome is one run of a check.
type Outcome struct {
	sandbox.Result
	// Tally is the runner's own count, if it gave one.
	Tally string
	// Failures has at least one unless the check passed.
	Failures []Failure
	// Missing is set if there was no such command, or it found no test.
	Missing bool
}

// Repeat runs a check once more, within a call whose card showed it and was allowed.
func Repeat(ctx context.Context, box tools.Sandbox, card tools.Card, limit time.Duration) (Outcome, error) {
	result, err := box.Run(ctx, sandbox.Call{Language: sandbox.Bash, Code: card.Source, Pipefail: true, Timeout: limit})
	output := ansi.Strip(result.Transcript)
	o := Outcome{Result: result, Tally: tallyOf(output)}
	switch {
	case result.WasKilled:
		o.Failures = []Failure{{Name: "killed: " + string(result.KillReason)}}
	case !result.Success:
		o.Failures = Failures(output)
		o.Missing = result.ExitCode == notFound || result.ExitCode == noTests && strings.Contains(card.Source, "pytest")
	}
	return o, err
}

// Beyond returns the failures that another run did not have.
func (o Outcome) Beyond(other Outcome) (more []Failure) {
	for _, failure := range o.Failures {
		if (&run{failures: other.Failures}).lacks(failure) {
			more = append(more, failure)
		}
	}
	return more
}
