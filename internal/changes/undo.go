package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/call"
	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// ErrNothingToUndo is wrapped by the error for a workspace with no call's changes left to take back.
var ErrNothingToUndo = errors.New("there is nothing to undo")

// ErrNotUndoable is wrapped by the error for a call of whose changes no copy is kept.
var ErrNotUndoable = errors.New("cannot be undone")

// Undoer takes back the calls of the open conversation, and brings them back.
type Undoer struct {
	Recorder    *conversation.Recorder
	Checkpoints *checkpoint.Store
}

// UndoOutcome says how far an undo went.
type UndoOutcome int

// The outcomes of an undo.
const (
	Declined UndoOutcome = iota
	Partly
	Wholly
)

// Undo takes back the changes of a call, or with an empty id of the latest that has any.
func (u Undoer) Undo(ctx context.Context, id string) error {
	_, err := u.UndoCall(ctx, id)
	return err
}

// UndoCall is Undo for a caller that must know how far it went.
func (u Undoer) UndoCall(ctx context.Context, id string) (UndoOutcome, error) {
	e := u.Recorder.Calls.ByID(id)
	if id == "" {
		var latest search
		latest.visit("", u.Recorder.Calls.All, time.Time{})
		e = latest.call
		if names := conversation.ServicesReached(u.Recorder.Calls.All); e == nil && len(names) > 0 {
			return Declined, fmt.Errorf("%w. %s", latest.nothing(), servicesStay(names))
		}
		if e == nil {
			return Declined, latest.nothing()
		}
		for _, text := range latest.skippedNote() {
			u.Recorder.Tell(conversation.Warning, "%s", text)
		}
	}
	switch {
	case e == nil:
		return Declined, fmt.Errorf("this conversation has no call %q; /undo alone takes back the latest", id)
	case id != "" && e.Job != nil:
		return u.undoJob(ctx, e)
	case !e.HasActiveChanges():
		return Declined, errors.New(e.WhyNoUndo())
	case !e.Undoable() && id == "":
		return Declined, fmt.Errorf("the latest call, %s, %w: %s. Nothing was changed; "+
			"to undo an earlier call, select it and press u", e.Label(), ErrNotUndoable, whyNotUndoable(e))
	case !e.Undoable():
		return Declined, fmt.Errorf("%s %w: %s", e.Label(), ErrNotUndoable, whyNotUndoable(e))
	}
	title := "Undo " + e.Label() + "?"
	if e.Undone {
		title = "Undo the rest of " + e.Label() + "?"
	}
	return u.undoAndTell(ctx, title, withItsHooks(e, u.Recorder.Calls.All), nil)
}

// undoAndTell undoes calls, names what stays, and says how far it went.
func (u Undoer) undoAndTell(
	ctx context.Context, title string, calls []*conversation.Call, lost []workspace.Change,
) (UndoOutcome, error) {
	result, err := u.undo(ctx, title, calls, lost)
	switch {
	case result == nil:
		return Declined, err
	case len(result.lost)+len(result.skipped) > 0:
		u.warnLeftAlone("undone", result.lost)
		return Partly, u.Recorder.Fault()
	}
	return Wholly, u.Recorder.Fault()
}

// leftovers are what an undo did not take back: changes with no copy, and paths that someone has changed since.
type leftovers struct {
	lost    []workspace.Change
	skipped []string
}

// undo takes back calls. lost are the changes of calls between them that cannot be undone.
// It returns nil if the user declines.
func (u Undoer) undo(
	ctx context.Context, title string, calls []*conversation.Call, lost []workspace.Change,
) (*leftovers, error) {
	rest := map[string][]string{}
	for _, e := range calls {
		if e.Undone {
			rest[e.Result.Checkpoint] = e.Skipped
		}
	}
	plan, err := u.Checkpoints.PlanRest(ctx, conversation.Checkpoints(calls), rest)
	if err != nil {
		return nil, err
	}
	plan.NotUndoable = workspace.MergeLists(plan.NotUndoable, lost)
	applied, done, err := u.confirmAndApply(ctx, title, "undo", plan)
	if !done {
		return nil, err
	}
	u.record(calls, applied)
	return &leftovers{plan.NotUndoable, applied.Skipped}, nil
}

// Reverse undoes a call without asking, because the user has just asked for exactly that.
// It fails if there is a conflict.
func (u Undoer) Reverse(ctx context.Context, e *conversation.Call) error {
	u.Recorder.ClearFault()
	return u.reverse(ctx, e, false)
}

// TakeBack is Reverse for an edit that was approved on condition that it helps the check, and did not.
func (u Undoer) TakeBack(ctx context.Context, e *conversation.Call) error {
	return u.reverse(ctx, e, true)
}

func (u Undoer) reverse(ctx context.Context, e *conversation.Call, failed bool) error {
	plan, err := u.Checkpoints.PlanUndo(ctx, e.Result.Checkpoint)
	if err != nil {
		return err
	}
	if len(plan.Conflicts)+len(plan.NotUndoable) > 0 {
		return fmt.Errorf("%s was not undone, since the file has changed again; "+
			"select that call and press u to see the choices", e.Label())
	}
	applied, err := plan.Apply(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	u.Recorder.Record(conversation.Undone{
		ID: e.Card.ID, Changes: applied.Changes, Skipped: applied.Skipped, Failed: failed,
	})
	return u.Recorder.Fault()
}

func (u Undoer) record(calls []*conversation.Call, applied checkpoint.Applied) {
	for i, e := range slices.Backward(calls) {
		undone := conversation.Undone{ID: e.Card.ID, Skipped: applied.SkippedOf[e.Result.Checkpoint]}
		undone.Together = i < len(calls)-1
		if i == 0 {
			undone.Changes = applied.Changes
		}
		u.Recorder.Record(undone)
	}
}

func (u Undoer) warnLeftAlone(verb string, left []workspace.Change) {
	if len(left) > 0 {
		u.Recorder.Notice(conversation.Warning, "Not %s: %s.", verb, workspace.WhyNotUndoable(left))
	}
}

// whyNotUndoable says why a call's changes cannot be undone.
func whyNotUndoable(e *conversation.Call) string { return workspace.WhyNotUndoable(e.Result.Changes) }

// Redo reverses the latest undo.
func (u Undoer) Redo(ctx context.Context) error {
	calls := u.Recorder.Calls.Redoable()
	if len(calls) == 0 {
		return errors.New("there is nothing to redo")
	}
	plan, err := u.Checkpoints.PlanRedo(ctx, conversation.Checkpoints(calls)...)
	if err != nil {
		return err
	}
	title := "Redo " + calls[0].Label() + "?"
	if len(calls) > 1 {
		title = "Redo the changes of " + textutil.Count(len(calls), "call") + "?"
	}
	applied, done, err := u.confirmAndApply(ctx, title, "redo", plan)
	if !done {
		return err
	}
	last := calls[len(calls)-1].Card.ID
	for _, e := range calls[:len(calls)-1] {
		u.Recorder.Record(conversation.Undone{ID: e.Card.ID, Redo: true})
	}
	u.Recorder.Record(conversation.Undone{ID: last, Redo: true, Changes: applied.Changes, Skipped: applied.Skipped})
	u.warnLeftAlone("redone", plan.NotUndoable)
	return u.Recorder.Fault()
}

// confirmAndApply lists the files, asks, and asks again for each that the user has changed since.
func (u Undoer) confirmAndApply(
	ctx context.Context, title, verb string, plan *checkpoint.Plan,
) (applied checkpoint.Applied, done bool, err error) {
	u.Recorder.ClearFault()
	body := []conversation.Section{{Changes: plan.Changes}}
	if len(plan.Changes) == 0 && len(plan.NotUndoable) > 0 {
		body = []conversation.Section{{Text: "No file can be restored."}}
	} else if len(plan.Changes) == 0 {
		body = []conversation.Section{{Text: "The files already have that content."}}
	}
	if len(plan.Merged) > 0 {
		body = slices.Insert(body, 0, conversation.Section{
			Text: "These were edited later. The later edits are kept: " + strings.Join(plan.Merged, ", "),
		})
	}
	if len(plan.Conflicts) > 0 {
		body = slices.Insert(body, 0, conversation.Section{
			Text: "These may hold your own changes. Each is kept unless you say yes to it: " +
				strings.Join(plan.Conflicts, ", "),
		})
	}
	if len(plan.NotUndoable) > 0 {
		body = append(body, conversation.Section{Text: "These stay as they are:", Changes: plan.NotUndoable})
	}
	if names := conversation.ServicesReached(u.Recorder.Calls.All); len(names) > 0 {
		body = append(body, conversation.Section{Text: servicesStay(names) + "."})
	}
	answer, err := u.Recorder.Ask(ctx, conversation.Question{
		Title: title, Body: body, Choices: []conversation.Choice{
			{Key: 'y', Label: verb}, {Key: 'n', Label: "leave as is"},
		},
	})
	if err != nil || answer != 0 {
		return applied, false, err
	}
	overwrite, answered, err := call.AskConflicts(ctx, u.Recorder, plan, "since that call")
	if !answered {
		return applied, false, err
	}
	applied, err = plan.Apply(context.WithoutCancel(ctx), overwrite)
	return applied, err == nil, err
}

func servicesStay(names []string) string {
	return "The data in " + textutil.SafeLine(strings.Join(names, ", ")) + " is not undone; /services reset drops it"
}

// Rewind goes back to before a turn, counted from 1, and puts its prompt in the composer.
func (u Undoer) Rewind(ctx context.Context, turn int, files, messages bool) error {
	u.Recorder.ClearFault()
	mark := u.Recorder.Turns()[turn-1]
	var calls, outside []*conversation.Call
	var lost []workspace.Change
	var skipped []string
	for _, e := range u.Recorder.Calls.All[mark.Calls:] {
		switch {
		case e.Undoable():
			calls = append(calls, e)
		case e.HasActiveChanges():
			lost = append(lost, e.Result.Changes...)
		case ranOutsideSandbox(e):
			outside = append(outside, e)
		}
	}
	switch {
	case files && len(calls) > 0:
		result, err := u.undo(ctx, "Take back the changes of "+textutil.Count(len(calls), "call")+"?", calls, lost)
		if result == nil {
			return err
		}
		lost, skipped = result.lost, result.skipped
	case files && len(lost) == 0:
		u.Recorder.Tell(conversation.Info, "No call has changed a file since that turn.")
	}
	if messages {
		u.Recorder.Record(conversation.Rewound{Turn: turn})
		u.Recorder.ShowAll()
		if !files && len(calls)+len(lost) > 0 {
			u.Recorder.Note("The user went back in the conversation. " +
				"The files keep later changes, so read them before you edit.")
		}
	}
	// Shown last, since a rewind removes earlier notices from the screen.
	if files {
		u.warnLeftAlone("undone", lost)
		for _, e := range outside {
			u.Recorder.Tell(conversation.Warning, "%s", skippedNote(e))
		}
	}
	if messages && len(skipped) > 0 {
		u.Recorder.Notice(conversation.Warning, "These files were not rewound, since they have changed again: %s.",
			textutil.SafeLine(strings.Join(skipped, ", ")))
	}
	u.Recorder.Show(conversation.Draft{Text: mark.Text})
	return u.Recorder.Fault()
}

// Changes returns all that the calls from the nth on have changed, as the files are now.
func (u Undoer) Changes(ctx context.Context, n int) ([]workspace.Change, error) {
	calls := u.Recorder.Calls.All[n:]
	var changes []workspace.Change
	var err error
	if ids := conversation.Checkpoints(calls); len(ids) > 0 {
		changes, err = u.Checkpoints.Since(ctx, ids)
	}
	changes = workspace.MergeLists(changes, conversation.ChangesWithoutCheckpoint(calls))
	if errors.Is(err, checkpoint.ErrExpired) {
		u.Recorder.Tell(conversation.Warning, "The earliest changes are missing: %v", err)
		err = nil
	}
	return changes, err
}
