package ui

import (
	"strings"
	"testing"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/ui/internal/calls"
)

var (
	allow = conversation.Decision{Verdict: conversation.Allow}
	yesNo = conversation.Question{Title: "Trust this folder?", Choices: []conversation.Choice{{Key: 'y', Label: "trust"}, {Key: 'n', Label: "not now"}}}
)

func TestCallThatArrivesWhileTheUserTypesTakesNoKey(t *testing.T) {
	a := start(t, 80, 24)
	a.Begin("go")
	a.Type("tr")
	reply := a.Offer(conversation.Offer{Card: runTests, CanTry: true})
	a.Type("y a")
	a.Wait(time.Minute)
	a.Type("ny test")
	unanswered(t, reply)
	a.Shows("› try any test", "tab to answer")
	a.Press("tab", "a", "shift+tab") // straight on from typing
	unanswered(t, reply)

	a.Wait(calls.PauseTime)
	a.Press("tab", "y")
	answered(t, reply, allow)
	a.Type("s")
	a.Shows("› try any tests")
}

func TestCardTakesKeysOnlyAfterAStillMoment(t *testing.T) {
	a := start(t, 80, 24)
	a.Wait(time.Minute) // stillness before the card was in view does not count
	reply := a.Offer(conversation.Offer{Card: runTests})
	for range 5 {
		a.Wait(299 * time.Millisecond)
		a.Lacks("y run")
		a.Press("left")
	}
	a.Wait(300 * time.Millisecond)
	a.Shows("y run")
	a.Press("y")
	answered(t, reply, allow)
}

func TestTabAndAKeyTypedAheadDoNotDecide(t *testing.T) {
	a := start(t, 80, 24)
	reply := a.Offer(conversation.Offer{Card: runTests})
	a.Press("tab", "y", "a", "n", "enter")
	unanswered(t, reply)
}

func TestPastesAndBurstsGoToTheDraft(t *testing.T) {
	for name, send := range map[string]func(*app){
		"y":     func(a *app) { a.Paste("y") },
		"yes":   func(a *app) { a.Burst("yes") },
		"tab":   func(a *app) { a.Burst("tab") },
		"why a": func(a *app) { a.Type("why a") },
	} {
		a := start(t, 80, 24)
		card := a.Armed(runTests)
		send(a)
		unanswered(t, card)
		a.Shows("› " + name)

		a = start(t, 80, 24)
		question := a.Ask(yesNo)
		a.Wait(time.Second)
		send(a)
		unanswered(t, question)
		a.Shows("› " + name)
	}
}

func TestKeyHeldDownDecidesOneCardOnly(t *testing.T) {
	a := start(t, 80, 24)
	a.Begin("go")
	first := a.Armed(python("1", "one()"))
	a.Press("y")
	answered(t, first, allow)

	second := a.Offer(conversation.Offer{Card: python("2", "two()")})
	a.Wait(660 * time.Millisecond) // X11's delay before a key repeats
	for range 40 {
		a.Press("y")
		a.Wait(40 * time.Millisecond)
	}
	a.Burst("yyy")
	unanswered(t, second)
	a.Shows("› Ask") // nor did it fill the draft

	a.Wait(calls.PauseTime)
	a.Press("y")
	answered(t, second, allow)
}

func TestCardThatCannotBeSeenTakesNoKey(t *testing.T) {
	a := start(t, 80, 24)
	reply := a.Armed(runTests)
	a.Show(conversation.Document{Title: "Changes", Body: []conversation.Section{{Text: "some text"}}})
	a.Wait(time.Second)
	a.Shows("Waiting for your decision")
	a.Press("y", "q", "y")
	unanswered(t, reply)

	a.Wait(time.Second)
	a.Resize(10, 3)
	a.Wait(time.Second)
	a.Press("y")
	unanswered(t, reply)

	a.Resize(80, 24)
	a.Wait(time.Second)
	a.Press("y")
	answered(t, reply, allow)
}

func TestCardLeavesASearchItsKeys(t *testing.T) {
	a := start(t, 80, 24)
	a.Show(conversation.Replied{Text: "a needle\n\nanother needle"})
	a.Press("ctrl+r")
	reply := a.Armed(runTests)
	a.Type("ne")
	a.Press("enter")
	a.Wait(time.Second)
	a.Press("n", "enter", "y")
	unanswered(t, reply)
}

func TestEachQueuedPromptIsGuardedAfresh(t *testing.T) {
	a := start(t, 80, 24)
	first, second := a.Ask(yesNo), a.Ask(yesNo)
	card := a.Offer(conversation.Offer{Card: runTests})
	a.Wait(time.Second)
	a.Shows("2 more")
	a.Press("n", "y")
	answered(t, first, 1)
	unanswered(t, second)

	a.Press("backspace")
	a.Wait(time.Second)
	a.Press("esc")
	answered(t, second, conversation.Dismissed)
	unanswered(t, card)
	a.Shows("python · waiting for you")
}

func TestEscHeldDownClosesOneQuestionOnly(t *testing.T) {
	a := start(t, 80, 24)
	first, second := a.Ask(yesNo), a.Ask(yesNo)
	a.Wait(time.Second)
	a.Press("esc")
	a.Wait(660 * time.Millisecond)
	a.Press("esc", "esc")
	answered(t, first, conversation.Dismissed)
	unanswered(t, second)
}

func TestQuestionThatWasPassedByStandsAside(t *testing.T) {
	a := start(t, 80, 24)
	answer := a.Ask(conversation.Question{
		Title: "Build it?", Body: []conversation.Section{{Code: strings.Repeat(strings.Repeat("RUN x ", 15)+"\n", 40)}},
		Choices: []conversation.Choice{{Key: 'y', Label: "build"}},
	})
	a.Wait(time.Second)
	a.Begin("hello")
	a.Show(conversation.Streamed{Text: "A reply."})
	a.Wait(time.Second)
	a.Shows("A reply.", "Build it?", "tab to answer")

	decision := a.Armed(runTests)
	a.Press("y")
	answered(t, decision, conversation.Decision{Verdict: conversation.Allow})
	a.Wait(2 * time.Second)
	a.Press("y")
	unanswered(t, answer)

	a.Press("backspace")
	a.Wait(time.Second)
	a.Press("tab", "y")
	answered(t, answer, 0)
}
