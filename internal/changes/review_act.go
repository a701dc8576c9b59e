package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/call"
	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// TakeBack makes a hunk or a file what it was, as a call of its own. It returns what it took back, in words.
func (r *Review) TakeBack(ctx context.Context, id string) (what string, err error) {
	d, hunk, err := r.find(id)
	if err != nil {
		return "", err
	}
	if !d.Kept {
		return "", fmt.Errorf("no copy of %s is kept, so it cannot be taken back here; "+
			"select its call and press u to undo the rest", d.Path)
	}
	swaps := []checkpoint.Swap{{From: d.After, To: d.Before}}
	what = d.Path
	if hunk != nil && d.Divisible() {
		what = fmt.Sprintf("%s:%d", d.Path, hunk.FirstChange())
		swaps[0].To, err = r.undoer.Checkpoints.Versions.Without(ctx, d, *hunk)
		if err != nil {
			return "", err
		}
	}
	// Its folders come back with it, or go with it if nothing else is in them.
	goesAlong := func(folder checkpoint.Delta) bool {
		return folder.Kept && folder.Kind == d.Kind && d.Kind != workspace.Modified
	}
	for dir := path.Dir(d.Path); goesAlong(r.deltas[dir]); dir = path.Dir(dir) {
		swaps = append(swaps, checkpoint.Swap{From: r.deltas[dir].After, To: r.deltas[dir].Before})
	}
	plan, err := r.undoer.Checkpoints.PlanSwaps(ctx, swaps)
	switch {
	case err != nil:
		return "", err
	case len(plan.NotUndoable) > 0:
		return "", fmt.Errorf("%s cannot be taken back: %s", plan.NotUndoable[0].Path, plan.NotUndoable[0].NotUndoable)
	case len(plan.Conflicts) > 0 || len(plan.Changes) == 0:
		return "", fmt.Errorf("%s has changed since it was shown, or holds other files, so nothing was done", d.Path)
	}
	return what, r.apply(ctx, plan, what)
}

func (r *Review) apply(ctx context.Context, plan *checkpoint.Plan, what string) error {
	card := tools.Card{
		Tool: takeBack, Place: tools.HostWrites, Summary: what, Notes: []string{"chosen by you, in /review"},
	}
	for _, change := range plan.Changes {
		card.Diff, card.Language = change.Diff, path.Base(change.Path)
	}
	told := "The user reviewed your work and took back the change at " + what +
		". Do not make it again unless they ask."
	finished, err := r.runner.Run(ctx, call.Proposal{
		Origin: tools.FromUser, Approved: true, Prepare: call.Ready(card, plan.Paths()...),
		Run: func(ctx context.Context, card tools.Card, _ tools.Sandbox) conversation.CallFinished {
			finished := conversation.CallFinished{
				ID: card.ID, Result: conversation.Result{Outcome: conversation.Succeeded}, ModelText: told,
			}
			applied, err := plan.Apply(context.WithoutCancel(ctx), nil)
			if err == nil && len(applied.Skipped) > 0 {
				err = fmt.Errorf("%s has changed, or something is in its way", strings.Join(applied.Skipped, ", "))
			}
			if err != nil {
				finished.Outcome, finished.Notes = conversation.Failed, []string{err.Error()}
				finished.ModelText = "The user tried to change files: " + err.Error()
			}
			return finished
		},
		Amend: func(finished *conversation.CallFinished) {
			if len(finished.Changes) == 0 {
				finished.ModelText = ""
			}
		},
	})
	if err == nil && finished.Outcome != conversation.Succeeded {
		err = fmt.Errorf("%s was not taken back: %s",
			what, cmp.Or(strings.Join(finished.Notes, "; "), string(finished.Outcome)))
	}
	return err
}

func (r *Review) lastTakenBack() *conversation.Call {
	for _, c := range slices.Backward(r.runner.Recorder.Calls.All) {
		if c.Card.Tool == takeBack && c.Undoable() {
			return c
		}
	}
	return nil
}

// Undo reverses the latest TakeBack that is still in effect, and returns what that took back.
func (r *Review) Undo(ctx context.Context) (what string, err error) {
	last := r.lastTakenBack()
	if last == nil {
		return "", errors.New("nothing has been taken back; /undo takes back a call")
	}
	return last.Card.Summary, r.undoer.Reverse(ctx, last)
}

// Comment returns the message that brings a comment to the model, with the lines that it is about.
func (r *Review) Comment(
	ctx context.Context, id, comment string,
) (message string, attached []agent.Attachment, err error) {
	d, hunk, err := r.find(id)
	if err != nil {
		return "", nil, err
	}
	name := agent.QuoteName(d.Path)
	if hunk == nil || !d.Kept {
		return fmt.Sprintf("About the change to %s: %s", name, comment), nil, nil
	}
	before, after, err := r.undoer.Checkpoints.Versions.Texts(ctx, d)
	if err != nil {
		return "", nil, err
	}
	if old := r.quote(before, hunk.Old); old != "" {
		attached = append(attached, agent.Attachment{Name: "Those lines before the change", Text: old})
	}
	if now := r.quote(after, hunk.New); now != "" {
		attached = append(attached, agent.Attachment{
			Name: fmt.Sprintf("Lines %d to %d now", hunk.New.From+1, hunk.New.To), Text: now,
		})
	}
	return fmt.Sprintf("About the change to %s at line %d: %s", name, hunk.FirstChange(), comment), attached, nil
}

// quote returns some lines of a file, redacted as they would be in the whole of it:
// a hunk may hold only the middle of a key.
func (r *Review) quote(text string, span workspace.Span) string {
	redactor := r.runner.Tools.Redactor
	harmless := map[string]bool{}
	for line := range strings.Lines(redactor.Text(text)) {
		harmless[line] = true
	}
	var out strings.Builder
	for _, line := range span.Of(text) {
		if !harmless[line] {
			line = redactor.Piece(line, text)
			if !harmless[line] {
				line = "[a line that is hidden from you]\n"
			}
		}
		out.WriteString(line)
	}
	return strings.ToValidUTF8(strings.ReplaceAll(out.String(), "\r\n", "\n"), "\ufffd")
}
