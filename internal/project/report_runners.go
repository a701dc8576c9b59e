package project

import (
	"cmp"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
)

// notFound matches how sh, make, env and bash say that a program is missing.
var notFound = textutil.Pattern(`(?m)^(?:\S+: \d+: (\S+): not found|` +
	`make(?:\[\d+\])?: (\S+): No such file or directory|` +
	`(?:/usr/bin/)?env: .(\S+).: No such file or directory|` +
	`\S+: line \d+: (\S+): (?:command not found|No such file or directory|cannot execute: required file not found))$`)

// readRuns takes the lines that the hooks append to the file "runs": "start RUNNER" and "end RUNNER" around each run
// of a runner, "reordered RUNNER" and "missing PROGRAM".
func (r *TestReport) readRuns(runs string) {
	open := map[string]int{}
	for line := range strings.Lines(runs) {
		event, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		name = shorten(name, maxValueBytes)
		switch event {
		case "start":
			if _, ok := open[name]; !ok {
				r.Runners = append(r.Runners, name)
			}
			open[name]++
		case "end":
			open[name]--
		case "reordered":
			r.Reordered = true
		case "missing":
			r.Missing = cmp.Or(r.Missing, name)
		}
	}
	for _, count := range open {
		r.Incomplete = r.Incomplete || count > 0
	}
	r.Incomplete = r.Incomplete || slices.ContainsFunc(r.Tests, func(test TestResult) bool { return test.unfinished })
	switch {
	case r.ExitCode == 0:
		r.Missing = ""
	case r.Missing == "" && !r.anyFailed():
		// Behind make or npm, only the output tells. With a failed test, the words may be that test's.
		match := notFound().FindStringSubmatch(r.Output)
		if match != nil {
			r.Missing = shorten(cmp.Or(match[1:]...), maxValueBytes)
		}
	}
}
