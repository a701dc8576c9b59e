package conversation

import (
	"context"

	"sandpiper/internal/tools"
)

// Verdict is the user's answer to a card.
type Verdict string

// The verdicts. The zero value denies, so a card that was never answered cannot run.
const (
	Deny  Verdict = ""
	Allow Verdict = "allow"
	// AllowForRun also puts the offer's Rule in force until Sandpiper ends, and AllowForProject for good.
	AllowForRun     Verdict = "allow_for_run"
	AllowForProject Verdict = "allow_for_project"
	// AllowBatch also allows the offer's Later calls.
	AllowBatch Verdict = "allow_batch"
	// Edit replaces the card's Source; the edited call is then offered again.
	Edit Verdict = "edit"
	// Try runs the call on a throwaway copy; it is then offered again with its Trial.
	Try Verdict = "try"
)

// Decision is a verdict with what the user typed for it.
type Decision struct {
	Verdict Verdict
	// Reason goes to the model with Deny, and the later calls of that reply go back unrun.
	Reason string
	// Source is the new text with Edit.
	Source string
	// Unasked is set when there was nobody to ask, so that the log does not name the user.
	Unasked bool
}

// Offer is a call that waits for a decision.
type Offer struct {
	Card tools.Card
	// Number counts from 1 among the Of calls of one reply.
	Number, Of int
	CanTry     bool
	// Why is what the model said before it made the call.
	Why string
	// Rule words what "always" would allow: "`pytest …`", "edits under `src/`", "all reading". When it is
	// empty there is no such rule, and AllowForRun and AllowForProject allow just this call.
	Rule string
	// Later are the calls of this reply that are still to come, as far as they can be shown now.
	Later []tools.Card
	// Trial is what the call did to a throwaway copy. Allow then applies its changes and Deny discards them;
	// no other verdict is taken.
	Trial *Result
	// Receipt is set when the Trial is a whole turn.
	Receipt *Receipt
	// Problem says why the last edit or try was refused.
	Problem string
}

// Approver decides on calls. It returns the context's error when that ends first.
type Approver interface {
	Approve(context.Context, Offer) (Decision, error)
}

// Question is anything but a call that the user must decide. All of its text is untrusted.
type Question struct {
	Title string
	// Body is shown above the choices, and must be readable in full.
	Body    []Section
	Choices []Choice
	// Verb, when set, says what picking from a list does.
	Verb string
	// Urgent puts it ahead of a waiting card: the user has just asked for it.
	Urgent bool
}

// Choice is one answer. When every choice has a Key the keys answer; otherwise the choices form a list to pick from.
type Choice struct {
	Key    rune
	Label  string
	Detail string
	// Shows is set on a choice that decides nothing, and only asks again with these sections as the body.
	// A front end with room for them may show them at once, and leave the choice out.
	Shows []Section
}

// Dismissed is the answer to a question that the user closed with Esc.
const Dismissed = -1

// Asker asks a question and returns the index of the choice, or Dismissed. Several may wait at once.
type Asker interface {
	Ask(context.Context, Question) (int, error)
}

// User is whoever the agent works for: the screen, or a command with no screen.
type User interface {
	Approver
	Asker
	// Show reports an event. It is called from several goroutines, and must neither drop events nor block for long.
	Show(Event)
}
