package widget

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/textutil"
	"sandpiper/ui/internal/render"
)

// View returns from one to maxHeight lines of at most width cells, with the cursor in view.
// It draws no prompt. Rows out of view are shown by an arrow, with a count of lines where there is room.
func (c *Editor) View(width, maxHeight int, focused bool) []string {
	width, maxHeight = max(width, 1), max(maxHeight, 1)
	if c.text == "" && c.placeholder != "" {
		return []string{c.hint(width, focused)}
	}
	digits := 0
	if c.code && width >= 12 {
		digits = len(strconv.Itoa(strings.Count(c.text, "\n") + 1))
	}
	c.width = width - min(digits, 1) - digits

	rows, at := c.rowsAround(maxHeight)
	first, _ := slices.BinarySearchFunc(rows, c.top, func(r row, top int) int { return r.end() - 1 - top })
	first = max(min(first, at, len(rows)-maxHeight), at-maxHeight+1, 0)
	rows = rows[first:min(first+maxHeight, len(rows))]
	c.top = rows[0].start()

	above := strings.Count(c.text[:c.top], "\n")
	lines, number := make([]string, len(rows)), above+1
	for i, r := range rows {
		startsLine := r.start() == 0 || c.text[r.start()-1] == '\n'
		if startsLine && i > 0 {
			number++
		}
		if digits > 0 && startsLine {
			lines[i] = c.theme.Ink.Faint.Paint(fmt.Sprintf("%*d ", digits, number))
		} else if digits > 0 {
			lines[i] = c.theme.Ink.Faint.Paint(fmt.Sprintf("%*s ", digits, "↪"))
		}
		lines[i] = textutil.CutToWidth(lines[i]+c.paint(r, focused), width, "")
	}
	if c.top > 0 {
		lines[0] = c.withArrow(lines[0], "↑", above, width)
	}
	if last, end := len(rows)-1, rows[len(rows)-1].end(); end <= len(c.text) {
		lines[last] = c.withArrow(lines[last], "↓", strings.Count(c.text[end-1:], "\n"), width)
	}
	return lines
}

func (c *Editor) hint(width int, focused bool) string {
	hint, cursor := textutil.CutToWidth(textutil.SafeLine(c.placeholder), width, "…"), ""
	if focused {
		cursor, _ = textutil.NextCluster(hint)
	}
	return render.Caret.Paint(cursor) + c.theme.Ink.Faint.Paint(hint[len(cursor):])
}

func (c *Editor) paint(r row, focused bool) string {
	var b strings.Builder
	for _, cell := range r {
		var ink render.Ink
		switch cursor := focused && cell.start <= c.cursor && c.cursor < cell.end; {
		case cursor && cell.mark:
			ink = render.Caret.With(render.Underline)
		case cursor:
			ink = render.Caret
		case cell.mark:
			ink = c.theme.Ink.Mark
		}
		b.WriteString(ink.Paint(cell.text))
	}
	return strings.TrimRight(b.String(), " ")
}

func (c *Editor) withArrow(line, arrow string, hidden, width int) string {
	spare := width - ansi.StringWidth(line)
	if counted := fmt.Sprintf("%s %d more", arrow, hidden); hidden > 0 && ansi.StringWidth(counted) < spare {
		arrow = counted
	}
	spare -= ansi.StringWidth(arrow)
	if spare < 0 {
		return line
	}
	return line + strings.Repeat(" ", spare) + c.theme.Ink.Faint.Paint(arrow)
}

// Field is View behind a prompt.
func (c *Editor) Field(width, height int, focused bool) []string {
	style := c.theme.Faint
	if focused {
		style = c.theme.Key
	}
	lines := c.View(width-2, height, focused)
	lines[0] = style.Render("› ") + lines[0]
	for i := 1; i < len(lines); i++ {
		lines[i] = "  " + lines[i]
	}
	return lines
}
