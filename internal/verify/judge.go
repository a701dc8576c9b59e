package verify

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/agent"
	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/project"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// judge runs the check for one turn, in the workspace and on the copy.
type judge struct {
	*Check
	began time.Time
	// found is the workspace's tests as the turn found them, and latest its projects as they were last seen.
	found  found
	latest []project.Suite
	// selected is what the check runs. It only grows. named is set if the user chose it, and it is then fixed.
	selected selection
	named    bool
	// before is the check on the files as the turn found them, once there is such a run.
	before *Run
	// beforeAt is the count of the sandbox's resets at that run.
	beforeAt int
	// wholeWorkspace is set if every project is checked, and not only those that the turn touched.
	wholeWorkspace bool
	// startedBaseline is set once the baseline has had its one chance to run in the background.
	startedBaseline bool
}

// verdict is what the check said of the files at one moment. It fills the receipt's part about the check.
type verdict struct {
	conversation.Receipt
	// run is nil if the check did not run.
	run *Run
	// fails is set if run has failures that count, and broken are those of them that the baseline did not have.
	fails  bool
	broken []Failure
	// onlyInWorkspace is set if the check passed there, and run is the one on a clean copy that did not.
	onlyInWorkspace bool

	// call is the run in the workspace, files what it began with, and calls how many the turn had after all the runs.
	call  *conversation.Call
	files checkpoint.Snapshot
	calls int
	// traceable is set if the call's card announced a traced run.
	traceable bool
}

func (v *verdict) notRun(reason string) {
	v.Check, v.CheckDetail, v.fails = conversation.CheckNotRun, reason, false
}

func (j *judge) hasCheck() bool {
	return j.named || len(j.found.documented)+len(j.found.projects) > 0
}

// baselineSoFar is nil if there has been no run on the old files in the present sandbox.
func (j *judge) baselineSoFar() *Run {
	if j.beforeAt != j.resets {
		return nil
	}
	return j.before
}

// changedPaths lists the turn's net changes.
func (j *judge) changedPaths(ctx context.Context, turn *agent.Turn) (paths []string) {
	changes, _ := j.Undoer.Changes(ctx, turn.FirstCall) // the receipt reports an error
	for _, change := range changes {
		if workspace.Cache(change.Path) == "" {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// choose adds the tests that bear on the changed files to the selection. It says why, if nothing can run.
func (j *judge) choose(ctx context.Context, changed []string) (whyNot string) {
	if j.named {
		return ""
	}
	// The turn may have made a project, or written its first test. One that it took away is still checked.
	all := selection{projects: slices.Clone(j.found.projects)}
	if len(changed) > 0 {
		all.add(find(ctx, j.Tools).projects)
	}
	j.latest = all.projects
	if j.selected.command == "" && len(j.selected.projects) == 0 {
		j.selected.command, whyNot = j.firstRunnable(ctx, j.found.documented, changed)
		j.selected.source = j.found.rulesFile
	}
	if j.selected.command != "" {
		return ""
	}
	touched, _ := project.SuitesFor(j.latest, changed)
	j.selected.add(touched)
	if len(j.selected.projects) == 0 || j.wholeWorkspace {
		j.selected.add(j.latest)
	}
	if len(j.selected.projects) > 0 {
		return ""
	}
	return whyNot
}

// first runs the check before the turn has changed anything, so that it is the baseline too.
func (j *judge) first(ctx context.Context, turn *agent.Turn, traces bool) (*verdict, error) {
	v, err := j.inWorkspace(ctx, turn, j.choose(ctx, nil), "to see what fails", nil, traces)
	if err != nil || v.run == nil {
		return v, err
	}
	j.before, j.beforeAt = v.run, j.resets
	j.conclude(v, runs{present: v.run, baseline: v.run})
	return v, nil
}

// verdict checks the files as they are. It returns nil if there is no check.
func (j *judge) verdict(
	ctx context.Context, turn *agent.Turn, changed []string, last *Run, traces bool,
) (*verdict, error) {
	whyNot := j.choose(ctx, changed)
	if command, _ := j.selected.describe(); command == "" && whyNot == "" {
		return nil, nil
	}
	v, err := j.inWorkspace(ctx, turn, whyNot, "", last, traces)
	if err == nil && v.run != nil && j.addUntestedProjects(v.run, changed) {
		v, err = j.inWorkspace(ctx, turn, "", "it runs again, to include each project that changed", last, traces)
	}
	if err != nil || v.run == nil {
		return v, err
	}
	err = j.weigh(ctx, turn, v)
	v.calls = len(turn.Calls())
	if j.hasLapsed(ctx, turn, v) {
		v.lapse()
	}
	return v, err
}

// addUntestedProjects adds the changed projects that the command of a rules file turns out to leave out.
func (j *judge) addUntestedProjects(run *Run, changed []string) bool {
	covered, ok := tested(j.latest, run)
	if j.named || j.selected.command == "" || !ok || !run.Succeeded() {
		return false
	}
	_, outside := project.SuitesFor(covered, changed)
	if len(outside) == 0 {
		return false
	}
	touched, _ := project.SuitesFor(j.latest, outside)
	return j.selected.add(touched)
}

// inWorkspace proposes the check as a call. Its verdict is still to be concluded, unless it did not run.
func (j *judge) inWorkspace(
	ctx context.Context, turn *agent.Turn, whyNot, why string, last *Run, traces bool,
) (*verdict, error) {
	command, source := j.selected.describe()
	v := &verdict{Receipt: conversation.Receipt{CheckCommand: command}, calls: len(turn.Calls())}
	whyNot = cmp.Or(whyNot, j.cannotStart[command])
	if whyNot != "" {
		v.notRun(whyNot)
		return v, nil
	}
	var run *Run
	proposal := j.proposal(command, "",
		func(ctx context.Context, box tools.Sandbox, code sandbox.Call) (_ sandbox.Result, err error) {
			v.files, err = j.Tools.Checkpoints.Snapshot(ctx)
			if err != nil {
				return sandbox.Result{}, err
			}
			run, err = j.measureFailuresFirst(ctx, box, requestFor(code), last)
			return result(ctx, run, err)
		})
	proposal.Notes = notes(source, why)
	if traces {
		proposal.Notes = append(proposal.Notes, "a failing test runs again on a copy, to see which lines it reaches")
	} else {
		proposal.Notes = append(proposal.Notes, "it runs again on a copy, to compare")
	}
	finished, err := turn.Propose(ctx, proposal)
	if err != nil {
		return nil, err
	}
	v.calls, v.call = len(turn.Calls()), j.Undoer.Recorder.Calls.ByID(finished.ID)
	if reason := whyNoResult(finished); reason != "" {
		v.notRun(reason)
		return v, nil
	}
	if run.Command != command {
		j.selected, j.named = selection{command: run.Command}, true // the user has edited it
	}
	// A check that was killed would only use up its time again.
	v.run, v.CheckCommand, v.traceable = run, run.Command, traces && run.KillReason() == ""
	for _, change := range finished.Changes {
		if change.Kind != workspace.Added && change.NotUndoable == "" && workspace.Cache(change.Path) == "" {
			v.ChangedByCheck = append(v.ChangedByCheck, change.Path)
		}
	}
	j.Baselines.add(run, v.files.Key(nil))
	return v, nil
}

// measureFailuresFirst runs the tests that failed last time before the others. Since a test may depend on the ones
// before it, a new failure counts only if it also comes in the usual order. So does a pass,
// which is confirmed in any case.
func (j *judge) measureFailuresFirst(
	ctx context.Context, box tools.Sandbox, request project.TestRequest, last *Run,
) (*Run, error) {
	files, ordered := j.Tools.Workspace.FS(), request
	if last != nil {
		ordered.First = last.failedTests()
	}
	run, err := j.Measure(ctx, box, files, ordered)
	if err != nil || last == nil || !run.Reordered {
		return run, err
	}
	known := make(map[Failure]bool, len(last.Failures))
	for _, failure := range last.Failures {
		known[failure] = true
	}
	if slices.ContainsFunc(run.Failures, func(failure Failure) bool { return !known[failure] }) {
		return j.Measure(ctx, box, files, request)
	}
	return run, nil
}

// whyNoResult is empty for a call of the check that ran to its end, or to a limit.
func whyNoResult(finished conversation.CallFinished) string {
	switch {
	case finished.Outcome != conversation.Succeeded && finished.Outcome != conversation.Failed &&
		finished.Outcome != conversation.Killed:
		return string(finished.Outcome)
	case finished.ExitCode == nil:
		return strings.Join(append([]string{cmp.Or(finished.Output, "it did not start")}, finished.Notes...), "; ")
	}
	return ""
}

// hasLapsed reports whether any file has changed since the check began, other than by the check's own hand.
func (j *judge) hasLapsed(ctx context.Context, turn *agent.Turn, v *verdict) bool {
	now, err := j.Tools.Checkpoints.Snapshot(context.WithoutCancel(ctx))
	if err != nil {
		return true
	}
	// The latest call that wrote a path decides.
	writer := map[string]tools.Origin{}
	calls := turn.Calls()
	for _, c := range calls[slices.Index(calls, v.call):] {
		if c.Result == nil {
			continue
		}
		for _, change := range c.Result.Changes {
			writer[change.Path] = c.Card.Origin
			// If the user may have written it too, the check did not see what is there now.
			if change.Doubtful && change.Kind != workspace.Added && c.Card.Origin == tools.FromCheck {
				writer[change.Path] = tools.FromUser
			}
		}
	}
	isIgnored := j.Tools.Workspace.GitIgnores()
	return slices.ContainsFunc(v.files.Differences(now), func(file string) bool {
		origin := writer[file]
		for dir := file; origin == "" && dir != "."; dir = path.Dir(dir) {
			origin = writer[dir] // a dependency folder is listed as one change
		}
		if origin == tools.FromCheck || workspace.Cache(file) != "" {
			return false
		}
		// A server's log or an editor's swap file is no reason to doubt a verdict.
		return origin == tools.FromModel || !isIgnored(file)
	})
}

// lapse withdraws a verdict that is about other files than the present ones.
func (v *verdict) lapse() {
	v.Receipt, v.fails = v.Lapsed("then"), false
}
