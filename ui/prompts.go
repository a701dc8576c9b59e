package ui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"
)

const (
	// stillTime is how long a prompt must be in view, with no key pressed, before it takes an answer.
	stillTime = 300 * time.Millisecond
	// repeatDelay is longer than any usual wait before a key that is held down starts to repeat.
	repeatDelay = 700 * time.Millisecond
)

// prompt is a card or a question.
type prompt interface {
	// id is its reply channel.
	id() any
	// width is what it needs to be read without wrapping.
	width() int
	// view returns at most height lines. Armed, they show the keys that answer.
	view(width, height int, armed bool) box
	hints() []hint
	scroll(lines int)
	// key reports whether the key meant anything. Unless armed, it must not answer.
	key(k tea.KeyMsg, armed bool) (cmd tea.Cmd, used bool)
	// typing reports that a text field inside the prompt has the keys.
	typing() bool
	// escape reports whether Esc has done its work inside the prompt.
	escape(focused, armed, busy bool) bool
	answered() bool
}

// prompts queues what waits for the user, and guards the one in front against keys that were not meant for it.
type prompts struct {
	clock clock
	queue []prompt

	presented prompt
	armed     bool // the front has been in view for a still moment
	invited   bool // it has had the focus, and does not ask for it again
	timer     int  // only the latest stillness counts

	decidingKey string    // the key that gave the last answer, until another is pressed
	heldUntil   time.Time // till when that key counts as still held down
}

type stillness struct{ timer int }

func (ps *prompts) front() prompt {
	if len(ps.queue) == 0 {
		return nil
	}
	return ps.queue[0]
}

// add queues a prompt, ahead of any question that the user has passed by.
func (ps *prompts) add(p prompt) {
	i := slices.IndexFunc(ps.queue, passedBy)
	if i < 0 {
		i = len(ps.queue)
	}
	ps.queue = slices.Insert(ps.queue, i, p)
}

// passBy notes that the user went on without answering. The questions stay, but ask for neither room nor focus.
func (ps *prompts) passBy() {
	for _, p := range ps.queue {
		if q, is := p.(*question); is {
			q.passed = true
		}
	}
}

func passedBy(p prompt) bool {
	q, is := p.(*question)
	return is && q.passed
}

// pressing reports that a prompt holds the work up.
func (ps *prompts) pressing() bool { return ps.front() != nil && !passedBy(ps.front()) }

func (ps *prompts) remove(id any) {
	ps.queue = slices.DeleteFunc(ps.queue, func(p prompt) bool { return p.id() == id })
}

// removeCards takes a stopped turn's cards away at once, ahead of their withdrawal.
func (ps *prompts) removeCards() {
	ps.queue = slices.DeleteFunc(ps.queue, func(p prompt) bool { _, is := p.(*card); return is })
}

// turnOver drops what was answered, and reports whether another prompt, or none, is now in front.
func (ps *prompts) turnOver() bool {
	ps.queue = slices.DeleteFunc(ps.queue, prompt.answered)
	if ps.front() == ps.presented {
		return false
	}
	ps.presented, ps.invited = ps.front(), false
	ps.disarm()
	return true
}

func (ps *prompts) disarm() {
	ps.armed = false
	ps.timer++
}

// stir starts the wait for stillness again.
func (ps *prompts) stir() tea.Cmd {
	if ps.front() == nil || (ps.armed && ps.invited) {
		return nil
	}
	ps.timer++
	return ps.clock.after(max(stillTime, ps.heldUntil.Sub(ps.clock.now())), stillness{ps.timer})
}

func (ps *prompts) arm(s stillness) bool {
	if s.timer != ps.timer || ps.front() == nil {
		return false
	}
	ps.armed = true
	return true
}

// repeatsDecision reports whether k is the key that answered last, held down or hit twice.
func (ps *prompts) repeatsDecision(k tea.KeyMsg) bool {
	now := ps.clock.now()
	if ps.decidingKey == "" || strings.ReplaceAll(k.String(), ps.decidingKey, "") != "" || !now.Before(ps.heldUntil) {
		ps.decidingKey, ps.heldUntil = "", time.Time{}
		return false
	}
	if still := now.Add(stillTime); still.After(ps.heldUntil) {
		ps.heldUntil = still
	}
	return true
}

func (ps *prompts) key(k tea.KeyMsg) (cmd tea.Cmd, used bool) {
	front := ps.front()
	if cmd, used = front.key(k, ps.armed); front.answered() {
		ps.decidingKey, ps.heldUntil = keyName(k), ps.clock.now().Add(repeatDelay)
	}
	return cmd, used
}

func (ps *prompts) typing() bool { return ps.front() != nil && ps.front().typing() }

func (ps *prompts) escape(focused, busy bool) bool {
	front := ps.front()
	if front == nil || !front.escape(focused, ps.armed, busy) {
		return false
	}
	if front.answered() { // the next prompt waits out a held Esc, but a second one is never swallowed: it stops the turn
		ps.heldUntil = ps.clock.now().Add(repeatDelay)
	}
	return true
}

// edited hands a card the text from the user's editor, unless the card has gone in the meantime.
func (ps *prompts) edited(e editedCall) {
	if ps.front() == prompt(e.card) {
		e.card.saveEdit(e.source)
	}
}

func (ps *prompts) view(width, height int, focused bool) box {
	b := ps.front().view(width, height, focused && ps.armed)
	b.heavy, b.focused = true, focused
	if more := len(ps.queue) - 1; more > 0 {
		b.note = fmt.Sprintf("%d more", more)
	}
	return b
}
