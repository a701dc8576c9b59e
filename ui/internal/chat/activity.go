package chat

import (
	"context"
	"fmt"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation"
	"sandpiper/ui/internal/widget"
)

type (
	// Ended says that the session has finished with a line.
	Ended struct {
		widget.Send
		Err error
	}
	// Ticked moves the spinner and the clocks. There are ticks only while the session works.
	Ticked struct{}
)

// Activity tracks the input that the session is working on, and the queue of input behind it.
type Activity struct {
	ctx    context.Context
	submit func(context.Context, widget.Send) error
	post   func(tea.Msg)
	clock  widget.Clock

	Queue    []widget.Send
	Steered  int                // how many of the first in Queue the running turn is about to take
	cancel   context.CancelFunc // nil when idle
	started  bool               // the line became a turn
	Stopping bool
	Ticking  bool
	doing    string
	read     string // how much of the prompt the server has read, if it says
	since    time.Time
}

// NewActivity returns an idle turn. post must queue behind the session's events, so that the end arrives after the last
// of them.
func NewActivity(
	ctx context.Context, submit func(context.Context, widget.Send) error, post func(tea.Msg), clock widget.Clock,
) *Activity {
	return &Activity{ctx: ctx, submit: submit, post: post, clock: clock}
}

func (t *Activity) Busy() bool { return t.cancel != nil }

func (t *Activity) Begin(s widget.Send) tea.Cmd {
	ctx, cancel := context.WithCancel(t.ctx)
	t.cancel = cancel
	t.doing, t.since = "working", t.clock.Now()
	return func() tea.Msg {
		t.post(Ended{s, t.submit(ctx, s)})
		return nil
	}
}

// SubmitNow submits a command that can run during a turn.
func (t *Activity) SubmitNow(s widget.Send) tea.Cmd {
	return func() tea.Msg {
		if err := t.submit(t.ctx, s); err != nil && t.ctx.Err() == nil {
			t.post(widget.Failure{Err: err})
		}
		return nil
	}
}

// Steer offers the running turn what is queued, in order.
// Each stays in the queue until the model has it, so none is lost.
func (t *Activity) Steer(take func(widget.Send) bool) {
	for !t.Stopping && t.Steered < len(t.Queue) && take(t.Queue[t.Steered]) {
		t.Steered++
	}
}

// Running reports whether a call runs.
func (t *Activity) Running() bool { return t.Busy() && t.doing == "running" }

func (t *Activity) Stop() {
	if t.Busy() {
		t.cancel()
		t.Stopping = true
	}
}

func (t *Activity) End() (stopped, started bool) {
	t.cancel()
	stopped, started = t.Stopping, t.started
	t.cancel, t.Stopping, t.started, t.Steered = nil, false, false, 0
	return stopped, started
}

func (t *Activity) Next() (s widget.Send, ok bool) {
	if len(t.Queue) == 0 {
		return s, false
	}
	s, t.Queue = t.Queue[0], t.Queue[1:]
	return s, true
}

// Unqueue empties the queue, and returns what the user had typed into it.
func (t *Activity) Unqueue() string {
	var texts []string
	for _, s := range t.Queue {
		if s.Typed() {
			texts = append(texts, s.Text)
		}
	}
	t.Queue, t.Steered = nil, 0
	return strings.Join(texts, "\n")
}

func (t *Activity) Event(event conversation.Event) {
	doing := t.doing
	switch e := event.(type) {
	case conversation.TurnStarted:
		t.started = t.Busy()
	case conversation.Steered:
		if t.Steered > 0 {
			t.Queue, t.Steered = t.Queue[1:], t.Steered-1
		}
	case conversation.TurnEnded:
		t.Steered = 0
	case conversation.Waiting:
		doing, t.read = "waiting for "+e.For, ""
		if e.Total > 0 {
			t.read = fmt.Sprintf("%d%% read", 100*min(max(e.Done, 0), e.Total)/e.Total)
			if strings.HasPrefix(t.doing, "waiting") {
				t.doing = doing // progress is the same wait
			}
		}
	case conversation.Streamed:
		doing = "writing"
		if e.Text == "" {
			doing = "thinking"
		}
	case conversation.CallStarted:
		doing = "running"
	case conversation.Replied, conversation.CallDecided, conversation.CallFinished:
		doing = "working"
	}
	if doing != t.doing {
		t.doing, t.since = doing, t.clock.Now()
	}
}

func (t *Activity) Tick(wanted bool) tea.Cmd {
	if !wanted || !t.Busy() || t.Ticking {
		return nil
	}
	t.Ticking = true
	return t.clock.After(widget.Tick, Ticked{})
}

// Activity says what the session is doing and for how long, or is empty.
func (t *Activity) Activity() string {
	if !t.Busy() {
		return ""
	}
	elapsed := t.clock.Now().Sub(t.since)
	text := t.doing
	if t.Stopping {
		text = "stopping"
	} else if t.read != "" && strings.HasPrefix(text, "waiting") {
		text += " · " + t.read
	}
	if elapsed >= time.Second {
		text += " · " + widget.WholeSeconds(elapsed)
	}
	return widget.Spinner(elapsed) + " " + text
}
