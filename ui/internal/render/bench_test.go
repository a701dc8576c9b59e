//go:build bench

package render

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/testkit"
)

func TestBenchStreamFrame(t *testing.T) {
	const token, width, height = 8, 60, 40
	for _, c := range []struct{ name, start, unit string }{
		{"mixed reply", "", "## Step\n\nSome **bold** prose with `code` in it.\n\n- one\n- two\n\n```python\nx = f(1)\n```\n\n"},
		{"code fence", "```python\n", "    total = compute(values, 42)  # a remark\n"},
		{"list", "", "- an item with `code` and **bold** words\n"},
		{"paragraph", "", "A sentence with `code` and **bold** words goes on. "},
		{"table", "| a | b |\n|-|-|\n", "| a `cell` | another cell |\n"},
	} {
		more := strings.Repeat(c.unit, 4000/len(c.unit))
		frames := func(size int) func(at int) time.Duration {
			s := coloured.Stream()
			for s.Append(c.start); size > 0; size -= len(c.unit) {
				s.Append(c.unit)
				s.Part(s.Parts()-1, width)
			}
			return func(at int) time.Duration {
				start := time.Now()
				s.Append(more[at : at+token])
				for i, n := s.Parts()-1, 0; i >= 0 && n < height; i-- {
					n += len(s.Part(i, width))
				}
				return time.Since(start)
			}
		}
		// Taken in turns, so that other load on the machine falls on both alike.
		early, late := frames(2000), frames(100_000)
		var earlyTimes, lateTimes []time.Duration
		for at := 0; at+token <= len(more); at += token {
			earlyTimes, lateTimes = append(earlyTimes, early(at)), append(lateTimes, late(at))
		}
		a, b := testkit.Middle(earlyTimes), testkit.Middle(lateTimes)
		testkit.AtMost(t, "stream frame at 100 KB / at 2 KB: "+c.name, float64(b)/float64(a), 1.2, fmt.Sprintf("%v / %v", b, a))
	}
}
