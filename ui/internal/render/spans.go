package render

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/textutil"
)

// A span is text in one ink.
type span struct {
	text string
	ink  Ink
}

type spans []span

func (s spans) text() string {
	if len(s) == 1 {
		return s[0].text
	}
	var b strings.Builder
	for _, part := range s {
		b.WriteString(part.text)
	}
	return b.String()
}

func (s spans) width() int {
	w := 0
	for _, part := range s {
		w += ansi.StringWidth(part.text)
	}
	return w
}

// paint returns the spans as one line, each laid over base.
func (s spans) paint(base Ink) string {
	var b strings.Builder
	for _, part := range s.merged() {
		b.WriteString(base.With(part.ink).Paint(part.text))
	}
	return b.String()
}

// merged joins neighbours of one ink.
func (s spans) merged() spans {
	out := make(spans, 0, len(s))
	for i := 0; i < len(s); {
		end := i + 1
		for end < len(s) && s[end].ink == s[i].ink {
			end++
		}
		out, i = append(out, span{s[i:end].text(), s[i].ink}), end
	}
	return out
}

// trimmed returns s without its trailing blanks.
func (s spans) trimmed() spans {
	return (&reader{rest: s}).take(len(strings.TrimRight(s.text(), " ")))
}

// A reader hands out consecutive parts of spans without copying the rest.
type reader struct {
	rest   spans
	offset int // into rest[0]
}

// take returns the next n bytes.
func (r *reader) take(n int) spans {
	var out spans
	for n > 0 && len(r.rest) > 0 {
		text := r.rest[0].text[r.offset:]
		size := min(n, len(text))
		if size > 0 {
			out = append(out, span{text[:size], r.rest[0].ink})
		}
		n -= size
		r.offset += size
		if size == len(text) {
			r.rest, r.offset = r.rest[1:], 0
		}
	}
	return out
}

// next returns the next character, of which there must be one. A change of ink ends a character, as on screen.
func (r *reader) next() (char string, width int) {
	for r.offset == len(r.rest[0].text) {
		r.rest, r.offset = r.rest[1:], 0
	}
	char, width = textutil.NextCluster(r.rest[0].text[r.offset:])
	r.offset += len(char)
	return char, width
}

// A breaker says whether a row may end between two characters.
type breaker func(before, after string, wide bool) bool

// wrapWords wraps prose, at blanks and between wide characters. Blanks stay at the end of their row,
// even past the width, so rows need trimming.
func wrapWords(s spans, width int) []spans {
	return wrap(s, width, true, func(before, after string, wide bool) bool {
		return before == " " || wide && !strings.Contains("、。，．：；！？）」』】》,.;:!?)", after)
	})
}

// wrapCode wraps without losing a character, between tokens where that wastes little room.
func wrapCode(s spans, width int) []spans {
	return wrap(s, width, false, func(before, after string, _ bool) bool {
		return after != " " && strings.Contains(" ,;([{", before)
	})
}

// wrap returns at least one row.
func wrap(s spans, width int, prose bool, mayBreak breaker) []spans {
	width = max(width, 1)
	text, source := s.text(), reader{rest: s.merged()}
	var rows []spans
	for {
		end, used, breakAt, hasText := 0, 0, 0, false
		before, beforeWidth := "", 0
		for ahead := source; end < len(text); {
			char, w := ahead.next()
			if prose && char == " " && hasText {
				end, used, before, beforeWidth = end+1, used+1, char, 1
				continue
			}
			if hasText && (prose || used > width/2) && mayBreak(before, char, w > 1 || beforeWidth > 1) {
				breakAt = end
			}
			if used+w > width {
				if breakAt > 0 {
					end = breakAt
				}
				break
			}
			end, used, before, beforeWidth, hasText = end+len(char), used+w, char, w, hasText || char != " "
		}
		if end == 0 && text != "" { // one character is wider than the whole row
			char, _ := source.next()
			end = len(char)
			rows = append(rows, spans{{text: "…"}})
		} else {
			rows = append(rows, source.take(end))
		}
		text = text[end:]
		if text == "" {
			return rows
		}
	}
}

// safeRow strips all escapes but colours from a row, and cuts it to the width. Every row passes through it.
func safeRow(line string, width int) string {
	return textutil.CutToWidth(textutil.OnlyColour(line), width, "…")
}
