package agent

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/conversation"
)

func TestSpeedCountsOnlyWhatStreamed(t *testing.T) {
	start := time.Now()
	speed := func(gap time.Duration) float64 {
		watch := stopwatch{start: start, whole: 4000} // a call of 1,000 tokens
		for i := range 51 {
			watch.tick(start.Add(time.Duration(i)*gap), 4)
		}
		return math.Round(watch.addSpeed(conversation.Measured{}, 1051).TokensPerSecond)
	}
	if steady, burst := speed(40*time.Millisecond), speed(time.Microsecond); steady != 25 || burst != 0 {
		t.Error(steady, burst)
	}
}

func TestWhatCountsAsRepeating(t *testing.T) {
	var honest strings.Builder
	for i := range 200 {
		fmt.Fprintf(&honest, "assert total([%d]) == %[1]d\n", i)
	}
	// Each text is stopped within so many bytes, or with 0, never.
	for text, within := range map[string]int{
		"Well. " + strings.Repeat("Let me check the fïle again. ", 100):    300,
		"```python\n" + strings.Repeat("    total = total + value\n", 100): 750,
		strings.Repeat("0, ", 2000):                                        1600,
		"```python\n" + strings.Repeat("    turtle.forward(step)\n", 12):   0,
		strings.Repeat("| missing | unknown |\n", 20):                      0,
		strings.Repeat("-", 400):                                           0,
		honest.String():                                                    0,
	} {
		var s stream
		stopped := 0
		for i := 0; i < len(text) && stopped == 0; i += 4 {
			if s.add(text[i:min(i+4, len(text))]) {
				stopped = i
			}
		}
		if stopped > within || stopped == 0 && within > 0 {
			t.Errorf("stopped at %d, want within %d: %.60q", stopped, within, text)
		}
	}
}
