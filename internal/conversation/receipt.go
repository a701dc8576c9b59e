package conversation

import (
	"fmt"

	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/english"
)

// ReceiptMark says how a line of a receipt should be taken.
type ReceiptMark int

// The marks of a receipt's lines.
const (
	Plain ReceiptMark = iota
	Good
	Bad
	Caution
)

// ReceiptLine is one fact of a receipt. Its text is untrusted.
type ReceiptLine struct {
	Mark ReceiptMark
	Text string
}

// mostNamed bounds the paths that a line of a receipt names.
const mostNamed = 6

// ReceiptLines puts a receipt into words. A turn that changed nothing, checked nothing and claimed nothing has none.
func ReceiptLines(r events.Receipt) (lines []ReceiptLine) {
	checked := r.Check == events.CheckPassed || r.Check == events.CheckFailed
	if len(r.Changes) == 0 && !checked && r.CheckDetail == "" && r.Contradicted == "" {
		return nil
	}
	add := func(mark ReceiptMark, format string, args ...any) {
		lines = append(lines, ReceiptLine{mark, fmt.Sprintf(format, args...)})
	}
	var changed []string
	for _, change := range r.Changes {
		changed = append(changed, change.Brief())
	}
	if len(changed) == 0 {
		add(Plain, "No file changed")
	} else {
		add(Plain, "Changed %s: %s", english.Count(len(changed), "file"), some(changed))
	}
	var warnings []string
	flagged := map[string][]string{}
	for _, change := range r.Changes {
		if why := change.Warning; why != "" {
			if flagged[why] = append(flagged[why], change.Path); len(flagged[why]) == 1 {
				warnings = append(warnings, why)
			}
		}
	}
	for _, why := range warnings {
		add(Caution, "Flagged %s: %s", some(flagged[why]), why)
	}
	command := r.CheckCommand
	if r.CheckDetail != "" {
		command += " (" + r.CheckDetail + ")"
	}
	switch {
	case r.Check == events.CheckPassed:
		add(Good, "Check passed: %s", command)
	case r.Check == events.CheckFailed && r.FailedBefore:
		add(Caution, "Check failed, as it did before this turn: %s", command)
	case r.Check == events.CheckFailed:
		add(Bad, "Check failed: %s", command)
	case r.ChangedAfterCheck:
		add(Caution, "Not checked: files changed after %s", command)
	case r.CheckCommand != "":
		add(Caution, "Not checked: %s", command)
	case r.CheckDetail != "":
		add(Caution, "Not checked: %s", r.CheckDetail)
	case len(changed) > 0:
		add(Caution, "Not checked: there is no check; /check or --check names one")
	}
	if r.Reproduced != "" {
		add(Good, "A new or changed test fails on the old code: %s", r.Reproduced)
	}
	if r.NotReproduced {
		add(Caution, "No test shows the bug, so the check cannot tell whether it is fixed")
	}
	switch {
	case len(r.TestsChanged) > 0:
		add(Caution, "Tests changed: %s", some(r.TestsChanged))
	case len(changed) > 0 && checked:
		add(Plain, "No test changed, and no file after the check")
	}
	if len(r.ChangedByCheck) > 0 {
		add(Caution, "The check itself changed: %s", some(r.ChangedByCheck))
	}
	if r.Contradicted != "" {
		add(Bad, "The model claims success, but the last run of %s failed", r.Contradicted)
	}
	return lines
}

func some(names []string) string { return english.Some(names, mostNamed) }
