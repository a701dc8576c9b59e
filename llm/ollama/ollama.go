// Package ollama is the llm.Provider for Ollama's own API.
package ollama

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ollama/ollama/api"

	"sandpiper/llm"
	"sandpiper/llm/internal/wire"
)

// Provider is one Ollama server. It is also an llm.Puller, and safe for concurrent use.
type Provider struct {
	base      *url.URL
	key       string
	transport http.RoundTripper
	// refused holds each model and thinking setting that the server turned down.
	refused sync.Map
	// levels holds the levels of each model that has been described.
	levels sync.Map
}

// New returns the provider for the server at url. It makes no request.
func New(url string) (*Provider, error) {
	base, err := wire.ParseURL(url)
	if err != nil {
		return nil, err
	}
	return &Provider{base: base, transport: wire.Transport()}, nil
}

// WithKey returns a provider that sends key as a bearer token, for a server behind a proxy.
func (p *Provider) WithKey(key string) *Provider {
	return &Provider{base: p.base, key: key, transport: p.transport}
}

// Models lists the installed models, newest first, without those that only make embeddings.
func (p *Provider) Models(ctx context.Context) ([]llm.Model, error) {
	x := p.exchange()
	list, err := x.client.List(ctx)
	if err != nil {
		return nil, x.explain(ctx, err)
	}
	var models []llm.Model
	for _, m := range list.Models {
		if !strings.Contains(m.Details.Family, "bert") && !strings.Contains(strings.ToLower(m.Name), "embed") {
			models = append(models, llm.Model{
				Name: m.Name, Size: m.Size, Remote: m.RemoteHost != "" || inCloud(m.Name),
			})
		}
	}
	return models, nil
}

// inCloud goes by the name, since a server passes such a model on without its having been pulled.
func inCloud(name string) bool {
	_, tag, _ := strings.Cut(strings.ToLower(path.Base(name)), ":")
	return tag == "cloud" || strings.HasSuffix(tag, "-cloud") || strings.HasSuffix(tag, ":cloud")
}

// printsStruct matches a template that prints a tool whole, which since Ollama 0.14 gives Go's syntax and not JSON.
var printsStruct = regexp.MustCompile(`\{\{-?\s*(\$\w+)?\.Function(\.Parameters)?\s*-?\}\}`)

// Describe returns a model's abilities and trained window. Window is 0, since each request sets it.
func (p *Provider) Describe(ctx context.Context, name string) (llm.Model, error) {
	x := p.exchange()
	var answer bytes.Buffer
	x.copy = &answer
	show, err := x.client.Show(ctx, &api.ShowRequest{Model: name})
	if err != nil {
		return llm.Model{}, x.explain(ctx, err)
	}
	model := llm.Model{Name: name, Remote: show.RemoteHost != "" || inCloud(name), Family: show.Details.Family}
	count, _ := show.ModelInfo["general.parameter_count"].(float64)
	model.Parameters = cmp.Or(int64(count), wire.ParseWeightCount(show.Details.ParameterSize))
	for _, capability := range show.Capabilities {
		switch capability {
		case "tools":
			model.Tools = true
		case "thinking":
			model.Thinking = true
		case "vision":
			model.Vision = true
		}
	}
	if show.Capabilities == nil { // an old server
		model.Tools, model.Vision = strings.Contains(show.Template, ".Tools"), len(show.ProjectorInfo) > 0
	}
	// Such a model would get garbled tools, so they go into the prompt instead.
	if show.Renderer == "" && !strings.Contains(show.Modelfile, "\nRENDERER ") &&
		printsStruct.MatchString(show.Template) {
		model.Tools = false
	}
	var newer struct{ Thinking levels }
	if json.Unmarshal(answer.Bytes(), &newer) == nil {
		p.levels.Store(name, newer.Thinking)
	}
	lengthKey := fmt.Sprint(show.ModelInfo["general.architecture"], ".context_length")
	if length, ok := show.ModelInfo[lengthKey].(float64); ok {
		model.MaxWindow = int(length)
	}
	// Only the list has the size, which is no reason to fail.
	listed, _ := p.Models(ctx)
	i := slices.IndexFunc(listed, func(m llm.Model) bool { return m.Name == name || m.Name == name+":latest" })
	if i >= 0 {
		model.Size = listed[i].Size
	}
	return model, nil
}

// Pull downloads a model. onProgress, which may be nil, gets the bytes of all the layers announced so far.
func (p *Provider) Pull(ctx context.Context, model string, onProgress func(status string, done, total int64)) error {
	type layer struct{ done, total int64 }
	layers := map[string]layer{}
	var sum layer
	succeeded := false
	x := p.exchange()
	err := x.client.Pull(ctx, &api.PullRequest{Model: model}, func(r api.ProgressResponse) error {
		if r.Digest != "" {
			// Either count may be absent from any line.
			was := layers[r.Digest]
			now := layer{max(was.done, r.Completed), max(was.total, r.Total, r.Completed)}
			layers[r.Digest] = now
			sum = layer{sum.done + now.done - was.done, sum.total + now.total - was.total}
		}
		succeeded = r.Status == "success"
		if succeeded {
			sum.done = sum.total
		}
		if onProgress != nil {
			onProgress(r.Status, sum.done, sum.total)
		}
		return nil
	})
	if err == nil && succeeded {
		return nil
	}
	err = x.explain(ctx, err)
	if errors.Is(err, llm.ErrNoModel) {
		return fmt.Errorf("%w, nor does its library have %s; check the name", llm.ErrNoModel, model)
	}
	return fmt.Errorf("pull %s: %w", model, err)
}
