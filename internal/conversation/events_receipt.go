package conversation

import "sandpiper/internal/workspace"

// The verdicts of the check.
const (
	// CheckPassed says that tests ran, none failed, and those from before the turn still pass as they were.
	CheckPassed = "passed"
	// CheckUnproven says that the check passes, but old tests were lost, or pass only as rewritten.
	CheckUnproven = "unproven"
	CheckFailed   = "failed"
	CheckNotRun   = "not_run"
)

// Receipt is the result of a turn, as Sandpiper saw it. No part of it comes from the model.
type Receipt struct {
	// Check is the verdict for the files as the turn left them.
	Check string `json:"check,omitempty"`
	// Changes are the turn's net changes; TestsChanged names the tests among them, with their settings and scripts.
	Changes      []workspace.Change `json:"changes,omitempty"`
	TestsChanged []string           `json:"tests_changed,omitempty"`
	// CheckCommand is empty when the project has no check, or it is switched off.
	CheckCommand string `json:"check_command,omitempty"`
	// CheckDetail counts the tests, as in "2 passed", or says why the check did not run.
	CheckDetail string `json:"check_detail,omitempty"`
	// Tests is nil if no test runner gave a report.
	Tests *Tests `json:"tests,omitempty"`
	// Doubt says why the check is unproven, where the lost tests do not say it all.
	Doubt string `json:"doubt,omitempty"`
	// NeedsIgnored are the changed files that git ignores, if the check fails without those changes.
	NeedsIgnored []string `json:"needs_ignored,omitempty"`
	// OnlyInWorkspace is set when the check passed in the workspace's sandbox, and failed on a clean copy.
	OnlyInWorkspace bool `json:"only_in_workspace,omitempty"`
	// SandboxLimit names the limits of the sandbox that a failed check ran into, such as its lack of a network.
	SandboxLimit string `json:"sandbox_limit,omitempty"`
	// NoTestShows is set when the check passes without the change to the code too.
	NoTestShows bool `json:"no_test_shows,omitempty"`
	// Untested are the changed source files outside every project whose tests ran.
	Untested []string `json:"untested,omitempty"`
	// ChangedAfterCheck is set when the check ran and files changed meanwhile or afterwards.
	ChangedAfterCheck bool `json:"changed_after_check,omitempty"`
	// ChangedByCheck are the files that the check itself changed or deleted.
	ChangedByCheck []string `json:"changed_by_check,omitempty"`
	// FailedBefore is set when all that fails now failed before the turn too.
	FailedBefore bool `json:"failed_before,omitempty"`
	// Reproduced names a new test that fails on the old code, and how.
	// NotReproduced is set if the model was asked for one and wrote none.
	Reproduced    string `json:"reproduced,omitempty"`
	NotReproduced bool   `json:"not_reproduced,omitempty"`
	// Services names those that the turn's calls could store data in. Undo does not take that back.
	Services []string `json:"services,omitempty"`
	// Contradicted is the command that failed, though the model's answer claims success.
	Contradicted string `json:"contradicted,omitempty"`
}

// Tests counts the tests of the check, and names those that differ from before the turn.
type Tests struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
	// Fixed failed before and pass now. Broken fail now and did not before, and FailedBefore fail as they did.
	Fixed        []string `json:"fixed"`
	Broken       []string `json:"broken"`
	FailedBefore []string `json:"failed_before,omitempty"`
	// Lost are the old tests that no longer run, or no longer pass as they were. Rewritten are those of them that
	// pass in their new form.
	Lost      []string `json:"lost"`
	Rewritten []string `json:"rewritten,omitempty"`
}

// Accepted reports whether the check passed or, if tests may change, is unproven for that alone.
func (r Receipt) Accepted(testsMayChange bool) bool {
	noneFails := len(r.NeedsIgnored) == 0 && (r.Tests == nil || r.Tests.Failed == 0)
	return r.Check == CheckPassed || testsMayChange && r.Check == CheckUnproven && noneFails
}

// Lapsed withdraws the verdict, since the files are no longer those that were checked. where ends "it passed …".
func (r Receipt) Lapsed(where string) Receipt {
	if r.Check == CheckNotRun {
		return r
	}
	verdict := r.Check
	if verdict == CheckUnproven {
		verdict = "was unproven"
	}
	return Receipt{
		Check: CheckNotRun, CheckCommand: r.CheckCommand, CheckDetail: "it " + verdict + " " + where,
		ChangedAfterCheck: true, Changes: r.Changes, TestsChanged: r.TestsChanged,
		Reproduced: r.Reproduced, NotReproduced: r.NotReproduced,
	}
}
