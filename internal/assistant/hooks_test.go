package assistant

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/policy"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/tools"
)

const upperCase = `sed -i 's/.*/\U&/' {files}`

func hookCalls(w *world) (calls []*conversation.Call) {
	for _, c := range w.Recorder.Calls.All {
		if c.Card.Origin == tools.FromHook {
			calls = append(calls, c)
		}
	}
	return calls
}

func TestHookGetsFilesAsArgumentsAndIsUndoneWithItsEdit(t *testing.T) {
	const odd = "-n $(touch made); 'b'.txt"
	w := start(t, llmtest.Calls(writing("a.txt", "one\n"), writing(odd, "two\n")), writes("c.txt", "three\n"), done())
	w.Hooks.Settings.AfterEdit = upperCase
	w.turn("go", "done")
	w.holds("a.txt", "ONE\n")
	w.holds(odd, "TWO\n")
	w.holds("c.txt", "THREE\n")
	w.holds("made", missing)
	contains(t, w.heard(), "the user's hook ran")
	if len(w.offers) != 4 || len(hookCalls(w)) != 2 || len(conversation.Work(w.Recorder.Calls.All)) != 5 {
		t.Fatalf("%d cards for 3 edits and %d hooks", len(w.offers), len(hookCalls(w)))
	}
	w.answers = []int{0, 0}
	if err := w.Undoer.Undo(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	w.holds("c.txt", missing)
	w.holds("a.txt", "ONE\n")
	if err := w.Undoer.Redo(t.Context()); err != nil {
		t.Fatal(err)
	}
	w.holds("c.txt", "THREE\n")
}

func TestOneNoCoversTheHooksOfARun(t *testing.T) {
	w := start(t, writes("a.txt", "one\n"), writes("b.txt", "two\n"), done())
	w.Hooks.Settings.AfterEdit = upperCase
	allow := conversation.Decision{Verdict: conversation.Allow}
	w.decide = inOrder(allow, conversation.Decision{}, allow)
	w.turn("go", "done")
	w.outcomes(conversation.Succeeded, conversation.Denied, conversation.Succeeded)
	w.holds("b.txt", "two\n")
	lacks(t, w.heard(), "denied")
}

// withLinter gives the project a program in ruff's place, which objects to each line with "bad" in it.
// The base image has no linter; internal/project tests the real ones.
func (w *world) withLinter() {
	w.Hooks.Settings.Lint, w.Check.Setting = true, "off"
	w.write("ruff.toml", "")
	w.write(".venv/bin/ruff", "#!/bin/sh\nshift 6\n! grep -Hn bad \"$@\" | sed -E 's/^([^:]*:[0-9]+):.*/\\1:1: "+
		"E1 a bad name/' | grep .\n")
	if err := os.Chmod(filepath.Join(w.dir, ".venv/bin/ruff"), 0o755); err != nil {
		w.t.Fatal(err)
	}
}

func TestOnlyNewErrorsGoBackAfterAnEdit(t *testing.T) {
	edit := func(old, text string) llmtest.Step {
		return llmtest.Calls(calling("edit_file", "path", "a.py", "old", old, "new", text))
	}
	w := start(t, edit("x = 1\n", "x = 1\ny = 2\n"), edit("y = 2", "bad_y = 2"), edit("x = 1", "x = 3"),
		edit("bad_y", "y"), writes("notes.txt", "bad\n"), done())
	w.withLinter()
	w.write("a.py", "x = 1\nbad_old = 0\n")
	w.turn("go", "done")
	var results []string
	for _, message := range w.lastRequest().Messages {
		if message.Role == "tool" {
			results = append(results, message.Content)
		}
	}
	contains(t, results[1], "1 new error:\na.py:2: E1 a bad name\n  > bad_y = 2]")
	contains(t, results[2], "[Still not fixed: 1 error")
	lacks(t, results[0]+results[3]+results[4], "error")
	// One run after each edit of Python, and one on the old files.
	if len(hookCalls(w)) != 5 || len(w.offers) != 6 {
		t.Errorf("%d hook calls, %d cards", len(hookCalls(w)), len(w.offers))
	}
}

func TestALinterThatFailsWithoutALineIsHeardOnlyIfThatIsNew(t *testing.T) {
	w := start(t, writes("a.py", "import b\n"), done(), writes("c.py", "x = 1\n"), done())
	w.withLinter()
	w.write("a.py", "x = 1\n")
	w.write("c.py", "x = 0\n")
	w.write(".venv/bin/ruff", "#!/bin/sh\n! grep -q import a.py || { echo import cycle after $(date +%N) ns; exit 2; }\n")
	w.turn("go", "done")
	contains(t, w.heard(), "1 new error:\nimport cycle after")
	w.turn("go on", "done")
	if heard := strings.Count(w.heard(), "import cycle"); heard != 1 {
		t.Errorf("the model heard of it %d times", heard)
	}
}

func TestALintersBrokenSettingsAreNotBlamedOnANewFile(t *testing.T) {
	w := start(t, writes("a.py", "x = 1\n"), done())
	w.withLinter()
	w.write(".venv/bin/ruff", "#!/bin/sh\necho unknown setting; exit 2\n")
	w.turn("go", "done")
	w.outcomes(conversation.Succeeded, conversation.Failed)
	lacks(t, w.heard(), "new error")
}

func TestALinterThatTheSandboxLacksGetsNoCard(t *testing.T) {
	w := start(t, writes("a.go", "package a\n"), done())
	w.Hooks.Settings.Lint, w.Check.Setting = true, "off"
	w.write("go.mod", "module a\n")
	w.turn("go", "done")
	w.outcomes(conversation.Succeeded)
}

func TestASmallModelHearsOfANewError(t *testing.T) {
	block := func(code string) llmtest.Step { return llmtest.Says("a.py\n```python\n" + code + "\n```") }
	w := start(t, block("def f():\n    return bad"), block("def f():\n    return 1"))
	w.profile("small")
	w.withLinter()
	w.turn("create a.py", "done")
	contains(t, w.heard(), "a.py:2: E1 a bad name", "Write a corrected block")
	w.holds("a.py", "def f():\n    return 1\n")
}

func TestAHookIsTakenBackWithAFailedTry(t *testing.T) {
	block := func(code string) llmtest.Step {
		return llmtest.Says("calc.py\n```python\ndef add(a, b):\n    return " + code + "\n```")
	}
	w := start(t, block("a * b"), block("a + b"))
	w.profile("small")
	w.Hooks.Settings.AfterEdit = "for f in {files}; do echo '# formatted' >> \"$f\"; done"
	w.write("calc.py", "def add(a, b):\n    return a - b\n")
	w.write("test_calc.py", "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n")
	w.turn("fix the failing test", "done")
	w.holds("calc.py", "def add(a, b):\n    return a + b\n# formatted\n")
	if hooks := hookCalls(w); len(hooks) != 2 || !hooks[0].Undone || !strings.Contains(w.notices(), "taken back") {
		t.Errorf("%d hooks; %s", len(hooks), w.notices())
	}
}

func TestAnAttemptRunsTheHooksUnlessTheUserSaidNo(t *testing.T) {
	w := start(t, writes("a.txt", "a\n"), done(), writes("b.txt", "b\n"), done(), writes("c.txt", "c\n"), done(),
		writes("d.txt", "d\n"), done())
	w.Hooks.Settings.AfterEdit, w.Check.Setting = upperCase, "off"
	w.decide = func(offer conversation.Offer) conversation.Decision {
		if offer.Card.Origin == tools.FromHook {
			return conversation.Decision{}
		}
		return conversation.Decision{Verdict: conversation.Allow}
	}
	w.attempts(t.Context(), 1, "write a", "done")
	w.holds("a.txt", "A\n")
	if len(w.offers) != 1 {
		t.Errorf("%d cards, want only the one that applies the attempt", len(w.offers))
	}
	w.turn("write b", "done")
	w.attempts(t.Context(), 1, "write c", "done")
	w.holds("c.txt", "c\n")
	_ = w.Policy.Rules.Add(policy.Standing{Rule: config.Rule{Tool: config.Hook, Pattern: "*"}, Scope: policy.Run})
	w.attempts(t.Context(), 1, "write d", "done")
	w.holds("d.txt", "D\n")
}

func TestAHookThatIsDroppedInAnAttemptStaysOff(t *testing.T) {
	w := start(t, writes("a.txt", "a\n"), done(), writes("b.txt", "b\n"), done())
	w.Hooks.Settings.AfterEdit, w.Check.Setting, w.Tools.Screen = "curl {files}", "off", "block"
	w.attempts(t.Context(), 1, "write a", "done")
	w.turn("write b", "done")
	if n := strings.Count(w.notices(), "will not run after edits"); n != 1 {
		t.Errorf("it was dropped %d times: %s", n, w.notices())
	}
}
