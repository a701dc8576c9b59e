package openai

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"sandpiper/llm"
	"sandpiper/llm/internal/remote"
)

// chatRequest ends with the messages, so that a body extends the one before it.
type chatRequest struct {
	Model         string          `json:"model"`
	Stream        bool            `json:"stream"`
	StreamOptions map[string]bool `json:"stream_options"`
	MaxTokens     int             `json:"max_tokens,omitempty"`
	Temperature   *float64        `json:"temperature,omitempty"`
	Effort        string          `json:"reasoning_effort,omitempty"`
	TemplateArgs  map[string]any  `json:"chat_template_kwargs,omitempty"`
	Tools         []tool          `json:"tools,omitempty"`
	Messages      []message       `json:"messages"`
}

type tool struct {
	Type     string   `json:"type"`
	Function llm.Tool `json:"function"`
}

type message struct {
	Role llm.Role `json:"role"`
	// Content is a string, or parts when there are images. Some templates fail on null.
	Content  any    `json:"content"`
	Thinking string `json:"reasoning_content,omitempty"`
	Calls    []call `json:"tool_calls,omitempty"`
	CallID   string `json:"tool_call_id,omitempty"`
	Name     string `json:"name,omitempty"`
}

type call struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type part struct {
	Type  string            `json:"type"`
	Text  string            `json:"text,omitempty"`
	Image map[string]string `json:"image_url,omitempty"`
}

func (p *Provider) encode(req llm.Request) ([]byte, error) {
	think, err := remote.Think(req.Model, req.Think)
	if err != nil {
		return nil, err
	}
	wire := chatRequest{
		Model: req.Model, Stream: true, StreamOptions: map[string]bool{"include_usage": true},
		MaxTokens: req.MaxTokens, Temperature: req.Temperature, Messages: p.messages(req),
	}
	// No field is standard: llama.cpp and vLLM hand these arguments to the template, and others read the effort.
	if think != "" && !p.refusesThink.Load() {
		wire.TemplateArgs = map[string]any{"enable_thinking": think != "off"}
		if think != "on" && think != "off" {
			wire.Effort, wire.TemplateArgs["reasoning_effort"] = think, think
		}
	}
	for _, t := range req.Tools {
		if len(t.Parameters) == 0 {
			t.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		wire.Tools = append(wire.Tools, tool{Type: "function", Function: t})
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(wire); err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	return bytes.TrimSpace(body.Bytes()), nil
}

func (p *Provider) messages(req llm.Request) []message {
	var all []message
	var moved []llm.Image
	for i, m := range req.Messages {
		if m.Role == llm.RoleTool && p.refusesToolImages.Load() {
			moved, m.Images = append(moved, m.Images...), nil
		}
		wire := message{
			Role: m.Role, Content: content(m.Content, m.Images), Thinking: remote.Thinking(req.Model, m),
			CallID: m.CallID, Name: m.ToolName,
		}
		for _, c := range m.Calls {
			sent := call{ID: c.ID, Type: "function"}
			sent.Function.Name, sent.Function.Arguments = c.Name, cmp.Or(string(c.Arguments), "{}")
			wire.Calls = append(wire.Calls, sent)
		}
		all = append(all, wire)
		if len(moved) > 0 && (i+1 == len(req.Messages) || req.Messages[i+1].Role != llm.RoleTool) {
			all = append(all, message{Role: llm.RoleUser, Content: content("The images from the results above:", moved)})
			moved = nil
		}
	}
	return all
}

func content(text string, images []llm.Image) any {
	if len(images) == 0 {
		return text
	}
	var parts []part
	if text != "" {
		parts = append(parts, part{Type: "text", Text: text})
	}
	for _, image := range images {
		url := "data:" + image.MIME + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		parts = append(parts, part{Type: "image_url", Image: map[string]string{"url": url}})
	}
	return parts
}
