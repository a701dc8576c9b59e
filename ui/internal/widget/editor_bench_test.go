//go:build bench

package widget

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/testkit"
)

func TestBenchTypingAfterAHugePaste(t *testing.T) {
	const frame = time.Second / 60
	for name, unit := range map[string]string{"many lines": "\tsome pasted code()\n", "one line": "some pasted words 日"} {
		c := NewEditor(dark)
		paste(c, strings.Repeat(unit, 5<<20/len(unit)))
		key := testkit.Median(51, func() {
			press(c, "x")
			c.View(100, 8, true)
		})
		testkit.AtMost(t, "a key in a 5 MB draft / a frame: "+name, float64(key)/float64(frame), 1, fmt.Sprint(key))
	}
}
