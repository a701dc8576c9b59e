package changes

import (
	"context"
	"errors"
	"fmt"

	"sandpiper/internal/conversation"
	"sandpiper/internal/workspace"
)

// undoJob takes back all that is listed under a job. One that still runs goes on.
func (u Undoer) undoJob(ctx context.Context, job *conversation.Call) (UndoOutcome, error) {
	var calls []*conversation.Call
	var lost []workspace.Change
	for _, e := range job.WithPeriods() {
		switch {
		case e.Undoable():
			calls = append(calls, e)
		case e.HasActiveChanges():
			lost = append(lost, e.Result.Changes...)
		}
	}
	switch {
	case len(calls) == 0 && len(lost) > 0:
		return Declined, fmt.Errorf("job %d %w: %s", job.Job.Number, ErrNotUndoable, workspace.WhyNotUndoable(lost))
	case len(calls) == 0:
		return Declined, errors.New(job.WhyNoUndo())
	}
	return u.undoAndTell(ctx, fmt.Sprintf("Undo what changed while job %d ran?", job.Job.Number), calls, lost)
}
