package review

import (
	"slices"

	"sandpiper/internal/conversation"
	"sandpiper/internal/workspace"
)

// takeBack is the tool of the calls that take a hunk or a file back.
const takeBack = "take_back"

// Scope returns the calls that changed something: all, or those since the start of the latest turn that changed a file.
// So a question about a change does not hide it.
func Scope(c *conversation.Conversation, all bool) []*conversation.Call {
	calls, last := c.Calls.All, -1
	for i, call := range calls {
		if !all && IsWork(call) {
			last = i
		}
	}
	for _, turn := range slices.Backward(c.Turns()) {
		if turn.Calls <= last {
			calls = calls[turn.Calls:]
			break
		}
	}
	return slices.DeleteFunc(slices.Clone(calls), func(call *conversation.Call) bool { return call.Result == nil || len(call.Result.Changes) == 0 })
}

// IsWork reports whether a call's changes stand and were meant, unlike what a check or a tool's cache leaves.
func IsWork(call *conversation.Call) bool {
	return call.Stands() && call.Card.Tool != takeBack && call.Card.Tool != "check" &&
		slices.ContainsFunc(call.Result.Changes, func(c workspace.Change) bool { return workspace.Cache(c.Path) == "" })
}

// Checkpoints names those of some calls.
func Checkpoints(calls []*conversation.Call) (ids []string) {
	for _, call := range calls {
		if call.Result.Checkpoint != "" {
			ids = append(ids, call.Result.Checkpoint)
		}
	}
	return ids
}
