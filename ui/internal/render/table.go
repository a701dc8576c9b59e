package render

import (
	"slices"
	"strings"
)

const (
	// Columns are sized by this many rows. Later rows wrap to fit, so earlier ones need not be drawn again.
	measuredRows  = 32
	measuredBytes = 4 << 10
	// Anything wider is shown as the text that it is: each cell costs a call of Glamour.
	maxColumns = 24
	// With less room than this for a column that needs it, each row is shown as a list instead.
	minColumn = 6
	divider   = " │ "
)

type alignment int

const (
	left alignment = iota
	centre
	right
)

type table struct {
	align   []alignment
	heading []spans
	rows    [][]spans
	headed  bool  // the heading is drawn above these rows
	widths  []int // what each column would like
}

// A tableSource is some rows of a Markdown table, not yet styled.
type tableSource struct {
	align   []alignment
	heading []string
	rows    [][]string
}

// styled returns a function that styles the rows on first use. start is the table's first block, or nil if this is it.
func (s tableSource) styled(r *Renderer, start func() table) func() table {
	return once(func() table {
		var t table
		if start == nil {
			t = table{align: s.align, heading: r.styleCells(s.heading), headed: true}
		} else {
			t = start()
			t.rows, t.headed = nil, false
		}
		for _, row := range s.rows {
			t.rows = append(t.rows, r.styleCells(row))
		}
		t.measure()
		return t
	})
}

func (r *Renderer) styleCells(cells []string) []spans {
	row := make([]spans, len(cells))
	for i, cell := range safeLines(cells) {
		row[i] = slices.Concat(r.prose().style(cell, 0)...)
	}
	return row
}

func (t *table) measure() {
	if t.widths != nil {
		return
	}
	t.widths = make([]int, len(t.heading))
	for i, title := range t.heading {
		t.widths[i] = max(title.width(), 1)
		for _, row := range t.rows {
			t.widths[i] = max(t.widths[i], row[i].width())
		}
		if len(t.rows) >= measuredRows {
			t.widths[i] += 2 // numbers tend to grow further down
		}
	}
}

// fitColumns narrows the widest columns until all fit, if that leaves each at least least cells.
func fitColumns(wanted []int, width, least int) ([]int, bool) {
	width -= (len(wanted) - 1) * spans{{text: divider}}.width()
	total := func(limit int) (sum int) {
		for _, w := range wanted {
			sum += min(w, limit)
		}
		return sum
	}
	limit := max(width, least)
	for limit >= least && total(limit) > width {
		limit--
	}
	if limit < least {
		return nil, false
	}
	widths, spare := make([]int, len(wanted)), width-total(limit)
	for i, w := range wanted {
		widths[i] = min(w, limit)
		if w > limit && spare > 0 {
			widths[i]++
			spare--
		}
	}
	return widths, true
}

// tableDrawer lays out a table whose cells are styled already.
type tableDrawer struct{ theme *Theme }

func (d tableDrawer) wrapTable(t table, width int) []string {
	widths, ok := fitColumns(t.widths, width, minColumn)
	if !ok {
		return d.listRows(t, width)
	}
	var lines []string
	if t.headed {
		rules := make([]string, len(widths))
		for i, w := range widths {
			rules[i] = strings.Repeat("─", w)
		}
		lines = append(d.tableRow(t.heading, widths, t.align, Bold),
			d.theme.Ink.Border.Paint(strings.Join(rules, "─┼─")))
	}
	for _, row := range t.rows {
		lines = append(lines, d.tableRow(row, widths, t.align, "")...)
	}
	return lines
}

func (d tableDrawer) tableRow(cells []spans, widths []int, align []alignment, ink Ink) []string {
	wrapped, height := make([][]spans, len(cells)), 0
	for i, cell := range cells {
		wrapped[i] = wrapWords(cell, widths[i])
		height = max(height, len(wrapped[i]))
	}
	lines := make([]string, height)
	for y := range lines {
		parts := make([]string, len(cells))
		for i := range cells {
			var part spans
			if y < len(wrapped[i]) {
				part = wrapped[i][y].trimmed()
			}
			spare := widths[i] - part.width()
			before := spare * int(align[i]) / 2
			parts[i] = blanks(before) + part.paint(ink) + blanks(spare-before)
		}
		lines[y] = strings.TrimRight(strings.Join(parts, d.theme.Ink.Border.Paint(divider)), " ")
	}
	return lines
}

// listRows shows each row as lines of "heading: value", for a table that is too wide.
func (d tableDrawer) listRows(t table, width int) (lines []string) {
	rows := t.rows
	if len(rows) == 0 {
		rows = [][]spans{make([]spans, len(t.heading))}
	}
	for y, row := range rows {
		if y > 0 || !t.headed {
			lines = append(lines, d.theme.Ink.Border.Paint(strings.Repeat("┄", width)))
		}
		for i, cell := range row {
			for _, part := range wrapWords(append(spans{{t.heading[i].text() + ": ", d.theme.Ink.Muted}}, cell...),
				width) {
				lines = append(lines, part.trimmed().paint(""))
			}
		}
	}
	return lines
}
