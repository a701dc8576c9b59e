package ui

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

func TestCardKeys(t *testing.T) {
	for _, c := range []struct {
		keys []string
		want conversation.Decision
	}{
		{[]string{"y"}, allow},
		{[]string{"a", "A", "y"}, allow},
		{[]string{"t"}, conversation.Decision{Verdict: conversation.Try}},
		{[]string{"n", "enter"}, conversation.Decision{}},
		{[]string{"n", "t", "r", "y", " ", "a", "enter"}, conversation.Decision{Reason: "try a"}},
		{[]string{"n", "x", "esc", "y"}, allow},
		{[]string{"e", "enter", "y", "ctrl+s"}, conversation.Decision{Verdict: conversation.Edit, Source: "f()\ny"}},
		{[]string{"e", "x", "esc", "y"}, allow},
		{[]string{"e", "ctrl+s", "y"}, allow},
		{[]string{"enter", "down", "y"}, allow},
	} {
		t.Run(strings.Join(c.keys, ","), func(t *testing.T) {
			a := start(t, 80, 24)
			reply := a.Armed(python("1", "f()"))
			last := len(c.keys) - 1
			a.Press(c.keys[:last]...)
			unanswered(t, reply)
			a.Press(c.keys[last])
			answered(t, reply, c.want)
		})
	}
}

func TestEditInTheUsersEditor(t *testing.T) {
	a := start(t, 80, 24)
	a.editor = strings.ToUpper
	reply := a.Armed(python("1", "f()"))
	a.Press("E")
	a.Hides("waiting for you")
	answered(t, reply, conversation.Decision{Verdict: conversation.Edit, Source: "F()"})

	a.Show(conversation.CallProposed{Card: python("1", "F()")})
	a.Shows("python F()")
	a.Lacks("python f()")
}

func TestEscStopsTheTurnFromACard(t *testing.T) {
	a := start(t, 80, 24)
	turn := a.Begin("go")
	ended := make(chan error)
	go func() {
		_, err := a.inbox.Approve(turn.ctx, conversation.Offer{Card: runTests})
		ended <- err
	}()
	a.Shows("waiting for you")
	a.Wait(time.Second)
	a.Press("esc")
	a.Lacks("waiting for you")
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatalf("Approve returned %v", err)
	}
}

func TestWithdrawnQuestionLeavesTheScreen(t *testing.T) {
	a := start(t, 80, 24)
	ctx, cancel := context.WithCancel(t.Context())
	answer := make(chan int)
	go func() {
		choice, _ := a.inbox.Ask(ctx, yesNo)
		answer <- choice
	}()
	a.Shows("Trust this folder?")
	a.Wait(time.Second)
	cancel()
	equal(t, "the answer", <-answer, conversation.Dismissed)
	a.Hides("Trust this folder?")
	a.Type("y")
	a.Shows("› y")
}

func TestDeletionOnTheLastLineIsFlaggedInView(t *testing.T) {
	a := start(t, 80, 24)
	a.Armed(longScript("1"))
	a.Shows("▲ line 43: deletes a file", "recovered from text", "12 total_12", "↓ 30 more lines")
	a.Press("end")
	a.Shows("▲ line 43: deletes a file", `▲43 os.remove("sales.csv")`, "↑ 30 more lines")
}

func TestManyFindingsCannotCrowdOutADeletion(t *testing.T) {
	card := longScript("1")
	for line := 40; line > 0; line-- {
		card.Findings = append([]sandbox.Finding{{Line: line, Kind: "write", Text: "writes a file"}}, card.Findings...)
	}
	for _, height := range []int{24, 12, minHeight} {
		a := start(t, 80, height)
		a.Armed(card)
		a.Shows("▲ delete: line 43", "1 import os", "y run")
	}
}

func TestAllOfATrickyCallCanBeRead(t *testing.T) {
	a := start(t, 80, 24)
	a.Armed(python("1", "x = 1\ny = '"+strings.Repeat("§", 600)+"'"))
	equal(t, "the characters in view", strings.Count(a.Screen(), "§"), 600)

	a = start(t, 80, 24)
	a.Armed(python("1", "x = 1\npass;"+strings.Repeat(" ", 200)+"wipe()\nok = 'a\u202eb\u200bc\x1b[8m'"))
	a.Shows("wipe()", "202E", "200B", "[8m")

	a = start(t, 80, 24)
	a.Armed(python("1", "x = 1"+strings.Repeat("\n", 200)+"wipe()"))
	a.Shows("↓ 184 more lines")
	a.Press("end")
	a.Shows("201 wipe()")
}

func TestCardOfAnEditNamesItsFile(t *testing.T) {
	a := start(t, 60, 24)
	a.Offer(conversation.Offer{
		Card:    tools.Card{ID: "1", Tool: "edit_file", Place: tools.HostWrites, Summary: "src/calc.py", Source: "hidden", Diff: workspace.ParseHunks(calcDiff)},
		Problem: "old is empty", Number: 2, Of: 3,
	})
	a.Wait(time.Second)
	a.Shows("┃ src/calc.py", "(len(xs) - 1)", "✗ old is empty", "2/3")
	a.Lacks("hidden", "t try")
}

func TestOutsideCallSaysSo(t *testing.T) {
	a := start(t, 160, 45)
	card := tools.Card{ID: "1", Tool: "db_query", Place: tools.MCP, Arguments: []byte(`{"sql":"drop table t"}`)}
	a.Armed(card)
	a.Shows("┃ ▲ runs outside the sandbox · not undoable", "drop table t")
	a.Press("y")
	a.Show(conversation.CallFinished{ID: "1", Result: conversation.Result{Outcome: conversation.Succeeded}})
	a.Shows("▲ runs outside the sandbox · not undoable")
}

func TestTrialShowsRealOutputAndDiffAndTakesOnlyYesOrNo(t *testing.T) {
	a := start(t, 100, 40)
	trial := testsPassed
	trial.Changes = []workspace.Change{calcChange, {Path: ".envrc", Kind: workspace.Added, Warning: "direnv runs it"}}
	reply := a.Offer(conversation.Offer{Card: runTests, CanTry: true, Trial: &trial})
	a.Wait(time.Second)
	a.Shows("tried on a copy", "3 passed", "(len(xs) - 1)", "direnv runs it", "y apply  n discard")
	for _, key := range []string{"a", "t", "e"} {
		a.Press(key, "backspace")
		a.Wait(time.Second)
		unanswered(t, reply)
	}
	a.Press("y")
	answered(t, reply, allow)
}

// longDeletion has a diff that is taller than any screen.
var longDeletion = workspace.Change{Path: "long.py", Kind: workspace.Deleted, Removed: 500, Diff: workspace.ParseHunks("@@ -1,500 +0,0 @@\n" + strings.Repeat("-pass\n", 500))}

func TestALongDiffHidesNeitherTheFilesNorTheOutputOfATrial(t *testing.T) {
	a := start(t, 100, 30)
	trial := testsPassed
	trial.Changes = []workspace.Change{longDeletion, calcChange}
	a.Offer(conversation.Offer{Card: runTests, CanTry: true, Trial: &trial})
	a.Wait(time.Second)
	a.Shows("D long.py", "M src/calc.py", "3 passed", "− pass")
	a.Press("end")
	a.Shows("(len(xs) - 1)")
}

func TestAQuestionNamesEveryFileBeforeItsDiffs(t *testing.T) {
	a := start(t, 80, 24)
	q := yesNo
	q.Body = []conversation.Section{
		{Changes: []workspace.Change{longDeletion, calcChange}},
		{Text: "These stay as they are:", Changes: []workspace.Change{{Path: "big.bin", Kind: workspace.Deleted}}},
	}
	a.Ask(q)
	a.Wait(time.Second)
	a.Shows("D long.py", "M src/calc.py", "These stay as they are:", "D big.bin", "− pass")
}

func TestLongQuestionScrollsToItsEnd(t *testing.T) {
	a := start(t, 80, 24)
	q := yesNo
	q.Body = []conversation.Section{{Text: "This recipe will run."}, {Code: strings.Repeat("RUN true\n", 60) + "RUN last", Language: "Dockerfile"}}
	reply := a.Ask(q)
	a.Wait(time.Second)
	a.Shows("This recipe will run.", "more lines", "y trust  n not now")
	for range 20 {
		a.Mouse(tea.MouseButtonWheelDown, 40, 5)
	}
	a.Shows("61 RUN last")
	a.Press("y")
	answered(t, reply, 0)
}

func TestPickerFilters(t *testing.T) {
	a := start(t, 80, 24)
	q := conversation.Question{Title: "Resume"}
	for i := range 300 {
		q.Choices = append(q.Choices, conversation.Choice{Label: fmt.Sprint("talk ", i), Detail: "yesterday"})
	}
	reply := a.Ask(q)
	a.Wait(time.Second)
	a.Type("zzz")
	a.Press("enter")
	unanswered(t, reply)
	a.Shows("Nothing matches")
	a.Press("ctrl+u")
	a.Type("29 yes")
	a.Press("down")
	a.Shows("▸ talk 129")
	a.Press("enter")
	answered(t, reply, 129)
}

func TestAlertOnlyWhenTheTerminalIsNotFocused(t *testing.T) {
	a := start(t, 80, 24)
	a.Armed(python("1", "f()"))
	a.Press("y")
	equal(t, "alerts while focused", len(a.alerts), 0)
	a.update(tea.BlurMsg{})
	a.Armed(python("2", "g()"))
	equal(t, "alerts while away", len(a.alerts), 1)
}

func TestPanesKeepTheirPlacesUnderAnyPrompt(t *testing.T) {
	long := strings.Repeat("long ", 60)
	for _, width := range []int{104, 120, 160, 240} {
		a := start(t, width, 45)
		top := func() string { return strings.SplitN(a.Screen(), "\n", 2)[0] }
		before := top()
		a.Armed(python("1", long))
		equal(t, "the borders under a card", top(), before)
		a.Press("e")
		equal(t, "the borders under its editor", top(), before)
		a.Press("esc", "y")
		a.Ask(conversation.Question{Title: long, Body: []conversation.Section{{Code: long}}, Choices: yesNo.Choices})
		equal(t, "the borders under a question", top(), before)
	}
}
