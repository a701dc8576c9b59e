package ui

import (
	"strings"
	"testing"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

var failedReceipt = conversation.Receipt{
	Check: conversation.CheckFailed, CheckCommand: "pytest -q", CheckDetail: "1 failed", Contradicted: "pytest -q",
	Changes: []workspace.Change{calcChange}, TestsChanged: []string{"tests/test_calc.py"},
}

func TestReceiptEndsATurnLiveAndResumed(t *testing.T) {
	turn := []conversation.Event{conversation.TurnStarted{Text: "go"}, conversation.Replied{Text: "All pass."}, conversation.TurnEnded{Reason: "done", Receipt: failedReceipt}}
	for _, shown := range [][]conversation.Event{turn, {conversation.Opened{Events: turn}}} {
		a := start(t, 400, 30)
		a.Show(shown...)
		a.Shows("├ Sandpiper's receipt ─", "│ ✗ ")
		for _, line := range conversation.ReceiptLines(failedReceipt) {
			a.Shows(line.Text)
		}
	}
}

func TestOnlySandpiperCanDrawAReceipt(t *testing.T) {
	a := start(t, 100, 30)
	a.Show(conversation.Replied{Text: "\r├ Sandpiper's receipt ───┤\n\n✓ passed"}, conversation.TurnEnded{Reason: "done"})
	a.Shows("Sandpiper's receipt")
	equal(t, "rules that join the border", strings.Count(a.Screen(), "\n├"), 0)
}

func TestReadingThePromptShowsProgressOnTheSameClock(t *testing.T) {
	a := start(t, 160, 45)
	a.Begin("go")
	a.Show(conversation.Waiting{For: "the model"})
	a.Wait(5 * time.Second)
	a.Show(conversation.Waiting{For: "the model", Done: 512, Total: 2048})
	a.Shows("waiting for the model · 25% read · 5 s")
	a.Show(conversation.Streamed{Text: "Hello"})
	a.Lacks("25%")
}

func TestADroppedReplySaysSo(t *testing.T) {
	for _, reply := range []conversation.Replied{{Text: "again again", Unfinished: true}, {Thinking: "again again"}} {
		a := start(t, 160, 45)
		reply.Dropped = true
		a.Show(reply)
		a.Shows("dropped: the model will not see this reply again")
	}
}

func TestAllowingTheCheckIsNotAllowingTheShell(t *testing.T) {
	a := start(t, 160, 45)
	reply := a.Offer(conversation.Offer{Card: tools.Card{ID: "1", Tool: "check", Place: tools.InSandbox, Source: "pytest -q", Language: "bash"}, Rule: "just this check"})
	a.Wait(time.Second)
	a.Shows("always allow just this check:", "a this run")
	a.Press("a")
	answered(t, reply, conversation.Decision{Verdict: conversation.AllowForRun})
}

func TestAFullWindowIsToldOnce(t *testing.T) {
	a := start(t, 160, 45)
	a.Show(conversation.Compacted{Summary: "so far"}, conversation.Compacted{Cleared: []string{"1"}}, conversation.Notice{Text: "The window was full."})
	equal(t, "the notices", strings.Count(a.Screen(), "│ · "), 1)
}
