package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/sandbox"
	"sandpiper/sandbox/redact"
)

// pytestFoundNoTests is pytest's exit status for that.
const pytestFoundNoTests = 5

// Run is one run of the check, with each test's result.
type Run struct {
	project.TestReport
	Command                 string
	Passed, Failed, Skipped int
	// Failures has at least one unless the run succeeded. What could not be loaded comes first.
	Failures []Failure

	byName map[string]*project.TestResult
}

// NewRun reads a report. The text of its failures is redacted.
func NewRun(command string, report project.TestReport, redactor *redact.Redactor) *Run {
	report.Output = redactor.Text(ansi.Strip(report.Output))
	r := &Run{TestReport: report, Command: command, byName: make(map[string]*project.TestResult, len(report.Tests))}
	var loadErrors, failures []Failure
	for i, test := range report.Tests {
		r.byName[test.Name] = &report.Tests[i]
		switch {
		case test.Outcome == project.Passed:
			r.Passed++
		case test.Outcome == project.Skipped:
			r.Skipped++
		case test.BySubtests:
		case test.LoadError:
			loadErrors = append(loadErrors, failureOf(test, redactor))
		default:
			failures = append(failures, failureOf(test, redactor))
		}
	}
	r.Failures = append(loadErrors, failures...)
	r.Failed = len(r.Failures)
	switch {
	case r.Failed > 0:
	case r.Result.KillReason == sandbox.KilledMemory:
		r.Failures = []Failure{{Name: "killed", Text: "It was killed (memory) before it finished."}}
	case r.KillReason() != "":
		text := fmt.Sprintf("It was killed (%s) before it finished. The code may be in an endless loop.",
			r.KillReason())
		r.Failures = []Failure{{Name: "killed", Text: text}}
	case r.ExitCode != 0:
		r.Failures = []Failure{FailureOfOutput(r.Output)}
	}
	for i, failure := range r.Failures {
		limit := r.limitBehind(failure)
		if limit != "" {
			r.Failures[i].Limit, r.Failures[i].Text = limit, failure.Text+"\n(It failed because "+limit+".)"
		}
	}
	return r
}

// KillReason is empty unless the run was stopped at a limit.
func (r *Run) KillReason() string {
	if r.TimedOut {
		return "timeout"
	}
	return string(r.Result.KillReason)
}

// Succeeded reports whether the command ended well and no test failed. It may have run no test.
func (r *Run) Succeeded() bool { return len(r.Failures) == 0 }

// Counted reports whether a known test runner took part.
func (r *Run) Counted() bool { return len(r.Runners) > 0 || len(r.Tests) > 0 }

// FoundNoTests reports whether a runner started and had nothing to run, which most of them take for a success.
func (r *Run) FoundNoTests() bool {
	if !r.Counted() || r.Passed+r.Failed > 0 || r.KillReason() != "" {
		return false
	}
	return r.ExitCode == 0 || r.ExitCode == pytestFoundNoTests || strings.Contains(strings.ToLower(r.Output), "no test")
}

// CannotStart reports whether the run failed only because the sandbox lacks a program.
func (r *Run) CannotStart() bool { return r.Missing != "" && r.Failed == 0 && r.ExitCode != 0 }

// IsEmpty reports whether there was nothing to run: no test, no such command, or no such script or target.
func (r *Run) IsEmpty() bool {
	return r.FoundNoTests() || r.CannotStart() ||
		!r.Counted() && r.ExitCode != 0 && noSuchTarget().MatchString(r.Output)
}

var noSuchTarget = textutil.Pattern(`No rule to make target .(?:tests?|check)\b|no makefile found|Missing script|` +
	`no test specified`)

// HidesTests reports whether some tests had no chance to run, as after an error in loading or building the code.
func (r *Run) HidesTests() bool {
	return r.Incomplete || slices.ContainsFunc(r.Failures, func(f Failure) bool { return !f.IsTest })
}

// outcome is empty for a test that the run did not report.
func (r *Run) outcome(name string) project.TestOutcome {
	if test := r.byName[name]; test != nil {
		return test.Outcome
	}
	return ""
}

// Tally counts the tests, as in "1 failed, 2 passed".
func (r *Run) Tally() string {
	var counts []string
	add := func(n int, word string) {
		if n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, word))
		}
	}
	add(r.Failed, "failed")
	add(r.Passed, "passed")
	add(r.Skipped, "skipped")
	if reason := r.KillReason(); reason != "" {
		counts = append(counts, "killed: "+reason)
	}
	return strings.Join(counts, ", ")
}

// Beyond returns the failures that another run did not have.
func (r *Run) Beyond(other *Run) (more []Failure) {
	known := make(map[string]bool, len(other.Failures))
	for _, failure := range other.Failures {
		known[failure.Name] = true
	}
	for _, failure := range r.Failures {
		if !known[failure.Name] {
			more = append(more, failure)
		}
	}
	if len(more) == 0 && r.Failed > 0 {
		return r.newErrorBesideTests(other)
	}
	return more
}

// newErrorBesideTests finds an error of another step of the check, such as a compiler's, that failing tests would hide.
func (r *Run) newErrorBesideTests(other *Run) []Failure {
	known := map[string]bool{}
	for line := range strings.Lines(other.Output) {
		known[withoutNumbers(line)] = true
	}
	for _, test := range r.Tests {
		for line := range strings.Lines(test.Message) {
			known[withoutNumbers(line)] = true
		}
	}
	lines := strings.Split(r.Output, "\n")
	for i, line := range lines {
		if !known[withoutNumbers(line)] && buildError().MatchString(line) {
			return []Failure{{Name: withoutNumbers(line), Text: shorten(strings.Join(lines[max(i-3, 0):i+1], "\n"))}}
		}
	}
	return nil
}

// failedTests returns the results of the tests that failed.
func (r *Run) failedTests() (failed []project.TestResult) {
	for _, test := range r.Tests {
		if test.Outcome == project.Failed && !test.LoadError && !test.BySubtests {
			failed = append(failed, test)
		}
	}
	return failed
}

func failureOf(test project.TestResult, redactor *redact.Redactor) Failure {
	message := strings.TrimSpace(redactor.Text(test.Message))
	lines := []string{redactor.Text(test.Name), cmp.Or(message, "It failed with no message.")}
	// Of a deep recursion, one round says all.
	for _, frame := range test.Stack[max(len(test.Stack)-mostFrames, 0):] {
		place := strings.TrimSpace(fmt.Sprintf("at %s:%d %s", frame.Path, frame.Line, frame.Function))
		if !slices.Contains(lines, place) {
			lines = append(lines, place)
		}
	}
	return Failure{
		Name: test.Name, IsTest: !test.LoadError, Reported: true, Message: message,
		Text: shorten(strings.Join(lines, "\n")),
	}
}
