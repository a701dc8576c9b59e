package widget

import (
	"fmt"
	"time"
)

func Duration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return WholeSeconds(d)
}

func WholeSeconds(d time.Duration) string {
	s := int(d.Seconds())
	if s < 60 {
		return fmt.Sprintf("%d s", s)
	}
	return fmt.Sprintf("%d min %02d s", s/60, s%60)
}

// Tick is how often spinners and clocks move.
const Tick = 250 * time.Millisecond

// Spinner is the glyph for something that has run so long.
func Spinner(elapsed time.Duration) string {
	return [...]string{"◐", "◓", "◑", "◒"}[max(elapsed, 0)/Tick%4]
}
