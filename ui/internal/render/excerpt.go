package render

import (
	"fmt"
	"slices"
	"strconv"

	"sandpiper/internal/outline"
	"sandpiper/internal/textutil"
)

// Excerpt places code in its file: the number of its first line, the lines to mark, and remarks to put below lines.
type Excerpt struct {
	First   int
	Marked  []int
	Remarks map[int]string
}

// Place makes a listing of code an excerpt. Call it before any rows are asked for.
func (l *Listing) Place(excerpt Excerpt) {
	var lines []listingLine
	for i, line := range l.lines {
		line.new = excerpt.First + i
		line.marked = slices.Contains(excerpt.Marked, line.new)
		lines = append(lines, line)
		if remark := excerpt.Remarks[line.new]; remark != "" {
			text := outline.Indent(line.text) + "└ " + textutil.SafeLine(remark)
			lines = append(lines, listingLine{
				sign: ' ', isRemark: true, text: text, spans: spans{{text, l.r.theme.Ink.Muted}},
			})
		}
	}
	l.digits = len(strconv.Itoa(excerpt.First + len(l.lines) - 1))
	l.lines, l.excerpt = lines, true
	l.findRuns()
}

func (r *Renderer) excerptGutter(line listingLine, digits int) (first, rest spans, tint Ink) {
	mark, ink := " ", r.theme.Ink.Faint
	if line.marked {
		mark, ink, tint = "›", r.theme.Ink.Removed, r.theme.Tint(r.theme.Palette.RemovedLine)
	}
	first = spans{{fmt.Sprintf("%s %*d ", mark, digits, line.new), ink}}
	if line.isRemark {
		first = spans{{blanks(digits + 3), ink}}
	}
	return first, spans{{blanks(digits+1) + continued + " ", ink}}, tint
}
