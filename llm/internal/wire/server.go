package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandpiper/llm"
)

// ParseURL checks a server's address. One with no scheme is taken to be http.
func ParseURL(address string) (*url.URL, error) {
	full := strings.TrimSpace(address)
	if !strings.Contains(full, "://") {
		full = "http://" + full
	}
	u, err := url.Parse(full)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%q is not a server address; write it like http://localhost:11434", address)
	}
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), ""
	return u, nil
}

// Transport returns a transport that limits only the time to connect: a model may be silent for many minutes.
func Transport() http.RoundTripper {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		// llama.cpp closes idle connections within seconds, and a POST that meets a closing one is not repeated.
		DisableKeepAlives:  true,
		DisableCompression: true,
	}
}

// Unreachable explains a request that got no answer.
func Unreachable(ctx context.Context, server *url.URL, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("cannot trust %s: %w", server.Redacted(), err)
	}
	return fmt.Errorf("%w at %s: %w", llm.ErrUnavailable, server.Redacted(), err)
}

// Incomplete explains a stream that ended before its final marker. The cause may be nil.
func Incomplete(ctx context.Context, cause error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case cause == nil:
		return fmt.Errorf("%w: the server closed the stream before its final marker", llm.ErrIncomplete)
	}
	return fmt.Errorf("%w: %w", llm.ErrIncomplete, cause)
}

// Refusal is a server's error that fits none of llm's.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string {
	if r.Status < http.StatusBadRequest {
		return "the model server failed: " + r.Message
	}
	return fmt.Sprintf("the model server answered %d: %s", r.Status, r.Message)
}

// RefusalMentions reports whether err is a refusal that mentions one of the words.
func RefusalMentions(err error, words ...string) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Status >= http.StatusBadRequest && mentions(refusal.Message, words...)
}

// IsBadRequest reports whether err is a refusal of the request's body.
func IsBadRequest(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && (refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusUnprocessableEntity)
}

// BlameImages turns the refusal of a request with images into ErrNoVision or ErrImage, if it speaks of them.
func BlameImages(err error, req llm.Request) error {
	hasImages := slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return len(m.Images) > 0 })
	switch {
	case hasImages && RefusalMentions(err, "multimodal model", "multi-modal model", "support vision", "image input",
		"image_url is only supported", "content must be a string"):
		return fmt.Errorf("%w: %w", llm.ErrNoVision, err)
	case hasImages && RefusalMentions(err, "image", "multimodal", "multi-modal", "vision"):
		return fmt.Errorf("%w: %w", llm.ErrImage, err)
	}
	return err
}

// WithWait adds to an ErrUnavailable the wait that the answer's headers ask for.
func WithWait(err error, header http.Header) error {
	value := header.Get("Retry-After")
	var wait time.Duration
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(value); err == nil {
		wait = time.Until(at)
	}
	if wait <= 0 || !errors.Is(err, llm.ErrUnavailable) {
		return err
	}
	return &llm.RetryAfter{Err: err, Wait: wait}
}

// Failure turns a server's error into one that callers can act on. The message counts for more than
// the status, since the same overflow has come as a 400, as a 500 and inside a 200.
func Failure(status int, kind, message string) error {
	const limit = 600
	message = strings.TrimSpace(message)
	if len(message) > limit {
		message = strings.ToValidUTF8(message[:limit], "") + "…"
	} else if message == "" {
		message = http.StatusText(status)
	}
	words := kind + " " + message
	var known error
	switch {
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%w: %s", llm.ErrKey, message)
	// These quote the model's text, so they come before any other search for words.
	case mentions(words, "parsing tool call", "parse tool call", "failed to parse input", "xml syntax error",
		"output that does not match the expected"):
		known = llm.ErrBadCall
	// It comes as a 429, like a rate limit, but waiting does not help.
	case mentions(words, "insufficient_quota"):
		return fmt.Errorf("the API key has no credit left; add some, or choose another server with --server: %s",
			message)
	case mentions(words, "token repeat limit"):
		known = llm.ErrRepeating
	case mentions(words, "exceed_context_size", "context_length_exceeded", "exceeds the context length",
		"longer than the context length", "exceeds the available context", "maximum context length",
		"maximum model length", "context size has been exceeded", "context the overflows",
		"greater than the context length"):
		known = llm.ErrOverflow
	case mentions(words, "does not support tools", "--jinja", "--enable-auto-tool-choice", "--tool-call-parser"):
		known = llm.ErrNoTools
	case mentions(words, "model_not_found"),
		status < http.StatusInternalServerError && mentions(words, "model") &&
			mentions(words, "not found", "does not exist"):
		known = llm.ErrNoModel
	case status == http.StatusTooManyRequests, status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout,
		mentions(words, "unavailable_error"):
		known = llm.ErrUnavailable
	case mentions(words, "unexpectedly stopped", "unexpected eof"):
		known = llm.ErrIncomplete
	default:
		return &Refusal{Status: status, Message: message}
	}
	return fmt.Errorf("%w: %s", known, message)
}

func mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}
