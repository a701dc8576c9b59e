package ollama

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/ollama/ollama/api"

	"sandpiper/llm/internal/wire"
)

// exchange is one request. It notes the status and the read error, which api.Client drops when it streams.
type exchange struct {
	provider *Provider
	client   *api.Client
	status   int
	header   http.Header
	readErr  error
	// copy, when set, gets the answer, for fields that api.Client does not know.
	copy io.Writer
}

func (p *Provider) exchange() *exchange {
	x := &exchange{provider: p}
	x.client = api.NewClient(p.base, &http.Client{Transport: x})
	return x
}

func (x *exchange) RoundTrip(req *http.Request) (*http.Response, error) {
	p := x.provider
	if p.key != "" && req.URL.Host == p.base.Host {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+p.key)
	}
	x.status = 0
	resp, err := x.provider.transport.RoundTrip(req)
	if err == nil {
		x.status, x.header, resp.Body = resp.StatusCode, resp.Header, watchedBody{resp.Body, x}
	}
	return resp, err
}

type watchedBody struct {
	io.ReadCloser
	x *exchange
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.x.copy != nil {
		_, _ = b.x.copy.Write(p[:n]) // it keeps what it gets in memory
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.x.readErr = err
	}
	return n, err
}

// explain says why the exchange did not finish. err is the client's, which is nil for a stream that just stopped.
func (x *exchange) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if x.status == 0 {
		return wire.Unreachable(ctx, x.provider.base, err)
	}
	if auth, ok := errors.AsType[api.AuthorizationError](err); ok && auth.SigninURL != "" {
		return fmt.Errorf("this model runs in Ollama's cloud; choose a local one, or sign in at %s", auth.SigninURL)
	}
	if x.status >= http.StatusBadRequest {
		status, _ := errors.AsType[api.StatusError](err)
		return wire.WithWait(wire.Failure(x.status, "", status.ErrorMessage), x.header)
	}
	// The client reports a torn last line as an error whose text is that line.
	if err == nil || x.readErr != nil || strings.HasPrefix(err.Error(), "{") && !json.Valid([]byte(err.Error())) {
		return wire.Incomplete(ctx, x.readErr)
	}
	return wire.Failure(x.status, "", err.Error())
}
