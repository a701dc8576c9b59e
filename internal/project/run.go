package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/textutil"
	"sandpiper/sandbox"
)

// TestHooks reach a test runner through the environment, so they also work behind make or npm.
type TestHooks struct {
	// Folder lies in $SANDPIPER_TESTS, as the embedded scripts do. The hooks append to the file "report" in it.
	Folder string `json:"folder"`
	// Setup is shell code that runs before the check.
	Setup string `json:"setup"`
	// Wrappers put a script in front of each of these programs, if the sandbox has it. It runs this shell code and
	// then the program, $real.
	Wrappers map[string]string `json:"wrappers"`
	// RecordsLines is set if a second run can record the lines of chosen tests.
	RecordsLines bool `json:"-"`
}

// standIn returns shell code for a wrapper, which runs a script of the folder wrappers in the place of the program.
// A runner that a test starts is part of that test, and is left alone.
func standIn(script string) string {
	return `[ "$SANDPIPER_IN_TEST${SANDPIPER_TESTS:+on}" = on ] && ` +
		`exec "$SANDPIPER_PYTHON" -ESB "$SANDPIPER_TESTS/wrappers/` + script + `_wrapper.py" "$real" "$@"`
}

// Sandbox is where the check runs.
type Sandbox interface {
	Run(context.Context, sandbox.Call) (sandbox.Result, error)
	Screen(context.Context, sandbox.Call) ([]sandbox.Finding, error)
}

// TestRequest is one run of a check.
type TestRequest struct {
	Command string
	// Timeout is sandbox.DefaultTimeout if it is 0.
	Timeout time.Duration
	// First are the tests that failed last time. They run first where the runner can be given an order.
	First []TestResult
	// Live, if set, gets the output as it comes.
	Live func(string)
}

// TestReport is what a run of the check showed. All of its text is untrusted, and not yet redacted.
type TestReport struct {
	Tests []TestResult
	// Notes say what is missing from Tests, and why.
	Notes []string
	// Output is both streams of the check, and ExitCode its status.
	Output   string
	ExitCode int
	// TimedOut is set if the check was stopped at its time limit. Tests has the results until then.
	TimedOut bool
	// Result has the usage, the kill reason and the connections. Its Transcript and ExitCode are the check's.
	Result sandbox.Result
	// Runners are the known runners that started, such as "pytest", also those that found no test.
	Runners []string
	// Incomplete is set if a runner started but did not reach its own end, or if its report was cut or lost.
	Incomplete bool
	// Reordered is set if Request.First changed the order of tests that share a process. A test that fails only after
	// another may then have passed.
	Reordered bool
	// Missing names a program, or a runner's module, that a failed check needs and the sandbox lacks.
	Missing string
}

// RunTests runs a check once and returns each test's result. files is the sandbox's workspace, as the host sees it.
func RunTests(ctx context.Context, box Sandbox, files fs.FS, request TestRequest) (TestReport, error) {
	// The sandbox's allow-list does not apply to the launcher, so the command is screened here.
	findings, err := box.Screen(ctx, sandbox.Call{Language: sandbox.Bash, Code: request.Command})
	if err != nil {
		return TestReport{}, err
	}
	refusal := sandbox.Refusal(findings, false)
	if refusal != "" {
		return TestReport{}, errors.New(refusal)
	}
	report, err := launch(ctx, box, files, request, nil)
	if err != nil {
		return TestReport{}, err
	}
	report.Tests = withOutcome(report.Tests)
	report.explain()
	return report, nil
}

// TraceTests is RunTests, and also records the lines of up to 10 failed tests and 40 passing neighbours.
// It leaves out the tests that failed only by their subtests.
// If a test failed, the check runs twice, each time within the timeout. So give it a throwaway copy.
func TraceTests(ctx context.Context, box Sandbox, files fs.FS, request TestRequest) (TestReport, error) {
	report, err := RunTests(ctx, box, files, request)
	if err != nil {
		return TestReport{}, err
	}
	report.Tests = slices.DeleteFunc(report.Tests, func(test TestResult) bool { return test.BySubtests })
	chosen := choose(report.Tests)
	if len(chosen) == 0 {
		return report, nil
	}
	request.Live, request.First = nil, nil
	traced, err := launch(ctx, box, files, request, chosen)
	if err != nil {
		return TestReport{}, err
	}
	report.addTraces(chosen, traced)
	return report, nil
}

// explain says why there are no tests, or why the check failed although none of them did.
func (r *TestReport) explain() {
	switch {
	case r.TimedOut:
	case r.Missing != "":
		r.note("The check needs %s, which is not in the sandbox.", r.Missing)
	case len(r.Tests) == 0 && r.ExitCode == exitNotFound:
		r.note("No test ran, because a program that the check needs is not in the sandbox.")
	case r.Incomplete:
		r.note("A test runner stopped before its end, so tests may be missing.")
	case len(r.Tests) == 0 && len(r.Runners) > 0:
		r.note("The check ended with status %d, and %s ran no test.", r.ExitCode, strings.Join(r.Runners, " and "))
	case len(r.Tests) == 0:
		r.note("The check ended with status %d and reported no test. It stopped before them, or uses a runner that "+
			"gives no report.", r.ExitCode)
	case !r.anyFailed() && r.ExitCode != 0:
		r.note("No test failed, but the check ended with status %d. See its output.", r.ExitCode)
	}
}

func (r *TestReport) anyFailed() bool {
	return slices.ContainsFunc(r.Tests, func(test TestResult) bool { return test.Outcome == Failed })
}

// addTraces copies what the second run recorded. The lines of a test that ended otherwise would mislead.
func (r *TestReport) addTraces(chosen []TestResult, traced TestReport) {
	again, wanted := byName(traced.Tests), byName(chosen)
	changed, missing := 0, 0
	for i := range r.Tests {
		test := &r.Tests[i]
		second := again[test.Name]
		switch {
		case wanted[test.Name] == nil:
		case second == nil || second.Covered == nil:
			if test.Outcome == Failed {
				missing++
			}
		case second.Outcome != test.Outcome:
			changed++
		default:
			test.Covered, test.Steps = second.Covered, second.Steps
			// It may have values, or lines that a coverage tool hid from the first run.
			if len(second.Stack) >= len(test.Stack) {
				test.Stack = second.Stack
			}
		}
	}
	if changed > 0 {
		r.note("No lines are given for %s that ended differently in a second run.", textutil.Count(changed, "test"))
	}
	if missing > 0 {
		r.note("The lines of %s could not be recorded.", textutil.Count(missing, "failed test"))
	}
	for _, note := range traced.Notes {
		r.note("While recording lines: %s", note)
	}
}

func (r *TestReport) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func byName(tests []TestResult) map[string]*TestResult {
	named := make(map[string]*TestResult, len(tests))
	for i := range tests {
		named[tests[i].Name] = &tests[i]
	}
	return named
}
