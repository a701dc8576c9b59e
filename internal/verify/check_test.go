package verify

import (
	"fmt"
	"strings"
	"testing"

	"sandpiper/internal/project"
	"sandpiper/sandbox/redact"
)

// runOf reads tests such as "a+ b- c? d!": passed, failed, skipped, and a file that could not be loaded.
func runOf(tests string) *Run {
	report := project.TestReport{Runners: []string{"pytest"}}
	for word := range strings.FieldsSeq(tests) {
		name, sign := word[:len(word)-1], word[len(word)-1]
		outcome := map[byte]project.TestOutcome{'+': project.Passed, '-': project.Failed, '?': project.Skipped, '!': project.Failed}[sign]
		report.Tests = append(report.Tests, project.TestResult{Name: name, Path: name[:1], Outcome: outcome, LoadError: sign == '!'})
		if outcome == project.Failed {
			report.ExitCode = 1
		}
	}
	return newRun(report)
}

func newRun(report project.TestReport) *Run {
	redactor, _ := redact.New(redact.Secrets, "")
	return NewRun("check", report, redactor)
}

func TestComparingRuns(t *testing.T) {
	for _, c := range []struct{ baseline, present, again, oldTests, want string }{
		{"a+ b- c-", "a- b+ c- d-", "", "", "fixed [b] broken [a d] lost []"},
		{"a+ b- c?", "a?", "", "", "fixed [] broken [] lost [a b]"},
		{"a+ b-", "a+ b+", "", "a+ b-", "fixed [] broken [] lost [b]"},
		{"a+ b+", "a+ b+", "", "a!", "fixed [] broken [] lost [a b]"},
		{"a+ b+", "c!", "", "", "fixed [] broken [c] lost []"},
		{"a!", "a1+", "", "a1+ a2-", "fixed [a] broken [] lost [a2]"},
		{"a! b+", "a1? b+", "", "", "fixed [] broken [] lost [a]"},
		{"a1+ b+", "a2+ b+", "a3+ b+", "", "fixed [] broken [] lost []"},
		{"a1+ a-", "a2+", "a3+", "", "fixed [] broken [] lost [a1 a]"},
	} {
		evidence := runs{baseline: runOf(c.baseline), present: runOf(c.present)}
		if c.again != "" {
			evidence.again = runOf(c.again)
		}
		if c.oldTests != "" {
			evidence.oldTests = runOf(c.oldTests)
		}
		tests := evidence.summary()
		if got := fmt.Sprint("fixed ", tests.Fixed, " broken ", tests.Broken, " lost ", tests.Lost); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestWhichRunsImproveOnAnother(t *testing.T) {
	crashed := runOf("a-")
	crashed.Incomplete = true
	hang := newRun(project.TestReport{TimedOut: true, Incomplete: true, ExitCode: 124})
	for name, c := range map[string]struct {
		kept, last *Run
		want       bool
	}{
		"one fewer":             {runOf("a- b- c+"), runOf("a+ b- c+"), true},
		"the same":              {runOf("a- c+"), runOf("a- c+"), false},
		"one for another":       {runOf("a- b+"), runOf("a+ b-"), false},
		"further with -x":       {runOf("a- c+"), runOf("a+ b- c+"), true},
		"it builds now":         {runOf("x!"), runOf("a-"), true},
		"it no longer builds":   {runOf("a- b-"), runOf("x!"), false},
		"past a panic":          {crashed, runOf("b-"), true},
		"a hang made a failure": {hang, runOf("a-"), false},
	} {
		if got := c.last.improvesOn(c.kept); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestOutputWithNoReportIsWholeAndPlain(t *testing.T) {
	prettier := "Checking formatting...\n" + strings.Repeat("[\x1b[33mwarn\x1b[39m] src/file.ts\n", 12) + "Code style issues found."
	text := newRun(project.TestReport{ExitCode: 1, Output: prettier}).Failures[0].Text
	if strings.Count(text, "[warn] src/file.ts") != 12 {
		t.Error(text)
	}

	filler := strings.Repeat("building something\n", 50_000)
	before := newRun(project.TestReport{ExitCode: 1, Output: filler + "FAILED old in 1.2s\n" + filler})
	same := newRun(project.TestReport{ExitCode: 1, Output: filler + "FAILED old in 3.4s\n" + filler})
	worse := newRun(project.TestReport{ExitCode: 1, Output: filler + "FAILED old in 1.2s\na.c:3: error: expected ;\n" + filler})
	added := worse.Beyond(before)
	if len(same.Beyond(before)) != 0 || len(added) != 1 {
		t.Fatal(added)
	}
	if text := added[0].Text; !strings.Contains(text, "a.c:3: error") || len(text) > failureBytes+10 {
		t.Error(text)
	}
}

func TestScriptsOfACheckAreFollowedButNotIntoTheProduct(t *testing.T) {
	files := map[string]string{
		"Makefile":       "test:\n\t@sh scripts/all.sh\n\tnpm test\n",
		"scripts/all.sh": "./half.sh 10 | scripts/compare.sh\n",
		"package.json":   `{"main": "test-runner.js", "scripts": {"test": "node check_all.js && node src/latest.js checksum.js"}}`,
	}
	scripts := scriptsOf("make test", func(file string) string { return files[file] })
	for file, want := range map[string]bool{
		"scripts/all.sh": true, "scripts/compare.sh": true, "check_all.js": true,
		"half.sh": false, "test-runner.js": false, "src/latest.js": false, "checksum.js": false,
	} {
		if scripts[file] != want {
			t.Errorf("%s: got %v", file, !want)
		}
	}
}
