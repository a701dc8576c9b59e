package conversation

import (
	"maps"
	"slices"
	"strings"

	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// Work returns the calls whose changes are the conversation's work, which undo, commit, review and /prove act on.
// It includes those that were undone since: a later call may have built on them.
func Work(calls []*Call) []*Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c *Call) bool {
		return !c.IsWork() || c.Result == nil || len(c.Result.Changes) == 0 && c.Result.Checkpoint == ""
	})
}

// ChangedByCheck returns the paths that the check changed, and the conversation's work did not.
func ChangedByCheck(calls []*Call) []string {
	paths := map[string]bool{}
	for _, c := range calls {
		if c.Card.Origin == tools.FromCheck && c.Result != nil {
			for _, change := range c.Result.Changes {
				paths[change.Path] = true
			}
		}
	}
	for _, c := range Work(calls) {
		for _, change := range c.Result.Changes {
			delete(paths, change.Path)
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

// IsWork reports whether what the call changes belongs to the conversation's work. That is true of the model's calls,
// their hooks and their jobs, and not of the check or of the user's ! lines.
func (c *Call) IsWork() bool {
	switch c.Card.Origin {
	case tools.FromModel, tools.FromHook:
		return true
	case tools.FromJob:
		return c.startedBy == nil || c.startedBy.IsWork()
	case tools.FromUser:
		// A hunk that the user reverted must count, or the work would still hold it. So does the draft of /init.
		return c.Card.Place == tools.HostWrites
	}
	return false
}

// HasEdits reports whether the call is work of the model's that is not undone, and changed more than a tool's cache.
func (c *Call) HasEdits() bool {
	isEdit := func(change workspace.Change) bool { return workspace.Cache(change.Path) == "" }
	return c.IsWork() && c.Card.Origin != tools.FromUser && c.HasActiveChanges() &&
		slices.ContainsFunc(c.Result.Changes, isEdit)
}

// originOf returns a card's origin. One that was stored before cards had that field shows it in other ways.
func originOf(card tools.Card) tools.Origin {
	isUsersNote := func(note string) bool {
		return note == "run by you" || strings.HasPrefix(note, "drafted from the project's files")
	}
	switch {
	case card.Origin != "":
		return card.Origin
	case card.During != "":
		return tools.FromJob
	case card.Place == "" && card.Language == "json", card.Place == tools.MCP:
		return tools.FromModel // an invalid call, or a tool of an MCP server, may have any name
	case card.Tool == "check":
		return tools.FromCheck
	case card.Tool == "commit", card.Tool == "take_back", slices.ContainsFunc(card.Notes, isUsersNote):
		return tools.FromUser
	}
	return tools.FromModel
}

func asDoubtful(changes []workspace.Change) []workspace.Change {
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Doubtful = true
	}
	return changes
}
