package changes_test

import (
	"strings"
	"testing"

	"sandpiper/internal/changes"
)

// between keeps two edits in separate hunks.
const between = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

func (w *world) review(all bool) *changes.Review {
	return must(changes.OpenReview(w.t.Context(), w.runner, all))
}

func withTwoHunks(t *testing.T) *world {
	w := newWorld(t)
	w.userWrites("top\n" + between + "end\n")
	w.turn("shout")
	w.modelWrites("a", "TOP\n"+between+"END\n")
	return w
}

func TestReviewRevertsOneHunkAndBringsItBack(t *testing.T) {
	w := withTwoHunks(t)
	review := w.review(false)
	hunks := review.Files[0].Hunks
	if what := must(review.TakeBack(t.Context(), hunks[0].ID)); what != "a:1" {
		t.Errorf("it reverted %s", what)
	}
	w.holds("a", "top\n"+between+"END\n")

	review = w.review(false)
	if left := review.Files[0].Hunks; len(left) != 1 || left[0].ID != hunks[1].ID || !review.CanUndo {
		t.Errorf("the review is now %+v", review.Review)
	}
	must(review.Undo(t.Context()))
	w.holds("a", "TOP\n"+between+"END\n")
}

func TestReviewLeavesAFileThatChangedSinceItWasShown(t *testing.T) {
	w := withTwoHunks(t)
	review := w.review(false)
	w.userWrites("mine\n")
	_, err := review.TakeBack(t.Context(), review.Files[0].ID)
	w.fails(err, "has changed since it was shown")
	w.holds("a", "mine\n")
}

func TestReviewShowsTheLatestTurnThatChangedAFile(t *testing.T) {
	w := withTwoHunks(t)
	w.turn("add a file")
	w.modelWrites("d/b", "new\n")
	w.turn("what did you do?")
	latest, all := w.review(false), w.review(true)
	if len(latest.Files) != 1 || latest.Files[0].Path != "d/b" || len(all.Files) != 2 {
		t.Fatalf("the turn has %+v, and the conversation %+v", latest.Files, all.Files)
	}
	must(latest.TakeBack(t.Context(), latest.Files[0].ID))
	w.holds("d", missing)
}

func TestACommentQuotesTheHunk(t *testing.T) {
	review := withTwoHunks(t).review(false)
	message, attached, err := review.Comment(t.Context(), review.Files[0].Hunks[1].ID, "too loud")
	if err != nil || !strings.HasSuffix(message, "a at line 11: too loud") || len(attached) != 2 {
		t.Fatalf("got %q, %+v, %v", message, attached, err)
	}
	if !strings.Contains(attached[0].Text, "end\n") || !strings.Contains(attached[1].Text, "END\n") {
		t.Errorf("attached %+v", attached)
	}
}
