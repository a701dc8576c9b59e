package ui

import (
	"strings"
	"testing"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
)

// steerable takes messages once it is open, and counts the other controls.
type steerable struct {
	noControls
	open  bool
	taken []string
	stops int
}

func (s *steerable) Steer(text string) bool {
	if s.open {
		s.taken = append(s.taken, text)
	}
	return s.open
}

func (s *steerable) StopCall() bool { s.stops++; return true }

func (a *app) Send(text string) {
	a.Burst(text)
	a.Press("enter")
}

func (a *app) steerable() *steerable {
	s := &steerable{}
	a.m.controls = s
	return s
}

func TestAMessageIsKeptUntilTheModelHasIt(t *testing.T) {
	a := start(t, 80, 24)
	session := a.steerable()
	a.Send("first")
	turn := a.Submitted("first")
	a.Send("early")
	session.open = true
	a.Show(conversation.TurnStarted{Text: "first"})
	a.Send("late")
	a.Send("!ls")
	a.Send("after it")
	equal(t, "what the turn was given", strings.Join(session.taken, ","), "early,late")

	a.Show(conversation.Steered{Text: "early"})
	a.Shows("› early", "queued for the next step late", "queued !ls")
	session.open = false
	a.Show(conversation.TurnEnded{Reason: "error"})
	turn.end <- nil
	a.Submitted("late")
}

func TestStoppingTheTurnGivesBackWhatTheModelHasNotGot(t *testing.T) {
	a := start(t, 80, 24)
	session := a.steerable()
	turn := a.Begin("first")
	session.open = true
	a.Show(conversation.CallProposed{Card: runTests}, conversation.CallStarted{ID: runTests.ID})
	a.Send("not the docs")
	a.Shows("ctrl+s stop call")
	a.Press("ctrl+s")
	if session.stops != 1 || turn.ctx.Err() != nil {
		t.Fatal(session.stops, turn.ctx.Err())
	}
	a.Press("esc")
	a.Shows("› not the docs")
	a.Lacks("queued")
}

func TestRuleAndBatchKeys(t *testing.T) {
	read := tools.Card{ID: "1", Tool: "read_file", Place: tools.HostReads, Arguments: []byte(`{"path":"src/a.py","limit":80}`), Source: `{"path": "src/a.py"}`}
	for key, verdict := range map[string]conversation.Verdict{"a": conversation.AllowForRun, "A": conversation.AllowForProject, "Y": conversation.AllowBatch} {
		a := start(t, 80, 24)
		reply := a.Offer(conversation.Offer{Card: read, Number: 1, Of: 3, Rule: "all reading", Later: []tools.Card{read, longScript("3")}})
		a.Wait(time.Second)
		a.Shows("┃ read src/a.py, lines 1 to 80", "then read src/a.py", "▲ later: deletes a file", "Y run all 3", "always allow all reading", "A this project")
		a.Lacks(`"path"`)
		if key == "Y" {
			pressUntilShown(a, key, `remove("sales.csv")`)
			unanswered(t, reply)
		}
		a.Press(key)
		answered(t, reply, conversation.Decision{Verdict: verdict})
	}
}

func pressUntilShown(a *app, key, text string) {
	for i := 0; i < 10 && !strings.Contains(a.Screen(), text); i++ {
		a.Press(key)
		a.Wait(time.Second)
	}
	a.Shows(text)
}

func TestNoKeyRunsCodeThatWasNeverOnTheScreen(t *testing.T) {
	for _, key := range []string{"y", "a", "A", "t"} {
		a := start(t, 80, 24)
		reply := a.Offer(conversation.Offer{Card: longScript("1"), CanTry: true, Rule: "all Python"})
		a.Wait(time.Second)
		a.Press("end") // which passes over the middle
		a.Lacks("total_20")
		a.Press(key)
		a.Shows("Not run yet")
		for range 10 { // held down
			a.Press(key)
		}
		unanswered(t, reply)
	}

	a := start(t, 80, 24)
	reply := a.Armed(longScript("1"))
	a.Press("v")
	pressUntilShown(a, "pgdown", `remove("sales.csv")`)
	a.Press("q")
	a.Wait(time.Second)
	a.Press("y")
	answered(t, reply, conversation.Decision{Verdict: conversation.Allow})
}

func TestDenyingYourOwnCommitAsksNoReason(t *testing.T) {
	a := start(t, 80, 24)
	reply := a.Armed(tools.Card{
		ID: "1", Tool: "commit", Origin: tools.FromUser, Place: tools.InRepository, Commit: &tools.Commit{Message: "Mend it"},
	})
	a.Press("n")
	answered(t, reply, conversation.Decision{Verdict: conversation.Deny})
}

func TestTheModelsReasonStaysInViewBesideAnyCard(t *testing.T) {
	const why = "Zero is a valid mean."
	for _, card := range []tools.Card{runTests, longScript("1"), python("1", strings.Repeat("print('"+strings.Repeat("wide ", 15)+"')\n", 40))} {
		a := start(t, 80, 24)
		a.Show(conversation.Replied{Text: strings.Repeat("Words. ", 200) + "\n\n" + why})
		a.Offer(conversation.Offer{Card: card, Why: why})
		a.Wait(time.Second)
		a.Shows("Zero is a valid")
	}
}

func TestAListThatWasAskedForComesBeforeACardAndClosesWithoutStoppingTheTurn(t *testing.T) {
	a := start(t, 80, 24)
	turn := a.Begin("go")
	card := a.Armed(runTests)
	list := a.Ask(conversation.Question{Title: "1 rule in force", Choices: []conversation.Choice{{Label: "reads:*"}}, Urgent: true})
	a.Shows("reads:*")
	a.Press("esc")
	answered(t, list, conversation.Dismissed)
	unanswered(t, card)
	equal(t, "the turn's fault", turn.ctx.Err(), nil)
}
