package ollama

import (
	"context"
	"fmt"

	"github.com/ollama/ollama/api"

	"sandpiper/llm"
	"sandpiper/llm/internal/loose"
	"sandpiper/llm/internal/remote"
)

// Chat streams one reply. A model that lacks the thinking level gets plain thinking, and one that cannot think gets none.
func (p *Provider) Chat(ctx context.Context, req llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	think, err := remote.Think(req.Model, req.Think)
	if err != nil {
		return llm.Reply{}, err
	}
	wire, err := chatRequest(req)
	if err != nil {
		return llm.Reply{}, err
	}
	for ; think != ""; think = plainer(think) {
		setting := [2]string{req.Model, think}
		if _, refused := p.refused.Load(setting); refused {
			continue
		}
		wire.Think = &api.ThinkValue{Value: think}
		if think == "on" || think == "off" {
			wire.Think.Value = think == "on"
		}
		reply, err := p.stream(ctx, wire, onDelta)
		if !remote.Objects(err, "support thinking", "think value", "chatrequest.think") {
			return reply, err
		}
		p.refused.Store(setting, true)
	}
	wire.Think = nil
	return p.stream(ctx, wire, onDelta)
}

func plainer(think string) string {
	if think == "on" || think == "off" {
		return ""
	}
	return "on"
}

func (p *Provider) stream(ctx context.Context, req *api.ChatRequest, onDelta func(llm.Delta)) (llm.Reply, error) {
	draft := remote.Draft{OnDelta: onDelta}
	var calls []llm.Call
	var last api.ChatResponse
	x := p.exchange()
	err := x.client.Chat(ctx, req, func(r api.ChatResponse) error {
		draft.Add(llm.Delta{Text: r.Message.Content, Thinking: r.Message.Thinking})
		for _, c := range r.Message.ToolCalls {
			calls = append(calls, remote.Call(c.ID, c.Function.Name, c.Function.Arguments.String()))
		}
		last = r
		return ctx.Err()
	})
	if err != nil || !last.Done {
		return llm.Reply{}, x.explain(ctx, err)
	}
	return llm.Reply{
		Message: draft.Message(calls),
		Usage:   llm.Usage{PromptTokens: last.PromptEvalCount, ReplyTokens: last.EvalCount},
		CutOff:  last.DoneReason == "length",
	}, nil
}

// baseRequest holds everything that makes Ollama reload a model when it changes.
func baseRequest(model string, window int) *api.ChatRequest {
	// Left on, truncate and shift drop the oldest messages without a word.
	req := &api.ChatRequest{Model: model, Truncate: new(false), Shift: new(false), Options: map[string]any{}}
	if window > 0 {
		req.Options["num_ctx"] = window
	}
	return req
}

func chatRequest(req llm.Request) (*api.ChatRequest, error) {
	wire := baseRequest(req.Model, req.Window)
	if req.MaxTokens > 0 {
		wire.Options["num_predict"] = req.MaxTokens
	}
	if req.Temperature != nil {
		wire.Options["temperature"] = *req.Temperature
	}
	for _, m := range req.Messages {
		wire.Messages = append(wire.Messages, message(req.Model, m))
	}
	for _, t := range req.Tools {
		parameters, err := parameters(t.Parameters)
		if err != nil {
			return nil, fmt.Errorf("tool %s: %w", t.Name, err)
		}
		wire.Tools = append(wire.Tools, api.Tool{
			Type:     "function",
			Function: api.ToolFunction{Name: t.Name, Description: t.Description, Parameters: parameters},
		})
	}
	return wire, nil
}

func message(model string, m llm.Message) api.Message {
	wire := api.Message{
		Role: string(m.Role), Content: m.Content, Thinking: remote.Thinking(model, m),
		ToolName: m.ToolName, ToolCallID: m.CallID,
	}
	for _, image := range m.Images {
		wire.Images = append(wire.Images, image.Data)
	}
	for i, c := range m.Calls {
		function := api.ToolCallFunction{Index: i, Name: c.Name}
		arguments, _ := loose.Parse(string(c.Arguments))
		for j, key := range arguments.Keys {
			// As raw JSON, nested keys keep their order and numbers their digits.
			function.Arguments.Set(key, arguments.Items[j].JSON())
		}
		wire.ToolCalls = append(wire.ToolCalls, api.ToolCall{ID: c.ID, Function: function})
	}
	return wire
}
