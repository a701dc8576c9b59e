package assistant

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

func (w *world) attempts(ctx context.Context, count int, text, reason string) {
	w.t.Helper()
	w.Model.Profile.Rounds = 0
	if got, err := w.Attempts(ctx, count, text); got.Reason != reason || err != nil {
		w.t.Fatalf("the turn ended as %q (%v), want %q; notices: %s", got.Reason, err, reason, w.notices())
	}
}

func mends() llmtest.Step { return replaces("stats.py", "(len(values) - 1)", "len(values)") }

func TestFailedAttemptIsDroppedAndThePassingOneIsOneUndoableStep(t *testing.T) {
	w := start(t, writes("junk.txt", "x"), replaces("stats.py", "- 1", "- 2"), done(), mends(), writes("NOTES", "fixed\n"), done(), done())
	w.project(wrongMean)
	w.decide = func(offer conversation.Offer) conversation.Decision {
		w.holds("stats.py", wrongMean)
		contains(t, fmt.Sprint(offer.Card.Summary, offer.Card.Notes, offer.Card.Source), "attempt 2 of 3", "Check passed", "No test was edited", "+    return sum(values) / len(values)")
		return conversation.Decision{Verdict: conversation.Allow}
	}
	w.attempts(t.Context(), 3, "fix the mean", "done")
	if len(w.offers) != 1 {
		t.Fatalf("%d cards, want one", len(w.offers))
	}
	lacks(t, w.heard(), "junk")
	if requests := w.server.Requests(); requests[0].Seed == requests[3].Seed || requests[3].Temperature == nil {
		t.Error("the second attempt was sampled like the first")
	}
	w.holds("stats.py", rightMean)
	w.holds("junk.txt", missing)
	w.receipt("passed", "NOTES (added), stats.py (+1 -1)")

	w.answers = []int{0}
	if err := w.Undoer.Undo(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	w.holds("stats.py", wrongMean)
	w.holds("NOTES", missing)
	if err := w.Undoer.Undo(t.Context(), ""); err == nil {
		t.Error("a call on the copy counts as one to undo")
	}
	w.turn("thanks", "done")
	contains(t, w.heard(), "Your work was applied")
	lacks(t, w.heard(), "junk")
}

func TestNearestAttemptIsOfferedWhenNonePasses(t *testing.T) {
	w := start(t, reads("m.py"), writes("m.py", "a, b, c = 1, 2, 0\n"), done(), writes("other.py", ""), done(), done())
	w.write("m.py", "a, b, c = 0, 0, 0\n")
	w.write("test_m.py", "from m import *\ndef test_a(): assert a\ndef test_b(): assert b\ndef test_c(): assert c\n")
	w.Policy.Approve = "all"
	w.attempts(t.Context(), 2, "make it work", "done")
	contains(t, w.notices(), "No attempt passed the check. Attempt 1 came closest.")
	if len(w.offers) != 1 {
		t.Fatalf("%d cards; one that failed must be asked about, also under --approve all", len(w.offers))
	}
	w.holds("m.py", "a, b, c = 1, 2, 0\n")
	w.holds("other.py", missing)
	w.receipt("failed", "1 failed, 2 passed")
	w.turn("thanks", "done")
	lacks(t, w.heard(), "other.py")
}

func TestDiscardedAttemptLeavesNothingInFilesOrInTheModelsView(t *testing.T) {
	w := start(t, reads("test_stats.py"), writes("test_stats.py", "def test_nothing(): pass\n"), done(), done())
	w.project(wrongMean)
	w.decide = inOrder(conversation.Decision{Reason: "leave the tests alone"})
	w.attempts(t.Context(), 1, "fix the mean", "done")
	contains(t, fmt.Sprint(w.offers[0].Card.Notes), "Old tests that were deleted, skipped or left out: test_stats.py::test_mean")
	w.receipt("not_run", "No file changed", "no attempt was applied")
	w.turn("again", "done")
	contains(t, w.heard(), "No file has changed", "leave the tests alone")
	lacks(t, w.heard(), "def test_mean")
}

func TestWithoutACheckThereIsOneAttemptAndItIsNeverAppliedUnasked(t *testing.T) {
	w := start(t, writes("a.txt", "a\n"), done())
	w.Policy.Approve = "all"
	w.attempts(t.Context(), 3, "write a.txt", "done")
	if len(w.offers) != 1 {
		t.Fatalf("%d cards, want one", len(w.offers))
	}
	w.holds("a.txt", "a\n")
	w.receipt("not_run", "there is no check")
}

func TestAttemptThatRunsOutOfStepsIsCheckedAllTheSame(t *testing.T) {
	w := start(t, mends())
	w.project(wrongMean)
	w.MaxSteps, w.Policy.Approve = 1, "all"
	w.attempts(t.Context(), 2, "fix the mean", "done")
	if len(w.offers) != 0 {
		t.Error("a passing attempt was asked about under --approve all")
	}
	w.holds("stats.py", rightMean)
	w.receipt("passed")
	if len(w.endedCopies) != 1 || w.endedCopies[0] == w.Copy.Dir() {
		t.Errorf("the sandbox in which the attempt was confirmed must end with it, but these did: %q", w.endedCopies)
	}
}

func TestAttemptsThatChangeNothingSaySoAndLeaveWhatTheCheckWrote(t *testing.T) {
	w := start(t, done())
	w.Check.Setting, w.Policy.Approve, w.Model.Profile.Brief = "date > report", "all", false
	w.attempts(t.Context(), 1, "carry on", "done")
	contains(t, w.notices(), "No attempt changed a file")
	w.holds("report", missing)
	w.receipt("passed", "No file changed")
}

func TestVerdictOfTheCopyDoesNotHoldOnceTheUserHasEditedAFile(t *testing.T) {
	w := start(t, mends(), done())
	w.project(wrongMean)
	w.decide = func(conversation.Offer) conversation.Decision {
		w.write("test_more.py", "def test_more(): assert False\n")
		return conversation.Decision{Verdict: conversation.Allow}
	}
	w.attempts(t.Context(), 1, "fix the mean", "done")
	w.holds("stats.py", rightMean)
	w.receipt("not_run", "Changed 1 file", "it passed on the copy")
}

func TestMessageSentDuringAnAttemptReachesTheNextOneToo(t *testing.T) {
	w := start(t, writes("a.txt", "a\n"), done(), done())
	w.Check.Setting = "false"
	w.onEvent = func(event conversation.Event) {
		if proposed, ok := event.(conversation.CallProposed); ok && proposed.Tool == "write_file" && !w.Steering.Send("not the docs") {
			t.Error("the attempt took no message")
		}
	}
	w.attempts(t.Context(), 2, "write a.txt", "done")
	contains(t, w.server.Requests()[1].Last().Content, "not the docs")
	if messages := w.lastRequest().Messages; len(messages) != 2 {
		t.Errorf("the second attempt did not start from the request: %v", messages)
	}
	contains(t, w.heard(), "write a.txt", "not the docs")
}

func TestStoppedAttemptChangesNothingAndResumesWhole(t *testing.T) {
	w := start(t, mends(), done())
	w.project(wrongMean)
	w.attempts(w.cancelOn(is[conversation.CallFinished]), 3, "fix the mean", "cancelled")
	w.holds("stats.py", wrongMean)
	live, id := fmt.Sprint(w.Recorder.View.Opening(conversation.Began{})), w.Recorder.ID()
	contains(t, live, "nothing of it was kept")
	w.Recorder.Close()
	w.Open(t.Context(), must(conversation.Resume(w.store, id, w.dir)))
	if resumed := fmt.Sprint(w.Recorder.View.Opening(conversation.Began{})); resumed != live {
		t.Fatalf("resumed as\n%s\nwas\n%s", resumed, live)
	}
	w.turn("thanks", "done")
}

func TestPassThatRestsOnWhatIsNotAppliedIsNoPass(t *testing.T) {
	w := start(t, python("open('/tmp/ready', 'w'); open('a.txt', 'w')"), done(), python("open('ready', 'w')"), done())
	w.Check.Setting, w.Policy.Approve = "test -e /tmp/ready -o -e ready", "all"
	w.attempts(t.Context(), 2, "get it ready", "done")
	contains(t, w.notices(), "Attempt 1 failed the check on a clean copy")
	w.holds("a.txt", missing)
	w.receipt("passed", "ready (added)")
}

func TestVerdictDoesNotHoldIfAChangeCannotBeApplied(t *testing.T) {
	w := start(t, python("import os, stat; os.mknod('s', stat.S_IFSOCK | 0o600); open('a.txt', 'w')"), done())
	w.Check.Setting = "test -S s"
	w.attempts(t.Context(), 1, "get it ready", "done")
	w.receipt("not_run", "a.txt", "it failed on the copy")
}

func TestNeitherTheChecksOwnFilesNorLostTestsEndTheAttempts(t *testing.T) {
	t.Run("idle", func(t *testing.T) {
		w := start(t, done(), writes("a.txt", "a\n"), done())
		w.Check.Setting = "date > report"
		w.attempts(t.Context(), 2, "carry on", "done")
		w.holds("a.txt", "a\n")
	})
	t.Run("no test left", func(t *testing.T) {
		w := start(t, python("open('test_stats.py', 'w')"), done(), mends(), done())
		w.project(wrongMean)
		w.attempts(t.Context(), 2, "fix the mean", "done")
		contains(t, w.notices(), "Attempt 1 is unproven: it removed, skipped or rewrote test_stats.py::test_mean")
		w.receipt("passed", "No test was edited")
	})
}

func TestAttemptThatBringsItsOwnCheckIsStillForReview(t *testing.T) {
	w := start(t, writes("test_a.py", "def test_a(): pass\n"), done())
	w.Policy.Approve = "all"
	w.attempts(t.Context(), 3, "write a test", "done")
	if len(w.offers) != 1 {
		t.Fatalf("%d cards, want one", len(w.offers))
	}
}

func TestAttemptInASubfolderHasTheRepositorysRulesAndIgnoresAndTheHostsPaths(t *testing.T) {
	t.Parallel()
	top := must(filepath.EvalSymlinks(t.TempDir()))
	for name, text := range map[string]string{
		".git/HEAD": "ref: refs/heads/main\n", ".git/objects/.keep": "", ".git/refs/.keep": "", ".gitignore": "*.gen\n", "AGENTS.md": "Always use tabs.\n",
		"sub/a.txt": "needle one\n", "sub/b.gen": "needle built\n", "sub/c.txt": "by its full path\n",
	} {
		name = filepath.Join(top, name)
		if os.MkdirAll(filepath.Dir(name), 0o755) != nil || os.WriteFile(name, []byte(text), 0o644) != nil {
			t.Fatal("cannot write", name)
		}
	}
	w := startIn(t, top+"/sub", llmtest.Ollama, llmtest.Calls(calling("search", "pattern", "needle")), reads(top+"/sub/c.txt"), done())
	w.attempts(t.Context(), 1, "where is it?", "done")
	contains(t, w.lastRequest().Messages[0].Content, "Always use tabs.")
	contains(t, w.heard(), "needle one", "by its full path")
	lacks(t, w.heard(), "needle built")
}

func TestEarlierAttemptThatComesBackInPartSaysSo(t *testing.T) {
	w := start(t, writes("node_modules/x.js", "x"), writes("a.txt", "a\n"), done(), done())
	w.Check.Setting = "false"
	w.attempts(t.Context(), 2, "carry on", "done")
	contains(t, w.notices(), "Attempt 1's changes to node_modules/x.js were not saved")
	w.receipt("not_run", "a.txt", "it failed on the copy")
}

func TestCrashInAnAttemptIsForgottenAlsoIfAJobChangedFiles(t *testing.T) {
	w := start(t, writes("a.txt", "a\n"), done())
	w.Check.Setting = "off"
	var crashed *conversation.Conversation
	w.decide = func(conversation.Offer) conversation.Decision {
		crashed = w.Recorder.Fork()
		return conversation.Decision{}
	}
	w.attempts(t.Context(), 1, "write a.txt", "done")
	w.Recorder.Conversation = crashed
	w.Recorder.Record(conversation.CallProposed{Card: tools.Card{ID: "job-1", Tool: "job", During: "1"}})
	w.Recorder.Record(conversation.CallFinished{ID: "job-1", Result: conversation.Result{Changes: []workspace.Change{{Path: "log", NotUndoable: "too large"}}}})
	w.Open(t.Context(), crashed)
	contains(t, fmt.Sprint(w.Recorder.View.Opening(conversation.Began{})), "nothing of it was kept")
}
