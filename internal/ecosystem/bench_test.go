//go:build bench

package ecosystem_test

import (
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

// compare reports a traced run as a share of its budget: three times the plain run, plus 2 s.
// Both sides have run once before, so that Go's build cache is as warm for one as for the other.
func (s site) compare(t *testing.T, name, command string) {
	var report ecosystem.Report
	plain := func() {
		call := sandbox.Call{Language: sandbox.Bash, Code: command, Timeout: sandbox.MaxTimeout}
		_, err := s.box.Run(t.Context(), call)
		must(t, err)
	}
	traced := func() {
		var err error
		report, err = ecosystem.Trace(t.Context(), s.box, os.DirFS(s.dir), command, sandbox.MaxTimeout)
		must(t, err)
	}
	first := bench.Median(1, traced)
	var plains, traces []time.Duration
	for range 3 {
		plains, traces = append(plains, bench.Median(1, plain)), append(traces, bench.Median(1, traced))
	}
	covered := 0
	for _, test := range report.Tests {
		if len(test.Covered) > 0 {
			covered++
		}
	}
	if covered == 0 {
		t.Errorf("%s: no lines were recorded: %q\n%s", name, report.Notes, report.Output)
	}
	ours, theirs := bench.Middle(traces).Seconds(), bench.Middle(plains).Seconds()
	bench.AtMost(t, "traced run / (3 × plain + 2 s), "+name, ours/(3*theirs+2), 1, fmt.Sprintf(
		"%.1f s against %.1f s, at first %.1f s; lines of %d of %d tests",
		ours, theirs, first.Seconds(), covered, len(report.Tests)))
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
