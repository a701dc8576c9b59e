package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// usage is what a tool asked of the model server.
type usage struct{ Requests, Prompt, Reply int }

func (u *usage) add(other usage) {
	u.Requests, u.Prompt, u.Reply = u.Requests+other.Requests, u.Prompt+other.Prompt, u.Reply+other.Reply
}

// meter stands between a tool and the server, so that every tool's tokens are counted in the same way.
type meter struct {
	*httptest.Server
	mu    sync.Mutex
	total usage
}

func startMeter(server string) (*meter, error) {
	target, err := url.Parse(strings.TrimSuffix(strings.TrimSuffix(server, "/"), "/v1"))
	if err != nil || target.Host == "" {
		return nil, fmt.Errorf("%q is not a server's URL; write it like http://127.0.0.1:11434", server)
	}
	m := &meter{}
	m.Server = httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     &http.Transport{DisableKeepAlives: true},
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0), // a tool may hang up on a reply
		ModifyResponse: func(response *http.Response) error {
			if strings.Contains(response.Request.URL.Path, "/chat") && response.StatusCode == http.StatusOK {
				response.Body = &meteredBody{ReadCloser: response.Body, meter: m}
			}
			return nil
		},
	})
	return m, nil
}

func (m *meter) stop() usage {
	m.Close() // it awaits the requests in flight
	return m.total
}

type meteredBody struct {
	io.ReadCloser
	meter *meter
	seen  bytes.Buffer
}

func (b *meteredBody) Read(p []byte) (int, error) { return io.TeeReader(b.ReadCloser, &b.seen).Read(p) }

func (b *meteredBody) Close() error {
	b.meter.mu.Lock()
	defer b.meter.mu.Unlock()
	b.meter.total.add(count(b.seen.Bytes()))
	return b.ReadCloser.Close()
}

var (
	promptCount = regexp.MustCompile(`"(?:prompt_tokens|prompt_eval_count|total)":\s*(\d+)`)
	replyCount  = regexp.MustCompile(`"(?:completion_tokens|eval_count)":\s*(\d+)`)
	piece       = regexp.MustCompile(`"(?:content|thinking|reasoning_content|arguments)":\s*"[^"]`)
)

// count takes the server's own figures. A stream that the tool stopped has none for the reply,
// but each of its pieces is one token.
func count(body []byte) usage {
	u := usage{Requests: 1, Reply: len(piece.FindAllIndex(body, -1))}
	for pattern, field := range map[*regexp.Regexp]*int{promptCount: &u.Prompt, replyCount: &u.Reply} {
		if found := pattern.FindAllSubmatch(body, -1); found != nil {
			*field, _ = strconv.Atoi(string(found[len(found)-1][1])) // the pattern took only digits
		}
	}
	return u
}
