package ollama

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ollama/ollama/api"

	"sandpiper/llm"
	"sandpiper/llm/internal/textcall"
	"sandpiper/llm/internal/wire"
)

// Chat streams one reply. A model that lacks the thinking level gets plain thinking, and one that cannot think gets
// none.
func (p *Provider) Chat(ctx context.Context, req llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	if req.RequireCall && len(req.Tools) > 0 { // Ollama has no tool_choice
		req.RequireCall, req.Schema = false, llm.CallSchema(req.Tools)
		return llm.RecoverCalls(p).Chat(ctx, req, onDelta)
	}
	think, err := wire.NearestThinking(req.Model, req.Think)
	if err != nil {
		return llm.Reply{}, err
	}
	body, err := chatRequest(req)
	if err != nil {
		return llm.Reply{}, err
	}
	reply, err := p.thinking(ctx, body, think, onDelta)
	if body.Format != nil && wire.RefusalMentions(err, "format", "schema", "grammar") {
		body.Format = nil
		reply, err = p.thinking(ctx, body, think, onDelta)
	}
	for i := range reply.Message.Calls {
		restoreTags(&reply.Message.Calls[i], req.Messages)
	}
	return reply, wire.BlameImages(err, req)
}

// thinking streams a reply with the nearest thinking setting that the server takes.
func (p *Provider) thinking(
	ctx context.Context, body *api.ChatRequest, think string, onDelta func(llm.Delta),
) (llm.Reply, error) {
	described, _ := p.levels.Load(body.Model)
	offered, _ := described.(levels)
	for ; think != ""; think = simplerThinking(think) {
		setting := [2]string{body.Model, think}
		_, refused := p.refused.Load(setting)
		if refused {
			continue
		}
		body.Think = &api.ThinkValue{Value: offered.nearest(think)}
		reply, err := p.stream(ctx, body, onDelta)
		if !wire.RefusalMentions(err, "support thinking", "think value", "chatrequest.think") {
			return reply, err
		}
		p.refused.Store(setting, true)
	}
	body.Think = nil
	return p.stream(ctx, body, onDelta)
}

func simplerThinking(think string) string {
	if think == "on" || think == "off" {
		return ""
	}
	return "on"
}

// repeatLimit is the run of equal tokens after which older servers silently end a stream.
const repeatLimit = 30

var errFull = errors.New("the reply is too long")

func (p *Provider) stream(ctx context.Context, req *api.ChatRequest, onDelta func(llm.Delta)) (llm.Reply, error) {
	draft := wire.Draft{OnDelta: onDelta}
	var calls []llm.Call
	var last api.ChatResponse
	token := func(r api.ChatResponse) string { return strings.TrimSpace(r.Message.Thinking + r.Message.Content) }
	repeats := 0
	var written writtenArguments
	x := p.exchange()
	x.copy = &written
	err := x.client.Chat(ctx, req, func(r api.ChatResponse) error {
		draft.Add(llm.Delta{Text: r.Message.Content, Thinking: r.Message.Thinking})
		for _, c := range r.Message.ToolCalls {
			arguments := cmp.Or(written.next(), c.Function.Arguments.String())
			calls = append(calls, wire.Call(c.ID, c.Function.Name, arguments))
			draft.Count(wire.CallCost + len(c.ID) + len(c.Function.Name) + len(arguments))
		}
		repeats++
		if token(r) != token(last) {
			repeats = 0
		}
		last = r
		if draft.Full() {
			return errFull
		}
		return ctx.Err()
	})
	switch {
	case errors.Is(err, errFull):
	case err == nil && !last.Done && x.readErr == nil && repeats >= repeatLimit:
		return llm.Reply{}, llm.ErrRepeating
	case err != nil || !last.Done:
		return llm.Reply{}, badCall(x.explain(ctx, err))
	}
	usage := llm.Usage{PromptTokens: last.PromptEvalCount, ReplyTokens: last.EvalCount}
	reply := draft.Reply(calls, usage, last.DoneReason == "length")
	reply.ReadingSpeed = wire.ReadingSpeed(last.PromptEvalCount, last.PromptEvalDuration.Seconds())
	return reply, nil
}

// parserError matches what Ollama's parsers pass on bare from Go's decoders. A runner's failure has words before these.
var parserError = regexp.MustCompile(`^(EOF$|unexpected end of JSON|invalid character |` +
	`json: cannot unmarshal|expected element type|` +
	`failed to parse (JSON|XML|function call|.*tool call)|empty .*(function|call) name|` +
	`mismatched arg_key|tool '.*' not found|` +
	`(invalid|incomplete .*) tool call|undeclared .* function|parse .* call to )`)

func badCall(err error) error {
	refusal, ok := errors.AsType[*wire.Refusal](err)
	if ok && !wire.IsBadRequest(err) && parserError.MatchString(refusal.Message) {
		return fmt.Errorf("%w: %s", llm.ErrBadCall, refusal.Message)
	}
	return err
}

// keepAlive outlasts a card that waits for its user; after Ollama's five minutes the model and its cache would be gone.
const keepAlive = time.Hour

// baseRequest holds everything that makes Ollama reload a model when it changes.
func baseRequest(model string, window int) *api.ChatRequest {
	// Left on, truncate and shift silently drop the oldest messages.
	req := &api.ChatRequest{Model: model, Truncate: new(false), Shift: new(false), Options: map[string]any{}}
	req.KeepAlive = &api.Duration{Duration: keepAlive}
	if window > 0 {
		req.Options["num_ctx"] = window
	}
	return req
}

func chatRequest(req llm.Request) (*api.ChatRequest, error) {
	body := baseRequest(req.Model, req.Window)
	body.Format = req.Schema
	s := req.Sampling
	for name, value := range map[string]any{
		"num_predict": max(req.MaxTokens, 0), "top_p": s.TopP, "top_k": s.TopK, "min_p": s.MinP,
		"presence_penalty": s.PresencePenalty, "repeat_penalty": s.RepeatPenalty, "seed": s.Seed,
	} {
		if value != 0 && value != 0.0 {
			body.Options[name] = value
		}
	}
	if req.Temperature != nil {
		body.Options["temperature"] = *req.Temperature
	}
	for _, m := range req.Messages {
		m.Thinking = m.SentThinking()
		body.Messages = append(body.Messages, message(m))
	}
	for _, t := range req.Tools {
		parameters, err := parameters(t.Parameters)
		if err != nil {
			return nil, fmt.Errorf("tool %s: %w", t.Name, err)
		}
		body.Tools = append(body.Tools, api.Tool{
			Type:     "function",
			Function: api.ToolFunction{Name: t.Name, Description: t.Description, Parameters: parameters},
		})
	}
	return body, nil
}

func message(m llm.Message) api.Message {
	body := api.Message{
		Role: string(m.Role), Content: m.Content, Thinking: m.Thinking,
		ToolName: m.ToolName, ToolCallID: m.CallID,
	}
	for _, image := range m.Images {
		body.Images = append(body.Images, image.Data)
	}
	for i, c := range m.Calls {
		function := api.ToolCallFunction{Index: i, Name: c.Name}
		arguments, _ := textcall.ParseJSON(string(c.Arguments))
		for j, key := range arguments.Keys {
			// As raw JSON, nested keys keep their order and numbers their digits.
			function.Arguments.Set(key, arguments.Items[j].JSON())
		}
		body.ToolCalls = append(body.ToolCalls, api.ToolCall{ID: c.ID, Function: function})
	}
	return body
}
