package render

import (
	"slices"
	"strings"
)

// A layout wraps blocks at one width.
type layout struct {
	r     *Renderer
	width int
	lines []string

	// The last row of an open block is held back, to be filled up by the next block.
	held      spans
	heldFirst spans // its margin
	holding   bool
	wrapped   bool // it is not the first row of its line
}

func (l *layout) add(b block) {
	var lines []spans
	if b.lines != nil {
		lines = b.lines()
	}
	if l.holding && len(lines) > 0 {
		b.first = l.heldFirst
		lines = append([]spans{slices.Concat(l.held, lines[0])}, lines[1:]...)
	}
	l.holding = false
	width := room(b.rest, l.width)
	margin := b.first
	put := func(row string) {
		if width == l.width {
			margin = nil
		}
		l.lines, margin = append(l.lines, safeRow(margin.paint("")+row, l.width)), b.rest
	}
	switch b.kind {
	case gapBlock:
		l.lines = append(l.lines, safeRow(b.first.trimmed().paint(""), l.width))
	case ruleBlock:
		put(l.r.theme.Ink.Border.Paint(strings.Repeat("─", width)))
	case tableBlock:
		for _, row := range (tableDrawer{l.r.theme}).wrapTable(b.table(), width) {
			put(row)
		}
	default:
		for i, line := range lines {
			hold := b.open && i == len(lines)-1
			for _, row := range l.rows(b.kind, line, width, hold) {
				put(row)
			}
			l.holding, l.heldFirst = hold, margin
		}
	}
}

// rows wraps one line of prose or code, holding its last row back if asked to.
func (l *layout) rows(kind blockKind, line spans, width int, hold bool) (out []string) {
	t := l.r.theme
	tint := t.Tint(t.Palette.Surface)
	first, rest := spans{{text: " "}}, spans{{continued, t.Ink.Faint}}
	if tint == "" {
		first, rest = spans{{"│ ", t.Ink.Border}}, spans{{continued + " ", t.Ink.Faint}}
	}
	var rows []spans
	if kind == codeBlock {
		rows = wrapBeside(line, first, width)
	} else {
		rows = wrapWords(line, width)
	}
	if l.wrapped {
		first = rest
	}
	if hold {
		l.held, rows = rows[len(rows)-1], rows[:len(rows)-1]
	}
	l.wrapped = hold && (l.wrapped || len(rows) > 0)
	if kind == codeBlock {
		return codeRows(rows, first, rest, tint, width)
	}
	for _, row := range rows {
		out = append(out, row.trimmed().paint(""))
	}
	return out
}
