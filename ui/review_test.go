package ui

import (
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/workspace"
)

// sampleReview has hunks with the given ids in a.py, and a binary file.
func sampleReview(outcome string, ids ...string) conversation.Document {
	file := conversation.ReviewFile{ID: "fileA", Change: workspace.Change{Path: "src/a.py", Kind: workspace.Modified, Added: len(ids)}}
	for i, id := range ids {
		hunk := workspace.ParseHunks("@@ -1,0 +1 @@\n+code of " + id + "\n")[0]
		hunk.New.From = 10*(i+1) - 1
		file.Hunks = append(file.Hunks, conversation.ReviewHunk{ID: id, Hunk: hunk})
	}
	picture := conversation.ReviewFile{ID: "fileB", Change: workspace.Change{Path: "b\x1b[2J.png", Kind: workspace.Added, Detail: "binary, 2 KB"}}
	return conversation.Document{Review: &conversation.Review{Files: []conversation.ReviewFile{file, picture}, Cached: 2, CanUndo: outcome != "", Outcome: conversation.Notice{Text: outcome}}}
}

func TestReviewActsOnTheHunkThatIsSelected(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {160, 45}} {
		a := start(t, size[0], size[1])
		sends := func(key, line string, answer ...conversation.Event) {
			t.Helper()
			a.Press(key)
			played := a.Submitted(line)
			a.Show(answer...)
			played.end <- nil
			a.Until("the end of the command", func() bool { return !a.m.turn.Busy() })
		}
		a.Show(sampleReview("", "one", "two", "three"))
		a.Shows("Review · this turn", "code of three", "binary, 2 KB", "caches left out", "hunk 1 of 3 · file 1 of 2", "x take back")
		a.Press("n")
		sends("x", "RevertHunk two", sampleReview("Took back src/a.py:20", "one", "three"))
		a.Shows("Took back src/a.py:20", "hunk 2 of 2")
		a.Press("tab")
		sends("u", "UndoRevert", sampleReview("Brought back src/a.py:20", "one", "two", "three"))
		a.Shows("hunk 2 of 3")
		sends("X", "RevertHunk fileA")
		a.Press("n", "n", "n", "?", "q")
		sends("x", "RevertHunk fileB")
		sends("a", "Review true")

		a.Press("p", "c", "x", "esc")
		a.Shows("hunk 3 of 3")
		a.Press("c")
		a.Type("x is quite wrong")
		a.Shows("Comment on src/a.py:30", "code of three")
		sends("enter", "Comment three: x is quite wrong")
		a.Lacks("Review ·")
	}
}

func TestReviewNeverOpensUnderTheUsersFingers(t *testing.T) {
	a := start(t, 80, 24)
	a.Show(sampleReview("Took back src/a.py:20", "one"))
	a.Type("ne")
	a.Show(sampleReview("", "one"))
	a.Type("xt")
	a.Shows("› next", "The review was not opened")
}

func TestAReviewFitsAnyScreenAlsoWhenEmpty(t *testing.T) {
	a := start(t, 24, 10)
	a.Show(sampleReview("", "one", "two"))
	a.Press("G", "c", "y")
	a.Shows("Comment")
	a.Press("esc")
	a.Resize(120, 30)
	a.Show(conversation.Document{Review: &conversation.Review{CanUndo: true}})
	a.Press("n", "p", "x", "X", "c", "tab", "down", "G", "g", "pgdown")
	a.Shows("No change is left in this turn.", "u undo")
}

func TestAProofStandsBetweenRules(t *testing.T) {
	a := start(t, 160, 45)
	a.Show(conversation.Notice{Proof: &conversation.Proof{Findings: []conversation.Finding{{Bearing: conversation.For, Text: "It passes"}, {Bearing: conversation.Against, Text: "Old tests fail"}}}})
	a.Shows("├ What the tests prove", "✓ It passes", "✗ Old tests fail")
}
