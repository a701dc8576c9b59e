package changes

import (
	"slices"

	"sandpiper/internal/conversation"
)

// takeBack is the tool of the calls that take a hunk or a file back.
const takeBack = "take_back"

// ReviewScope returns the conversation's work: all, or that since the start of the latest turn that changed a file.
// So a question about a change does not hide it.
func ReviewScope(c *conversation.Conversation, all bool) []*conversation.Call {
	calls, last := c.Calls.All, -1
	for i, call := range calls {
		if !all && call.HasEdits() {
			last = i
		}
	}
	for _, turn := range slices.Backward(c.Turns()) {
		if turn.Calls <= last {
			calls = calls[turn.Calls:]
			break
		}
	}
	return conversation.Work(calls)
}
