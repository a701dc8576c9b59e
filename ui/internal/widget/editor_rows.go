package widget

import (
	"slices"
	"strings"
	"unicode/utf8"

	"sandpiper/internal/textutil"
)

// A line is wrapped in stretches of at most this many bytes, each starting a new row, so that finding
// the cursor's row never means wrapping megabytes.
const maxStretch = 4096

// A cell is what the cursor can rest on: a character, a tab, a mark, or the end of a line.
type cell struct {
	start, end int
	text       string
	width      int
	mark       bool
}

// A row is never empty.
type row []cell

func (r row) start() int { return r[0].start }
func (r row) end() int   { return r[len(r)-1].end }

// cellsAt returns the stretch that holds an offset. The end of the text is a cell too, one byte long.
func (b *buffer) cellsAt(at int) []cell {
	lineStart, lineEnd := b.lineStart(at), b.lineEnd(at)
	edge := func(n int) int {
		i := lineStart + n*maxStretch
		for limit := i - utf8.UTFMax; n > 0 && i > limit && i < lineEnd && !utf8.RuneStart(b.text[i]); {
			i--
		}
		return i
	}
	n := (at-lineStart)/maxStretch + 1
	if edge(n) > at {
		n--
	}
	from, to := edge(n), min(edge(n+1), lineEnd)

	cells := make([]cell, 0, to-from+1)
	done := from
	plain := func(end int) {
		for done < end {
			char, width := textutil.NextCluster(b.text[done:end])
			cells = append(cells, cell{start: done, end: done + len(char), text: char, width: width})
			done += len(char)
		}
	}
	textutil.HiddenMarks(b.text[from:to], func(start, end int, mark string) {
		plain(from + start)
		done = from + end
		cells = append(cells, cell{from + start, done, mark, utf8.RuneCountInString(mark), true})
	})
	plain(to)
	if edge(n+1) > lineEnd {
		cells = append(cells, cell{start: to, end: to + 1, text: " ", width: 1})
	}
	return cells
}

func (b *buffer) cellAt(at int) cell {
	cells := b.cellsAt(at)
	return cells[slices.IndexFunc(cells, func(c cell) bool { return at < c.end })]
}

func (b *buffer) before(at int) int { return b.cellAt(max(at-1, 0)).start }
func (b *buffer) after(at int) int  { return min(b.cellAt(at).end, len(b.text)) }

// wrap breaks cells into rows, after a blank where it can. The last column is kept for a blank or the
// line's end, so that neither starts a row.
func wrap(cells []cell, width int) []row {
	var rows []row
	for len(cells) > 0 {
		n, used, soft, inked := 0, 0, 0, false
		for ; n < len(cells); n++ {
			c := &cells[n]
			blank, limit := strings.TrimSpace(c.text) == "", width
			if blank && c.text != " " { // a tab
				c.width = textutil.TabWidth - used%textutil.TabWidth
				c.text = strings.Repeat(" ", c.width)
			}
			if !blank {
				limit--
			}
			used += c.width
			if used > limit && n > 0 {
				if soft > 0 && !blank {
					n = soft
				}
				break
			}
			inked = inked || !blank
			if inked && (blank || c.width == 2) {
				soft = n + 1
			}
		}
		rows, cells = append(rows, cells[:n]), cells[n:]
	}
	return rows
}

// rowsAround returns the cursor's row, at index at, with at least n rows on each side where there are as many.
func (c *Editor) rowsAround(n int) (rows []row, at int) {
	rows = wrap(c.cellsAt(c.cursor), c.width)
	at = slices.IndexFunc(rows, func(r row) bool { return c.cursor < r.end() })
	for at < n && rows[0].start() > 0 {
		above := wrap(c.cellsAt(rows[0].start()-1), c.width)
		rows, at = append(above, rows...), at+len(above)
	}
	for len(rows)-at <= n && rows[len(rows)-1].end() <= len(c.text) {
		rows = append(rows, wrap(c.cellsAt(rows[len(rows)-1].end()), c.width)...)
	}
	return rows, at
}
