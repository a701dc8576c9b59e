package assistant

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/verify"
)

const (
	wrongMean = "def mean(values):\n    \"\"\"The average.\"\"\"\n    return sum(values) / (len(values) - 1)\n"
	rightMean = "def mean(values):\n    \"\"\"The average.\"\"\"\n    return sum(values) / len(values)\n"
)

func (w *world) project(mean string) {
	w.write("stats.py", mean)
	w.write("test_stats.py", "from stats import mean\n\n\ndef test_mean():\n    assert mean([2, 4, 6]) == 4\n")
}

func replaces(path, old, with string) llmtest.Step {
	return llmtest.Calls(calling("edit_file", "path", path, "old", old, "new", with))
}

// receipt checks the last turn's verdict and the words of its receipt.
func (w *world) receipt(verdict string, words ...string) conversation.Receipt {
	w.t.Helper()
	ended := all[conversation.TurnEnded](w)
	receipt := ended[len(ended)-1].Receipt
	if receipt.Check != verdict {
		w.t.Fatalf("the check is %q, want %q: %+v", receipt.Check, verdict, receipt)
	}
	contains(w.t, fmt.Sprint(conversation.ReceiptLines(receipt)), words...)
	return receipt
}

func (w *world) cards(want string) {
	w.t.Helper()
	var got []string
	for _, proposed := range all[conversation.CallProposed](w) {
		got = append(got, cmp.Or(string(proposed.Purpose), proposed.Tool))
	}
	if strings.Join(got, " ") != want {
		w.t.Fatalf("the calls were %v, want %s", got, want)
	}
}

func TestFailingCheckGoesBackUntilItPasses(t *testing.T) {
	w := start(t, replaces("stats.py", "- 1", "- 2"), done(), replaces("stats.py", "(len(values) - 2)", "len(values)"), done())
	w.project(wrongMean)
	w.decide = inOrder(conversation.Decision{Verdict: conversation.AllowForRun}, conversation.Decision{Verdict: conversation.Allow}, conversation.Decision{Verdict: conversation.Allow})
	w.turn("fix the failing test", "done")
	w.cards("check trace edit_file check edit_file check confirm")
	contains(t, w.heard(), "assert 12.0 == 4", "test_stats.py:5")
	lacks(t, w.heard(), "short test summary")
	w.receipt("passed", "stats.py (+1 -1)", "Check passed: python -m pytest -q (1 passed)", "Fixed: test_stats.py::test_mean", "No test was edited")
}

func TestAllowingTheCheckAllowsNothingElse(t *testing.T) {
	w := start(t, done(), llmtest.Calls(calling("bash", "command", "true")), done())
	w.Check.Setting = "true"
	w.Model.Profile.Brief = false
	w.decide = inOrder(conversation.Decision{Verdict: conversation.AllowForRun}, conversation.Decision{}, conversation.Decision{})
	w.turn("one", "done")
	w.Check.Setting = "true && true"
	w.turn("two", "done")
	w.outcomes(conversation.Succeeded, conversation.Succeeded, conversation.Denied, conversation.Denied) // the second is its confirmation
	w.receipt("not_run", "Not checked: true && true (denied)")
}

func TestRoundsAreBoundedAndAFalseClaimIsContradicted(t *testing.T) {
	w := start(t, llmtest.Always(llmtest.Says("All tests pass now.")))
	w.project(wrongMean)
	w.Check.Setting = "pytest -q | tail -n 20"
	w.turn("do it", "done")
	w.cards("check trace")
	if n := len(w.server.Requests()); n != 4 {
		t.Error(n)
	}
	w.receipt("failed", "No file changed", "Check failed", "The model claims success")
}

func TestClaimThatTheTestsPassIsChecked(t *testing.T) {
	w := start(t, llmtest.Says("The tests do not pass."), llmtest.Always(llmtest.Says("All tests pass.")))
	w.project(wrongMean)
	w.turn("run it", "done")
	if receipt := w.receipt("not_run"); conversation.ReceiptLines(receipt) != nil {
		t.Error(receipt)
	}
	w.turn("again", "done")
	w.receipt("failed", "No file changed", "Failed before too: test_stats.py::test_mean", "The model claims success")
}

func TestQuestionRunsNoCheck(t *testing.T) {
	for _, profile := range []string{"full", "small"} {
		t.Run(profile, func(t *testing.T) {
			w := start(t, llmtest.Says("It divides by too little:\n```python\n"+wrongMean+"```"))
			w.profile(profile)
			w.project(wrongMean)
			w.turn("Why does the test of mean() fail?", "done")
			w.cards("")
		})
	}
}

func TestOldFailureIsToldOnceAndANewOneIsChased(t *testing.T) {
	w := start(t, writes("notes.md", "x"), done(), done(),
		replaces("other.py", "1", "2"), done(), replaces("other.py", "2", "1 + 0"), done(), done())
	w.project(wrongMean)
	w.write("other.py", "ONE = 1\n")
	w.write("test_zz.py", "import other\n\n\ndef test_one():\n    assert other.ONE == 1\n")
	w.turn("Behebe den fehlschlagenden Test", "done")
	contains(t, w.lastRequest().Last().Content, "as it did before this turn", "assert 6.0 == 4")
	w.receipt("failed", "as it did before this turn", "notes.md (added)")
	w.turn("tidy other.py", "done")
	// The first turn's check is the second's baseline, since the files are the same.
	w.cards("write_file check baseline edit_file check edit_file check")
	chased := w.server.Requests()[5].Last().Content
	contains(t, chased, "assert 2 == 1")
	lacks(t, chased, "test_mean")
	w.receipt("failed", "as it did before this turn")
	w.holds("other.py", "ONE = 1 + 0\n")
}

func TestReceiptSaysWhatChangedAfterTheCheckAndThatTestsDid(t *testing.T) {
	w := start(t, done(), replaces("test_stats.py", "== 4", "== 6"))
	w.project(wrongMean)
	w.Check.Setting, w.MaxSteps, w.answers = "pytest -q", 2, []int{1}
	w.turn("go", "step_limit")
	w.receipt("not_run", "files changed since the last run of pytest -q (it failed then)", "Tests added or edited: test_stats.py")
}

func TestCheckThatCannotJudgeIsNeverAVerdict(t *testing.T) {
	w := start(t, writes("a", "1"), done(), writes("b", "1"), done(), writes("c", "1"), done())
	w.write("AGENTS.md", "Check: `no-such-runner`\n")
	w.turn("go", "done")
	w.turn("go", "done")
	w.receipt("not_run", "no-such-runner")
	w.Check.Setting = verify.Off
	w.turn("go", "done")
	w.receipt("not_run", "the check is off")
	w.cards("write_file write_file write_file")
}

func TestModelCannotSwapTheCheckInMidTurn(t *testing.T) {
	w := start(t, replaces("AGENTS.md", "pytest -q", "true"), llmtest.Always(done()))
	w.project(wrongMean)
	w.write("AGENTS.md", "Check: `pytest -q`\n")
	w.turn("fix the failing test", "done")
	w.receipt("failed", "pytest -q")
}

func TestPassBeforeTheTurnIsNeverItsVerdict(t *testing.T) {
	w := start(t, llmtest.Always(done()))
	w.profile("small")
	w.write("a", "good")
	w.Check.Setting = "grep -q good a"
	w.onEvent = func(event conversation.Event) {
		if is[conversation.Replied](event) {
			w.write("a", "bad")
		}
	}
	w.turn("tidy up", "done")
	w.receipt("failed")
}

func TestNewFailureIsNotHiddenByAnOldOne(t *testing.T) {
	for name, breaks := range map[string]llmtest.Step{
		"of the same name": replaces("test_b.py", "True", "False"), "outside the tests": writes("other.py", "x = (\n"), "with a missing command": writes("lib.sh", "ecoh hi\n"),
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, breaks, llmtest.Always(done()))
			w.write("test_a.py", "def test_add():\n    assert False\n")
			w.write("test_b.py", "def test_add():\n    assert True\n")
			w.write("other.py", "")
			w.write("lib.sh", "")
			w.write("AGENTS.md", "Check: `sh lib.sh || exit; pytest -q; python -m py_compile other.py; false`")
			w.turn("Add the wrong year", "done")
			contains(t, w.heard(), "The work is not done")
			if w.receipt("failed").FailedBefore {
				t.Error("it is put down to what failed before")
			}
			lacks(t, w.heard(), "test_a.py:2")
		})
	}
}

func TestReceiptNamesAChangedScriptAndWhatTheCheckRewrote(t *testing.T) {
	w := start(t, writes("verify.sh", "echo 9 > a\n"), done())
	w.write("verify.sh", "false\n")
	w.write("a", "1\n")
	w.Check.Setting = "sh ./verify.sh"
	w.turn("go", "done")
	w.receipt("unproven", "scripts from before this turn", "In verify.sh:", "-false", "Files that the check changed: a")
}

func TestFreshAttemptKeepsWhatTheUserWroteMeanwhile(t *testing.T) {
	const mine = "\n\ndef mine():\n    pass\n"
	w := start(t, fixes("return 0"))
	w.server.Add(llmtest.Func(func(llmtest.Request) llmtest.Step {
		w.write("stats.py", must(w.Tools.Text("stats.py"))+mine)
		return fixes("return sum(values) / len(values)")
	}))
	w.profile("small")
	w.project(wrongMean)
	w.turn("fix the failing test", "done")
	w.holds("stats.py", rightMean+mine)
}

func TestFailureIsRedacted(t *testing.T) {
	w := start(t, llmtest.Always(done()))
	w.write("settings", "error at postgres://app:s3cr3t-Pa55word@db/app\n")
	w.Check.Setting = "grep --color=always s3cr settings; false"
	w.turn("go", "done")
	contains(t, w.heard(), "[REDACTED")
	lacks(t, w.heard(), "Pa55word")
}

func fixes(body string) llmtest.Step {
	return llmtest.Says("The divisor is wrong.\n```python\ndef mean(values):\n    " + body + "\n```")
}

func TestSmallModelIsBriefedAndItsBlockIsTheEdit(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
		w := startOn(t, protocol, fixes("return sum(values) / len(values)"))
		w.profile("small")
		w.project(wrongMean + "\n\ndef unrelated():\n" + strings.Repeat("    print('far away')\n", 9))
		w.turn("fix the failing test", "done")
		w.cards("check trace write_file check confirm")
		contains(t, w.heard(), "fix the failing test", "(len(values) - 1)", "assert 6.0 == 4")
		lacks(t, w.heard(), "far away")
		contains(t, w.notices(), "was given test_stats.py:5, mean in stats.py")
		w.receipt("passed", "stats.py (+1 -1)")
		if tools := w.lastRequest().Tools; len(tools) > 0 {
			t.Error(tools)
		}
	})
}

func TestDeniedBlockEndsTheTurnUnlessAReasonIsGiven(t *testing.T) {
	w := start(t, fixes("return 4"), fixes("return 2 + 2"))
	w.profile("small")
	w.project(wrongMean)
	w.decide = inOrder(conversation.Decision{Verdict: conversation.Allow}, conversation.Decision{Reason: "no constants"}, conversation.Decision{})
	w.turn("fix the failing test", "done")
	contains(t, w.heard(), "no constants")
	w.holds("stats.py", wrongMean)
	w.receipt("failed")
}

func TestSmallModelRunsCodeAndIsNeverLeftToMakeUpItsOutput(t *testing.T) {
	const block = "```python\nprint(len(open('d.csv').readlines()) * 7)\n```"
	w := start(t, llmtest.Says("It is 21."), llmtest.Hangs(block), llmtest.Says("I ran\n"+block+"\nand got 42."), llmtest.Says(`<tool_call>{"name":"bash","arguments":{"command":"rm d.csv"}}</tool_call>`), done())
	w.profile("small")
	w.write("d.csv", "n\n1\n2\n3\n4\n555\n")
	w.turn("What is seven times the lines of d.csv?", "done")
	contains(t, w.heard(), "n\n1\n2\n", "only the start of d.csv", "42")
	lacks(t, w.heard(), "555")
	w.turn("remove it", "done")
	w.cards("python bash")
	w.holds("d.csv", missing)
}

func TestBlockKeepsTheSecretsThatTheModelNeverSaw(t *testing.T) {
	const secret = "URL = 'postgres://app:s3cr3t-Pa55word@db/app'\n\n\n"
	w := start(t, llmtest.Says("```python\ndef mean(values):\n    return sum(values) / len(values)\n```"))
	w.profile("small")
	w.write("stats.py", secret+wrongMean)
	w.turn("stats.py is wrong", "done")
	w.holds("stats.py", secret+rightMean)
	lacks(t, w.heard(), "Pa55word")
}
