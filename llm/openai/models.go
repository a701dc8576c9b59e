package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sandpiper/llm"
	"sandpiper/llm/internal/wire"
)

type listedModel struct {
	ID      string `json:"id"`
	OwnedBy string `json:"owned_by"`
	// vLLM
	MaxModelLen int `json:"max_model_len"`
	// Hosted servers. From llama.cpp's router, context_length is the trained size.
	ContextLength int      `json:"context_length"`
	ContextWindow int      `json:"context_window"`
	Supported     []string `json:"supported_parameters"`
	// OpenRouter and Mistral say whether a model sees. Others have a word or a list in these places.
	Architecture json.RawMessage `json:"architecture"`
	Capabilities json.RawMessage `json:"capabilities"`
	// Type is what Together says that a model makes.
	Type string `json:"type"`
	// llama.cpp
	Aliases []string `json:"aliases"`
	Meta    struct {
		Trained    int   `json:"n_ctx_train"`
		Size       int64 `json:"size"`
		Parameters int64 `json:"n_params"`
	} `json:"meta"`
	// Status is an object from llama.cpp's router, and a word from some others.
	Status json.RawMessage `json:"status"`
}

// maySee is false only if the server says that the model takes no images.
func (m listedModel) maySee() bool {
	var said struct {
		Inputs []string `json:"input_modalities"`
		Vision *bool
	}
	_ = json.Unmarshal(m.Architecture, &said)
	_ = json.Unmarshal(m.Capabilities, &said)
	return (said.Inputs == nil || slices.Contains(said.Inputs, "image")) && (said.Vision == nil || *said.Vision)
}

// plannedWindow returns the window that llama.cpp's router will give a model when it loads it, or 0.
func (m listedModel) plannedWindow() int {
	var status struct{ Args []string }
	_ = json.Unmarshal(m.Status, &status)
	number := func(flags ...string) (n int) {
		for i, arg := range status.Args {
			if slices.Contains(flags, arg) && i+1 < len(status.Args) {
				n, _ = strconv.Atoi(status.Args[i+1])
			}
		}
		return n
	}
	window := number("--ctx-size", "-c")
	slots := number("--parallel", "-np")
	if slots > 1 && !slices.Contains(status.Args, "--kv-unified") {
		return window / slots
	}
	return window
}

// modelList is an object with the models under "data", or from Together a bare array.
type modelList struct{ Data []listedModel }

func (l *modelList) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, &l.Data)
	}
	return json.Unmarshal(data, (*struct{ Data []listedModel })(l))
}

var notForChat = []string{"embedding", "image", "video", "audio", "transcribe", "moderation", "rerank"}

func (p *Provider) list(ctx context.Context) ([]listedModel, error) {
	var list modelList
	err := p.get(ctx, p.api.JoinPath("models"), &list)
	if len(list.Data) > 0 {
		p.owner.Store(list.Data[0].OwnedBy)
	}
	return list.Data, err
}

// Models lists the server's models, without those that cannot chat, such as embedding models.
func (p *Provider) Models(ctx context.Context) ([]llm.Model, error) {
	listed, err := p.list(ctx)
	if err != nil {
		return nil, err
	}
	var models []llm.Model
	for _, m := range listed {
		if !strings.Contains(strings.ToLower(m.ID), "embed") && !slices.Contains(notForChat, m.Type) {
			models = append(models, llm.Model{Name: m.ID, Size: m.Meta.Size})
		}
	}
	return models, nil
}

// Describe learns a model's window and abilities from llama.cpp, vLLM, LM Studio or a hosted server's list, and
// loads nothing. Where a server does not say, it assumes tools, thinking and vision until Chat says otherwise.
func (p *Provider) Describe(ctx context.Context, name string) (llm.Model, error) {
	listed, err := p.list(ctx)
	if err != nil {
		return llm.Model{}, err
	}
	i := slices.IndexFunc(listed, func(m listedModel) bool { return m.ID == name || slices.Contains(m.Aliases, name) })
	if i < 0 {
		return llm.Model{}, fmt.Errorf("%w: %s", llm.ErrNoModel, name)
	}
	entry := listed[i]
	model := llm.Model{
		Name: name, MaxWindow: entry.Meta.Trained, Size: entry.Meta.Size, Parameters: entry.Meta.Parameters,
		Tools:    entry.Supported == nil || slices.Contains(entry.Supported, "tools"),
		Thinking: entry.Supported == nil || slices.Contains(entry.Supported, "reasoning"),
		Vision:   entry.OwnedBy != llamaCpp && entry.maySee(),
	}
	if entry.OwnedBy == llamaCpp {
		model.Window, model.MaxWindow = entry.plannedWindow(), cmp.Or(model.MaxWindow, entry.ContextLength)
	} else {
		model.Window = cmp.Or(entry.MaxModelLen, entry.ContextLength, entry.ContextWindow)
		if model.Window > 0 {
			return model, nil
		}
	}
	found, err := p.describeLlamaCpp(ctx, &model)
	// A wrong answer would last for the whole conversation, so a server that is loading is asked again later.
	if errors.Is(err, llm.ErrUnavailable) && entry.OwnedBy == llamaCpp {
		return llm.Model{}, err
	}
	if !found && entry.OwnedBy != llamaCpp {
		p.describeLMStudio(ctx, &model)
	}
	return model, ctx.Err()
}

func (p *Provider) describeLlamaCpp(ctx context.Context, model *llm.Model) (bool, error) {
	var props struct {
		Settings struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Template     string `json:"chat_template"`
		ToolTemplate string `json:"chat_template_tool_use"`
		Caps         *struct {
			Tools bool `json:"supports_tools"`
			Calls bool `json:"supports_tool_calls"`
		} `json:"chat_template_caps"`
		Modalities struct{ Vision bool }
	}
	u := p.root.JoinPath("props")
	u.RawQuery = url.Values{"model": {model.Name}, "autoload": {"false"}}.Encode()
	if err := p.get(ctx, u, &props); err != nil || props.Settings.Window == 0 {
		return false, err
	}
	model.Window, model.Vision = props.Settings.Window, props.Modalities.Vision
	// With a template that ignores tools, llama.cpp accepts them and the model never sees them.
	if props.Caps != nil {
		model.Tools = props.Caps.Tools && props.Caps.Calls
	} else {
		model.Tools = strings.Contains(props.Template, "tools") && strings.Contains(props.Template, "tool_calls")
	}
	model.Tools = model.Tools || props.ToolTemplate != ""
	model.Thinking = slices.ContainsFunc([]string{"<think>", "[THINK]", "enable_thinking", "reasoning_effort"},
		func(sign string) bool { return strings.Contains(props.Template, sign) })
	return true, nil
}

// describeLMStudio leaves Window at 0 for a model that is not loaded: its size is only chosen then.
func (p *Provider) describeLMStudio(ctx context.Context, model *llm.Model) {
	type instance struct {
		ID     string
		Config struct {
			Window int `json:"context_length"`
		}
	}
	var list struct {
		Models []struct {
			Key, Architecture string
			Parameters        string     `json:"params_string"`
			Size              int64      `json:"size_bytes"`
			Trained           int        `json:"max_context_length"`
			Instances         []instance `json:"loaded_instances"`
			Capabilities      struct {
				Vision    bool
				Reasoning any
			}
		}
	}
	if p.get(ctx, p.root.JoinPath("api/v1/models"), &list) == nil {
		for _, m := range list.Models {
			i := slices.IndexFunc(m.Instances, func(in instance) bool { return in.ID == model.Name })
			if i < 0 && m.Key != model.Name {
				continue
			}
			p.lmStudio.Store(true)
			model.Size, model.MaxWindow = m.Size, m.Trained
			model.Family, model.Parameters = m.Architecture, wire.ParseWeightCount(m.Parameters)
			model.Vision, model.Thinking = m.Capabilities.Vision, m.Capabilities.Reasoning != nil
			if len(m.Instances) > 0 {
				model.Window = m.Instances[max(i, 0)].Config.Window
			}
			return
		}
	}
	var older struct {
		Data []struct {
			ID, Type, Arch string
			Trained        int `json:"max_context_length"`
			Window         int `json:"loaded_context_length"`
		}
	}
	if p.get(ctx, p.root.JoinPath("api/v0/models"), &older) == nil {
		for _, m := range older.Data {
			if m.ID == model.Name && m.Trained > 0 {
				p.lmStudio.Store(true)
				model.Window, model.MaxWindow, model.Vision, model.Family = m.Window, m.Trained, m.Type == "vlm", m.Arch
			}
		}
	}
}
