package assistant

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/verify"
)

// proving is a world with some files. work plays a turn in it, with no check.
func proving(t *testing.T, files map[string]string) *world {
	w := start(t)
	for name, text := range files {
		w.write(name, text)
	}
	return w
}

func (w *world) work(steps ...llmtest.Step) {
	w.t.Helper()
	w.server.Add(append(steps, done())...)
	w.Check.Setting = "off"
	w.turn("work", "done")
}

func (w *world) stamps() (all string) {
	_ = filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, _ error) error {
		all += fmt.Sprintln(path, must(entry.Info()).ModTime(), must(entry.Info()).Size())
		return nil
	})
	return all
}

// prove returns the findings, and checks that it asked once, and left the workspace and the model alone.
func (w *world) prove(ctx context.Context, command string) (findings string) {
	w.t.Helper()
	w.Check.Setting, w.offers, w.shown = command, nil, nil
	stamps, requests, next := w.stamps(), len(w.server.Requests()), fmt.Sprint(w.Recorder.View.Next())
	if err := verify.Prove(ctx, w.Calls, &w.Check, false); err != nil {
		w.t.Fatal(err)
	}
	if len(w.offers) != 1 || w.stamps() != stamps || len(w.server.Requests()) != requests || fmt.Sprint(w.Recorder.View.Next()) != next {
		w.t.Fatalf("%d cards, or the workspace changed, or the model heard of it; notices: %s", len(w.offers), w.notices())
	}
	for _, notice := range all[conversation.Notice](w) {
		for _, finding := range notice.Proof.Findings {
			findings += fmt.Sprintf("%s: %s\n", finding.Bearing, finding.Text)
		}
	}
	return findings
}

func TestProveFindsAWeakenedTestAndANeedlessHunk(t *testing.T) {
	gap := strings.Repeat("#\n", 8)
	w := proving(t, map[string]string{
		"shop.py":      "A = 1\n" + gap + "B = 1\n" + gap + "C = 1\n",
		"test_shop.py": "import unittest, shop\nclass T(unittest.TestCase):\n    def test_a(s): assert shop.A == 1\n",
	})
	w.work(replacing("shop.py", "A = 1", "A = 2"), replacing("shop.py", "B = 1", "B = 2"), replacing("shop.py", "C = 1", "C = 2"),
		replacing("test_shop.py", "assert shop.A == 1", "pass\n    def test_b(s): assert shop.B == 2"))
	const command = "python -m unittest"
	equalText(t, w.prove(t.Context(), command), "for: The check passes: "+command+` (2 passed)
against: The old tests fail on the new code: test_shop.py::T::test_a
for: The new tests fail on the old code: test_shop.py::T::test_b
doubtful: The check still passes without 2 of 3 hunks, even all together: shop.py:1, shop.py:19
`)
	contains(t, w.offers[0].Card.Notes[len(w.offers[0].Card.Notes)-1], "all on a copy")
}

func TestProveNamesTheCallThatBrokeTheCheck(t *testing.T) {
	w := proving(t, map[string]string{"a": "good\n"})
	w.work(writes("b", "1"), replacing("a", "good", "poor"), replacing("a", "poor", "good"), replacing("a", "good", "evil"), writes("c", "1"))
	equalText(t, w.prove(t.Context(), "grep -q good a"), `against: The check fails: grep -q good a
against: First broken by "edit a" (change 2 of 5)
against: Fixed, and then broken again by "edit a" (change 4 of 5)
: No test was edited
against: They pass on the old code
: The check fails, so the hunks were not tested one by one
`)
	w.outcomes(conversation.Failed)
	contains(t, w.prove(t.Context(), "false"), "No call broke the check: it failed before too")
	contains(t, w.prove(t.Context(), "absent-command"), "the sandbox lacks its command")
	w.write("c", "mine")
	contains(t, w.prove(t.Context(), "! grep -qs mine c"), "First broken by a change that no call made")

	var steps []llmtest.Step
	for i := range 26 {
		steps = append(steps, writes(fmt.Sprintf("f%02d", i+1), "x\n"))
	}
	w.work(steps...)
	contains(t, w.prove(t.Context(), "test ! -e f17"), `Broken by "write f17" (change 17 of 26)`)
	contains(t, w.prove(t.Context(), "test -e f01 -o -e f02"), "without 24 of 24 hunks (any one of them, but not all at once)", "Not tried, 2 of 26 hunks: f25, f26")
}

func TestProveIsHonestAboutWhatItCannotTell(t *testing.T) {
	w := proving(t, map[string]string{"a": "old\n", ".gitignore": "out/\n"})
	run := func() string {
		w.shown = nil
		if err := verify.Prove(t.Context(), w.Calls, &w.Check, false); err != nil {
			t.Fatal(err)
		}
		return w.notices()
	}
	contains(t, run(), "nothing to prove")
	w.work(replacing("a", "old", "new"), writes("out/deep/built", "x"))
	contains(t, run(), "without a check")

	w.Check.Setting, w.decide = "true", inOrder(conversation.Decision{})
	equalText(t, run(), "")
	if started := all[conversation.CallStarted](w); len(started) > 0 {
		t.Fatal("a denied check ran")
	}
	w.decide = nil

	contains(t, w.prove(t.Context(), "true"), "They pass on the old code too", "without 1 of 1 hunk: a:1")
	contains(t, w.prove(t.Context(), "touch litter; grep -q new a"), "for: They fail on the old code\n", "needs the one hunk")
	// The copy's sandbox keeps nothing from run to run, so the workspace has to change for a second verdict.
	w.onEvent = func(event conversation.Event) {
		if out, ok := event.(conversation.CallOutput); ok && strings.HasPrefix(out.Text, "2.") {
			w.write("flake", "")
		}
	}
	w.Check.Setting = "test ! -e flake"
	contains(t, run(), "The check is flaky: it both passed and failed on the files as they are")

	third := w.cancelOn(func(e conversation.Event) bool {
		out, ok := e.(conversation.CallOutput)
		return ok && strings.HasPrefix(out.Text, "3.")
	})
	stopped := w.prove(third, "grep -q new a")
	contains(t, stopped, "The check passes", "Stopped before the remaining runs")
	lacks(t, stopped, "old code")
	w.outcomes(conversation.Cancelled)

	w.Tools.Timeout = 500 * time.Millisecond
	contains(t, w.prove(t.Context(), "grep -q old a || sleep 60"), "The check was killed (timeout)", `First broken by "edit a" (change 1 of 2)`)
}

func TestProveTellsMendedTestsFromChangedOnes(t *testing.T) {
	const command = `for f in tests/*; do sh $f || exit; done`
	w := proving(t, map[string]string{"a": "poor\n", "tests/one": "grep -q good a\n"})
	w.work(replacing("tests/one", "grep -q good a", "true"))
	contains(t, w.prove(t.Context(), command), "against: The old tests still fail; the check passes only with the changes to them", "Only tests changed")
	w.work(writes("b", "b\n"), writes("tests/two", "test -f a\n"))
	contains(t, w.prove(t.Context(), command), "for: The old tests pass on the new code", "doubtful: The new tests pass on the old code too")
}

func TestProveNamesALostTestAndTakesNoLoadErrorForEvidence(t *testing.T) {
	w := proving(t, map[string]string{
		"shop.py":      "def old(): return 1\n",
		"test_shop.py": "from shop import old\ndef test_one(): assert old() == 1\ndef test_two(): assert old() == 2\n",
	})
	w.work(replacing("shop.py", "old", "new"), shell("sed -i s/old/new/g test_shop.py"),
		writes("pytest.ini", "[pytest]\naddopts = --deselect test_shop.py::test_two\n"))
	findings := w.prove(t.Context(), "pytest -q")
	contains(t, findings, "against: Old tests that were deleted, skipped or left out: test_shop.py::test_two", "old code, which is no evidence")
	lacks(t, findings, "for: The new tests")
}
