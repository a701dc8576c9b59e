package changes

import (
	"slices"

	"sandpiper/internal/conversation"
	"sandpiper/internal/workspace"
)

// withItsHooks returns an edit and the hooks that an undo takes back with it: those that ran after it and changed one
// of its files, or that follow no other edit that still stands.
func withItsHooks(edit *conversation.Call, calls []*conversation.Call) []*conversation.Call {
	isEdited := func(change workspace.Change) bool {
		return slices.ContainsFunc(edit.Result.Changes, func(c workspace.Change) bool { return c.Path == change.Path })
	}
	group := []*conversation.Call{edit}
	for _, hook := range calls {
		if !hook.Undoable() || !slices.Contains(hook.Card.After, edit.Card.ID) {
			continue
		}
		if len(standingEdits(hook, calls)) == 1 || slices.ContainsFunc(hook.Result.Changes, isEdited) {
			group = append(group, hook)
		}
	}
	return group
}

// standingEdits returns the edits after which a hook ran, and that are not undone. For any other call there are none.
func standingEdits(hook *conversation.Call, calls []*conversation.Call) (edits []*conversation.Call) {
	for _, c := range calls {
		if slices.Contains(hook.Card.After, c.Card.ID) && c.Undoable() {
			edits = append(edits, c)
		}
	}
	return edits
}
