// Package models finds a model server and tells its kind.
package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"sandpiper/llm"
	"sandpiper/llm/ollama"
	"sandpiper/llm/openai"
)

// The kinds of server.
const (
	Ollama   = "ollama"
	LlamaCpp = "llama.cpp"
	VLLM     = "vllm"
	LMStudio = "lmstudio"
	OpenAI   = "openai"
)

// Server is a model server that answered. Its Provider is not wrapped, so it may also be an llm.Puller.
type Server struct {
	Kind, URL string
	// Warning is what the user should know of this server, or empty.
	Warning string
	// HasKey is set if it was given an API key.
	HasKey bool
	llm.Provider
}

const (
	ollamaPort = "11434"
	startOne   = "Start one (`ollama serve`, or `llama-server -m MODEL.gguf`), or name yours with --server URL"
)

// Find returns the server at address; when that is empty, the one at OLLAMA_HOST; else the first on the usual local
// ports.
// The key goes only to a server that was named. The error wraps llm.ErrUnavailable when trying again may help.
func Find(ctx context.Context, address, key string) (Server, error) {
	return finder{
		ollamaHost: os.Getenv("OLLAMA_HOST"),
		usual: []string{
			"http://127.0.0.1:" + ollamaPort,
			"http://127.0.0.1:8080", "http://127.0.0.1:9931", // llama.cpp, before and after its move
			"http://127.0.0.1:1234", // LM Studio
			"http://127.0.0.1:8000", // vLLM
		},
		patience: 3 * time.Second,
	}.find(ctx, address, key)
}

// Named reports whether address is the server that the user chose, with named or else OLLAMA_HOST. One that was only
// found by trying the usual ports does not count.
func Named(address, named string) bool {
	a, errA := parse(strings.TrimSpace(address))
	named = cmp.Or(strings.TrimSpace(named), hostURL(os.Getenv("OLLAMA_HOST")))
	b, errB := parse(named)
	return named != "" && errA == nil && errB == nil && a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

// hostURL reads OLLAMA_HOST, which may be unset.
func hostURL(host string) string {
	host = strings.Trim(host, "\"' \t")
	if host == "" {
		return ""
	}
	return ollamaURL(host)
}

type finder struct {
	ollamaHost string
	usual      []string
	// patience is how long a usual port may take to answer. A named server gets five times that.
	patience time.Duration
}

func (f finder) find(ctx context.Context, address, key string) (Server, error) {
	fix := "Start the server, or correct the address"
	address = strings.TrimSpace(address)
	if address == "" {
		address = hostURL(f.ollamaHost)
		if address == "" {
			return f.search(ctx)
		}
		fix = "Start it with `ollama serve`, or correct or unset OLLAMA_HOST"
	}
	u, err := parse(address)
	if err != nil {
		return Server{}, err
	}
	server, err := open(ctx, u, key, 5*f.patience)
	switch {
	case err == nil:
		server.HasKey = key != ""
		return server, nil
	case ctx.Err() != nil:
		return Server{}, ctx.Err()
	case errors.Is(err, llm.ErrKey):
		return Server{}, fmt.Errorf("%s: %w; put it in SANDPIPER_API_KEY", u.Redacted(), err)
	case errors.Is(err, errLoading):
		fix = "Wait a moment"
	}
	return Server{}, fmt.Errorf("%w at %s: %w. %s", llm.ErrUnavailable, u.Redacted(), err, fix)
}

// search asks every usual port at once, and prefers the earlier ones.
func (f finder) search(ctx context.Context) (Server, error) {
	type answer struct {
		server Server
		err    error
	}
	probing, cancel := context.WithCancel(ctx)
	answers := make([]chan answer, len(f.usual))
	defer func() {
		cancel()
		for _, pending := range answers {
			for range pending {
			}
		}
	}()
	for i, address := range f.usual {
		answers[i] = make(chan answer, 1)
		go func() {
			defer close(answers[i])
			var a answer
			var u *url.URL
			u, a.err = parse(address)
			if a.err == nil {
				a.server, a.err = open(probing, u, "", f.patience)
			}
			answers[i] <- a
		}()
	}
	var tried []string
	for i, pending := range answers {
		a := <-pending
		if a.err == nil {
			return a.server, nil
		}
		note := strings.TrimPrefix(f.usual[i], "http://")
		if !errors.Is(a.err, errSilent) {
			note += " (" + a.err.Error() + ")"
		}
		tried = append(tried, note)
	}
	if ctx.Err() != nil {
		return Server{}, ctx.Err()
	}
	return Server{}, fmt.Errorf("%w: tried %s. %s", llm.ErrUnavailable, strings.Join(tried, ", "), startOne)
}

func open(ctx context.Context, u *url.URL, key string, patience time.Duration) (Server, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	kind, release, err := detect(ctx, u, key)
	if err != nil {
		return Server{}, err
	}
	server := Server{Kind: kind, URL: u.Redacted()}
	if kind != Ollama {
		server.Provider, err = openai.New(u.String(), key)
		return server, err
	}
	provider, err := ollama.New(u.String())
	if err != nil {
		return Server{}, err
	}
	server.Provider, server.Warning = provider.WithKey(key), ollamaWarning(release)
	return server, nil
}

// parse returns a server's root. A pasted /v1 goes too, since Ollama's cannot set the window.
func parse(address string) (*url.URL, error) {
	full := address
	if !strings.Contains(full, "://") {
		full = ollamaURL(full)
	}
	u, err := url.Parse(full)
	if err == nil && u.Port() != "" {
		_, err = strconv.ParseUint(u.Port(), 10, 16)
	}
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%q is not a server address; write it like http://localhost:%s", address, ollamaPort)
	}
	// As an unset variable leaves it. It would mean port 80, and so some other server.
	if strings.HasSuffix(u.Host, ":") {
		return nil,
			fmt.Errorf("%q has no port after its colon; write it like http://localhost:%s", u.Redacted(), ollamaPort)
	}
	u.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions"), "/v1")
	// An address to listen on. Left alone, it would be sent to the user's HTTP proxy.
	ip := net.ParseIP(u.Hostname())
	if ip.IsUnspecified() {
		loopback := "[::1]"
		if ip.To4() != nil {
			loopback = "127.0.0.1"
		}
		u.Host = strings.TrimSuffix(loopback+":"+u.Port(), ":")
	}
	return u, nil
}

// ollamaURL reads a host as Ollama does: a bare one means port 11434, but one with a scheme means that scheme's port.
func ollamaURL(host string) string {
	if strings.Contains(host, "://") {
		return host
	}
	hostPort, path, _ := strings.Cut(host, "/")
	name, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		name, port = strings.Trim(hostPort, "[]"), ollamaPort
	}
	if name == "" {
		name = "127.0.0.1"
	}
	return strings.TrimSuffix("http://"+net.JoinHostPort(name, port)+"/"+path, "/")
}
