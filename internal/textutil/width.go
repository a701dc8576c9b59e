package textutil

import (
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// CutToWidth shortens a safe line, coloured or not, to at most width cells, ending it with tail if it was longer.
func CutToWidth(line string, width int, tail string) string {
	// Truncate takes a keycap emoji for one cell and StringWidth for two, so once may not be enough.
	cut := line
	for limit := width; limit >= 0 && ansi.StringWidth(cut) > width; limit-- {
		cut = ansi.Truncate(line, limit, tail)
	}
	return cut
}

// NextCluster returns the first character of safe, uncoloured text as a reader sees it, and its width in
// cells. Widths add up to what Bubble Tea and Lip Gloss measure.
func NextCluster(s string) (char string, width int) {
	if s == "" {
		return "", 0
	}
	if s[0] >= utf8.RuneSelf {
		return ansi.FirstGraphemeCluster(s, ansi.GraphemeWidth)
	}
	if len(s) == 1 || s[1] < utf8.RuneSelf || s[0] < ' ' {
		return s[:1], 1
	}
	char, _ = ansi.FirstGraphemeCluster(s, ansi.GraphemeWidth)
	return char, ansi.StringWidth(char)
}
