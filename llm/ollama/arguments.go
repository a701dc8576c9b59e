package ollama

import (
	"bytes"
	"encoding/json"
)

// writtenArguments picks the arguments of calls out of a stream as the server wrote them.
// The client sorts the keys of an object within them, which changes the meaning of, say, a package's exports.
type writtenArguments struct {
	line    []byte
	waiting []string
}

func (w *writtenArguments) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		w.line = append(w.line, part...)
		if !bytes.HasSuffix(part, []byte("\n")) {
			continue
		}
		var response struct {
			Message struct {
				Calls []struct {
					Function struct{ Arguments json.RawMessage }
				} `json:"tool_calls"`
			}
		}
		if bytes.Contains(w.line, []byte(`"tool_calls"`)) && json.Unmarshal(w.line, &response) == nil {
			for _, call := range response.Message.Calls {
				w.waiting = append(w.waiting, string(call.Function.Arguments))
			}
		}
		w.line = w.line[:0]
	}
	return len(p), nil
}

// next returns the oldest arguments that were not taken yet, if there are any.
func (w *writtenArguments) next() (arguments string) {
	if len(w.waiting) > 0 {
		arguments, w.waiting = w.waiting[0], w.waiting[1:]
	}
	return arguments
}
