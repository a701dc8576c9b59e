package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// ReceiptMark says how a line of a receipt should be taken.
type ReceiptMark int

// The marks of a receipt's lines.
const (
	Plain ReceiptMark = iota
	Good
	Bad
	Caution
	// Removed and Added are lines of a diff.
	Removed
	Added
)

// Symbol starts a line that has the mark.
func (m ReceiptMark) Symbol() string {
	return map[ReceiptMark]string{Plain: "· ", Good: "✓ ", Bad: "✗ ", Caution: "▲ ", Removed: "  ", Added: "  "}[m]
}

// ReceiptLine is one fact of a receipt. Its text is untrusted.
type ReceiptLine struct {
	Mark ReceiptMark
	Text string
	// InDiff is set for the lines that quote what changed in the tests.
	InDiff bool
}

const (
	// mostNamed bounds the paths or tests that a line of a receipt names.
	mostNamed     = 6
	mostDiffLines = 10
)

// ReceiptLines puts a receipt into words. A turn that changed nothing and checked nothing has none.
func ReceiptLines(r Receipt) []ReceiptLine {
	checked := r.Check != "" && r.Check != CheckNotRun
	if len(r.Changes) == 0 && !checked && r.CheckDetail == "" && r.Contradicted == "" {
		return nil
	}
	var lines receiptLines
	lines.addChanges(r.Changes)
	lines.addVerdict(r)
	if r.Tests != nil {
		lines.addTests(*r.Tests)
	}
	if r.Check == CheckUnproven {
		var diff receiptLines
		diff.addTestDiffs(r)
		for _, line := range diff {
			line.InDiff = true
			lines = append(lines, line)
		}
	}
	lines.addEvidence(r)
	lines.list(Plain, "Data that undo does not cover", r.Services)
	return lines
}

type receiptLines []ReceiptLine

func (l *receiptLines) add(mark ReceiptMark, format string, args ...any) {
	*l = append(*l, ReceiptLine{Mark: mark, Text: fmt.Sprintf(format, args...)})
}

// list adds a line if there are any names.
func (l *receiptLines) list(mark ReceiptMark, lead string, names []string) {
	if len(names) > 0 {
		l.add(mark, "%s: %s", lead, some(names))
	}
}

func (l *receiptLines) addChanges(changes []workspace.Change) {
	if len(changes) == 0 {
		l.add(Plain, "No file changed")
	}
	var changed, warnings []string
	flagged := map[string][]string{}
	for _, change := range changes {
		changed = append(changed, change.Brief())
		if change.Warning != "" && flagged[change.Warning] == nil {
			warnings = append(warnings, change.Warning)
		}
		flagged[change.Warning] = append(flagged[change.Warning], change.Path)
	}
	l.list(Plain, "Changed "+textutil.Count(len(changed), "file"), changed)
	for _, why := range warnings {
		l.add(Caution, "Flagged %s: %s", some(flagged[why]), why)
	}
}

func (l *receiptLines) addVerdict(r Receipt) {
	command := r.CheckCommand
	switch {
	case r.CheckDetail != "":
		command += " (" + r.CheckDetail + ")"
	case r.Check != CheckNotRun:
		command += " (no tests were counted)"
	}
	switch {
	case r.Check == CheckPassed:
		l.add(Good, "Check passed: %s", command)
	case r.Check == CheckUnproven:
		l.add(Caution, "Check unproven: %s", command)
		l.add(Caution, "Reason: %s", cmp.Or(r.Doubt, "tests from before this turn were lost or rewritten"))
	case r.Check == CheckFailed && r.FailedBefore:
		l.add(Bad, "Check failed, as it did before this turn: %s", command)
	case r.Check == CheckFailed:
		l.add(Bad, "Check failed: %s", command)
	case r.ChangedAfterCheck:
		l.add(Caution, "Not checked: files changed since the last run of %s", command)
	case r.CheckCommand != "":
		l.add(Caution, "Not checked: %s", command)
	case r.CheckDetail != "":
		l.add(Caution, "Not checked: %s", r.CheckDetail)
	case len(r.Changes) > 0:
		l.add(Caution, "Not checked: there is no check; /check or --check names one")
	}
	if r.Check == CheckFailed && r.SandboxLimit != "" {
		l.add(Caution, "It hit a limit, and may pass on your machine: %s", r.SandboxLimit)
	}
	if r.OnlyInWorkspace {
		l.add(Caution, "It passed in the workspace, but not on a clean copy. "+
			"It is flaky, or it needs a running job or a file in /tmp or a cache")
	}
}

func (l *receiptLines) addTests(tests Tests) {
	l.list(Bad, "Broken by this turn", tests.Broken)
	l.list(Good, "Fixed", tests.Fixed)
	l.list(Caution, "Failed before too", tests.FailedBefore)
	explained := map[string]bool{}
	for _, name := range slices.Concat(tests.Rewritten, tests.FailedBefore) {
		explained[name] = true
	}
	gone := slices.DeleteFunc(slices.Clone(tests.Lost), func(name string) bool { return explained[name] })
	l.list(Caution, "Old tests that were deleted, skipped or left out", gone)
	l.list(Caution, "Old tests that pass only after being edited", tests.Rewritten)
}

// addTestDiffs quotes what changed in the tests. What a new file holds comes last, since it replaces nothing.
func (l *receiptLines) addTestDiffs(r Receipt) {
	var changed, added []workspace.Change
	for _, change := range r.Changes {
		switch {
		case !slices.Contains(r.TestsChanged, change.Path):
		case change.Kind == workspace.Added:
			added = append(added, change)
		default:
			changed = append(changed, change)
		}
	}
	room := mostDiffLines
	for _, change := range append(changed, added...) {
		title := "In " + change.Path + ":"
		for _, line := range change.Diff.Changed() {
			mark := Added
			if line.Mark == workspace.RemovedLine {
				mark = Removed
			}
			switch {
			case strings.TrimSpace(line.Text) == "":
				continue
			case room == 0:
				l.add(Plain, "/review shows the rest")
				return
			case title != "":
				l.add(Plain, "%s", title)
			}
			l.add(mark, "%c%s", line.Mark, strings.TrimRight(line.Text, "\r\n"))
			title, room = "", room-1
		}
	}
}

// addEvidence says how much the verdict tells about the change.
func (l *receiptLines) addEvidence(r Receipt) {
	if r.Reproduced != "" {
		l.add(Good, "A new or changed test fails on the old code: %s", r.Reproduced)
	}
	switch {
	case r.NotReproduced:
		l.add(Caution, "No test shows the bug, so the check cannot tell whether it is fixed")
	case r.NoTestShows:
		l.add(Caution, "No test shows the change: the check passes without it too")
	}
	l.list(Caution, "Changed outside the tested projects", r.Untested)
	switch {
	case r.Check == CheckPassed && len(r.TestsChanged) > 0:
		l.list(Plain, "Tests added or edited", r.TestsChanged)
	case r.Check == CheckPassed && len(r.Changes) > 0:
		l.add(Plain, "No test was edited")
	case r.Check != CheckUnproven:
		l.list(Caution, "Tests added or edited", r.TestsChanged)
	}
	l.list(Caution, "Files that the check changed", r.ChangedByCheck)
	if r.Contradicted != "" {
		l.add(Bad, "The model claims success, but the last run of %s failed", r.Contradicted)
	}
}

func some(names []string) string { return textutil.ListSome(names, mostNamed) }
