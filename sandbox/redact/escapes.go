package redact

import (
	"sort"
	"strings"

	"sandpiper/internal/textutil"
)

// escapePattern matches a terminal's control sequences, links and choices of character set, and colour codes
// as a string literal, JSON or `cat -v` spells them. None holds a line break.
var escapePattern = textutil.Pattern(`^(?:\x1b(?:\[[0-?]{0,64}[ -/]?[@-~]|\][^\x07\x1b\r\n]*(?:\x07|\x1b\\)|` +
	`[()][0-9A-Z])` +
	`|(?:\\(?:x1[bB]|u001[bB]|033|e)|\^\[)\[[0-9;:]{0,64}[mK])`)

// bare is a text as it is read on a terminal, without its escape sequences.
type bare struct {
	text string
	gaps []gap
}

// gap is where a sequence stood in the bare text, and how many bytes were taken out up to its end.
type gap struct{ at, removed int }

func withoutEscapes(text string) bare {
	var out strings.Builder
	var gaps []gap
	copied := 0
	for at := 0; ; {
		i := strings.IndexAny(text[at:], "\x1b\\^")
		if i < 0 {
			break
		}
		at += i
		length := len(escapePattern().FindString(text[at:]))
		if length > 0 {
			out.WriteString(text[copied:at])
			copied = at + length
			gaps = append(gaps, gap{out.Len(), copied - out.Len()})
		}
		at += max(length, 1)
	}
	if gaps == nil {
		return bare{text: text}
	}
	return bare{out.String() + text[copied:], gaps}
}

// origin is where the byte at i stood.
func (b bare) origin(i int) int {
	before := sort.Search(len(b.gaps), func(n int) bool { return b.gaps[n].at > i })
	if before == 0 {
		return i
	}
	return i + b.gaps[before-1].removed
}
