package project

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
)

const (
	unfinishedMessage = "The test did not finish: it hung, crashed or ended its process."
	subtestMessage    = "A subtest failed."
)

// record is a line of the report that our own hooks write. A test has several: one when it starts, one when it
// ends, and perhaps one with its lines.
type record struct {
	TestResult
	Started bool `json:"started"`
	// Stopped comes with the stack of a test that was interrupted.
	Stopped bool `json:"stopped"`
	// Retried takes back the outcome so far.
	Retried bool `json:"retried"`
	// Thrown has the values on lines from which an error was thrown.
	Thrown  []Frame `json:"thrown"`
	Process string  `json:"process"`
	Seconds float64 `json:"seconds"`
}

// readRecords joins the records of each test, and passes over lines that are none.
func readRecords(report []byte) []TestResult {
	var tests []TestResult
	index := map[string]int{}
	for line := range bytes.Lines(report) {
		var r record
		if json.Unmarshal(line, &r) != nil || r.Name == "" {
			continue
		}
		i, known := index[r.Name]
		if !known {
			i = len(tests)
			index[r.Name] = i
			tests = append(tests, TestResult{Name: r.Name})
		}
		tests[i].add(r)
	}
	for i := range tests {
		tests[i].addThrownValues()
		if tests[i].BySubtests {
			tests[i].Message = subtestMessage
		}
		if tests[i].unfinished {
			tests[i].Outcome = Failed
			tests[i].Message = cmp.Or(tests[i].Message, unfinishedMessage)
		}
	}
	return tests
}

// add keeps the first failure of a test that ends more than once, as in its teardown or in a second process.
func (t *TestResult) add(r record) {
	t.Path, t.Line, t.process = cmp.Or(t.Path, r.Path), cmp.Or(t.Line, r.Line), cmp.Or(t.process, r.Process)
	t.seconds = max(t.seconds, r.Seconds)
	if t.Covered == nil {
		t.Covered, t.Steps, t.thrown = r.Covered, r.Steps, r.Thrown
	}
	switch {
	case r.Started:
		t.unfinished = true
	case r.Retried:
		t.Outcome, t.unfinished = "", true
	case r.Stopped:
		t.Stack = r.Stack
	case slices.Contains([]TestOutcome{Passed, Failed, Skipped}, r.Outcome):
		t.unfinished = false
		if t.Outcome != Failed {
			t.Outcome, t.Message, t.Stack, t.LoadError = r.Outcome, r.Message, r.Stack, r.LoadError
			t.BySubtests = r.BySubtests
		}
	}
}

func (t *TestResult) addThrownValues() {
	type place struct {
		path string
		line int
	}
	values := map[place][]Value{}
	for _, frame := range t.thrown {
		values[place{frame.Path, frame.Line}] = frame.Values
	}
	for i, frame := range t.Stack {
		if frame.Values == nil {
			t.Stack[i].Values = values[place{frame.Path, frame.Line}]
		}
	}
	t.thrown = nil
}

func withOutcome(tests []TestResult) []TestResult {
	return slices.DeleteFunc(tests, func(test TestResult) bool { return test.Outcome == "" })
}
