package openai

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"sandpiper/llm"
)

type tool struct {
	Type     string   `json:"type"`
	Function llm.Tool `json:"function"`
}

type message struct {
	Role llm.Role `json:"role"`
	// Content is a string, or parts when there are images. Some templates fail on null.
	Content   any     `json:"content"`
	Thinking  *string `json:"reasoning_content,omitempty"`
	Reasoning string  `json:"reasoning,omitempty"`
	Calls     []call  `json:"tool_calls,omitempty"`
	CallID    string  `json:"tool_call_id,omitempty"`
	Name      string  `json:"name,omitempty"`
}

type call struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Signature json.RawMessage `json:"extra_content,omitempty"`
}

// placeholderSignature is what Gemini accepts on a call that it did not write, such as one of another model.
const placeholderSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

type part struct {
	Type  string            `json:"type"`
	Text  string            `json:"text,omitempty"`
	Image map[string]string `json:"image_url,omitempty"`
}

// encode ends with the messages, so that a body extends the one before it.
func encode(req llm.Request, options []field, messages []message) ([]byte, error) {
	fields := append([]field{
		{"model", req.Model}, {"stream", true}, {"stream_options", map[string]bool{"include_usage": true}},
	}, options...)
	var tools []tool
	for _, t := range req.Tools {
		if len(t.Parameters) == 0 {
			t.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		tools = append(tools, tool{Type: "function", Function: t})
	}
	if len(tools) > 0 {
		fields = append(fields, field{"tools", tools})
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	before := '{'
	for _, f := range append(fields, field{"messages", messages}) {
		fmt.Fprintf(&body, "%c%q:", before, f.name)
		if err := encoder.Encode(f.value); err != nil {
			return nil, fmt.Errorf("encode the request's %s: %w", f.name, err)
		}
		body.Truncate(body.Len() - len("\n"))
		before = ','
	}
	return append(body.Bytes(), '}'), nil
}

func messages(history []llm.Message, owner string, refused quirks) []message {
	var all []message
	var moved []llm.Image
	for i, m := range history {
		if m.Role == llm.RoleTool && refused[noToolImages] {
			moved, m.Images = append(moved, m.Images...), nil
		}
		wire := message{Role: m.Role, Content: content(m.Content, m.Images), CallID: m.CallID, Name: m.ToolName}
		thinking := m.SentThinking()
		switch {
		case refused[allThinking] && m.Role == llm.RoleAssistant:
			wire.Thinking = &m.Thinking
		case thinking == "" || refused[noThinking]:
		case owner == vLLM: // which name it reads depends on its version
			wire.Thinking, wire.Reasoning = &thinking, thinking
		default:
			wire.Thinking = &thinking
		}
		for n, c := range m.Calls {
			sent := call{ID: c.ID, Type: "function"}
			switch {
			case refused[noSignatures]:
			case c.Signature != nil:
				sent.Signature = c.Signature
			case n == 0 && refused[allSignatures]: // Gemini signs only the first call of a reply
				sent.Signature = json.RawMessage(placeholderSignature)
			}
			sent.Function.Name, sent.Function.Arguments = c.Name, cmp.Or(string(c.Arguments), "{}")
			wire.Calls = append(wire.Calls, sent)
		}
		all = append(all, wire)
		if len(moved) > 0 && (i+1 == len(history) || history[i+1].Role != llm.RoleTool) {
			all = append(all, message{
				Role: llm.RoleUser, Content: content("The images from the results above:", moved),
			})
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
