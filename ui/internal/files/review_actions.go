package files

import (
	"context"

	"sandpiper/ui/internal/widget"
)

func showReview(all bool) widget.Send {
	return widget.Send{Text: "show the review", Action: func(ctx context.Context, session widget.Actions) error {
		return session.Review(ctx, all)
	}}
}

func revertHunk(id string) widget.Send {
	return widget.Send{Text: "take back a change", Action: func(ctx context.Context, session widget.Actions) error {
		return session.RevertHunk(ctx, id)
	}}
}

func undoRevert() widget.Send {
	return widget.Send{Text: "bring back a change", Action: func(ctx context.Context, session widget.Actions) error {
		return session.UndoRevert(ctx)
	}}
}

func commentOn(id, comment string) widget.Send {
	return widget.Send{Text: "comment: " + comment, Action: func(ctx context.Context, session widget.Actions) error {
		return session.Comment(ctx, id, comment)
	}}
}
