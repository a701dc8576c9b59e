package service_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/sandbox"
	"sandpiper/sandbox/service"
)

func TestCallsAreScreenedRunAndRedacted(t *testing.T) {
	s := start(t, nil)
	input := `[true,null,12345678901234567890123,"é"]`
	r := s.post(`{"tool_name": "python", "code": "print(6 * 7)\nresult = INPUT_DATA", "input": ` + input + `}`)
	if data := strings.ReplaceAll(string(r.Data), `\u00e9`, "é"); !r.Success || r.Output != "42\n" || data != input {
		t.Errorf("python: %+v, data %s", r, r.Data)
	}
	r = s.post(body("bash", "echo hi; exit 3"))
	if r.status != 200 || r.Success || r.ExitCode != 3 || r.Output != "hi\n" {
		t.Errorf("bash: %+v", r)
	}
	r = s.post(body("python", "print('ran')\nfrom os import system as s\ns('true')"))
	if r.status != 200 || r.Success || !r.Blocked || r.Output != "" || !strings.Contains(r.Error, "line 3: starts a process") {
		t.Errorf("blocked: %+v", r)
	}
	r = s.post(body("python", "def f(:"))
	if r.Blocked || !strings.Contains(r.Error, "SyntaxError") {
		t.Errorf("syntax: %+v", r)
	}
	r = s.post(`{"code": "while True: pass", "timeout": 0.1}`)
	if r.KillReason != sandbox.KilledTimeout {
		t.Errorf("timeout: %+v", r)
	}
	r = s.post(body("python", "import sys\nprint('at 192.0.2.7')\nprint('pg://u:hunter2@h', file=sys.stderr)\nresult = {'token': 'hunter2'}"))
	for _, text := range []string{r.Output, r.Error, string(r.Data)} {
		if !strings.Contains(text, "[REDACTED:") || strings.Contains(text, "hunter2") || strings.Contains(text, "192.0") {
			t.Errorf("not redacted: %q", text)
		}
	}

	lines := s.logged()
	if len(lines) != 6 || lines[2]["blocked"] != true || lines[5]["id"] != r.header.Get("X-Request-Id") {
		t.Fatalf("logged %v", lines)
	}
	var fixture map[string]any
	data, _ := os.ReadFile("testdata/log-v1.json")
	if err := json.Unmarshal(data, &fixture); err != nil {
		t.Fatal(err)
	}
	if got, want := slices.Sorted(maps.Keys(lines[0])), slices.Sorted(maps.Keys(fixture)); !slices.Equal(got, want) {
		t.Errorf("a log line has %v, want %v", got, want)
	}
}

func TestBadRequestsRunNothing(t *testing.T) {
	s := start(t, func(c *service.Config) { c.Workers = 1 })
	good := body("python", "1")
	for _, c := range []struct {
		status       int
		says         string
		route, body  string
		header, with string
	}{
		{401, "Bearer", "POST /execute", good, "Authorization", ""},
		{401, "Bearer", "POST /execute", good, "Authorization", "Bearer " + token + "x"},
		{401, "Bearer", "POST /execute", good, "Authorization", "Basic " + token},
		{403, "browsers", "POST /execute", good, "Origin", "null"},
		{403, "browsers", "GET /healthz", "", "Origin", s.url},
		{200, "", "GET /healthz", "", "Authorization", ""},
		{status: 404, says: "/execute", route: "GET /"},
		{status: 405, says: "POST", route: "GET /execute"},
		{status: 413, says: "1 MiB", body: body("python", strings.Repeat("#", 1<<20+1))},
		{status: 413, says: "13 MiB", body: good + strings.Repeat(" ", 13<<20)},
		{status: 413, says: "8 MiB", body: withFiles("1", sent{"a": make([]byte, 8<<20), "b": {0}})},
		{status: 413, says: "256", body: `{"code": "1", "files": [` + strings.Repeat(`{},`, 256) + `{}]}`},
		{status: 400, says: "inside the workspace", body: withFiles("1", sent{"../a": nil})},
		{status: 400, says: "inside the workspace", body: withFiles("1", sent{"/tmp/a": nil})},
		{status: 400, says: "inside the workspace", body: withFiles("1", sent{`data\a`: nil})},
		{status: 400, says: "inside the workspace", body: withFiles("1", sent{"": nil})},
		{status: 400, says: "drive letter", body: withFiles("1", sent{"C:/a": nil})},
		{status: 400, says: `"files.path" cannot`, body: `{"code": "1", "files": [{"path": 1}]}`},
		{status: 400, says: `"content"`, body: `{"code": "1", "files": [{"path": "a", "content": ""}]}`},
		{status: 400, says: "255 a name", body: withFiles("1", sent{strings.Repeat("é", 128): nil})},
		{status: 400, says: "cannot both exist", body: withFiles("1", sent{"a": nil, "a/b": nil})},
		{status: 400, says: "cannot both exist", body: withFiles("1", sent{"a": nil, "./a": nil})},
		{status: 400, says: `either "text" or`, body: `{"code": "1", "files": [{"path": "a"}]}`},
		{status: 400, says: "illegal base64", body: `{"code": "1", "files": [{"path": "a", "base64": "a,b"}]}`},
		{status: 400, says: "a list such as", body: `{"code": "1", "files": {"a": "b"}}`},
		{status: 400, says: "true or false", body: `{"code": "1", "return_files": ["a"]}`},
		{status: 405, says: "GET /metrics", route: "POST /metrics"},
		{200, "", "GET /metrics", "", "Authorization", ""},
		{200, "", "GET /openapi.json", "", "Authorization", ""},
		{status: 400, says: "bad JSON", body: `{"code": `},
		{status: 400, says: "bad JSON"},
		{status: 400, says: "not an object", body: `[]`},
		{status: 400, says: "more data after", body: good + "}"},
		{status: 400, says: `"cod"`, body: `{"cod": "1"}`},
		{status: 400, says: "missing", body: `{}`},
		{status: 400, says: "UTF-8", body: "{\"code\": \"\xe9\"}"},
		{status: 400, says: "python or bash", body: body("ruby", "1")},
		{status: 400, says: "python only", body: `{"tool_name": "bash", "code": "ls", "input": 1}`},
		{status: 400, says: "600", body: `{"code": "1", "timeout": 601}`},
		{status: 400, says: "is a number", body: `{"code": "1", "timeout": "5s"}`},
	} {
		if c.route == "" {
			c.route = "POST /execute"
		}
		if c.header == "" {
			c.header = "Accept"
		}
		method, path, _ := strings.Cut(c.route, " ")
		if r := s.send(t.Context(), method, path, c.body, c.header, c.with); r.status != c.status || !strings.Contains(r.Error, c.says) {
			t.Errorf("%s %.40s %s: got %d %q", c.route, c.body, c.with, r.status, r.Error)
		}
	}
	if lines := s.logged(); len(lines) > 0 {
		t.Errorf("logged %v", lines)
	}
}

func TestNoRequestSeesAnothersFilesOrState(t *testing.T) {
	var workspace string
	s := start(t, func(c *service.Config) {
		c.Workers, c.Screen, c.Sandbox.KeepState, workspace = 1, "advise", true, c.Sandbox.Workspace
		c.Sandbox.Cache = t.TempDir()
		if err := os.Chmod(c.Sandbox.Cache, 0o777); err != nil {
			t.Fatal(err)
		}
	})
	const code = `import os
places = ["/workspace/mark", "/tmp/mark", "/dev/shm/mark", "/cache/mark"]
print([p for p in places if os.path.exists(p)], "seen" in dir())
seen = [open(p, "w").close() for p in places if os.access(os.path.dirname(p), os.W_OK)]
assert len(seen) >= 2`
	for range 2 {
		if r := s.post(body("python", code)); !r.Success || r.Output != "[] False\n" || len(r.Findings) == 0 {
			t.Errorf("got %+v", r)
		}
	}
	if _, err := os.Stat(filepath.Join(workspace, "mark")); err == nil {
		t.Error("a request wrote to the host")
	}
}

func TestAFullQueueAndAClientThatHangsUp(t *testing.T) {
	g := newGate(t)
	s := start(t, func(c *service.Config) { g.allow(c); c.Workers, c.Queue = 1, 2 })
	first, hangUpFirst := context.WithCancel(t.Context())
	second, hangUpSecond := context.WithCancel(t.Context())
	defer hangUpFirst()
	g.hold(first, s)
	s.later(second, body("python", "1"))
	third := s.later(t.Context(), body("python", "print(3)"))
	s.awaitRequests(3)
	if r := s.post(body("python", "1")); r.status != 429 || r.header.Get("Retry-After") == "" {
		t.Errorf("past the queue: %+v", r)
	}
	hangUpSecond()
	s.await("the waiting call's end", func() bool { return len(s.logged()) == 1 })
	hangUpFirst()
	if r := <-third; r.Output != "3\n" {
		t.Errorf("after the hang-ups: %+v", r)
	}
	s.await("the log", func() bool { return len(s.logged()) == 3 })
	if lines := s.logged(); lines[0]["kill_reason"] != "cancelled" || lines[1]["kill_reason"] != "cancelled" || lines[1]["connections"] == nil {
		t.Errorf("logged %v", lines)
	}
}

func TestDrainFinishesRunningAndWaitingCalls(t *testing.T) {
	g := newGate(t)
	s := start(t, g.allow)
	// Both wait at the gate at once, so they run in parallel.
	replies := []<-chan reply{g.hold(t.Context(), s), g.hold(t.Context(), s), s.later(t.Context(), body("bash", "echo through"))}
	s.awaitRequests(3)
	s.drain()
	s.await("the listener to close", func() bool { return s.send(t.Context(), "GET", "/healthz", "").status == 0 })
	g.open()
	for _, done := range replies {
		if r := <-done; r.Output != "through\n" {
			t.Errorf("got %+v", r)
		}
	}
	if err := s.wait(); err != nil {
		t.Error(err)
	}
}

func TestTheServiceRecoversWhenContainersStartAgain(t *testing.T) {
	file := filepath.Join(t.TempDir(), "docker-compose.yml")
	write := func(name string, data []byte) {
		if err := os.WriteFile(filepath.Join(filepath.Dir(file), name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	config := sandboxtest.Config(t)
	write("docker-compose.yml", config.Compose)
	write("Dockerfile.sandbox", config.Dockerfile)
	s := start(t, func(c *service.Config) { c.Workers, c.Sandbox.ComposeFile = 1, file })
	write("docker-compose.yml", []byte("services: ["))
	if r := s.post(body("bash", "true")); !r.Success {
		t.Errorf("the warm container: %+v", r)
	}
	if r := s.post(body("bash", "true")); r.status != 503 || s.send(t.Context(), "GET", "/healthz", "").status != 503 {
		t.Errorf("with no container: %+v", r)
	}
	write("docker-compose.yml", config.Compose)
	s.await("health", func() bool { return s.send(t.Context(), "GET", "/healthz", "").status == 200 })
	if r := s.post(body("bash", "true")); !r.Success {
		t.Errorf("afterwards: %+v", r)
	}
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	for says, adjust := range map[string]func(*service.Config){
		"token": func(c *service.Config) { c.Token = "" },
		"not read-only; fix that, or leave out --reuse": func(c *service.Config) {
			c.Reuse, c.Sandbox.Compose = true, sandboxtest.Replace(t, c.Sandbox.Compose, "read_only: true", "")
		},
		"block or off": func(c *service.Config) { c.Screen = "yes" },
		"writable mount /a": func(c *service.Config) {
			c.Sandbox.Mounts = []sandbox.Mount{{Host: t.TempDir(), Inside: "/a", Writable: true}}
		},
		"writable mount /b": func(c *service.Config) {
			c.Sandbox.Compose = sandboxtest.Replace(t, c.Sandbox.Compose, "    volumes:\n", "    volumes:\n      - "+t.TempDir()+":/b\n")
		},
	} {
		ctx, stop := context.WithCancel(t.Context())
		config := service.Config{Sandbox: sandboxtest.Config(t), Token: token, Ready: stop}
		adjust(&config)
		if err := service.Serve(ctx, listen(t), config); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want an error about %s, got %v", says, err)
		}
		stop()
	}
}

func TestThirtyTwoClientsEachGetTheirOwnAnswer(t *testing.T) {
	const clients = 32
	s := start(t, func(c *service.Config) { c.Workers = 0 })
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	var all sync.WaitGroup
	for n := range clients {
		all.Go(func() {
			r := s.send(ctx, "POST", "/execute", fmt.Sprintf(`{"code": "print(%d)\nresult = INPUT_DATA ** 2", "input": %d}`, n, n))
			if r.status != 200 || r.Output != fmt.Sprintln(n) || string(r.Data) != fmt.Sprint(n*n) {
				t.Errorf("client %d got %+v", n, r)
			}
		})
	}
	all.Wait()
	if n := len(s.logged()); n != clients {
		t.Errorf("%d lines were logged", n)
	}
}
