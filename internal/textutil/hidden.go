package textutil

import (
	"fmt"
	"strings"
	"unicode"
)

const (
	nonJoiner  = 0x200c
	joiner     = 0x200d
	textStyle  = 0xfe0e
	emojiStyle = 0xfe0f
	keycap     = 0x20e3
	// No script stacks more marks than this on one letter; a taller stack spills over other lines.
	maxStacked = 8
)

// control reports whether r makes a terminal do something other than draw.
func control(r rune) bool {
	return r < ' ' || r >= 0x7f && r <= 0x9f || r == 0x2028 || r == 0x2029 || unicode.Is(unicode.Bidi_Control, r)
}

// hidden reports whether r would go unseen between prev and next. prev is 0 at the start of a line.
func hidden(prev, r, next rune, lenient bool) bool {
	switch {
	case control(r):
		return true
	case r == joiner && (pictograph(prev) || prev == emojiStyle) && pictograph(next):
		return false
	case r == joiner, r == nonJoiner:
		return !lenient || !needsJoiners(prev)
	case r == emojiStyle, r == textStyle:
		return !pictograph(prev) && (next != keycap || !strings.ContainsRune("0123456789#*", prev))
	case unicode.Is(unicode.Variation_Selector, r):
		return !lenient || !unicode.In(prev, unicode.Han, unicode.Mongolian) || combines(prev)
	case unicode.In(r, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point, unicode.Noncharacter_Code_Point):
		return true
	case unicode.Is(unicode.Zs, r), r == 0x2800: // the empty Braille pattern is a blank in all but name
		return !lenient
	}
	// With no letter of its own, a mark would land on a border or a gutter.
	return combines(r) && (prev == 0 || prev == ' ')
}

func combines(r rune) bool { return r >= 0x300 && unicode.Is(unicode.M, r) }

func pictograph(r rune) bool {
	switch r {
	case 0xa9, 0xae, 0x203c, 0x2049, 0x2122, 0x2139, 0x24c2, 0x2934, 0x2935, 0x3030, 0x303d, 0x3297, 0x3299:
		return true
	}
	return r >= 0x2194 && r <= 0x21aa || r >= 0x231a && r <= 0x23fa || r >= 0x25aa && r <= 0x27bf ||
		r >= 0x2b05 && r <= 0x2b55 || r >= 0x1f000 && r <= 0x1faff
}

// needsJoiners covers the scripts from Arabic to Sinhala, Myanmar, Khmer and Mongolian.
func needsJoiners(r rune) bool {
	return r >= 0x620 && r <= 0xdff || r >= 0x1000 && r <= 0x109f || r >= 0x1780 && r <= 0x18af
}

// flagLen returns the length of the flag of England, Scotland or Wales that s starts with, or 0.
// These are the only honest use of tag characters, which can otherwise spell out hidden text.
func flagLen(s string) int {
	const start = "\U0001f3f4\U000e0067\U000e0062"
	if !strings.HasPrefix(s, start) {
		return 0
	}
	for _, region := range []string{"\U000e0065\U000e006e\U000e0067", "\U000e0073\U000e0063\U000e0074",
		"\U000e0077\U000e006c\U000e0073"} {
		if flag := start + region + "\U000e007f"; strings.HasPrefix(s, flag) {
			return len(flag)
		}
	}
	return 0
}

func runeMark(r rune) string {
	switch r {
	case 0:
		return "‹NUL›"
	case '\a':
		return "‹BEL›"
	case '\b':
		return "‹BS›"
	case '\t':
		return "‹TAB›"
	case '\n':
		return "‹LF›"
	case '\r':
		return "‹CR›"
	case 0x1b:
		return "‹ESC›"
	case 0x7f:
		return "‹DEL›"
	}
	return fmt.Sprintf("‹U+%04X›", r)
}

func byteMark(b byte) string { return fmt.Sprintf("‹0x%02X›", b) }
