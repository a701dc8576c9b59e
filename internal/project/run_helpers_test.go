package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/project"
	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

type ecosystemFiles map[string]string

// site is a real sandbox, with its workspace.
type site struct {
	box *sandbox.Sandbox
	dir string
}

func openSite(t *testing.T) site {
	config := sandboxtest.Config(t)
	return site{sandboxtest.Open(t, config), config.Workspace}
}

// openProject has the image that Sandpiper builds for these manifests, and a build cache.
func openProject(t *testing.T, manifests ecosystemFiles) site {
	dir := t.TempDir()
	site{dir: dir}.fill(t, manifests)
	return openImageOf(t, dir)
}

// openImageOf has the image of the project in dir, and an empty workspace.
func openImageOf(t *testing.T, dir string) site {
	config := sandboxtest.Config(t)
	w, err := workspace.Open(dir)
	must(t, err)
	defer w.Close()
	recipe, err := project.Detect(w, project.Options{})
	must(t, err)
	config.Engine, config.Project, config.Cache = "docker", recipe.Project(), t.TempDir()
	must(t, os.Chmod(config.Cache, 0o777))
	return site{sandboxtest.Open(t, config), config.Workspace}
}

// fill replaces all that is in the workspace, but for the folder that the image's packages are mounted on.
func (s site) fill(t *testing.T, content ecosystemFiles) {
	t.Helper()
	old, _ := filepath.Glob(filepath.Join(s.dir, "[^.]*"))
	for _, name := range old {
		if filepath.Base(name) != "node_modules" {
			must(t, os.RemoveAll(name))
		}
	}
	for name, text := range content {
		name = filepath.Join(s.dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o777))
		must(t, os.WriteFile(name, []byte(text), 0o666))
	}
}

func (s site) trace(t *testing.T, content ecosystemFiles, command string) project.TestReport {
	t.Helper()
	s.fill(t, content)
	report, err := project.TraceTests(t.Context(), s.box, os.DirFS(s.dir),
		project.TestRequest{Command: command, Timeout: 3 * time.Minute})
	must(t, err)
	return report
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// outcomes checks that the report has exactly these tests, and returns them by name.
func outcomes(t *testing.T, report project.TestReport, want results) map[string]project.TestResult {
	t.Helper()
	tests, wrong := map[string]project.TestResult{}, len(report.Tests) != len(want)
	for _, test := range report.Tests {
		tests[test.Name] = test
		wrong = wrong || want[test.Name] != test.Outcome
	}
	if wrong {
		t.Fatalf("want %v, got %+v\n%q\n%s", want, report.Tests, report.Notes, report.Output)
	}
	return tests
}

func covers(t *testing.T, test project.TestResult, path string, want ...int) {
	t.Helper()
	if !slices.Equal(test.Covered[path], want) {
		t.Errorf("%s: want the lines %v of %s, got %v", test.Name, want, path, test.Covered)
	}
}

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// show writes frames a line each, as in "cart.py:3 total: price=2, return=4".
func show(frames []project.Frame) string {
	var text strings.Builder
	for _, frame := range frames {
		var values []string
		for _, value := range frame.Values {
			values = append(values, value.Name+"="+value.Text)
		}
		fmt.Fprintf(&text, "%s:%d %s: %s\n", frame.Path, frame.Line, frame.Function, strings.Join(values, ", "))
	}
	return text.String()
}

func endsAt(t *testing.T, test project.TestResult, path string, line int) {
	t.Helper()
	last := len(test.Stack) - 1
	if last < 0 || test.Stack[last].Path != path || test.Stack[last].Line != line {
		t.Errorf("%s: want a stack that ends at %s:%d, got\n%s", test.Name, path, line, show(test.Stack))
	}
}

const (
	passed  = project.Passed
	failed  = project.Failed
	skipped = project.Skipped
)

type results = map[string]project.TestOutcome
