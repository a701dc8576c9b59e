package project

// TestOutcome says how a test ended.
type TestOutcome string

// The outcomes of a test. One that could not be loaded or compiled has Failed.
const (
	Passed  TestOutcome = "passed"
	Failed  TestOutcome = "failed"
	Skipped TestOutcome = "skipped"
)

// TestResult is what a test runner reported of one test. All of its text is untrusted, and not yet redacted.
// Paths are relative to the workspace, and lines count from 1.
type TestResult struct {
	// Name tells the test from all others of the workspace. It holds no line number, so it lasts from run to run.
	Name string `json:"name"`
	// Path and Line say where the test is defined, if the runner knows.
	Path    string      `json:"path,omitempty"`
	Line    int         `json:"line,omitempty"`
	Outcome TestOutcome `json:"outcome"`
	// LoadError is set if this is no test, but a file or package that could not be imported or compiled, or the
	// set-up of a group of tests. Once it is fixed, it has no result.
	LoadError bool `json:"load_error,omitempty"`
	// BySubtests is set if the test failed only because a subtest did, whose own result says it all.
	BySubtests bool `json:"by_subtests,omitempty"`
	// Message is the assertion or error of a failed test, with what was expected and what came, and without a stack.
	Message string `json:"message,omitempty"`
	// Stack has the frames of a failure that lie in the workspace, the innermost last.
	Stack []Frame `json:"stack,omitempty"`
	// Covered has the lines that the test ran, ascending, by file. It is nil if they were not recorded.
	Covered map[string][]int `json:"covered,omitempty"`
	// Steps are the lines that a failed test ran, each once, in the order of their last runs, with the values that
	// they saw then. They are nil where the language cannot tell.
	Steps []Frame `json:"steps,omitempty"`

	// process tells the hooks, in a second run, which of the check's processes ran the test.
	process string
	// position counts the tests before this one in the run.
	position int
	seconds  float64
	thrown   []Frame
	// noLines is set if the runner's hooks cannot record lines.
	noLines bool
	// unfinished is set if the check ended in the middle of the test.
	unfinished bool
}

// Frame is a place in the code, with the values that the line used there.
type Frame struct {
	Path     string  `json:"path"`
	Line     int     `json:"line"`
	Function string  `json:"function,omitempty"`
	Values   []Value `json:"values,omitempty"`
}

// Value is a variable or a chain of attributes, such as "self.size", in a short form. It is what the line read, or
// else what it assigned; a line that does both to x has "x" and "new x". The names "return", "yield" and "raise"
// stand for what left the line in that way.
type Value struct {
	Name string `json:"name"`
	Text string `json:"text"`
}
