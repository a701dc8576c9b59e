package session

import (
	"context"
	"errors"
	"sync/atomic"

	"sandpiper/internal/assistant"
	"sandpiper/internal/changes"
	"sandpiper/internal/conversation"
)

// reviews shows a change hunk by hunk, and acts on single hunks.
type reviews struct {
	user      conversation.Notifier
	lock      assistantLock
	startTurn func(context.Context, turnRequest) error
	// showedAll is the scope of the review that was shown last. The ids of hunks belong to that scope.
	showedAll atomic.Bool
}

func (r *reviews) show(ctx context.Context, all bool) error {
	return r.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		review, err := changes.OpenReview(ctx, a.Calls, all)
		if err != nil {
			return err
		}
		r.showedAll.Store(all)
		if len(review.Files) == 0 && !review.CanUndo && len(changes.ReviewScope(a.Recorder.Conversation, true)) == 0 {
			r.user.Tell(conversation.Info, "There is nothing to review: no call has changed a file.")
			return nil
		}
		r.user.Show(review.Document())
		return nil
	})
}

func (r *reviews) revert(ctx context.Context, id string) error {
	return r.edit(ctx, "Took back ", func(ctx context.Context, review *changes.Review) (string, error) {
		return review.TakeBack(ctx, id)
	})
}

func (r *reviews) undoRevert(ctx context.Context) error {
	return r.edit(ctx, "Brought back ", func(ctx context.Context, review *changes.Review) (string, error) {
		return review.Undo(ctx)
	})
}

// reviewEdit changes files, and names what it changed.
type reviewEdit func(context.Context, *changes.Review) (what string, err error)

// edit shows the review again, with the outcome of the edit.
func (r *reviews) edit(ctx context.Context, verb string, edit reviewEdit) error {
	return r.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		review, err := changes.OpenReview(ctx, a.Calls, r.showedAll.Load())
		if err != nil {
			return err
		}
		what, refusal := edit(ctx, review)
		review, err = changes.OpenReview(ctx, a.Calls, r.showedAll.Load())
		if err != nil {
			return errors.Join(refusal, err)
		}
		review.Outcome = conversation.Notice{Level: conversation.Info, Text: verb + what}
		if refusal != nil {
			review.Outcome = conversation.Notice{Level: conversation.Error, Text: refusal.Error()}
		}
		r.user.Show(review.Document())
		return refusal
	})
}

func (r *reviews) comment(ctx context.Context, id, comment string) error {
	var request turnRequest
	err := r.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		review, err := changes.OpenReview(ctx, a.Calls, r.showedAll.Load())
		if err == nil {
			request.text, request.attached, err = review.Comment(ctx, id, comment)
		}
		return err
	})
	if err == nil {
		err = r.startTurn(ctx, request)
	}
	if err != nil {
		r.user.Show(conversation.Draft{Text: comment}) // it was typed in a view that has closed
	}
	return err
}
