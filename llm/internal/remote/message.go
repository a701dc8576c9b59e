package remote

import (
	"encoding/json"
	"fmt"
	"strings"

	"sandpiper/llm"
	"sandpiper/llm/internal/loose"
)

// Call builds a call from the arguments that a server sent. It repairs nothing.
func Call(id, name, arguments string) llm.Call {
	call := llm.Call{ID: id, Name: name, Arguments: json.RawMessage("{}")}
	if trimmed := strings.TrimSpace(arguments); trimmed == "" || trimmed == "null" {
		return call
	}
	if v, ok := loose.Parse(arguments); ok && v.Kind == loose.Object && json.Valid([]byte(arguments)) {
		call.Arguments = v.JSON()
	} else {
		call.Malformed = arguments
	}
	return call
}

// Draft collects a reply's text while passing it on.
type Draft struct {
	OnDelta        func(llm.Delta)
	text, thinking strings.Builder
}

// Add appends a piece.
func (d *Draft) Add(delta llm.Delta) {
	d.text.WriteString(delta.Text)
	d.thinking.WriteString(delta.Thinking)
	if d.OnDelta != nil && delta != (llm.Delta{}) {
		d.OnDelta(delta)
	}
}

// Message returns the pieces so far, with the calls.
func (d *Draft) Message(calls []llm.Call) llm.Message {
	return llm.Message{Role: llm.RoleAssistant, Content: d.text.String(), Thinking: d.thinking.String(), Calls: calls}
}

// Harmony reports whether a model speaks gpt-oss's format, where thinking has levels but no off switch.
func Harmony(model string) bool { return mentions(model, "gpt-oss", "gptoss") }

// Thinking returns the part of a message's thinking that goes back to the server. Only Harmony
// needs any, beside its calls; for other models it would just fill the window.
func Thinking(model string, m llm.Message) string {
	if Harmony(model) && len(m.Calls) > 0 {
		return m.Thinking
	}
	return ""
}

// Think checks a thinking setting and returns the nearest one that the model has.
func Think(model, think string) (string, error) {
	switch think {
	case "off", "on":
		if Harmony(model) {
			return map[string]string{"off": "low", "on": "medium"}[think], nil
		}
	case "", "low", "medium", "high":
	default:
		return "", fmt.Errorf("%q is not a thinking setting; use off, on, low, medium or high", think)
	}
	return think, nil
}
