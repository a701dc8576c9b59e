package calls

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/ui/internal/widget"
)

const (
	// PauseTime is how long a prompt must be in view, with no key pressed, before it takes an answer.
	PauseTime = 300 * time.Millisecond
	// repeatDelay is longer than any usual wait before a key that is held down starts to repeat.
	repeatDelay = 700 * time.Millisecond
)

// prompt is a card or a question.
type prompt interface {
	// id is its reply channel.
	id() any
	// width is what it needs to be read without wrapping.
	width() int
	// view returns at most height lines. If armed, it shows the keys that answer.
	// alone means that the conversation is out of view.
	view(width, height int, armed, alone bool) widget.Box
	// answers are the keys that count only once it is armed; keys are the others.
	answers() widget.KeySet
	keys() widget.KeySet
	// write takes any other key, and reports whether it has a field for it.
	write(tea.KeyMsg) bool
	scroll(lines int)
	// typing reports that a text field inside the prompt has the keys.
	typing() bool
	// escape reports whether Esc has done its work inside the prompt.
	escape(focused, armed, busy bool) bool
	answered() bool
}

// Queue holds what waits for the user, and guards the one in front against keys that were not meant for it.
type Queue struct {
	painter *widget.Painter
	clock   widget.Clock
	queue   []prompt

	presented prompt
	armed     bool // the front prompt takes answers: it has been in view for PauseTime with no key pressed
	HadFocus  bool // it has had the focus, and does not ask for it again
	timer     int  // numbers the timers, since only the latest counts

	decidingKey string    // the key that gave the last answer, until another is pressed
	heldUntil   time.Time // till when that key counts as still held down
}

// KeysPaused is the message that no key has been pressed for a while.
type KeysPaused struct{ timer int }

// NewQueue returns an empty queue.
func NewQueue(p *widget.Painter, clock widget.Clock) *Queue { return &Queue{painter: p, clock: clock} }

// Offer queues a card.
func (qu *Queue) Offer(o widget.Offered) { qu.add(newCard(qu.painter, o)) }

// Ask queues a question.
func (qu *Queue) Ask(a widget.Asked) {
	q := newQuestion(qu.painter, a)
	if a.Urgent {
		qu.queue = slices.Insert(qu.queue, 0, prompt(q))
		return
	}
	qu.add(q)
}

// Any reports whether something waits. Width, Keys, Key and View need that.
func (qu *Queue) Any() bool { return len(qu.queue) > 0 }

// Width is what the front needs to be read without wrapping.
func (qu *Queue) Width() int { return qu.front().width() }

// Keys are those for the bar; the keys that answer stand on the prompt itself.
func (qu *Queue) Keys() widget.KeySet { return qu.front().keys() }

// Scroll moves the front's view.
func (qu *Queue) Scroll(lines int) {
	if qu.Any() {
		qu.front().scroll(lines)
	}
}

func (qu *Queue) front() prompt {
	if len(qu.queue) == 0 {
		return nil
	}
	return qu.queue[0]
}

// add queues a prompt, ahead of any question that the user has postponed.
func (qu *Queue) add(p prompt) {
	i := slices.IndexFunc(qu.queue, isPostponed)
	if i < 0 {
		i = len(qu.queue)
	}
	qu.queue = slices.Insert(qu.queue, i, p)
}

// Postpone notes that the user went on without answering. The questions stay, but ask for neither room nor focus.
func (qu *Queue) Postpone() {
	for _, p := range qu.queue {
		if q, is := p.(*question); is {
			q.postponed = true
		}
	}
}

func isPostponed(p prompt) bool {
	q, is := p.(*question)
	return is && q.postponed
}

// Blocking reports whether work is waiting for an answer to the front prompt.
func (qu *Queue) Blocking() bool { return qu.front() != nil && !isPostponed(qu.front()) }

func (qu *Queue) Remove(id any) {
	qu.queue = slices.DeleteFunc(qu.queue, func(p prompt) bool { return p.id() == id })
}

// RemoveCards removes a stopped turn's cards at once, before the session withdraws them.
func (qu *Queue) RemoveCards() {
	qu.queue = slices.DeleteFunc(qu.queue, func(p prompt) bool { _, is := p.(*card); return is })
}

// Advance drops what was answered, and reports whether another prompt, or none, is now in front.
func (qu *Queue) Advance() bool {
	qu.queue = slices.DeleteFunc(qu.queue, prompt.answered)
	if qu.front() == qu.presented {
		return false
	}
	qu.presented, qu.HadFocus = qu.front(), false
	qu.Disarm()
	return true
}

func (qu *Queue) Disarm() {
	qu.armed = false
	qu.timer++
}

// AwaitPause restarts the timer that arms the front prompt.
func (qu *Queue) AwaitPause() tea.Cmd {
	if qu.front() == nil || (qu.armed && qu.HadFocus) {
		return nil
	}
	qu.timer++
	return qu.clock.After(max(PauseTime, qu.heldUntil.Sub(qu.clock.Now())), KeysPaused{qu.timer})
}

func (qu *Queue) Arm(s KeysPaused) bool {
	if s.timer != qu.timer || qu.front() == nil {
		return false
	}
	qu.armed = true
	return true
}

// RepeatsDecision reports whether k is the key that answered last, held down or hit twice.
func (qu *Queue) RepeatsDecision(k tea.KeyMsg) bool {
	now := qu.clock.Now()
	if qu.decidingKey == "" || strings.ReplaceAll(k.String(), qu.decidingKey, "") != "" || !now.Before(qu.heldUntil) {
		qu.decidingKey, qu.heldUntil = "", time.Time{}
		return false
	}
	if still := now.Add(PauseTime); still.After(qu.heldUntil) {
		qu.heldUntil = still
	}
	return true
}

// Key reports whether a key meant anything to the front. Until that is armed, no key answers it.
func (qu *Queue) Key(k tea.KeyMsg) (msg tea.Msg, used bool) {
	front := qu.front()
	if !qu.armed && (front.typing() || front.answers().Has(k)) {
		return nil, true
	}
	msg, used = append(front.answers(), front.keys()...).Press(k)
	if front.answered() {
		qu.decidingKey, qu.heldUntil = widget.KeyName(k), qu.clock.Now().Add(repeatDelay)
	}
	if msg == showedMore { // a key that is held down must not read to the end and then answer
		qu.decidingKey, qu.heldUntil = widget.KeyName(k), qu.clock.Now().Add(PauseTime)
	}
	return msg, used || front.write(k)
}

func (qu *Queue) Typing() bool { return qu.front() != nil && qu.front().typing() }

func (qu *Queue) Escape(focused, busy bool) bool {
	front := qu.front()
	if front == nil || !front.escape(focused, qu.armed, busy) {
		return false
	}
	if front.answered() { // a held Esc must not close the next prompt too, but a second Esc still stops the turn
		qu.heldUntil = qu.clock.Now().Add(repeatDelay)
	}
	return true
}

// Edited hands a card the text from the user's editor, unless the card has gone in the meantime.
func (qu *Queue) Edited(e Edited) {
	if qu.front() == prompt(e.card) {
		e.card.saveEdit(e.source)
	}
}

func (qu *Queue) View(width, height int, focused, alone bool) widget.Box {
	b := qu.front().view(width, height, focused && qu.armed, alone)
	b.Heavy, b.Focused = true, focused
	if more := len(qu.queue) - 1; more > 0 {
		b.Note = fmt.Sprintf("%d more", more)
	}
	return b
}
