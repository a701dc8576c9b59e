package agent

import (
	"context"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/llm"
)

// shortestStream is the least time over which a speed means anything. Text that a server held back comes in one burst.
const shortestStream = 100 * time.Millisecond

// stopwatch times a reply as the server sends it, before any of its text is held back as a possible call.
type stopwatch struct {
	llm.Provider
	start, first, last time.Time
	// timed counts the bytes that came between first and last; whole, those of the reply with its calls.
	timed, whole int
	// pieces counts the deltas, each about a token.
	pieces int
}

func (w *stopwatch) Chat(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	w.start = time.Now()
	reply, err := w.Provider.Chat(ctx, request, func(delta llm.Delta) {
		w.tick(time.Now(), len(delta.Text)+len(delta.Thinking))
		onDelta(delta)
	})
	for _, call := range reply.Message.Calls {
		w.whole += len(`<tool_call>{"name": "", "arguments": }</tool_call>`) +
			len(call.Name) + len(call.Arguments) + len(call.Malformed)
	}
	return reply, err
}

func (w *stopwatch) tick(now time.Time, bytes int) {
	if w.first.IsZero() {
		w.first = now
	} else {
		w.timed += bytes
	}
	w.last, w.whole, w.pieces = now, w.whole+bytes, w.pieces+1
}

// addSpeed works out the speed from the streamed part of the reply only.
// A call arrives in one piece, so there is no telling how long it took.
func (w *stopwatch) addSpeed(measured conversation.Measured, tokens int) conversation.Measured {
	if w.first.IsZero() {
		return measured
	}
	measured.FirstTokenMS = max(w.first.Sub(w.start).Milliseconds(), 1)
	if span := w.last.Sub(w.first); span >= shortestStream && w.timed > 0 {
		measured.TokensPerSecond = float64(tokens) * float64(w.timed) / float64(w.whole) / span.Seconds()
	}
	return measured
}
