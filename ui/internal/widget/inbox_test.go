package widget

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation"
)

func TestInboxLosesNothingAndDeliversInBursts(t *testing.T) {
	const writers, each = 4, 5000
	in := NewInbox()
	var all sync.WaitGroup
	defer all.Wait()
	for writer := range writers {
		all.Go(func() {
			for i := range each {
				in.Show(conversation.Streamed{Thinking: strconv.Itoa(writer), Text: strconv.Itoa(i)})
			}
		})
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	next, count, deliveries := map[string]int{}, 0, 0
	in.Deliver(ctx, func(msg tea.Msg) {
		deliveries++
		for _, msg := range msg.([]tea.Msg) {
			e := msg.(conversation.Streamed)
			if e.Text != strconv.Itoa(next[e.Thinking]) {
				t.Fatalf("event %s came in place of %d", e.Text, next[e.Thinking])
			}
			next[e.Thinking]++
			count++
			if count == writers*each {
				cancel()
			}
		}
	})
	if count != writers*each || deliveries > count/10 {
		t.Fatalf("%d deliveries for %d events", deliveries, count)
	}
}

func TestATailStaysSmallAndCountsTheRest(t *testing.T) {
	var all Tail
	for range 50 {
		var run Tail
		run.add(strings.Repeat("x", 1<<20))
		all.Join(run)
	}
	if cap(all.kept) > 4*tailBytes || all.Size() != 50<<20 {
		t.Fatalf("%d bytes are kept of %d", cap(all.kept), all.Size())
	}
}
