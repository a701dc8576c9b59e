package assistant

import (
	"fmt"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

const (
	bugInWords = "mean([2, 4, 6]) gives the wrong result: it should be 4"
	showsBug   = "from stats import mean\n\n\ndef test_three():\n    assert mean([2, 4, 6]) == 4\n"
)

func (w *world) untestedBug() {
	w.write("stats.py", wrongMean)
	w.write("test_stats.py", "from stats import mean\n\n\ndef test_zeros():\n    assert mean([0, 0]) == 0\n")
}

func TestBugInWordsGetsAFailingTestAndThenItsFix(t *testing.T) {
	for name, steps := range map[string][]llmtest.Step{
		"one after the other": {writes("test_new.py", showsBug), done(), mends(), done()},
		"at once":             {mends(), writes("test_new.py", showsBug), done()},
		"the test when asked": {mends(), done(), writes("test_new.py", showsBug), done()},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, steps...)
			w.untestedBug()
			w.attempts(t.Context(), 2, bugInWords, "done")
			contains(t, w.server.Requests()[0].Last().Content, "First add a test")
			card := w.offers[0].Card
			contains(t, fmt.Sprint(card.Notes, card.Source), "fails on the old code: test_new.py::test_three", "assert 6.0 == 4",
				"+def test_three", "+    return sum(values) / len(values)")
			w.holds("stats.py", rightMean)
			w.receipt("passed", "2 passed")
		})
	}
}

func TestSmallModelWritesTheTestAndIsThenBriefedOnIt(t *testing.T) {
	w := startSmall(t, "test_stats_regression.py\n"+block(showsBug), block("def mean(values):\n    return sum(values) / len(values)"))
	w.untestedBug()
	w.attempts(t.Context(), 1, bugInWords, "done")
	contains(t, w.server.Requests()[0].Last().Content, "Write the new file test_stats_regression.py", "def test_zeros")
	contains(t, w.heard(), "assert 6.0 == 4", "probably in mean")
	w.holds("stats.py", rightMean)
	w.holds("test_stats_regression.py", showsBug)
	w.receipt("passed", "fails on the old code")
}

func TestTestThatFailsForAnotherReasonShowsNothing(t *testing.T) {
	w := start(t, writes("test_new.py", "def test_three():\n    assert mean([2, 4, 6]) == 4\n"), done(),
		writes("test_new.py", "def test_three():\n    assert 6 == 4\n"), done(),
		writes("test_new.py", "def test_three():\n    pass\n"), mends(), done())
	w.untestedBug()
	w.Policy.Approve = "all"
	w.attempts(t.Context(), 1, bugInWords, "done")
	contains(t, w.notices(), "from a mistake of its own", "runs none of the project's code", "wrote no test that shows the bug")
	if len(w.offers) != 1 {
		t.Fatal("a fix that no test bears out was applied unasked")
	}
	w.receipt("passed", "No test shows the bug")
}

func TestAttemptThatEndsInEmptyRepliesIsCheckedAndEndsOnlyItself(t *testing.T) {
	empty := llmtest.Says("")
	w := start(t, empty, empty, mends(), empty, empty)
	w.project(wrongMean)
	w.attempts(t.Context(), 3, "fix the mean", "done")
	contains(t, w.notices(), "Attempt 1 ended early")
	w.holds("stats.py", rightMean)
	w.receipt("passed")
}
