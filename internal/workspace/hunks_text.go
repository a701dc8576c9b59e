package workspace

import (
	"fmt"
	"strconv"
	"strings"
)

// NoNewline is the remark under a line that ends a file with no line break.
const NoNewline = "No newline at end of file"

// String writes the diff in the unified format, for a model, a file or plain output.
func (hunks Hunks) String() string {
	var out strings.Builder
	for _, h := range hunks {
		out.WriteString(h.header())
		for _, line := range h.Lines {
			out.WriteString(line.unified())
		}
	}
	return out.String()
}

// MarshalText makes a diff a string in JSON.
func (hunks Hunks) MarshalText() ([]byte, error) { return []byte(hunks.String()), nil }

// UnmarshalText reads a diff of a stored conversation.
func (hunks *Hunks) UnmarshalText(text []byte) error {
	*hunks = ParseHunks(string(text))
	return nil
}

func (h Hunk) header() string {
	return fmt.Sprintf("@@ -%s +%s @@\n", formatSpan(h.Old), formatSpan(h.New))
}

func (l DiffLine) unified() string {
	if l.LacksNewline() {
		return string(l.Mark) + l.Text + "\n\\ " + NoNewline + "\n"
	}
	return string(l.Mark) + l.Text
}

func formatSpan(s Span) string {
	switch s.To - s.From {
	case 0: // an empty span names the line before it
		return strconv.Itoa(s.From) + ",0"
	case 1:
		return strconv.Itoa(s.From + 1)
	}
	return fmt.Sprintf("%d,%d", s.From+1, s.To-s.From)
}

// ParseHunks reads what Hunks.String wrote. A stored file may be damaged, so it takes any text, and keeps a line
// that it does not understand as an unchanged one.
func ParseHunks(diff string) (hunks Hunks) {
	for text := range strings.Lines(diff) {
		if h, ok := parseHeader(text); ok {
			hunks = append(hunks, h)
			continue
		}
		if hunks == nil {
			hunks = Hunks{{}}
		}
		h := &hunks[len(hunks)-1]
		switch {
		case text[0] == Unchanged || text[0] == RemovedLine || text[0] == AddedLine:
			h.add(text[0], text[1:])
		case strings.HasPrefix(text, `\ `+NoNewline) && len(h.Lines) > 0:
			last := &h.Lines[len(h.Lines)-1]
			last.Text = strings.TrimSuffix(last.Text, "\n")
		default:
			h.add(Unchanged, text)
		}
	}
	return hunks
}

// parseHeader reads "@@ -3,2 +3,4 @@".
func parseHeader(text string) (Hunk, bool) {
	if !strings.HasPrefix(text, "@@ -") {
		return Hunk{}, false
	}
	fields := strings.Fields(text)
	if len(fields) < 4 {
		return Hunk{}, false
	}
	before, beforeOK := parseSpan(fields[1][1:])
	after, afterOK := parseSpan(fields[2][1:])
	return Hunk{Old: before, New: after}, beforeOK && afterOK
}

func parseSpan(text string) (Span, bool) {
	firstText, countText, hasCount := strings.Cut(text, ",")
	if !hasCount {
		countText = "1"
	}
	first, firstErr := strconv.ParseUint(firstText, 10, 30)
	count, countErr := strconv.ParseUint(countText, 10, 30)
	from := int(first)
	if count > 0 {
		from = max(from-1, 0)
	}
	return Span{from, from + int(count)}, firstErr == nil && countErr == nil
}
