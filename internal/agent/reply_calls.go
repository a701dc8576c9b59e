package agent

import (
	"bytes"
	"encoding/json"

	"sandpiper/internal/call"
	"sandpiper/llm"
)

// maxCalls bounds the calls of one reply, each of which costs a card and a checkpoint.
const maxCalls = 256

// CallIdentity returns a key that is equal for equal calls. It ignores the order of the arguments, which Ollama varies.
func CallIdentity(call llm.Call) string {
	arguments := call.Arguments
	var byKey map[string]json.RawMessage
	if json.Unmarshal(arguments, &byKey) == nil {
		arguments, _ = json.Marshal(byKey) // it was valid JSON a moment ago
	}
	return call.Name + "\x00" + string(arguments) + call.Malformed
}

// uniqueCalls gives each call of a reply an id, and leaves out repeats.
// A call may come again after an edit, as tests do.
func uniqueCalls(calls []llm.Call) (kept []llm.Call) {
	edits, editsBefore := 0, map[string]int{}
	for _, c := range calls {
		// The log stores arguments without blanks, and a resumed conversation must send the same bytes.
		var compact bytes.Buffer
		if json.Compact(&compact, c.Arguments) == nil {
			c.Arguments = compact.Bytes()
		}
		isEdit := c.Name == "write_file" || c.Name == "edit_file"
		if before, seen := editsBefore[CallIdentity(c)]; seen && (isEdit || before == edits) {
			continue
		}
		if isEdit {
			edits++
		}
		editsBefore[CallIdentity(c)] = edits
		c.ID = call.NewID()
		kept = append(kept, c)
	}
	return kept
}
