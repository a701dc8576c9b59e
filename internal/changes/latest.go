package changes

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

// Latest is the call that an undo with no name is about.
type Latest struct {
	Conversation, Call string
	// PassedOver has a sentence for each later call that stays as it is.
	PassedOver []string
}

// FindLatest looks through the conversations of a workspace for the latest call whose changes are not undone.
// With skip it goes past those that cannot be undone, or that were undone in part.
func FindLatest(store conversation.Store, workspace string, skip bool) (Latest, error) {
	entries, err := store.List(workspace)
	if err != nil {
		return Latest{}, err
	}
	s := search{skip: skip}
	for _, listed := range entries {
		// A file's time is coarser than a record's.
		if listed.Updated.Add(2 * time.Second).Before(s.at) {
			break
		}
		stored, err := store.Read(listed.ID)
		if err != nil {
			return Latest{}, err
		}
		s.visit(listed.ID, conversation.Replay(stored).Calls.All, listed.Updated)
	}
	if s.call == nil {
		return Latest{}, s.nothing()
	}
	return Latest{s.conversation, s.call.Card.ID, s.skippedNote()}, nil
}

// search keeps the latest call so far, and those that it did not stop at.
type search struct {
	skip         bool
	conversation string
	call         *conversation.Call
	at           time.Time
	passed       []*conversation.Call
}

// visit looks at the calls of a conversation that was last written at updated.
func (s *search) visit(id string, calls []*conversation.Call, updated time.Time) {
	// The conversation's work comes first. What the check or a ! line changed is undone once none of that is left.
	hasWork := slices.ContainsFunc(conversation.Work(calls), func(c *conversation.Call) bool { return !c.Undone })
	for _, e := range slices.Backward(calls) {
		at := e.Finished
		switch {
		case e.Running != nil && e.Running.Checkpoint != "", e.Job != nil && e.Job.Result == nil && id != "":
			at = updated // a crash cut it short; opening the conversation finds its changes
		case !e.HasActiveChanges() && !ranOutsideSandbox(e):
			continue
		case len(standingEdits(e, calls)) > 0:
			continue // a hook, which is undone with its edit
		case hasWork && !e.IsWork():
			s.passed = append(s.passed, e)
			continue
		// Every run of the check may write to a build's folder, and nobody means to undo that.
		case !e.Undoable() && (s.skip || ranOutsideSandbox(e) || e.Card.Origin == tools.FromCheck), e.Undone && s.skip:
			s.passed = append(s.passed, e)
			continue
		}
		if s.call == nil || at.After(s.at) {
			s.conversation, s.call, s.at = id, e, at
		}
		return
	}
}

func (s *search) skippedNote() (sentences []string) {
	for _, e := range s.passed {
		if !e.Finished.Before(s.at) {
			sentences = append(sentences, skippedNote(e))
		}
	}
	return sentences
}

func (s *search) nothing() error {
	if len(s.passed) == 0 {
		return fmt.Errorf("%w: no call has changed the workspace, or all were undone", ErrNothingToUndo)
	}
	return fmt.Errorf("%w. %s", ErrNothingToUndo, strings.TrimSuffix(strings.Join(s.skippedNote(), " "), "."))
}

func skippedNote(e *conversation.Call) string {
	why := "it ran outside the sandbox, and cannot be undone"
	switch {
	case e.Undone:
		why = "it is partly undone"
	case e.Undoable() && e.Card.Origin == tools.FromCheck:
		why = "the check made those changes, not the model"
	case e.Undoable():
		why = "you ran it yourself"
	case e.HasActiveChanges():
		why = "it cannot be undone (" + whyNotUndoable(e) + ")"
	}
	return "Did not undo " + textutil.SafeLine(e.Label()) + ": " + why + "."
}

func ranOutsideSandbox(e *conversation.Call) bool {
	didNotRun := []conversation.Outcome{conversation.Denied, conversation.Invalid, conversation.Blocked}
	return e.Card.Place == tools.MCP && e.Result != nil && !slices.Contains(didNotRun, e.Result.Outcome)
}
