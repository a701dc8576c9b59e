package workspace

import (
	"slices"
	"strings"
)

// The marks of the lines of a hunk.
const (
	Unchanged   = ' '
	RemovedLine = '-'
	AddedLine   = '+'
)

// DiffLine is one line of a hunk.
type DiffLine struct {
	Mark byte
	// Text has no mark. It ends in a line break, unless it is the last line of a file that has none.
	Text string
	// Old and New count the lines that come before it in the two texts.
	Old, New int
}

// IsChange reports whether the line was added or removed.
func (l DiffLine) IsChange() bool { return l.Mark == AddedLine || l.Mark == RemovedLine }

// LacksNewline reports whether the line ends a file that has no final line break.
func (l DiffLine) LacksNewline() bool { return !strings.HasSuffix(l.Text, "\n") }

// Span is the lines of a text from From up to To, counted from 0.
type Span struct{ From, To int }

// Of returns the span's lines of a text.
func (s Span) Of(text string) []string { return splitLines(text)[s.From:s.To] }

// Hunk is a group of changed lines, with a few unchanged ones around them.
type Hunk struct {
	Old, New Span
	// Lines are fewer than the spans say in the last hunk of a diff that was cut.
	Lines []DiffLine
}

// add appends a line, and numbers it.
func (h *Hunk) add(mark byte, text string) {
	line := DiffLine{Mark: mark, Text: text, Old: h.Old.From, New: h.New.From}
	if len(h.Lines) > 0 {
		last := h.Lines[len(h.Lines)-1]
		line.Old, line.New = last.Old, last.New
		if last.Mark != AddedLine {
			line.Old++
		}
		if last.Mark != RemovedLine {
			line.New++
		}
	}
	h.Lines = append(h.Lines, line)
}

// FirstChange is the line of the new text at which the first change is, counted from 1.
func (h Hunk) FirstChange() int {
	return h.New.From + max(slices.IndexFunc(h.Lines, DiffLine.IsChange), 0) + 1
}

// Before returns the hunk's lines of the old text.
func (h Hunk) Before() []string { return h.side(RemovedLine) }

// After returns the hunk's lines of the new text.
func (h Hunk) After() []string { return h.side(AddedLine) }

func (h Hunk) side(mark byte) (texts []string) {
	for _, line := range h.Lines {
		if line.Mark == Unchanged || line.Mark == mark {
			texts = append(texts, line.Text)
		}
	}
	return texts
}

// Hunks is a diff. In JSON it is a string in the unified format, from the first "@@" on.
type Hunks []Hunk

// Changed returns the lines that were added or removed, in order.
func (hunks Hunks) Changed() (lines []DiffLine) {
	for _, h := range hunks {
		for _, line := range h.Lines {
			if line.IsChange() {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// Size is the length in bytes of the diff as text.
func (hunks Hunks) Size() int { return len(hunks.String()) }

// Head returns as many whole lines from the start as fit into so many bytes of text, and whether any were left out.
func (hunks Hunks) Head(bytes int) (head Hunks, cut bool) {
	for i, h := range hunks {
		bytes -= len(h.header())
		for n, line := range h.Lines {
			bytes -= len(line.unified())
			if bytes < 0 {
				h.Lines = slices.Clone(h.Lines[:n]) // a copy, so that the rest can be freed
				return append(slices.Clone(hunks[:i]), h), true
			}
		}
	}
	return hunks, false
}

// Hunks returns a change's diff, or nil if it was cut, since the hunks would not add up to the change.
func (c Change) Hunks() Hunks {
	if len(c.Diff.Changed()) < c.Added+c.Removed {
		return nil
	}
	return c.Diff
}

// Apply makes the new text from the old one. It fails if the hunks do not fit that exactly.
func (hunks Hunks) Apply(old string) (text string, fits bool) {
	return hunks.replace(old, func(h Hunk) (int, []string, []string) { return h.Old.From, h.Before(), h.After() })
}

// Unapply makes the old text from the new one.
func (hunks Hunks) Unapply(text string) (old string, fits bool) {
	return hunks.replace(text, func(h Hunk) (int, []string, []string) { return h.New.From, h.After(), h.Before() })
}

func (hunks Hunks) replace(text string, edit func(Hunk) (start int, expected, replacement []string)) (string, bool) {
	var out []string
	lines, next := splitLines(text), 0
	for _, hunk := range hunks {
		start, expected, replacement := edit(hunk)
		end := start + len(expected)
		if start < next || end > len(lines) || !slices.Equal(lines[start:end], expected) {
			return "", false
		}
		out = append(append(out, lines[next:start]...), replacement...)
		next = end
	}
	return strings.Join(append(out, lines[next:]...), ""), true
}

// Revert returns new without some of the hunks that lead from old to it, given in their order.
func Revert(old, new string, hunks []Hunk) string {
	var out []string
	a, b, at := splitLines(old), splitLines(new), 0
	for _, h := range hunks {
		out = append(out, b[at:h.New.From]...)
		out = append(out, a[h.Old.From:h.Old.To]...)
		at = h.New.To
	}
	return strings.Join(append(out, b[at:]...), "")
}
