package openai

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"sandpiper/llm"
	"sandpiper/llm/internal/wire"
)

// Chat streams one reply. A server that refuses a field, or a part of the history, is asked again without it.
func (p *Provider) Chat(ctx context.Context, req llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	// llama.cpp's tool_choice allows any amount of prose before the call. Its schema, which comes first, allows none.
	if req.RequireCall && len(req.Tools) > 0 && req.Schema == nil && p.owner.Load() == llamaCpp {
		req.Schema = llm.CallSchema(req.Tools)
		return llm.RecoverCalls(p).Chat(ctx, req, onDelta)
	}
	body, err := p.open(ctx, req)
	if err != nil {
		return llm.Reply{}, wire.BlameImages(err, req)
	}
	defer body.Close()

	r := reply{draft: wire.Draft{OnDelta: onDelta}, onProgress: req.OnProgress}
	err = r.read(ctx, body)
	switch {
	case ctx.Err() != nil:
		return llm.Reply{}, ctx.Err()
	case err != nil:
		return llm.Reply{}, err
	case r.draft.Full():
	case !r.started && p.lmStudio.Load():
		return llm.Reply{}, fmt.Errorf("%w: LM Studio sent an empty answer", llm.ErrOverflow)
	case !r.started || r.reason == "" && !r.done:
		return llm.Reply{}, wire.Incomplete(ctx, nil)
	case r.reason == "abort" || r.reason == "error":
		return llm.Reply{}, wire.Incomplete(ctx, fmt.Errorf("the server gave the reason %q", r.reason))
	}
	return r.finished(), nil
}

func (p *Provider) open(ctx context.Context, req llm.Request) (io.ReadCloser, error) {
	owner, _ := p.owner.Load().(string)
	known, _ := p.quirks.Load(req.Model)
	refused, _ := known.(quirks)
	for {
		fields, err := options(req, owner, refused)
		if err != nil {
			return nil, err
		}
		encoded, err := encode(req, fields, messages(req.Messages, owner, refused))
		if err != nil {
			return nil, err
		}
		body, err := p.send(ctx, p.api.JoinPath("chat/completions"), encoded)
		if err == nil {
			// Only success shows that the right fields were left out.
			p.quirks.Store(req.Model, refused.worthRemembering())
			return body, nil
		}
		refused = addRefusals(err, req, fields, owner, refused)
		if refused == nil {
			return nil, err
		}
	}
}

type chunk struct {
	Error   any
	Object  string
	Choices []struct {
		Delta, Message delta
		Reason         string `json:"finish_reason"`
	}
	Usage *struct {
		Prompt  int `json:"prompt_tokens"`
		Reply   int `json:"completion_tokens"`
		Details struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
	Timings struct {
		Cached int     `json:"cache_n"`
		Read   int     `json:"prompt_n"`
		ReadMS float64 `json:"prompt_ms"`
	}
	Progress struct{ Processed, Total int } `json:"prompt_progress"`
}

type delta struct {
	Content          replyContent
	Reasoning        string
	ReasoningContent string      `json:"reasoning_content"`
	Calls            []callDelta `json:"tool_calls"`
}

// replyContent is a string from most servers. Mistral's reasoning models send a list of text and thinking parts.
type replyContent struct{ text, thinking string }

func (c *replyContent) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct {
		Text     string
		Thinking json.RawMessage
	}
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	var text, thinking strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
		thinking.WriteString(thinkingText(part.Thinking))
	}
	c.text, c.thinking = text.String(), thinking.String()
	return nil
}

// thinkingText reads the inside of a thinking part: a string, or a list of text parts.
func thinkingText(data json.RawMessage) string {
	var plain string
	if json.Unmarshal(data, &plain) == nil {
		return plain
	}
	var parts []struct{ Text string }
	_ = json.Unmarshal(data, &parts) // any other shape has no text to show
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
	}
	return text.String()
}

type callDelta struct {
	Index     *int
	ID        string
	Signature json.RawMessage `json:"extra_content"`
	Function  struct {
		Name      string
		Arguments json.RawMessage
	}
}

// reply collects an answer while it streams.
type reply struct {
	draft         wire.Draft
	onProgress    func(done, total int)
	calls         []*partialCall
	usage         llm.Usage
	readingSpeed  float64
	reason        string
	started, done bool
}

type partialCall struct {
	index     *int
	id, name  string
	arguments []byte
	signature json.RawMessage
}

func (r *reply) read(ctx context.Context, body io.Reader) error {
	buffered := bufio.NewReader(body)
	// An error inside a 200, or a server that does not stream.
	first, _ := buffered.Peek(1)
	if string(first) == "{" {
		whole, err := io.ReadAll(io.LimitReader(buffered, wire.MaxEventBytes))
		if err != nil {
			return wire.Incomplete(ctx, err)
		}
		r.done = true
		return r.add(whole)
	}
	events := wire.NewEventReader(buffered)
	for ctx.Err() == nil && !r.draft.Full() {
		event, err := events.Next()
		switch {
		case errors.Is(err, io.EOF), err != nil && r.reason != "": // after the reason, only the usage is lost
			return nil
		case err != nil:
			return wire.Incomplete(ctx, err)
		case event.Name == "error":
			return failure(http.StatusOK, event.Data)
		case string(bytes.TrimSpace(event.Data)) == "[DONE]":
			r.done = true
			return nil
		}
		if err := r.add(event.Data); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *reply) add(data []byte) error {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return fmt.Errorf("%w: the server sent a broken event: %w", llm.ErrIncomplete, err)
	}
	if c.Error != nil || c.Object == "error" {
		return failure(http.StatusOK, data)
	}
	if c.Usage != nil {
		r.usage.PromptTokens, r.usage.ReplyTokens = c.Usage.Prompt, c.Usage.Reply
		r.usage.CachedTokens = max(r.usage.CachedTokens, c.Usage.Details.Cached)
	}
	r.usage.CachedTokens = max(r.usage.CachedTokens, c.Timings.Cached)
	r.readingSpeed = cmp.Or(wire.ReadingSpeed(c.Timings.Read, c.Timings.ReadMS/1000), r.readingSpeed)
	if r.onProgress != nil && c.Progress.Total > 0 {
		r.onProgress(c.Progress.Processed, c.Progress.Total)
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	r.started, r.reason = true, cmp.Or(choice.Reason, r.reason)
	for _, d := range []delta{choice.Delta, choice.Message} {
		thinking := cmp.Or(d.ReasoningContent, d.Reasoning, d.Content.thinking)
		r.draft.Add(llm.Delta{Text: d.Content.text, Thinking: thinking})
		for _, piece := range d.Calls {
			if !r.draft.Full() {
				r.addCall(piece)
			}
		}
	}
	return nil
}

func (r *reply) addCall(d callDelta) {
	var arguments string
	if json.Unmarshal(d.Function.Arguments, &arguments) != nil {
		arguments = string(d.Function.Arguments) // an object, not a string that holds one
	}
	c := r.callOf(d, arguments)
	if c == nil {
		c = &partialCall{index: d.Index}
		r.calls = append(r.calls, c)
		r.draft.Count(wire.CallCost + len(d.ID))
	}
	c.id, c.arguments = cmp.Or(c.id, d.ID), append(c.arguments, arguments...)
	r.draft.Count(len(arguments) + len(d.Signature))
	if c.signature == nil && bytes.HasPrefix(d.Signature, []byte("{")) {
		// Stored conversations hold it in this form, and a resumed one must send the same bytes.
		c.signature, _ = json.Marshal(d.Signature)
	}
	if d.Function.Name != c.name { // some servers repeat the name, and some send it in pieces
		c.name += d.Function.Name
		r.draft.Count(len(d.Function.Name))
	}
}

// callOf finds the call that a piece belongs to. The index alone is not enough: it may be absent or always 0.
func (r *reply) callOf(d callDelta, arguments string) *partialCall {
	for _, c := range slices.Backward(r.calls) {
		switch {
		case d.Index != nil && c.index != nil && *d.Index != *c.index:
		case d.ID != "" && c.id != "" && d.ID != c.id:
		case d.Function.Name != "" && (arguments != "" || d.Function.Name != c.name || d.ID == "") &&
			json.Valid(c.arguments):
			return nil
		default:
			return c
		}
	}
	return nil
}

func (r *reply) finished() llm.Reply {
	cutOff := r.reason == "length"
	// Even when its arguments parse: servers close the braces of a call that ran out of room.
	if cutOff && len(r.calls) > 0 {
		r.calls = r.calls[:len(r.calls)-1]
	}
	var calls []llm.Call
	for i, c := range r.calls {
		call := wire.Call(cmp.Or(c.id, fmt.Sprintf("call%05d", i)), c.name, string(c.arguments))
		call.Signature = c.signature
		calls = append(calls, call)
	}
	reply := r.draft.Reply(calls, r.usage, cutOff)
	reply.ReadingSpeed = r.readingSpeed
	return reply
}
