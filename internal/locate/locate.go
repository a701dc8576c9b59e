package locate

import (
	"context"
	"slices"

	"sandpiper/internal/outline"
	"sandpiper/internal/project"
	"sandpiper/internal/tools"
	"sandpiper/internal/verify"
)

// This file works out where the fault behind a failing test is, from what the tests ran. No model takes part.
//
// The evidence is shown to a person by /why, and to a model in the brief. All of its text is redacted,
// and it quotes only code that git does not ignore.

// Evidence is what a run of the check says about a fault.
type Evidence struct {
	Check  string `json:"check"`
	Passed bool   `json:"passed"`
	// Failures has at most mostFailures of the FailureCount, and Suspects the likeliest first.
	FailureCount int       `json:"failure_count"`
	Failures     []Failure `json:"failures"`
	Suspects     []Suspect `json:"suspects"`
	// TracedPassing is how many passing tests had their lines recorded, to compare with.
	TracedPassing int `json:"traced_passing"`
	// Notes say what could not be observed.
	Notes []string `json:"notes,omitempty"`

	sources *sources
}

// Failure is a failing test, or the trouble of a check that names none.
type Failure struct {
	Name string `json:"name"`
	// Path and Line are where the test failed, if that is known.
	Path    string `json:"path,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
	// Code is the part of the test that leads up to that line.
	Code   string          `json:"code,omitempty"`
	Values []project.Value `json:"values,omitempty"`

	result project.TestResult
}

// Result is the failure as its runner reported it, which is not redacted.
func (f Failure) Result() project.TestResult { return f.result }

// Suspect is a definition, or some lines at the top level of a file, that may hold the fault.
type Suspect struct {
	Path string `json:"path"`
	// Line is the likeliest of the lines from First to Last.
	Line  int     `json:"line"`
	Name  string  `json:"name"`
	First int     `json:"first"`
	Last  int     `json:"last"`
	Score float64 `json:"score"`
	// OnStack is set if a failure passed through it. UsedBy names the suspect that reads it, if it is a constant.
	OnStack bool   `json:"on_stack,omitempty"`
	UsedBy  string `json:"used_by,omitempty"`
	// Lines are those that a failing test ran, the likeliest first.
	Lines []Line `json:"lines,omitempty"`

	file *outline.File
	// head and headEnd are the lines of its signature, or 0.
	head, headEnd int
}

// Line is a line that a failing test ran.
type Line struct {
	Number int `json:"line"`
	// Failing and Passing count the traced tests that ran it.
	Failing int     `json:"failing"`
	Passing int     `json:"passing"`
	Score   float64 `json:"score"`
	// Values are what it saw the last time that it ran, in the first failing test that ran it.
	Values []project.Value `json:"values,omitempty"`

	// step grows with the time of that run.
	step    int
	onStack bool
}

const (
	mostFailures = 10
	mostSuspects = 20
)

// Gather ranks the code for the failures of a run. If asked names some of them, the others are left out.
func Gather(
	ctx context.Context, set *tools.Set, command string, report project.TestReport, asked []verify.Failure,
) Evidence {
	e := Evidence{
		Check: command, Passed: report.ExitCode == 0 && !report.TimedOut, Notes: report.Notes,
		Failures: []Failure{}, Suspects: []Suspect{}, sources: newSources(ctx, set),
	}
	failing, passing := split(report.Tests, asked)
	if e.Passed && len(failing) == 0 {
		return e
	}
	if len(failing) == 0 {
		failure := verify.NewRun(command, report, set.Redactor).Failures[0]
		failing = []project.TestResult{e.sources.fromOutput(failure.Text)}
	}
	e.Passed, e.FailureCount, e.TracedPassing = false, len(failing), len(passing)
	failing = failing[:min(len(failing), mostFailures)]
	for _, test := range failing {
		e.Failures = append(e.Failures, e.sources.describe(test))
	}
	e.Suspects = append(e.Suspects, rank(ctx, e.sources, e.Failures, failing, passing)...)
	return e
}

// FailureOf returns the first failure that ran a suspect's line, or else the first of all.
func (e Evidence) FailureOf(s *Suspect) Failure {
	for _, f := range e.Failures {
		if slices.Contains(f.result.Covered[s.Path], s.Line) {
			return f
		}
	}
	return e.Failures[0]
}

// Raised reports whether a failure came out of the suspect's likeliest line.
func (s *Suspect) Raised() bool { return len(s.Lines) > 0 && s.Lines[0].onStack }

// IsFunction reports whether the suspect is a function or a method.
func (s *Suspect) IsFunction() bool { return s.head > 0 }

// split returns the failing tests, those with lines first, and the passing ones that have lines.
func split(tests []project.TestResult, asked []verify.Failure) (failing, passing []project.TestResult) {
	var untraced []project.TestResult
	for _, test := range tests {
		switch {
		case test.Outcome == project.Failed && test.Covered != nil:
			failing = append(failing, test)
		case test.Outcome == project.Failed:
			untraced = append(untraced, test)
		case test.Outcome == project.Passed && test.Covered != nil:
			passing = append(passing, test)
		}
	}
	failing = append(failing, untraced...)
	notAsked := func(test project.TestResult) bool {
		return !slices.ContainsFunc(asked, func(f verify.Failure) bool { return f.Name == test.Name })
	}
	if len(asked) > 0 && len(asked) <= mostFailures {
		wanted := slices.DeleteFunc(slices.Clone(failing), notAsked)
		if len(wanted) > 0 {
			return wanted, passing
		}
	}
	return failing, passing
}
