package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"syscall"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandpiper/internal/config"
)

// endpoint is a server that speaks streamable HTTP.
type endpoint struct {
	url     string
	headers http.Header
	// status is that of the latest POST, which the SDK's errors do not carry.
	status atomic.Int32
	// alive ends with the link, and takes every request with it.
	alive context.Context
	end   context.CancelFunc
}

func dial(server config.MCPServer) (*endpoint, error) {
	e := &endpoint{url: server.URL, headers: http.Header{}}
	for name, value := range server.Headers {
		value, err := expand(value)
		if err != nil {
			return nil, fmt.Errorf("headers.%s: %w", name, err)
		}
		e.headers.Set(name, value)
	}
	if server.TokenEnv != "" {
		value, err := expand("Bearer ${" + server.TokenEnv + "}")
		if err != nil {
			return nil, fmt.Errorf("token_env: %w", err)
		}
		e.headers.Set("Authorization", value)
	}
	e.alive, e.end = context.WithCancel(context.Background())
	return e, nil
}

func (e *endpoint) transport() sdk.Transport {
	client := &http.Client{Transport: e, CheckRedirect: sameOrigin}
	// We act on nothing that a server sends unasked, so no stream is held open while idle.
	return &sdk.StreamableClientTransport{Endpoint: e.url, HTTPClient: client, DisableStandaloneSSE: true}
}

// sameOrigin keeps tokens and arguments from following a redirect to a server that the user never named.
func sameOrigin(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	if next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		return fmt.Errorf("it redirects to %s://%s; put that address in url if you trust it", next.URL.Scheme,
			next.URL.Host)
	}
	if len(via) > 5 {
		return errors.New("it redirects in a loop")
	}
	return nil
}

func (e *endpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	unhook := context.AfterFunc(e.alive, cancel)
	context.AfterFunc(ctx, func() { unhook() })
	request = request.Clone(ctx)
	for name, values := range e.headers {
		request.Header[name] = values
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && request.Method == http.MethodPost {
		e.status.Store(int32(response.StatusCode))
	}
	return response, err
}

func (e *endpoint) explain(err error) error {
	status := e.status.Load()
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("nothing answers at its url; start the server, or correct url")
	case errors.Is(err, sdk.ErrSessionMissing):
		return errors.New("it ended our session; the next call begins a new one")
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("it refused us with status %d; check token_env and headers", status)
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return fmt.Errorf("%w; url must be a streamable HTTP endpoint, which often ends in /mcp", err)
	}
	return err
}

func (e *endpoint) close() { e.end() }
