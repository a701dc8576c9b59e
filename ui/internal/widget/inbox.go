package widget

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation"
)

// frameTime is the shortest gap between two deliveries, so that a burst of events costs one frame.
const frameTime = 16 * time.Millisecond

// Inbox is the screen's conversation.User. It queues what the session says, in order and without ever blocking it.
type Inbox struct {
	mu      sync.Mutex
	queue   []tea.Msg
	Arrived chan struct{}
}

// Printed is a run of CallOutput events for one call.
type Printed struct {
	ID string
	Tail
}

func NewInbox() *Inbox { return &Inbox{Arrived: make(chan struct{}, 1)} }

func (in *Inbox) Show(event conversation.Event) { in.Post(event) }

func (in *Inbox) Post(msg tea.Msg) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.merge(msg) {
		in.queue = append(in.queue, msg)
	}
	select {
	case in.Arrived <- struct{}{}:
	default:
	}
}

// merge keeps the queue small while nobody drains it, as when an editor has the terminal.
func (in *Inbox) merge(msg tea.Msg) bool {
	var last tea.Msg
	if len(in.queue) > 0 {
		last = in.queue[len(in.queue)-1]
	}
	switch event := msg.(type) {
	case conversation.CallOutput:
		in.runOf(event.ID).add(event.Text)
		return true
	case conversation.Progress:
		if earlier, ok := last.(conversation.Progress); ok && earlier.Job == event.Job {
			in.queue[len(in.queue)-1] = event
			return true
		}
	}
	return false
}

// runOf looks past the output of others, since jobs and a call may print by turns.
func (in *Inbox) runOf(id string) *Printed {
	for _, msg := range slices.Backward(in.queue) {
		run, ok := msg.(*Printed)
		if !ok {
			break
		}
		if run.ID == id {
			return run
		}
	}
	run := &Printed{ID: id}
	in.queue = append(in.queue, run)
	return run
}

func (in *Inbox) Take() []tea.Msg {
	in.mu.Lock()
	defer in.mu.Unlock()
	queue := in.queue
	in.queue = nil
	return queue
}

// Deliver sends all that was queued since the last time as one []tea.Msg, until ctx ends.
func (in *Inbox) Deliver(ctx context.Context, send func(tea.Msg)) {
	for {
		select {
		case <-in.Arrived:
		case <-ctx.Done():
			return
		}
		if all := in.Take(); len(all) > 0 {
			send(all)
			time.Sleep(frameTime)
		}
	}
}

// Offered and Asked each bring a prompt; Withdrawn takes back the one with that reply channel.
type (
	Offered struct {
		conversation.Offer
		Reply chan conversation.Decision
	}
	Asked struct {
		conversation.Question
		Reply chan int
	}
	Withdrawn struct{ Reply any }
)

func (in *Inbox) Approve(ctx context.Context, offer conversation.Offer) (conversation.Decision, error) {
	reply := make(chan conversation.Decision, 1)
	in.Post(Offered{offer, reply})
	return await(ctx, in, reply, conversation.Decision{})
}

func (in *Inbox) Ask(ctx context.Context, question conversation.Question) (int, error) {
	reply := make(chan int, 1)
	in.Post(Asked{question, reply})
	return await(ctx, in, reply, conversation.Dismissed)
}

func await[T any](ctx context.Context, in *Inbox, reply chan T, refusal T) (T, error) {
	select {
	case answer := <-reply:
		if ctx.Err() == nil { // a stop beats an answer that came with it
			return answer, nil
		}
	case <-ctx.Done():
		in.Post(Withdrawn{reply})
	}
	return refusal, ctx.Err()
}

// tailBytes is how much live output is kept. The call's result replaces it with head and tail.
const tailBytes = 64 << 10

// Tail keeps the end of a stream, and counts the rest.
type Tail struct {
	kept    []byte
	Dropped int64
}

func (t *Tail) add(text string) {
	if len(t.kept)+len(text) > 2*tailBytes {
		keep := min(len(text), tailBytes)
		old := min(len(t.kept), tailBytes-keep)
		t.Dropped += int64(len(t.kept) - old + len(text) - keep)
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-old:]...)
		text = text[len(text)-keep:]
	}
	t.kept = append(t.kept, text...)
}

func (t *Tail) Join(later Tail) {
	if later.Dropped > 0 {
		t.Dropped += int64(len(t.kept)) + later.Dropped
		t.kept = t.kept[:0]
	}
	t.add(string(later.kept))
}

// Size counts the whole stream.
func (t *Tail) Size() int64 { return t.Dropped + int64(len(t.kept)) }

func (t *Tail) String() string { return FromRuneStart(string(t.kept)) }

func FromRuneStart(s string) string {
	return strings.TrimLeftFunc(s, func(r rune) bool { return r == utf8.RuneError })
}
