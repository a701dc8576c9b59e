// Package openai is the llm.Provider for servers that speak /v1/chat/completions: llama.cpp, vLLM, LM Studio and
// others.
package openai

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"sandpiper/llm/internal/textcall"
	"sandpiper/llm/internal/wire"
)

// Provider is one server. It is safe for concurrent use.
type Provider struct {
	// root is above the /v1 folder, api, and has each kind of server's own endpoints.
	root, api *url.URL
	key       string
	client    *http.Client
	// What the server has shown of itself so far.
	lmStudio atomic.Bool
	owner    atomic.Value // a string: the owner of the models in its list
	quirks   sync.Map     // by model
}

// New returns the provider for the server at url, with or without its /v1. The key may be empty. It makes no request.
func New(url, key string) (*Provider, error) {
	root, err := wire.ParseURL(url)
	if err != nil {
		return nil, err
	}
	root.Path = strings.TrimSuffix(strings.TrimSuffix(root.Path, "/chat/completions"), "/v1")
	return &Provider{
		root: root, api: API(root), key: strings.TrimSpace(key),
		client: &http.Client{Transport: wire.Transport()},
	}, nil
}

var versioned = regexp.MustCompile(`/v\d+[a-z0-9]*(/openai)?$`)

// API returns the folder of a server's chat/completions: root when that ends in a version, and otherwise its /v1.
func API(root *url.URL) *url.URL {
	if versioned.MatchString(root.Path) {
		return root
	}
	return root.JoinPath("v1")
}

// send makes a request, a POST when it has a body, and returns the body of a successful answer.
func (p *Provider) send(ctx context.Context, u *url.URL, body []byte) (io.ReadCloser, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if p.key != "" {
		req.Header.Set("Authorization", "Bearer "+p.key)
	}
	resp, err := p.client.Do(req)
	if err != nil {
		return nil, wire.Unreachable(ctx, p.root, err)
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
		return nil, wire.WithWait(failure(resp.StatusCode, text), resp.Header)
	}
	return resp.Body, nil
}

func (p *Provider) get(ctx context.Context, u *url.URL, into any) error {
	body, err := p.send(ctx, u, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, wire.MaxEventBytes)).Decode(into); err != nil {
		return fmt.Errorf("read %s: %w", u.Redacted(), err)
	}
	return nil
}

// failure reads an error in any server's shape: an object under "error", a bare object, a string, or plain text.
func failure(status int, body []byte) error {
	v, ok := textcall.ParseJSON(string(body))
	if !ok {
		return wire.Failure(status, "", string(body))
	}
	inner := v.Get("error")
	if inner.Kind == textcall.Object || inner.Kind == textcall.String {
		v = inner
	}
	message := v.Get("message", "detail")
	switch {
	case v.Kind == textcall.String:
		message = v
	case message.Kind != textcall.String:
		message.Text = string(body)
	}
	return wire.Failure(status, v.Get("type").Text+" "+v.Get("code").Text, message.Text)
}
