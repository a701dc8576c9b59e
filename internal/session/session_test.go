package session

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/internal/workspace"
)

// agreeable allows every call and takes every first choice.
type agreeable struct{}

func (agreeable) Approve(context.Context, conversation.Offer) (conversation.Decision, error) {
	return conversation.Decision{Verdict: conversation.Allow}, nil
}
func (agreeable) Ask(context.Context, conversation.Question) (int, error) { return 0, nil }
func (agreeable) Show(conversation.Event)                                 {}

// start runs a session until quit, which waits for its end.
func start(t *testing.T, server, key string) (s *Session, quit func()) {
	options := newOptions(t, server)
	options.Key = key
	return startWith(t, options, agreeable{})
}

// newOptions has an empty workspace and homes of its own.
func newOptions(t *testing.T, server string) Options {
	if home, err := os.UserHomeDir(); err == nil && os.Getenv("DOCKER_CONFIG") == "" {
		t.Setenv("DOCKER_CONFIG", filepath.Join(home, ".docker")) // the engine may be named by a context
	}
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	box := sandboxtest.FastConfig(t)
	folder, err := workspace.Open(box.Workspace)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { folder.Close() })
	return Options{Interactive: true, Setup: environment.Setup{
		Files: environment.Files{Compose: box.Compose, Dockerfile: box.Dockerfile}, Workspace: folder,
		Config: config.Config{Server: server, Sandbox: box.Engine, Approve: "ask", MaxSteps: 10},
	}}
}

func startWith(t *testing.T, options Options, user conversation.User) (s *Session, quit func()) {
	s = New(options, user)
	life, end := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- s.Run(life) }()
	quit = sync.OnceFunc(func() {
		end()
		if <-ended != nil {
			t.Error(context.Cause(s.life.ctx))
		}
	})
	t.Cleanup(quit)
	return s, quit
}

func TestKeyGoesOnlyToTheServerThatTheRunBeganWith(t *testing.T) {
	first, other := llmtest.Start(t, llmtest.OpenAI, llmtest.Always(llmtest.Says("a"))), llmtest.Start(t, llmtest.OpenAI, llmtest.Always(llmtest.Says("b")))
	first.Configure(func(o *llmtest.Options) { o.Key = "sesame" })
	target, _ := url.Parse(other.URL)
	var leaked atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			leaked.Store(true)
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer front.Close()
	s, _ := start(t, first.URL, "sesame")
	for _, text := range []string{"hi", "/model " + front.URL, "hi", "/model " + llmtest.Model, "hi", "/model " + first.URL + "/v1", "hi"} {
		if err := s.Submit(t.Context(), text); err != nil {
			t.Fatal(text, err)
		}
	}
	if leaked.Load() || len(first.Requests()) != 2 || len(other.Requests()) != 2 {
		t.Error(leaked.Load(), len(first.Requests()), len(other.Requests()))
	}
}

// This one is at its best under -race.
func TestSubmittingStoppingAndQuittingAtOnce(t *testing.T) {
	var files atomic.Int64
	server := llmtest.Start(t, llmtest.Ollama, llmtest.Always(llmtest.Func(func(r llmtest.Request) llmtest.Step {
		if len(r.Tools) > 0 && strings.HasSuffix(r.Last().Content, "write") {
			return llmtest.Calls(llmtest.Call("write_file", map[string]any{"path": fmt.Sprint(files.Add(1)), "content": "x"}))
		}
		return llmtest.Says("Done.")
	})))
	texts := []string{"write", "write", "!true", "/model " + server.URL, "/model", "/undo", "/redo", "/rewind", "/new", "/resume", "/compact", "/context", "/diff", "/plan"}
	for seed := range uint64(3) {
		s, quit := start(t, server.URL, "")
		var users sync.WaitGroup
		for user := range uint64(3) {
			users.Go(func() {
				random := rand.New(rand.NewPCG(seed, user))
				for range 40 {
					ctx, stop := context.WithTimeout(t.Context(), time.Duration(random.IntN(60))*time.Millisecond)
					_ = s.Submit(ctx, texts[random.IntN(len(texts))]) // being refused or stopped is fine; hanging is not
					stop()
					s.Commands()
				}
				if user == 0 {
					if err := s.Submit(t.Context(), "/reset"); err != nil {
						t.Error(err)
					}
					if err := s.Submit(t.Context(), "hello"); err != nil {
						t.Error(err)
					}
					quit()
				}
			})
		}
		users.Wait()
		if s.Submit(t.Context(), "write") == nil {
			t.Error("a turn ran after the end")
		}
	}
}
