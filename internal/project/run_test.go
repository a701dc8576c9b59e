package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/project"
	"sandpiper/internal/testkit/sandboxtest"
)

func TestACheckWithNoReportSaysWhy(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	for command, want := range map[string]string{
		"echo '1 passed'":       "status 0 and reported no test",
		"exit 3 | cat":          "status 3 and reported no test",
		"no-such-runner --fast": "not in the sandbox",
	} {
		report := s.trace(t, nil, command)
		outcomes(t, report, nil)
		says(t, strings.Join(report.Notes, "\n"), want)
	}
}

func TestAReportIsHeldToTheWorkspace(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	outside := t.TempDir()
	must(t, os.WriteFile(filepath.Join(outside, "secret.py"), []byte("a\nb\n"), 0o600))
	var frames []string
	absolute := filepath.Join(outside, "secret.py")
	for _, name := range []string{"../secret.py", absolute, "link/secret.py", "pipe.py", "missing.py", "own.py"} {
		frames = append(frames, fmt.Sprintf(`{"path": %q, "line": 1}`, name))
	}
	forged := "no record\n" + `{"name": "odd", "outcome": "splendid"}` + "\n" +
		`{"name": "t", "outcome": "failed", "load_error": true, "path": "../x", "line": 7, ` +
		`"covered": {"own.py": [2, 99, -1, 1, 2], "link/secret.py": [1]}, ` +
		`"message": "` + strings.Repeat("é", 50_000) + `", "stack": [` + strings.Join(frames, ",") + "]}\n"
	report := s.trace(t, ecosystemFiles{"own.py": "a\nb\n", "report": forged},
		"mkfifo pipe.py; ln -s "+outside+` link; cp report "$SANDPIPER_TESTS/python/"; exit 1`)
	test := outcomes(t, report, results{"t": failed})["t"]
	covers(t, test, "own.py", 1, 2)
	if show(test.Stack) != "own.py:1 : \n" || len(test.Covered) != 1 || test.Path != "" || len(test.Message) > 8000 {
		t.Errorf("got %.500v", test)
	}

	report = s.trace(t, nil, `head -c 40M /dev/zero > "$SANDPIPER_TESTS/python/report"`)
	says(t, strings.Join(report.Notes, "\n"), "cut at 32 MB")
}

func TestTheCheckIsHeldToTheAllowList(t *testing.T) {
	t.Parallel()
	config := sandboxtest.Config(t)
	config.AllowCommands = []string{"pytest"}
	box := sandboxtest.Open(t, config)
	_, err := project.RunTests(t.Context(), box, os.DirFS(config.Workspace),
		project.TestRequest{Command: "touch made", Timeout: time.Minute})
	_, missing := os.Stat(filepath.Join(config.Workspace, "made"))
	if err == nil || !strings.Contains(err.Error(), "touch") || missing == nil {
		t.Errorf("the command was not refused: %v", err)
	}
}

func TestRunRecordsNoLinesAndRunsOnce(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	s.fill(t, ecosystemFiles{"test_a.py": "import unittest\nclass A(unittest.TestCase):\n  def test_a(self): self.fail()\n"})
	report, err := project.RunTests(t.Context(), s.box, os.DirFS(s.dir),
		project.TestRequest{Command: "echo >>runs; python -m unittest", Timeout: time.Minute})
	must(t, err)
	test := outcomes(t, report, results{"test_a.py::A::test_a": failed})["test_a.py::A::test_a"]
	runs, _ := os.ReadFile(filepath.Join(s.dir, "runs"))
	if test.Covered != nil || len(test.Stack) != 1 || len(runs) != 1 {
		t.Errorf("got %+v in %d runs", test, len(runs))
	}
}

func TestATestThatEndsDifferentlyAloneGetsNoLines(t *testing.T) {
	t.Parallel()
	report := openSite(t).trace(t, ecosystemFiles{
		"test_order.py": "seen = []\ndef test_a(): seen.append(1)\ndef test_b(): assert not seen\n",
	}, "pytest")
	tests := outcomes(t, report, results{"test_order.py::test_a": passed, "test_order.py::test_b": failed})
	says(t, strings.Join(report.Notes, "\n"), "1 test that ended differently")
	covers(t, tests["test_order.py::test_b"], "test_order.py")
}

func TestACheckIsGuardedLikeAnyCall(t *testing.T) {
	t.Parallel()
	config := sandboxtest.Config(t)
	config.Fresh, config.AllowImports = true, []string{"math"}
	s := site{sandboxtest.Open(t, config), config.Workspace}
	s.expect(t, run{command: "touch /tmp/left", passes: true})
	s.expect(t, run{command: "test ! -e /tmp/left", passes: true})
}
