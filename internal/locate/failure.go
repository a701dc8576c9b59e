package locate

import (
	"cmp"
	"slices"
	"strings"

	"sandpiper/internal/index"
	"sandpiper/internal/outline"
	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

const (
	messageBytes  = 500
	testCodeBytes = 700
	// longestStatement keeps a bracket that never closes from taking in the rest of a file.
	longestStatement = 25
)

var assertion = textutil.Pattern(`^\s*(?:assert|expect\(|self\.assert|(?:s?t|s\dt|require)\.[a-zA-Z]*(?:[eE]qual|` +
	`[oO]k|[tT]hrows?|True|False))`)

// describe finds the place in the test where it failed, and quotes the code that leads up to it.
func (s *sources) describe(test project.TestResult) Failure {
	redact := s.set.Redactor.Text
	failure := Failure{
		Name: redact(test.Name), Message: tools.Clip(redact(strings.TrimSpace(test.Message)), messageBytes),
	}
	failure.result = test
	frames := slices.DeleteFunc(slices.Clone(test.Stack), func(f project.Frame) bool {
		return !s.has(f.Path, f.Line) || !index.IsTest(f.Path) && f.Path != test.Path
	})
	if len(frames) == 0 {
		if s.has(test.Path, test.Line) {
			failure.Path, failure.Line = test.Path, test.Line
			failure.Code = s.leadingUpTo(test, project.Frame{Path: test.Path, Line: test.Line}, testCodeBytes)
		}
		return failure
	}
	// A decorator's frames lie outside the test's own.
	own := slices.IndexFunc(frames, func(f project.Frame) bool { return f.Path == test.Path && f.Line >= test.Line })
	outer, inner := frames[max(own, 0)], frames[len(frames)-1]
	failure.Path, failure.Line, failure.Values = outer.Path, outer.Line, s.values(outer.Values)
	failure.Code = s.leadingUpTo(test, outer, testCodeBytes)
	// The assertion may be in a helper.
	helper := s.leadingUpTo(test, inner, testCodeBytes/3)
	if inner.Line != outer.Line && !strings.Contains(failure.Code, helper) && !strings.Contains(helper, failure.Code) {
		failure.Code += "\n\n" + helper
	}
	return failure
}

// leadingUpTo quotes a test from its start to the statement of a frame. The assertions that held are left out,
// and of a long test the earliest lines.
func (s *sources) leadingUpTo(test project.TestResult, frame project.Frame, budget int) string {
	file := s.file(frame.Path)
	start := frame.Line
	if definition, ok := enclosing(file, frame.Line); ok {
		start = definition.Head
	}
	if test.Path == frame.Path && test.Line > 0 && test.Line <= frame.Line &&
		(start == frame.Line || test.Line > start) {
		start = test.Line
	}
	end := statementEnd(file, frame.Line)
	// What should have raised is on the next line.
	if end < len(file.Code) && strings.HasSuffix(strings.TrimSpace(file.Code[end-1]), ":") {
		end = statementEnd(file, end+1)
	}
	failed := numbers(frame.Line, end)
	before := withoutAssertions(file, numbers(start+1, frame.Line-1))
	// A comment or a docstring goes whole.
	isTooLong := func() bool { return size(file, before)+size(file, failed) > budget }
	for cut := false; len(before) > 0 && (isTooLong() || cut && file.IsProse(before[0])); cut = true {
		before = before[1:]
	}
	return tools.Clip(quote(frame.Path, file, slices.Compact(slices.Concat([]int{start}, before, failed))),
		2*testCodeBytes)
}

func withoutAssertions(file *outline.File, lines []int) (kept []int) {
	skipTo := 0
	for _, line := range lines {
		if line > skipTo && assertion().MatchString(file.Lines[line-1]) {
			skipTo = statementEnd(file, line)
		}
		if line > skipTo && strings.TrimSpace(file.Lines[line-1]) != "" {
			kept = append(kept, line)
		}
	}
	return kept
}

// statementEnd returns the line on which the brackets that open on first are closed.
func statementEnd(file *outline.File, first int) int {
	open := 0
	for line := first; line <= min(len(file.Code), first+longestStatement); line++ {
		open += outline.OpenBrackets(file.Code[line-1])
		if open <= 0 {
			return line
		}
	}
	return min(len(file.Code), first+longestStatement)
}

// enclosing returns the innermost function around a line. A short closure counts as lines of the function that has it.
func enclosing(file *outline.File, line int) (found outline.Definition, ok bool) {
	const closureLines = 12
	for _, d := range file.Definitions {
		if d.First <= line && line <= d.Last && !d.IsType && (!ok || d.Last-d.First >= closureLines) {
			found, ok = d, true
		}
	}
	return found, ok
}

// Text words the failure of a check for a model.
func (f Failure) Text(command string) string {
	title := "`" + command + "` fails"
	if f.Name != "" {
		title = "The test " + f.Name + " fails"
	}
	if f.Code == "" {
		return title + ":\n" + fenced("", cmp.Or(f.Message, "(no output)"))
	}
	text := title + ":\n" + fenced(f.Path, f.Code)
	if len(f.Values) > 0 {
		text += "\nwith " + listValues(f.Values)
	}
	return text + "\n" + fenced("", cmp.Or(f.Message, "(no message)"))
}
