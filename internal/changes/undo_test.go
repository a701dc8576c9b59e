package changes_test

import (
	"errors"
	"strings"
	"testing"

	"sandpiper/internal/changes"
)

// undo takes back the latest call, with these answers, and expects the outcome.
func (w *world) undo(keys string, want changes.UndoOutcome) {
	w.t.Helper()
	w.keys = keys
	if got := must(w.UndoCall(w.t.Context(), "")); got != want || w.keys != "" {
		w.t.Errorf("the outcome is %d, want %d; the questions were %q", got, want, w.asked)
	}
}

func TestUndoGoesBackCallByCallAndRedoForward(t *testing.T) {
	w := newWorld(t)
	w.modelWrites("d/a", "one\n")
	w.modelWrites("d/a", "two\n")
	w.undo("n", changes.Declined)
	w.holds("d/a", "two\n")
	w.undo("y", changes.Wholly)
	w.holds("d/a", "one\n")
	w.undo("y", changes.Wholly)
	w.holds("d", missing)
	if err := w.Undo(t.Context(), ""); !errors.Is(err, changes.ErrNothingToUndo) {
		t.Errorf("a third undo gave %v", err)
	}
	for _, want := range []string{"one\n", "two\n"} {
		w.keys = "y"
		w.ok(w.Redo(t.Context()))
		w.holds("d/a", want)
	}
	w.fails(w.Redo(t.Context()), "nothing to redo")
	w.fails(w.Undo(t.Context(), "unknown"), "has no call")
}

func TestUndoKeepsTheUsersLaterEditElsewhereInTheFile(t *testing.T) {
	w := newWorld(t)
	w.userWrites("1\n2\n3\n4\n")
	w.modelWrites("a", "model\n2\n3\n4\n")
	w.userWrites("model\n2\n3\nmine\n")
	w.undo("y", changes.Wholly)
	w.holds("a", "1\n2\n3\nmine\n")
}

func TestUndoAsksBeforeItOverwritesTheUsersEdit(t *testing.T) {
	w := newWorld(t)
	w.userWrites("old\n")
	w.modelWrites("a", "model\n")
	w.userWrites("mine\n")
	w.undo("y", changes.Declined) // the second question is dismissed
	w.undo("yn", changes.Partly)
	w.holds("a", "mine\n")
	w.undo("yy", changes.Wholly)
	w.holds("a", "old\n")
	if title := w.asked[len(w.asked)-2]; !strings.HasPrefix(title, "Undo the rest") {
		t.Errorf("the last undo asked %q", title)
	}
}

func TestRewindTakesBackFilesOrMessagesOrBoth(t *testing.T) {
	for _, c := range []struct {
		files, messages bool
		a, b            string
		turns           int
	}{
		{true, true, "one\n", missing, 1},
		{true, false, "one\n", missing, 2},
		{false, true, "two\n", "new\n", 1},
	} {
		w := newWorld(t)
		w.turn("first")
		w.modelWrites("a", "one\n")
		w.turn("second")
		w.modelWrites("a", "two\n")
		w.modelWrites("b", "new\n")
		w.keys = "y"
		w.ok(w.Rewind(t.Context(), 2, c.files, c.messages))
		w.holds("a", c.a)
		w.holds("b", c.b)
		if turns := len(w.Recorder.Turns()); turns != c.turns || w.draft != "second" {
			t.Errorf("%+v: %d turns are left, and the draft is %q", c, turns, w.draft)
		}
		if c.files {
			w.keys = "y"
			w.ok(w.Redo(t.Context())) // one redo brings back both calls
			w.holds("a", "two\n")
			w.holds("b", "new\n")
		}
	}
}
