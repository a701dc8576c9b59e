package wire

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"sandpiper/llm"
	"sandpiper/llm/internal/textcall"
)

// Call builds a call from the arguments that a server sent. It repairs nothing.
func Call(id, name, arguments string) llm.Call {
	call := llm.Call{ID: id, Name: name, Arguments: json.RawMessage("{}")}
	trimmed := strings.TrimSpace(arguments)
	if trimmed == "" || trimmed == "null" {
		return call
	}
	if v, ok := textcall.ParseJSON(arguments); ok && v.Kind == textcall.Object && json.Valid([]byte(arguments)) {
		call.Arguments = v.JSON()
	} else {
		call.Malformed = arguments
	}
	return call
}

// MaxReply bounds the bytes of one reply, far above what any window holds, against a server that never stops.
const MaxReply = 4 << 20

// CallCost is what a call counts for beside its text, so that empty ones cannot go on for ever.
const CallCost = 1 << 10

// Draft collects a reply's text while passing it on.
type Draft struct {
	OnDelta        func(llm.Delta)
	text, thinking strings.Builder
	size           int
}

// Add appends a piece, or as much of it as fits.
func (d *Draft) Add(delta llm.Delta) {
	delta = llm.Delta{Thinking: d.fit(delta.Thinking), Text: d.fit(delta.Text)}
	d.text.WriteString(delta.Text)
	d.thinking.WriteString(delta.Thinking)
	if d.OnDelta != nil && delta != (llm.Delta{}) {
		d.OnDelta(delta)
	}
}

func (d *Draft) fit(text string) string {
	room := max(MaxReply-d.size, 0)
	d.Count(len(text))
	if len(text) > room {
		return strings.ToValidUTF8(text[:room], "")
	}
	return text
}

// Count adds bytes of the reply that are kept elsewhere.
func (d *Draft) Count(bytes int) { d.size += bytes }

// Full reports whether the reply has passed MaxReply, and must be read no further.
func (d *Draft) Full() bool { return d.size > MaxReply }

// Reply returns the pieces so far, with the calls. A reply that is Full is cut off, and none of its calls is trusted.
func (d *Draft) Reply(calls []llm.Call, usage llm.Usage, cutOff bool) llm.Reply {
	if d.Full() {
		calls, cutOff = nil, true
	}
	message := llm.Message{
		Role: llm.RoleAssistant, Content: d.text.String(), Thinking: d.thinking.String(), Calls: calls,
	}
	return llm.Reply{Message: message, Usage: usage, CutOff: cutOff}
}

// IsHarmony reports whether a model speaks gpt-oss's format, where thinking has levels but no off switch.
func IsHarmony(model string) bool { return mentions(model, "gpt-oss", "gptoss") }

// NearestThinking checks a thinking setting and returns the nearest one that the model has.
func NearestThinking(model, think string) (string, error) {
	switch think {
	case "off", "on":
		if IsHarmony(model) {
			return map[string]string{"off": "low", "on": "medium"}[think], nil
		}
	case "", "low", "medium", "high":
	default:
		return "", fmt.Errorf("%q is not a thinking setting; use off, on, low, medium or high", think)
	}
	return think, nil
}

// ParseWeightCount reads a count of weights written like "7.6B" or "135M". It returns 0 for anything else.
func ParseWeightCount(count string) int64 {
	for unit, scale := range map[string]float64{"K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12} {
		if digits, ok := strings.CutSuffix(strings.ToUpper(count), unit); ok {
			n, _ := strconv.ParseFloat(digits, 64)
			return int64(math.Round(n * scale))
		}
	}
	return 0
}

// ReadingSpeed is tokens a second, or 0 for so few tokens that the time is mostly overhead.
func ReadingSpeed(tokens int, seconds float64) float64 {
	const fewest = 64
	if tokens < fewest || seconds <= 0 {
		return 0
	}
	return float64(tokens) / seconds
}
