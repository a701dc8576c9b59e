// Package enginetest helps the tests of the engines, which work below the runner.
package enginetest

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/testkit"
	"sandpiper/sandbox/internal/engine"
)

// Opener is an engine package's Open.
type Opener func(context.Context, engine.Spec) (engine.Engine, error)

// Spec has the repository's compose file, with each old text replaced by the new one after it,
// and a temporary workspace.
func Spec(t testing.TB, oldNew ...string) engine.Spec {
	t.Helper()
	compose, err := os.ReadFile(testkit.SourcePath("docker-compose.yml"))
	Must(t, err)
	dockerfile, err := os.ReadFile(testkit.SourcePath("Dockerfile.sandbox"))
	Must(t, err)
	for ; len(oldNew) > 0; oldNew = oldNew[2:] {
		if !bytes.Contains(compose, []byte(oldNew[0])) {
			t.Fatalf("the compose file has no %q", oldNew[0])
		}
		compose = bytes.Replace(compose, []byte(oldNew[0]), []byte(oldNew[1]), 1)
	}
	workspace, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	guarded := func() engine.Guarded { return engine.Guarded{Protected: []string{".git", ".sandpiper"}} }
	return engine.Spec{Workspace: workspace, Compose: compose, Dockerfile: dockerfile, Guarded: guarded}
}

// Places in the compose file for Spec to replace: one takes a key of the service, the other a volume.
const (
	MoreKeys    = "# runtime: runsc"
	MoreVolumes = "# - ~/datasets:/data:ro"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Fails expects an error that holds every part.
func Fails(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("want an error with %q", parts)
	}
	Holds(t, err.Error(), parts...)
}

// Holds expects every part in text.
func Holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// Write makes a file and its folders, and returns its path.
func Write(t testing.TB, dir, name, text string) string {
	t.Helper()
	name = filepath.Join(dir, name)
	Must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	Must(t, os.WriteFile(name, []byte(text), 0o644))
	return name
}

// Open opens an engine that is closed when the test ends.
func Open(t testing.TB, open Opener, spec engine.Spec) engine.Engine {
	t.Helper()
	e, err := open(t.Context(), spec)
	Must(t, err)
	t.Cleanup(func() { Must(t, e.Close()) })
	return e
}

// Run runs a shell script in a new instance, and returns both of its streams.
func Run(t testing.TB, e engine.Engine, script string) (string, engine.Info) {
	t.Helper()
	instance, err := e.Start(t.Context(), []string{"sh", "-c", "exec 2>&1; " + script})
	Must(t, err)
	defer instance.Close()
	output, err := io.ReadAll(instance)
	Must(t, err)
	return string(output) + instance.Stderr(), instance.Info()
}

// Await polls until a condition holds.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
