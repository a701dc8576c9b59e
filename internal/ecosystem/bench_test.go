//go:build bench

package ecosystem_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/ecosystem"
	"sandpiper/internal/testkit/bench"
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
	var report ecosystem.Report
	request := ecosystem.Request{Command: command, Timeout: sandbox.MaxTimeout}
	traced, tracedClock := measure(func(box *metered) (err error) {
		report, err = ecosystem.Trace(t.Context(), box, os.DirFS(s.dir), request)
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
	bench.AtMost(t, "traced run / (3 × plain + 2 s), "+name, traced/(3*plain+2), 1, fmt.Sprintf(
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
	python.fill(t, files{
		"cart.py":      cartPy,
		"test_cart.py": "from cart import Cart\n" + many("def test_%d(): assert Cart([2, 3]).total(%d) <= 5"),
	})
	python.compare(t, "pytest", "pytest -q")

	golang := openProject(t, files{"go.mod": goMod})
	golang.fill(t, files{
		"go.mod": goMod, "cart.go": cartGo,
		"cart_test.go": "package cart\nimport \"testing\"\n" +
			many("func Test%d(t *testing.T) { if Total(5, %d) > 5 { t.Fail() } }"),
	})
	golang.compare(t, "go test", "go test ./...")

	node := openProject(t, files{"package.json": nodePackages})
	node.fill(t, files{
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
