package assistant

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/changes"
	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
)

const yes, no, keep, overwrite = 0, 1, 0, 1

func (w *world) answering(action func() error, answers ...int) {
	w.t.Helper()
	w.answers = answers
	if err := action(); err != nil || len(w.answers) > 0 {
		w.t.Fatalf("%v; %d answers unused", err, len(w.answers))
	}
}

func (w *world) undoLatest() error { return w.Undoer.Undo(w.t.Context(), "") }

func TestUndoAndRedoAfterARestart(t *testing.T) {
	w := start(t, python("import os; os.remove('.env'); open('new', 'w').write('x')"), done(), done())
	w.write(".gitignore", ".env\n")
	w.write(".env", "A=1")
	w.turn("go", "done")
	w.restart()
	w.answering(w.undoLatest, no)
	w.holds(".env", missing)
	contains(t, fmt.Sprint(w.questions[0].Body), ".env", "new")
	w.answering(w.undoLatest, yes)
	w.holds(".env", "A=1")
	w.holds("new", missing)
	if err := w.undoLatest(); !errors.Is(err, changes.ErrNothingToUndo) {
		t.Fatal(err)
	}
	w.turn("well", "done")
	contains(t, w.heard(), "The user undid")
	w.restart()
	w.answering(func() error { return w.Undoer.Redo(t.Context()) }, yes)
	w.holds("new", "x")
	if changes := must(w.Undoer.Changes(t.Context(), 0)); len(changes) != 2 {
		t.Error(changes)
	}
}

func TestUndoAsksForEachFileThatTheUserChanged(t *testing.T) {
	w := start(t, python("for n in 'abc': open(n, 'w').write('model')"), done())
	for _, name := range []string{"a", "b", "c"} {
		w.write(name, "first")
	}
	w.turn("go", "done")
	w.write("a", "mine")
	w.write("b", "mine")
	w.answering(w.undoLatest, yes, keep, overwrite)
	w.holds("a", "mine")
	w.holds("b", "first")
	w.holds("c", "first")
}

func TestRewind(t *testing.T) {
	for _, c := range []struct {
		files, conversation bool
		content             string
	}{{true, true, "1"}, {true, false, "1"}, {false, true, "3"}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			w := start(t, writes("a", "1"), done(), writes("a", "2"), done(), writes("a", "3"), done(), done())
			for _, text := range []string{"first", "second", "third"} {
				w.turn(text, "done")
			}
			w.answers = []int{yes}
			if err := w.Undoer.Rewind(t.Context(), 2, c.files, c.conversation); err != nil {
				t.Fatal(err)
			}
			w.holds("a", c.content)
			w.restart()
			w.turn("fourth", "done")
			if strings.Contains(w.heard(), "second") == c.conversation || all[conversation.Draft](w)[0].Text != "second" {
				t.Error(w.heard())
			}
		})
	}
}

func TestTriedCallIsAppliedWithoutRunningAgain(t *testing.T) {
	w := start(t, python("import os, uuid\nn = uuid.uuid4().hex\nopen('a', 'w').write(n)\nos.remove('b')\nprint(n)"), done())
	w.write("b", "old")
	w.decide = func(offer conversation.Offer) conversation.Decision {
		if offer.Trial == nil {
			return conversation.Decision{Verdict: conversation.Try}
		}
		w.holds("a", missing)
		w.holds("b", "old")
		w.write("mine", "meanwhile")
		return conversation.Decision{Verdict: conversation.Allow}
	}
	w.turn("go", "done")
	trial := w.offers[1].Trial
	w.holds("a", strings.TrimSpace(trial.Output))
	if changes := all[conversation.CallFinished](w)[0].Changes; len(changes) != 2 || len(trial.Changes) != 2 {
		t.Fatal(changes, trial.Changes)
	}
	w.answering(w.undoLatest, yes)
	w.holds("b", "old")
	w.holds("mine", "meanwhile")
}

func TestDiscardedTrialLeavesNoTraceInTheNext(t *testing.T) {
	w := start(t, python("open('a', 'w').write('x')"), python("import os; print(os.listdir())"), done())
	w.decide = inOrder(conversation.Decision{Verdict: conversation.Try}, conversation.Decision{}, conversation.Decision{Verdict: conversation.Try}, conversation.Decision{Verdict: conversation.Allow})
	w.turn("go", "done")
	w.outcomes(conversation.Denied, conversation.Succeeded)
	w.holds("a", missing)
	contains(t, w.heard(), "[]")
}

// fixture is a conversation that format 1 wrote. It must open whole in every later release, so it is never rewritten.
const fixture = "../conversation/testdata/format-1.jsonl"

func (w *world) storeFixture(lines int) {
	text := strings.Join(strings.SplitAfter(string(must(os.ReadFile(fixture))), "\n")[:lines], "")
	text = strings.Replace(text, `"/project"`, fmt.Sprintf("%q", w.dir), 1)
	w.Recorder.Close()
	if err := os.WriteFile(filepath.Join(w.store.Dir, "fixture.jsonl"), []byte(text), 0o600); err != nil {
		w.t.Fatal(err)
	}
	w.Open(w.t.Context(), must(conversation.Resume(w.store, "fixture", w.dir)))
}

func fixtureLines() int { return strings.Count(string(must(os.ReadFile(fixture))), "\n") }

func TestFormat1OpensWhole(t *testing.T) {
	w := start(t, done())
	w.storeFixture(fixtureLines())
	if turns := w.Recorder.Turns(); w.notices() != "" || len(turns) != 2 || turns[0].Text != "write a note" || turns[1].Text != "shorter, please" {
		t.Fatal(w.notices(), w.Recorder.Turns())
	}
	w.turn("and now", "done")
	contains(t, w.heard(), "A note was written.", "shorter, please", "The user undid")
	contains(t, conversation.Markdown(must(conversation.Store{Dir: "../conversation/testdata"}.Read("format-1")), nil),
		"# write a note", "Decision: deny, by user", "not that", "```diff\n@@", "added note.txt", "was undone", "went back to before turn 3")
}

func TestConversationCutAtAnyLineGoesOnAndRunsNothingAgain(t *testing.T) {
	w := start(t, llmtest.Always(done()))
	for lines := 1; lines <= fixtureLines(); lines++ {
		w.storeFixture(lines)
		w.turn("go on", "done") // the server checks that the history is well formed
	}
	if len(all[conversation.CallStarted](w)) > 0 || len(all[conversation.CallFinished](w)) == 0 {
		t.Error(all[conversation.CallStarted](w), all[conversation.CallFinished](w))
	}
	for _, finished := range all[conversation.CallFinished](w) {
		if finished.Outcome != conversation.Interrupted {
			t.Error(finished)
		}
	}
}

func TestDismissingAConflictChangesNothing(t *testing.T) {
	w := start(t, python("for n in 'ab': open(n, 'w').write('model')"), done())
	w.decide = func(offer conversation.Offer) conversation.Decision {
		if offer.Trial == nil {
			return conversation.Decision{Verdict: conversation.Try}
		}
		w.holds("b", missing)
		w.write("a", "mine")
		return conversation.Decision{Verdict: conversation.Allow}
	}
	w.answers = []int{conversation.Dismissed, overwrite}
	w.turn("go", "done")
	w.write("a", "mine again")
	w.answering(w.undoLatest, yes, conversation.Dismissed)
	w.holds("b", "model")
	w.answering(w.undoLatest, yes, overwrite)
	w.holds("a", "mine")
}

func TestTrialOfFoldersLinksAndOddNames(t *testing.T) {
	const script = `mkdir -p './~/out' empty/deep node_modules/new; echo 1 > './~/out/a'; echo 2 > node_modules/new/b; rm node_modules/old
rm -r gone; mv was-folder moved; echo 3 > was-folder; ln -s moved link; echo 4 > $'\xff name'`
	w := start(t, llmtest.Calls(calling("bash", "command", script)), done())
	for _, name := range []string{"gone/deep/a", "was-folder/a", "node_modules/old"} {
		w.write(name, "old")
	}
	w.decide = inOrder(conversation.Decision{Verdict: conversation.Try}, conversation.Decision{Verdict: conversation.Allow})
	w.turn("go", "done")
	w.outcomes(conversation.Succeeded)
	for name, want := range map[string]string{
		"~/out/a": "1\n", "node_modules/new/b": "2\n", "node_modules/old": missing, "gone/deep/a": missing, "was-folder": "3\n", "link/a": "old", "\xff name": "4\n",
	} {
		w.holds(name, want)
	}
	contains(t, w.heard(), "node_modules/ (not undoable)")
	w.restart()
	w.answering(w.undoLatest, yes)
	if got := fmt.Sprint(must(os.ReadDir(w.dir))); got != "[d gone/ d node_modules/ d was-folder/]" {
		t.Error(got)
	}
	w.holds("was-folder/a", "old")
}

func TestUndoRedoAndRewindInAnyOrder(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w, random := start(t), rand.New(rand.NewPCG(seed, 0))
			for step := range 40 {
				w.answers = []int{yes}
				calls, turns := w.Recorder.Calls.All, len(w.Recorder.Turns())
				switch move := random.IntN(7); {
				case move < 3 || turns == 0:
					w.server.Add(writes(fmt.Sprintf("d%d/f", step), "x"), done())
					w.turn("go", "done")
				case move == 3:
					_ = w.Undoer.Undo(t.Context(), calls[random.IntN(len(calls))].Card.ID) // it may be undone already
				case move == 4:
					_ = w.Undoer.Redo(t.Context())
				case move == 5:
					if err := w.Undoer.Rewind(t.Context(), 1+random.IntN(turns), random.IntN(2) == 0, random.IntN(2) == 0); err != nil {
						t.Fatal(err)
					}
				default:
					w.restart()
				}
				for _, e := range w.Recorder.Calls.All {
					w.holds(e.Card.Summary, map[bool]string{true: missing, false: "x"}[e.Undone])
				}
			}
		})
	}
}

func TestUndoStopsAtACallThatCannotBeUndone(t *testing.T) {
	w := start(t, writes("a", "good"), python("import os; os.remove('big')"), done())
	w.write("big", "")
	if err := os.Truncate(filepath.Join(w.dir, "big"), 3<<30); err != nil {
		t.Fatal(err)
	}
	w.turn("go", "done")
	contains(t, fmt.Sprint(w.undoLatest()), "the latest call", "cannot be undone", "big: no room for a copy in 2 GB")
	w.holds("a", "good")
	w.answering(func() error { return w.Undoer.Rewind(t.Context(), 1, true, true) }, yes)
	contains(t, fmt.Sprint(w.questions[0].Body), "These stay as they are", "big")
	contains(t, w.notices(), "Not undone: big")
	w.holds("a", missing)
}

func TestRewindPutsASkippedPathOnItsOwnCallWhoseRestCanBeUndone(t *testing.T) {
	w := start(t, writes("a", "1"), python("for n in 'bc': open(n, 'w').write('2')"), done())
	w.turn("go", "done")
	w.write("b", "mine")
	w.answering(func() error { return w.Undoer.Rewind(t.Context(), 1, true, false) }, yes, keep)
	w.restart()
	calls := w.Recorder.Calls.All
	if got := fmt.Sprint(calls[0].Skipped, calls[1].Skipped); got != "[] [b]" {
		t.Fatal(got)
	}
	w.write("c", "mine, and no longer the call's")
	w.answering(func() error { return w.Undoer.Undo(t.Context(), calls[1].Card.ID) }, yes, overwrite)
	w.holds("b", missing)
	w.holds("c", "mine, and no longer the call's")
	if err := w.undoLatest(); !errors.Is(err, changes.ErrNothingToUndo) {
		t.Fatal(err)
	}
}

func TestFlagIsOnTheCardTheResultAndTheReceipt(t *testing.T) {
	w := start(t, writes("package.json", `{"scripts": {"postinstall": "x"}}`), done())
	w.turn("go", "done")
	contains(t, w.offers[0].Card.Warning, "postinstall")
	contains(t, all[conversation.CallFinished](w)[0].Changes[0].Warning, "postinstall")
	contains(t, fmt.Sprint(conversation.ReceiptLines(all[conversation.TurnEnded](w)[0].Receipt)), "Flagged package.json", "postinstall")
}

func TestRedoAfterARewindBringsBackEveryCall(t *testing.T) {
	w := start(t, writes("a", "1"), writes("b", "2"), writes("a", "3"), done())
	w.turn("go", "done")
	w.answering(func() error { return w.Undoer.Rewind(t.Context(), 1, true, true) }, yes)
	w.holds("a", missing)
	w.restart()
	w.answering(func() error { return w.Undoer.Redo(t.Context()) }, yes)
	contains(t, w.questions[1].Title, "3 calls")
	w.holds("a", "3")
	w.holds("b", "2")
	w.answering(w.undoLatest, yes)
	w.holds("a", "1")
}

func TestUndoOfAMoveKeepsTheFileWhileItsOldNameIsTaken(t *testing.T) {
	w := start(t, shell("mv a b; echo more >> b"), done())
	w.write("a", "mine\n")
	w.turn("go", "done")
	w.write("a", "another\n")
	w.answering(w.undoLatest, yes, keep)
	w.holds("a", "another\n")
	w.holds("b", "mine\nmore\n")
}
