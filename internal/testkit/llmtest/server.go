// Package llmtest is a model server that follows a script, in Ollama's protocol or llama.cpp's.
package llmtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"sandpiper/llm"
)

// Protocol is the API that a Server speaks.
type Protocol string

// The protocols. OpenAI is spoken as llama.cpp speaks it.
const (
	Ollama Protocol = "ollama"
	OpenAI Protocol = "openai"
)

// Model is the one model that a Server has by default.
const Model = "scripted:1b"

// Options describe a Server's models.
type Options struct {
	// Models defaults to Model. Pulling adds to it.
	Models []string
	// Window is the trained size for Ollama and the fixed one for OpenAI. It defaults to 32768.
	Window int
	// Parameters counts each model's weights, and Family is the architecture that Ollama reports. Both default to
	// unknown.
	Parameters int64
	Family     string
	// Tools defaults to true. Without it, a request that has tools is refused.
	Tools, Vision, Thinking bool
	// EnforceWindow answers a prompt that does not fit with an overflow, which takes no step.
	EnforceWindow bool
	// Strict, the default, fails the test on a history that strict chat templates reject.
	Strict bool
	// ReadingSpeed, when set, is how many tokens of a prompt the server claims to read in a second.
	ReadingSpeed int
	// Key, when set, must be sent as a bearer token.
	Key string
}

// Request is a chat request that a Server got.
type Request struct {
	Body     []byte
	Model    string
	Messages []llm.Message
	Tools    []llm.Tool
	// Window is the request's num_ctx for Ollama, and the server's own for OpenAI.
	Window      int
	MaxTokens   int
	Temperature *float64
	llm.Sampling
	// ThinkTokens is always 0 for Ollama, which has no such field.
	ThinkTokens int
	// RequireCall is set by tool_choice, and by a Schema: a step's call is then written as JSON text.
	RequireCall bool
	Schema      json.RawMessage

	wantsProgress bool
}

// Last returns the newest message.
func (r Request) Last() llm.Message { return r.Messages[len(r.Messages)-1] }

// Server is a running scripted server.
type Server struct {
	URL string

	t       testing.TB
	dialect dialect
	closing chan struct{}

	mu                 sync.Mutex
	options            Options
	steps              []Step
	requests, preloads []Request
	cached             Request
	calls              int
}

// dialect is the part of a Server that differs by protocol.
type dialect interface {
	route(*http.ServeMux, *Server)
	decode(body []byte, o Options) (Request, error)
	errorBody(status int, message string) any
	// The refusals, in the real server's words.
	noModel(name string) (status int, message string)
	noTools(name string) (status int, message string)
	overflow(prompt, window int) any
	// The parts of a stream.
	begin(x *exchange)
	progress(x *exchange, done, total int)
	delta(x *exchange, d llm.Delta)
	call(x *exchange, index int, c llm.Call)
	end(x *exchange, cutOff, called bool)
}

// Start runs a server until the test ends. Each chat request takes the next step; one that finds none fails the test.
func Start(t testing.TB, protocol Protocol, steps ...Step) *Server {
	t.Helper()
	s := &Server{
		t: t, dialect: ollama{}, closing: make(chan struct{}), steps: slices.Clone(steps),
		options: Options{Models: []string{Model}, Window: 32768, Tools: true, Strict: true},
	}
	if protocol == OpenAI {
		s.dialect = openAI{}
	}
	mux := http.NewServeMux()
	s.dialect.route(mux, s)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key := s.current().Key; key != "" && r.Header.Get("Authorization") != "Bearer "+key {
			s.refuse(w, http.StatusUnauthorized, "Invalid API Key")
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Add appends steps to the script.
func (s *Server) Add(steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = append(s.steps, steps...)
}

// Configure changes the options.
func (s *Server) Configure(change func(*Options)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.options)
}

// Requests returns the chat requests so far, refused ones too, but not the preloads.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Preloads returns the requests that take no step: those that ask for one token, to fill the cache.
func (s *Server) Preloads() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.preloads)
}

func (s *Server) current() Options {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.options
	o.Models = slices.Clone(o.Models)
	return o
}

func (s *Server) chat(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	o := s.current()
	req, err := s.dialect.decode(body, o)
	if err != nil {
		s.reject(w, err)
		return
	}
	req.Body = body
	x := &exchange{server: s, w: w, gone: r.Context().Done(), request: req, window: min(req.Window, o.Window)}
	fill := req.MaxTokens == 1
	x.usage = s.record(req, fill)

	var flaw error
	if o.Strict {
		flaw = checkHistory(req.Messages)
	}
	if fill && errors.Is(flaw, errNothingToAnswer) && len(req.Messages) > 0 {
		flaw = nil
	}
	if x.window == 0 {
		x.window = min(ollamaDefaultWindow, o.Window)
	}
	switch {
	case !slices.Contains(o.Models, req.Model):
		x.refuse(s.dialect.noModel(req.Model))
	case flaw != nil:
		s.reject(w, flaw)
	case len(req.Tools) > 0 && !o.Tools:
		x.refuse(s.dialect.noTools(req.Model))
	case o.EnforceWindow && x.usage.PromptTokens >= x.window:
		Overflows().play(x)
	case fill:
		oneToken(x)
	default:
		s.next(req).play(x)
	}
}

// record stores a request and counts its prompt, of which the messages shared with the one before are cached.
func (s *Server) record(req Request, preload bool) llm.Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	if preload {
		s.preloads = append(s.preloads, req)
	} else {
		s.requests = append(s.requests, req)
	}
	usage := llm.Usage{PromptTokens: req.Tokens(), CachedTokens: sharedTokens(s.cached, req)}
	if len(req.Messages) > 0 {
		s.cached = req
	}
	return usage
}

func (s *Server) next(req Request) Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.steps) == 0 {
		s.t.Errorf("llmtest: request %d has no step left; it ends with %+v", len(s.requests),
			req.Messages[max(len(req.Messages)-1, 0):])
		return Fails(http.StatusBadRequest, "the script has no step left")
	}
	step := s.steps[0]
	if !step.repeats {
		s.steps = s.steps[1:]
	}
	return step
}

func (s *Server) callID() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	return fmt.Sprintf("call_%08d", s.calls)
}

// reject answers a request that only a bug in the client can produce.
func (s *Server) reject(w http.ResponseWriter, err error) {
	s.t.Errorf("llmtest: %v", err)
	s.refuse(w, http.StatusBadRequest, err.Error())
}

func (s *Server) refuse(w http.ResponseWriter, status int, message string) {
	answer(w, status, s.dialect.errorBody(status, message))
}

type object = map[string]any

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
