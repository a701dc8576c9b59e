// Package e2e drives the built program as a user does: in a terminal, against a scripted model server and the real sandbox.
package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/testkit"
	"sandpiper/internal/testkit/llmtest"
)

var binary string

func TestMain(m *testing.M) { testkit.MainWithBinary(m, &binary) }

// user has a home, a project and a model server of their own.
type user struct {
	t                 *testing.T
	binary, home, dir string
	server            *llmtest.Server
	env               []string
}

func newUser(t *testing.T, steps ...llmtest.Step) *user {
	return newUserOn(t, llmtest.Ollama, steps...)
}

func newUserOn(t *testing.T, protocol llmtest.Protocol, steps ...llmtest.Step) *user {
	t.Parallel()
	return serialUser(t, protocol, steps...)
}

func serialUser(t *testing.T, protocol llmtest.Protocol, steps ...llmtest.Step) *user {
	u := &user{t: t, binary: binary, home: t.TempDir(), dir: t.TempDir(), server: llmtest.Start(t, protocol, steps...)}
	u.env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"XDG_CONFIG", "XDG_STATE", "XDG_CACHE", "SANDBOX_", "SANDPIPER_", "NO_COLOR", "TMUX"}, func(p string) bool { return strings.HasPrefix(entry, p) })
	})
	if home, err := os.UserHomeDir(); err == nil && os.Getenv("DOCKER_CONFIG") == "" {
		u.env = append(u.env, "DOCKER_CONFIG="+filepath.Join(home, ".docker")) // the engine may be named by a context
	}
	u.env = append(u.env, "HOME="+u.home, "OLLAMA_HOST="+u.server.URL)
	return u
}

func bothProtocols(t *testing.T, test func(*testing.T, llmtest.Protocol)) {
	t.Parallel()
	for _, protocol := range []llmtest.Protocol{llmtest.Ollama, llmtest.OpenAI} {
		t.Run(string(protocol), func(t *testing.T) { test(t, protocol) })
	}
}

func (u *user) command(args ...string) *exec.Cmd {
	command := exec.Command(u.binary, args...)
	command.Dir, command.Env = u.dir, u.env
	return command
}

type ran struct {
	t              *testing.T
	stdout, stderr string
	status         int
}

func (u *user) run(args ...string) ran { return u.pipe("", args...) }

func (u *user) pipe(input string, args ...string) ran {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	command := u.command(args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		u.t.Fatal(err)
	}
	return ran{u.t, stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// gives checks the status, and that each text was printed on either stream.
func (r ran) gives(status int, texts ...string) ran {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("status %d, want %d:\n%s%s", r.status, status, r.stdout, r.stderr)
	}
	contains(r.t, r.stdout+r.stderr, texts...)
	return r
}

func (r ran) json() (object map[string]json.RawMessage) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &object); err != nil {
		r.t.Fatalf("%v:\n%s%s", err, r.stdout, r.stderr)
	}
	return object
}

type screen struct{ *testkit.Terminal }

func (u *user) open(args ...string) screen {
	u.t.Helper()
	s := screen{testkit.StartTerminal(u.t, u.command(args...), 160, 45, testkit.Patience(3*time.Minute))}
	s.Shows("Conversation", "Tool calls", "Workspace")
	return s
}

func (s screen) say(text string) {
	s.Paste(text)
	s.Press("enter")
}

// answer waits until a card or question takes keys, which is when it shows them.
func (s screen) answer(hint string, keys ...string) {
	s.Shows(hint)
	s.Press(keys...)
}

func (s screen) quit(t *testing.T) {
	t.Helper()
	s.say("/quit")
	if status := s.Wait(); status != 0 || !s.Restored() {
		t.Fatalf("status %d", status)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func (u *user) write(name, text string) { write(u.t, filepath.Join(u.dir, name), text) }

func (u *user) configure(text string) {
	write(u.t, filepath.Join(u.home, ".config/sandpiper/config.toml"), text)
}

const missing = "(missing)"

func read(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return missing
	}
	return string(data)
}

func (u *user) read(name string) string { return read(filepath.Join(u.dir, name)) }

func (u *user) holds(name, want string) {
	u.t.Helper()
	if got := u.read(name); got != want {
		u.t.Fatalf("%s holds %q, want %q", name, got, want)
	}
}

// heard is the whole of the last request.
func (u *user) heard() string {
	requests := u.server.Requests()
	return string(requests[len(requests)-1].Body)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("missing %q in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Fatalf("found %q in:\n%s", part, text)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

// containers lists the containers that have the workspace mounted.
func (u *user) containers() string {
	out, err := exec.Command("docker", "ps", "--all", "--quiet", "--filter", "volume="+u.dir).CombinedOutput()
	if err != nil {
		u.t.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

func python(code string) llmtest.Step {
	return llmtest.Calls(llmtest.Call("python", map[string]any{"code": code}))
}

func writes(path, content string) llmtest.Step {
	return llmtest.Calls(llmtest.Call("write_file", map[string]any{"path": path, "content": content}))
}
