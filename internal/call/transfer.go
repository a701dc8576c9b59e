package call

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/workspace"
)

// transfer is the copy's changes, ready to be made in the workspace.
type transfer struct {
	plan      *checkpoint.Plan
	overwrite []string
}

// confirmTransfer asks about each file that the user has changed since the copy was made.
// It returns nil if they dismiss a question.
func (r *Runner) confirmTransfer(ctx context.Context) (*transfer, error) {
	plan, err := r.Copy.Plan(ctx)
	if err != nil {
		return nil, err
	}
	overwrite, answered, err := AskConflicts(ctx, r.Recorder, plan, "since the try began")
	if !answered {
		return nil, err
	}
	return &transfer{plan, overwrite}, nil
}

// apply makes the changes. Its error names those that it did not make.
func (t *transfer) apply(ctx context.Context) error {
	applied, err := t.plan.Apply(context.WithoutCancel(ctx), t.overwrite)
	if len(applied.Skipped) > 0 {
		skipped := strings.Join(applied.Skipped, ", ")
		err = errors.Join(err, fmt.Errorf("the user changed these since, and they were left alone: %s", skipped))
	}
	notApplied := workspace.MergeLists(t.plan.Changes, t.plan.NotUndoable)[len(t.plan.Changes):]
	if len(notApplied) > 0 {
		err = errors.Join(err, errors.New(workspace.WhyNotUndoable(notApplied)))
	}
	return err
}

// AskConflicts returns the paths whose later changes the user gives up.
// If they dismiss a question, nothing may be applied.
func AskConflicts(
	ctx context.Context, user conversation.Asker, plan *checkpoint.Plan, since string,
) (overwrite []string, answered bool, err error) {
	byPath := map[string][]workspace.Change{}
	for _, change := range plan.Changes {
		byPath[change.Path] = append(byPath[change.Path], change)
	}
	for _, path := range plan.Conflicts {
		title := fmt.Sprintf("%s has changed %s. Overwrite it?", path, since)
		if slices.ContainsFunc(byPath[path], func(c workspace.Change) bool { return c.Doubtful }) {
			title = fmt.Sprintf("The change to %s may be yours. Undo it?", path)
		}
		answer, err := user.Ask(ctx, conversation.Question{
			Title:   title,
			Body:    []conversation.Section{{Changes: byPath[path]}},
			Choices: []conversation.Choice{{Key: 'n', Label: "keep the file"}, {Key: 'y', Label: "overwrite it"}},
		})
		if err != nil || answer == conversation.Dismissed {
			return nil, false, err
		}
		if answer == 1 {
			overwrite = append(overwrite, path)
		}
	}
	return overwrite, true, nil
}
