package workspace

import (
	"strconv"
	"strings"
)

// Hunk is one of the hunks that Diff wrote.
type Hunk struct {
	// Diff starts with the hunk's "@@".
	Diff     string
	Old, New Span
	// Line is where the first change is in the new text, counted from 1.
	Line int
}

// Span is the lines of a text from From up to To, counted from 0.
type Span struct{ From, To int }

// Hunks takes a change's diff apart. It returns none of a diff that was cut, since they would not add up to the change.
func (c Change) Hunks() (hunks []Hunk) {
	changed, at, start := 0, 0, 0
	leading := false
	for line := range strings.Lines(c.Diff) {
		switch line[0] {
		case '@':
			fields := strings.Fields(line)
			spanNew := parseSpan(fields[2])
			hunks = append(hunks, Hunk{Old: parseSpan(fields[1]), New: spanNew, Line: spanNew.From + 1})
			start, leading = at, true
		case '+', '-':
			changed, leading = changed+1, false
		}
		h := &hunks[len(hunks)-1]
		if line[0] == ' ' && leading {
			h.Line++
		}
		at += len(line)
		h.Diff = c.Diff[start:at]
	}
	if changed < c.Added+c.Removed {
		return nil
	}
	return hunks
}

// parseSpan reads "-3,2" or "+3".
func parseSpan(field string) Span {
	first, length, hasLength := strings.Cut(field[1:], ",")
	from, _ := strconv.Atoi(first)
	count := 1
	if hasLength {
		count, _ = strconv.Atoi(length)
	}
	if count > 0 {
		from--
	}
	return Span{from, from + count}
}

// Of returns the span's lines of a text.
func (s Span) Of(text string) []string { return splitLines(text)[s.From:s.To] }

// Revert returns new without some of the hunks that lead from old to it, given in their order.
func Revert(old, new string, hunks []Hunk) string {
	var out []string
	a, b, at := splitLines(old), splitLines(new), 0
	for _, h := range hunks {
		out, at = append(append(out, b[at:h.New.From]...), a[h.Old.From:h.Old.To]...), h.New.To
	}
	return strings.Join(append(out, b[at:]...), "")
}
