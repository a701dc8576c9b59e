package service_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/sandbox"
	"sandpiper/sandbox/service"
)

const token = "test-token"

// running is a service on a loopback port, with real containers.
type running struct {
	t   *testing.T
	url string
	// drain is the signal to stop; wait returns what Serve did.
	drain func()
	wait  func() error

	mu  sync.Mutex
	log bytes.Buffer
}

type reply struct {
	sandbox.Result
	Blocked  bool
	Findings []sandbox.Finding
	Files    []returned
	Requests int
	status   int
	header   http.Header
	raw      []byte
}

type returned struct {
	Path     string
	Base64   []byte
	Redacted bool
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func start(t *testing.T, adjust func(*service.Config)) *running {
	t.Helper()
	l := listen(t)
	ctx, cancel := context.WithCancel(context.Background())
	s := &running{t: t, url: "http://" + l.Addr().String(), drain: cancel}
	ready, stopped := make(chan struct{}), make(chan error, 1)
	config := service.Config{Sandbox: sandboxtest.Config(t), Token: token, Workers: 2, Log: s, Ready: func() { close(ready) }}
	if adjust != nil {
		adjust(&config)
	}
	go func() { stopped <- service.Serve(ctx, l, config) }()
	select {
	case <-ready:
	case err := <-stopped:
		t.Fatal(err)
	}
	s.wait = sync.OnceValue(func() error { return <-stopped })
	t.Cleanup(func() {
		cancel()
		if err := s.wait(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func (s *running) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(p)
}

func (s *running) logged() (lines []map[string]any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for line := range strings.Lines(s.log.String()) {
		var entry map[string]any
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			s.t.Errorf("log line %q: %v", line, err)
		}
		lines = append(lines, entry)
	}
	return lines
}

// send holds every exchange to the OpenAPI document, and gives status 0 when no answer came. Headers are pairs of name and value.
func (s *running) send(ctx context.Context, method, path, body string, headers ...string) reply {
	req, _ := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return reply{Result: sandbox.Result{Error: err.Error()}}
	}
	defer resp.Body.Close()
	r := reply{status: resp.StatusCode, header: resp.Header}
	r.raw, err = io.ReadAll(resp.Body)
	if err == nil && resp.Header.Get("Content-Type") == "application/json" {
		err = json.Unmarshal(r.raw, &r)
	}
	if err == nil {
		err = service.CheckAgainstOpenAPI(method, path, body, resp, r.raw)
	}
	if err != nil {
		s.t.Errorf("%s %s: %v", method, path, err)
	}
	return r
}

func (s *running) post(body string) reply { return s.send(s.t.Context(), "POST", "/execute", body) }

func body(tool, code string) string {
	data, _ := json.Marshal(map[string]any{"tool_name": tool, "code": code, "timeout": 600})
	return string(data)
}

// later sends a request and returns where its reply will arrive.
func (s *running) later(ctx context.Context, body string) <-chan reply {
	done := make(chan reply, 1)
	go func() { done <- s.send(ctx, "POST", "/execute", body) }()
	return done
}

func (s *running) await(what string, holds func() bool) {
	s.t.Helper()
	poll, deadline := time.Tick(5*time.Millisecond), time.After(2*time.Minute)
	for !holds() {
		select {
		case <-poll:
		case <-deadline:
			s.t.Fatalf("still waiting for %s", what)
		}
	}
}

func (s *running) awaitRequests(n int) {
	s.t.Helper()
	s.await(fmt.Sprint(n, " requests"), func() bool { return s.send(s.t.Context(), "GET", "/healthz", "").Requests == n })
}

// gate is an allowed host on loopback, which lets a test know that a call is running and hold it there.
type gate struct {
	host    string
	entered chan struct{}
	open    func()
}

func newGate(t *testing.T) *gate {
	opened, open := context.WithCancel(t.Context())
	g := &gate{entered: make(chan struct{}, 8), open: open}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		g.entered <- struct{}{}
		<-opened.Done()
		_, _ = io.WriteString(w, "through")
	}))
	t.Cleanup(server.Close)
	g.host = server.Listener.Addr().String()
	return g
}

func (g *gate) allow(c *service.Config) { c.Screen, c.Sandbox.AllowHosts = "off", []string{g.host} }

// hold starts a call and returns once it waits at the gate.
func (g *gate) hold(ctx context.Context, s *running) <-chan reply {
	s.t.Helper()
	done := s.later(ctx, body("python", "import urllib.request as u\nprint(u.urlopen('http://"+g.host+"').read().decode())"))
	select {
	case <-g.entered:
	case r := <-done:
		s.t.Fatalf("the call never reached the gate: %+v", r)
	}
	return done
}
