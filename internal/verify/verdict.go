package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sandpiper/internal/agent"
	"sandpiper/internal/conversation"
	"sandpiper/internal/index"
	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

// quickCheck is the longest check that also gets a run of the new tests on the old code. /prove does that for any.
const quickCheck = 10 * time.Second

// weigh completes the verdict of a run in the workspace, by runs on the copy.
func (j *judge) weigh(ctx context.Context, turn *agent.Turn, v *verdict) error {
	err := j.compare(ctx, turn, v)
	var missing noEvidence
	if !errors.As(err, &missing) {
		return err
	}
	// A failure needs no second run to be believed.
	j.conclude(v, runs{present: v.run, baseline: j.baselineSoFar()})
	if v.Check == conversation.CheckPassed {
		v.notRun("it passed in the workspace, but " + missing.Error())
	}
	return nil
}

func (j *judge) compare(ctx context.Context, turn *agent.Turn, v *verdict) error {
	change, err := ReadNetChange(ctx, j.Tools, turn.Calls())
	if err != nil {
		return noEvidence{"the files from before the turn cannot be read", err.Error()}
	}
	copies := onCopy{j, turn, v}
	evidence := runs{present: v.run}
	evidence.baseline, err = copies.baseline(ctx, change)
	if err != nil {
		return err
	}
	// The baseline knows the tests that are gone.
	if err := change.sortTests(ctx, j.Tools, v.run.Command, v.run, evidence.baseline); err != nil {
		return noEvidence{"the files from before the turn cannot be read", err.Error()}
	}
	v.TestsChanged = append(change.Paths(ChangedFile.ChangesTests), change.Rewritten...)
	evidence.partlyNew = len(change.NoCopy) > 0
	j.conclude(v, evidence)
	if v.fails || v.Check == conversation.CheckNotRun || v.run.FoundNoTests() || j.hasLapsed(ctx, turn, v) {
		return nil
	}

	clean, err := copies.run(ctx, tools.Confirm, v.run.Command, change.Versions(Rebuilt))
	if err != nil {
		return err
	}
	evidence.present, evidence.again = clean, v.run
	oldCommand := j.oldCommand()
	if clean.Succeeded() && oldCommand != "" && slices.ContainsFunc(change.Files, ChangedFile.ChangesTests) {
		evidence.oldTests, err = copies.run(ctx, tools.OldTests, oldCommand, change.Versions(OldTests))
		if err != nil {
			return err
		}
	}
	v.onlyInWorkspace = !clean.Succeeded()
	j.conclude(v, evidence)
	j.doubt(v, change)
	// That tests may change is no excuse for a pass that rests on ignored files.
	if v.Accepted(true) && !v.run.Incomplete {
		err = copies.withoutIgnored(ctx, change)
	}
	if err != nil || v.Check != conversation.CheckPassed {
		return err
	}
	j.findUntested(v, change)
	return j.findEvidence(ctx, copies, evidence, change)
}

// oldCommand is the check less the projects that the turn has made. It is empty if that leaves nothing.
func (j *judge) oldCommand() string {
	command, _ := j.selected.within(j.found.projects).describe()
	return command
}

// conclude gives the verdict that the runs bear out.
func (j *judge) conclude(v *verdict, evidence runs) {
	run, baseline := evidence.present, evidence.baseline
	v.run, v.CheckDetail, v.Tests, v.broken = run, run.Tally(), nil, run.Failures
	if baseline != nil {
		v.broken = run.Beyond(baseline)
	}
	var lost []string
	if run.Counted() || baseline != nil && baseline.Counted() {
		v.Tests = evidence.summary()
		lost = v.Tests.Lost
	}
	v.fails = !run.Succeeded() && !run.FoundNoTests()
	v.Check, v.FailedBefore = conversation.CheckPassed, false
	switch {
	case run.CannotStart() && (baseline == nil || baseline.CannotStart() && !evidence.partlyNew):
		v.notRun(fmt.Sprintf("the sandbox lacks %s; /install adds it", run.Missing))
		if !j.named {
			j.remember(run.Command, v.CheckDetail)
		}
	case v.fails && run.ExitCode == 0 && baseline != nil && baseline.ExitCode != 0:
		// The turn has made the command hide its failures.
		v.Check, v.Doubt = conversation.CheckUnproven, "tests fail, but the command now exits with 0"
		v.Tests.Lost = append(lost, v.Tests.FailedBefore...)
	case v.fails:
		v.Check, v.FailedBefore = conversation.CheckFailed, baseline != nil && len(v.broken) == 0
		v.OnlyInWorkspace, v.SandboxLimit = v.onlyInWorkspace, limitsBehind(run.Failures)
	case len(lost) > 0:
		v.Check = conversation.CheckUnproven
	case run.Incomplete || run.FoundNoTests():
		reason := "no test ran"
		if run.Incomplete {
			reason = "the test runner stopped before its end"
		}
		if baseline != nil && !baseline.Succeeded() && !baseline.IsEmpty() {
			v.Check, v.Doubt = conversation.CheckUnproven, reason
		} else {
			v.notRun(reason)
		}
	case !run.Counted() && j.oldCommand() == "":
		v.notRun("this command was created in this turn, and it reported no tests")
	case evidence.oldCheckFails():
		v.Check = conversation.CheckUnproven
		v.Doubt = "it fails with the tests, settings and scripts from before this turn"
	}
}

// doubt withholds a pass for the changes that no run could be without.
func (j *judge) doubt(v *verdict, change NetChange) {
	if v.Check != conversation.CheckPassed {
		return
	}
	if len(change.Rewritten) > 0 {
		v.Check, v.Doubt = conversation.CheckUnproven, "examples that are run as tests were rewritten"
	}
	edited := change.editedPackages(v.files, j.began)
	if len(edited) > 0 {
		v.Check = conversation.CheckUnproven
		v.Doubt = "installed packages were edited: " + textutil.ListSome(edited, mostNamed)
	}
}

// findUntested names the changed source files that lie outside every project whose tests ran.
func (j *judge) findUntested(v *verdict, change NetChange) {
	projects := j.latest
	if j.named {
		projects = find(context.Background(), j.Tools).projects
	}
	covered, ok := tested(projects, v.run)
	if !ok || len(covered) == 0 {
		return
	}
	_, v.Untested = project.SuitesFor(covered, change.Paths(func(f ChangedFile) bool {
		return f.After.Exists() && index.IsSource(f.Path)
	}))
}

// findEvidence notes if the check would pass just as well without the change to the code.
func (j *judge) findEvidence(ctx context.Context, copies onCopy, evidence runs, change NetChange) error {
	v := copies.verdict
	if evidence.baseline == nil || !evidence.baseline.Succeeded() ||
		!slices.ContainsFunc(change.Files, ChangedFile.ChangesCode) {
		return nil
	}
	if len(v.TestsChanged) == 0 {
		v.NoTestShows = true
		return nil
	}
	if time.Duration(v.call.Result.DurationMS)*time.Millisecond > quickCheck {
		return nil
	}
	onOldCode, err := copies.run(ctx, tools.OldCode, v.run.Command, change.Versions(OldCode))
	if errors.As(err, new(noEvidence)) {
		return nil // the verdict does not rest on it
	}
	v.NoTestShows = err == nil && onOldCode.Succeeded()
	return err
}
