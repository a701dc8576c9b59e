package e2e

import (
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func TestProveThenReviewOnTheScreen(t *testing.T) {
	u := newUser(t, runsCommand("echo good > a; echo needless > b"), llmtest.Says("All set."), llmtest.Says("Noted."))
	u.write("a", "poor\n")
	s := u.open()
	s.say("/review")
	s.Shows("nothing to review")
	s.say("mend it")
	s.answer("y run", "y")
	s.Shows("receipt")
	s.say("/check grep -q good a")
	s.say("/prove")
	s.answer("y run", "y")
	s.Shows("They fail on the old code", "without 1 of 2 hunks: b")
	s.say("/check off")

	s.say("/review")
	s.Shows("Review · this turn", "+ needless")
	s.Press("n", "x")
	s.Shows("Took back b")
	u.holds("b", missing)
	s.Press("u")
	s.Shows("Brought back b")
	u.holds("b", "needless\n")
	s.Press("c")
	s.Shows("Comment on b:1")
	s.say("why this file?")
	s.Shows("Noted.")
	contains(t, u.heard(), "About the change to b at line 1: why this file?", "needless")
}
