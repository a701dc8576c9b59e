//go:build bench

package project_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"sandpiper/internal/project"
	"sandpiper/internal/testkit"
	"sandpiper/sandbox"
)

// metered adds up the processor time of a sandbox's calls.
type metered struct {
	*sandbox.Sandbox
	seconds float64
}

func (m *metered) Run(ctx context.Context, call sandbox.Call) (sandbox.Result, error) {
	result, err := m.Sandbox.Run(ctx, call)
	m.seconds += result.ResourceUsage.CPUSeconds
	return result, err
}

// compare reports a traced run as a share of its budget: three times the plain run, plus 2 s. It counts processor
// time, since on a busy machine both runs take longer, but the 2 s do not.
// Only a plain run has warmed the caches, as on a copy of a workspace in which the tests have run.
func (s site) compare(t *testing.T, name, command string) {
	measure := func(run func(*metered) error) (processor, clock float64) {
		box, start := &metered{Sandbox: s.box}, time.Now()
		must(t, run(box))
		return box.seconds, time.Since(start).Seconds()
	}
	runPlain := func(box *metered) error {
		call := sandbox.Call{Language: sandbox.Bash, Code: command, Timeout: sandbox.MaxTimeout}
		_, err := box.Run(t.Context(), call)
		return err
	}
	measure(runPlain)
	plain, plainClock := measure(runPlain)
	var report project.TestReport
	request := project.TestRequest{Command: command, Timeout: sandbox.MaxTimeout}
	traced, tracedClock := measure(func(box *metered) (err error) {
		report, err = project.TraceTests(t.Context(), box, os.DirFS(s.dir), request)
		return err
	})
	covered := 0
	for _, test := range report.Tests {
		if len(test.Covered) > 0 {
			covered++
		}
	}
	if covered == 0 {
		t.Errorf("%s: no lines were recorded: %q\n%s", name, report.Notes, report.Output)
	}
	limit := 1.0
	if strings.HasPrefix(command, "go ") {
		limit = 2 // Go compiles the project again, for coverage
	}
	testkit.AtMost(t, "traced run / (3 × plain + 2 s), "+name, traced/(3*plain+2), limit, fmt.Sprintf(
		"%.1f s against %.1f s; by the clock %.1f s against %.1f s; lines of %d of %d tests",
		traced, plain, tracedClock, plainClock, covered, len(report.Tests)))
}

// many repeats a test 500 times, of which the 10 with the numbers 49, 99 and so on get a discount, and fail.
func many(format string) string {
	var text strings.Builder
	for n := range 500 {
		fmt.Fprintf(&text, format+"\n", n, n%50/49)
	}
	return text.String()
}

func TestBenchTraceAgainstAPlainRun(t *testing.T) {
	python := openSite(t)
	python.fill(t, ecosystemFiles{
		"cart.py":      cartPy,
		"test_cart.py": "from cart import Cart\n" + many("def test_%d(): assert Cart([2, 3]).total(%d) <= 5"),
	})
	python.compare(t, "pytest", "pytest -q")

	golang := openProject(t, ecosystemFiles{"go.mod": goMod})
	golang.fill(t, ecosystemFiles{
		"go.mod": goMod, "cart.go": cartGo,
		"cart_test.go": "package cart\nimport \"testing\"\n" +
			many("func Test%d(t *testing.T) { if Total(5, %d) > 5 { t.Fail() } }"),
	})
	golang.compare(t, "go test", "go test ./...")

	node := openProject(t, ecosystemFiles{"package.json": nodePackages})
	node.fill(t, ecosystemFiles{
		"cart.js": cartJS,
		"cart.test.js": requireCart + "const test = require('node:test'), assert = require('assert');\n" +
			many("test('%d', () => assert.ok(total(5, %d) <= 5));"),
	})
	node.compare(t, "node:test", "node --test")
}

// TASKS matches folders that `make eval TOOL=files` laid out, and CLONES holds the repositories that they came from.
func TestBenchTraceOnPastBugs(t *testing.T) {
	for _, pattern := range strings.Fields(os.Getenv("TASKS")) {
		tasks, err := filepath.Glob(pattern)
		must(t, err)
		for _, task := range tasks {
			t.Run(filepath.Base(task), func(t *testing.T) {
				s, command := openTask(t, task)
				s.compare(t, filepath.Base(task), command)
			})
		}
	}
}

func openTask(t *testing.T, task string) (s site, command string) {
	name := filepath.Base(task)
	s = openImageOf(t, filepath.Join(os.Getenv("CLONES"), name[:strings.LastIndex(name, "-")]))
	must(t, os.CopyFS(s.dir, os.DirFS(filepath.Join(task, "workspace"))))
	check, err := os.ReadFile(filepath.Join(task, "check.txt"))
	must(t, err)
	return s, strings.TrimSpace(string(check))
}

// plainAndHooked returns the processor time of a command by itself, and under Run with the reading of its report.
func (s site) plainAndHooked(t *testing.T, command string) (plain, hooked float64) {
	plain, hooked = math.Inf(1), math.Inf(1)
	for range 3 {
		result, err := s.box.Run(t.Context(), sandbox.Call{Language: sandbox.Bash, Code: command})
		must(t, err)
		seconds, _ := s.cost(t, command)
		plain, hooked = min(plain, result.ResourceUsage.CPUSeconds), min(hooked, seconds)
	}
	return plain, hooked
}

// cost returns the processor time of a Run, in the sandbox and in this process.
func (s site) cost(t *testing.T, command string) (float64, project.TestReport) {
	own := func() float64 {
		var usage syscall.Rusage
		must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	box, before := &metered{Sandbox: s.box}, own()
	request := project.TestRequest{Command: command, Timeout: sandbox.MaxTimeout}
	report, err := project.RunTests(t.Context(), box, os.DirFS(s.dir), request)
	must(t, err)
	return box.seconds + own() - before, report
}

// A suite has n tests in one file, each of which compares `got` with 1.
type suite struct {
	name, command, file, head, test string
	site                            site
}

func suites(t *testing.T) []suite {
	return []suite{
		{
			"unittest", "python -m unittest", "test_a.py", "import unittest\nclass A(unittest.TestCase):\n",
			"  def test_%d(self): self.assertEqual(%d, 1)\n", openSite(t),
		},
		{
			"go test", "go test -count=1 ./...", "a_test.go", "package a\nimport \"testing\"\n",
			"func Test%d(t *testing.T) { if got := %d; got != 1 { t.Error(got) } }\n",
			openProject(t, ecosystemFiles{"go.mod": goMod}),
		},
		{
			"node:test", "node --test", "a.test.js", nodeTest + "const assert = require('assert');\n",
			"test('%d', () => assert.equal(%d, 1));\n", openProject(t, ecosystemFiles{"package.json": nodePackages}),
		},
	}
}

func (s suite) fill(t *testing.T, n, got int) {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, s.test, i, got)
	}
	s.site.fill(t, ecosystemFiles{"go.mod": goMod, s.file: s.head + text.String()})
}

func TestBenchManyFailingTests(t *testing.T) {
	for _, s := range suites(t) {
		var costs []float64
		for _, n := range []int{800, 8000} {
			s.fill(t, n, 2)
			if s.name == "go test" {
				s.site.cost(t, s.command) // compiles
			}
			seconds, report := s.site.cost(t, s.command)
			if len(report.Tests) != n || report.Incomplete {
				t.Fatalf("%s: got %d of %d results: %q", s.name, len(report.Tests), n, report.Notes)
			}
			costs = append(costs, seconds)
		}
		testkit.AtMost(t, "8,000 failing tests / 800, "+s.name, costs[1]/costs[0], 12,
			fmt.Sprintf("%.2f s against %.2f s", costs[1], costs[0]))
	}
}

func TestBenchHooksAgainstAPlainRun(t *testing.T) {
	all := suites(t)
	withPytest := all[0]
	withPytest.name, withPytest.command = "pytest", pytest
	for _, s := range append(all, withPytest) {
		s.fill(t, 500, 1)
		plain, hooked := s.site.plainAndHooked(t, s.command)
		testkit.AtMost(t, "run with results / (1.25 × plain + 0.3 s), "+s.name, hooked/(1.25*plain+0.3), 1,
			fmt.Sprintf("%.2f s against %.2f s, for 500 tests", hooked, plain))
	}
}
