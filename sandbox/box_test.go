package sandbox_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/sandbox"
)

// box is a real sandbox with shorthands that fail the test.
type box struct {
	*sandbox.Sandbox
	t   *testing.T
	dir string
}

func open(t *testing.T, change func(*sandbox.Config)) box {
	t.Helper()
	config := sandboxtest.Config(t)
	// No test may depend on the speed of the machine.
	config.Limits.Timeout = 3 * time.Minute
	if change != nil {
		change(&config)
	}
	if config.Engine == "kubernetes" {
		return openPod(t, config)
	}
	return box{sandboxtest.Open(t, config), t, config.Workspace}
}

// openPod copies the files at the top of the workspace into a Pod's own.
func openPod(t *testing.T, config sandbox.Config) box {
	t.Helper()
	dir := config.Workspace
	config.Workspace = ""
	b := box{sandboxtest.Open(t, config), t, ""}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		b.write(entry.Name(), string(content))
	}
	return b
}

func (b box) runWith(ctx context.Context, call sandbox.Call) sandbox.Result {
	b.t.Helper()
	result, err := b.Run(ctx, call)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func (b box) run(code string) sandbox.Result {
	b.t.Helper()
	return b.runWith(context.Background(), sandbox.Call{Code: code})
}

func (b box) shell(command string) sandbox.Result {
	b.t.Helper()
	return b.runWith(context.Background(), sandbox.Call{Language: sandbox.Bash, Code: command})
}

func (b box) succeeds(call sandbox.Call) sandbox.Result {
	b.t.Helper()
	result := b.runWith(context.Background(), call)
	if !result.Success {
		b.t.Fatalf("%s\nfailed with %d:\n%s%s", call.Code, result.ExitCode, result.Output, result.Error)
	}
	return result
}

func (b box) python(code string) string {
	b.t.Helper()
	return strings.TrimSpace(b.succeeds(sandbox.Call{Code: code}).Output)
}

func (b box) bash(command string) string {
	b.t.Helper()
	return strings.TrimSpace(b.succeeds(sandbox.Call{Language: sandbox.Bash, Code: command}).Output)
}

// stillWorks makes a call that has to fork.
func (b box) stillWorks() {
	b.t.Helper()
	equal(b.t, b.bash("echo $(echo alive)"), "alive")
}

// cancelOnOutput cancels the call once it has printed something.
func (b box) cancelOnOutput(code string) sandbox.Result {
	b.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	return b.runWith(ctx, sandbox.Call{Code: code, Stdout: onOutput(cancel)})
}

func (b box) write(name, content string) {
	b.t.Helper()
	if b.dir == "" {
		b.succeeds(sandbox.Call{Code: "import sys; open(sys.argv[1], 'w').write(sys.argv[2])", Args: []string{name, content}, Isolated: true})
		return
	}
	write(b.t, filepath.Join(b.dir, name), content)
}

func (b box) has(name string) bool {
	if b.dir == "" {
		return b.succeeds(sandbox.Call{Code: "import os, sys; print(os.path.lexists(sys.argv[1]))", Args: []string{name}, Isolated: true}).Output == "True\n"
	}
	_, err := os.Lstat(filepath.Join(b.dir, name))
	return err == nil
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func onOutput(f func()) writerFunc {
	once := sync.OnceFunc(f)
	return func(p []byte) (int, error) {
		once()
		return len(p), nil
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}

func notes(result sandbox.Result) string { return strings.Join(result.Notes, "\n") }

func killed(t *testing.T, result sandbox.Result, reason sandbox.KillReason, cause ...string) {
	t.Helper()
	if result.Success || !result.WasKilled || result.KillReason != reason || result.ExitCode == 0 {
		t.Errorf("want a kill for %s, got %q with exit code %d: %.2000s", reason, result.KillReason, result.ExitCode, result.Error)
	}
	contains(t, result.Cause, cause...)
	if !strings.HasSuffix(result.Error, result.Cause) {
		t.Errorf("Error %q does not end with the cause", result.Error)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
