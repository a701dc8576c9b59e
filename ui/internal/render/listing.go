package render

import (
	"sort"
	"strings"
	"time"

	"sandpiper/internal/textutil"
)

// A listing is coloured in runs of about this size. Each is lexed afresh, so it waits for a string or comment to end.
const runBytes, maxRunBytes = 4 << 10, 12 << 10

// Listing is code or a diff, all of it: numbered, highlighted, wrapped, with hidden characters marked.
// It counts its rows without colouring them, and colours and paints only those that are asked for.
// It is not safe for concurrent use.
type Listing struct {
	r        *Renderer
	language string
	diff     bool
	lines    []listingLine
	digits   int
	excerpt  bool
	runs     []int // the first line of each, and then the number of lines
	left     time.Duration

	width   int
	starts  []int           // each line's first row, and then the number of rows
	wrapped map[int][]spans // the rows of the lines that were asked for
}

// listingLine is a line of a listing.
type listingLine struct {
	sign     byte // ' ', '+', '-', '@' for the start of a hunk, or 0 for a remark
	old, new int
	text     string
	spans    spans // nil until it is coloured
	coloured bool
	marked   bool
	isRemark bool // it is no code, but words about the line above
	omitted  bool // it is not shown, but tells the lexer what the others are part of
}

func (l *Listing) findRuns() {
	l.runs = []int{0}
	var texts []string
	size, limit := 0, runBytes
	for i, line := range l.lines {
		if size >= limit {
			if size < maxRunBytes && insideLiteral(texts) {
				limit = size + freezeBytes
			} else {
				l.runs, texts, size, limit = append(l.runs, i), texts[:0], 0, runBytes
			}
		}
		texts, size = append(texts, line.text), size+len(line.text)+8
	}
	l.runs = append(l.runs, len(l.lines))
}

// Align makes the line numbers at least so wide. Call it before any rows are asked for.
func (l *Listing) Align(digits int) { l.digits = max(l.digits, digits) }

// Len returns the number of rows at this width.
func (l *Listing) Len(width int) int {
	width = max(width, 1)
	if width != l.width {
		l.width, l.starts, l.wrapped = width, append(l.starts[:0], 0), map[int][]spans{}
		sample, _, _ := l.gutter(listingLine{sign: ' '})
		room := room(sample, width)
		for i, line := range l.lines {
			l.starts = append(l.starts, l.starts[i]+l.height(i, line, room))
		}
	}
	return l.starts[len(l.lines)]
}

func (l *Listing) height(i int, line listingLine, room int) int {
	switch {
	case line.omitted:
		return 0
	case line.sign == '@':
		return min(i, 1)
	case line.sign != 0 && len(line.text) <= room && len(textutil.Reveal(line.text)) <= room:
		// no character has more cells than bytes
		return 1
	}
	return len(l.wrap(line, spans{{text: line.text}}))
}

func (l *Listing) wrap(line listingLine, text spans) []spans {
	if line.sign == 0 {
		return wrapWords(spans{{textutil.SafeLine(line.text), l.r.theme.Ink.Muted}}, l.width)
	}
	first, _, _ := l.gutter(line)
	return wrapBeside(l.r.reveal(text), first, l.width)
}

func (l *Listing) gutter(line listingLine) (first, rest spans, tint Ink) {
	if l.diff {
		return l.r.diffGutter(line, l.digits, l.width)
	}
	if l.excerpt {
		return l.r.excerptGutter(line, l.digits)
	}
	return l.r.codeGutter(line.new, l.digits)
}

// Line returns the source line, from 1, that a row shows. The rows of a wrapped line share it.
func (l *Listing) Line(width, row int) int {
	l.Len(width)
	return sort.SearchInts(l.starts, row+1)
}

// Lines returns those of the rows from to to-1 that exist.
func (l *Listing) Lines(width, from, to int) (out []string) {
	resetColouringTime(&l.left)
	for row := max(from, 0); row < min(to, l.Len(width)); {
		i := l.Line(width, row) - 1
		line, end := l.lines[i], min(to, l.starts[i+1])
		switch line.sign {
		case '@':
			out = append(out, l.r.theme.Ink.Border.Paint(strings.Repeat("┄", l.width)))
		case 0:
			for _, text := range l.rows(i)[row-l.starts[i] : end-l.starts[i]] {
				out = append(out, safeRow(text.trimmed().paint(""), l.width))
			}
		default:
			first, rest, tint := l.gutter(line)
			if row > l.starts[i] {
				first = rest
			}
			out = append(out, codeRows(l.rows(i)[row-l.starts[i]:end-l.starts[i]], first, rest, tint, l.width)...)
		}
		row = end
	}
	return out
}

func (l *Listing) rows(i int) []spans {
	if rows, ok := l.wrapped[i]; ok {
		return rows
	}
	if !l.lines[i].coloured {
		run := sort.SearchInts(l.runs, i+1)
		l.colour(l.lines[l.runs[run-1]:l.runs[run]])
	}
	line := l.lines[i]
	rows := l.wrap(line, line.spans)
	if len(rows) != l.starts[i+1]-l.starts[i] { // a change of colour fell inside a character
		rows = l.wrap(line, spans{{text: line.text}})
	}
	l.wrapped[i] = rows
	return rows
}

// colour lexes each side of each hunk by itself, since only a side is a piece of a real file.
func (l *Listing) colour(run []listingLine) {
	signs := []byte{'+'}
	if l.diff {
		signs = []byte{'-', '+'}
	}
	for lines := run; len(lines) > 0; {
		end := 1
		for end < len(lines) && lines[end].sign != '@' {
			end++
		}
		for _, sign := range signs {
			var texts []string
			var side []*listingLine
			for i := range lines[:end] {
				line := &lines[i]
				line.coloured = true
				if line.sign == sign || line.sign == ' ' && !line.isRemark {
					texts, side = append(texts, line.text), append(side, line)
				}
			}
			colour := l.r.colour
			if (lines[0].sign == '@' || l.excerpt) && len(side) > 0 && max(side[0].old, side[0].new) > 1 {
				colour = l.r.colourExcerpt
			}
			for i, coloured := range colour(texts, l.language, &l.left) {
				side[i].spans = coloured
			}
		}
		lines = lines[end:]
	}
	l.r.tintWords(run)
}

// Find returns the rows whose text match accepts, without colouring any.
func (l *Listing) Find(width int, match func(text string) bool) (rows []int) {
	l.Len(width)
	for i, line := range l.lines {
		if line.sign == '@' || line.omitted || !match(line.text) {
			continue
		}
		found := len(rows)
		if l.starts[i+1]-l.starts[i] > 1 {
			for j, row := range l.wrap(line, spans{{text: line.text}}) {
				if match(row.text()) {
					rows = append(rows, l.starts[i]+j)
				}
			}
		}
		if len(rows) == found {
			rows = append(rows, l.starts[i])
		}
	}
	return rows
}
