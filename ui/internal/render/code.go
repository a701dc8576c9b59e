package render

import (
	"fmt"
	"strconv"
	"strings"

	"sandpiper/internal/textutil"
)

const (
	continued = "↪"
	// A longer run of blanks is counted instead of drawn, so that it cannot push code out of sight.
	maxBlanks = 64
	// A gutter is dropped when it would leave less room than this.
	minRoom = 4
)

// Code lists src. language is a language's name or a file's path.
func (r *Renderer) Code(src, language string) *Listing {
	l := &Listing{
		r: r, language: language, left: colouringTime, lines: make([]listingLine, 0, strings.Count(src, "\n")+1),
	}
	for text := range strings.SplitSeq(strings.TrimSuffix(src, "\n"), "\n") {
		l.lines = append(l.lines, listingLine{sign: ' ', new: len(l.lines) + 1, text: text})
	}
	l.digits = len(strconv.Itoa(len(l.lines)))
	l.findRuns()
	return l
}

func (r *Renderer) codeGutter(number, digits int) (first, rest spans, tint Ink) {
	ink := r.theme.Ink.Faint
	return spans{{fmt.Sprintf("%*d ", digits, number), ink}}, spans{{blanks(digits-1) + continued + " ", ink}}, ""
}

// room returns the cells that are left beside a gutter, or all of them if the gutter does not fit.
func room(gutter spans, width int) int {
	if left := width - gutter.width(); left >= minRoom {
		return left
	}
	return width
}

func wrapBeside(line, gutter spans, width int) []spans { return wrapCode(line, room(gutter, width)) }

// codeRows paints the rows of one line beside their gutters, on a tint that fills the width.
func codeRows(rows []spans, first, rest spans, tint Ink, width int) []string {
	if room(first, width) == width {
		first, rest = nil, nil
	}
	out := make([]string, len(rows))
	for i, row := range rows {
		row = append(first[:len(first):len(first)], row...)
		if tint != "" {
			row = append(row, span{text: blanks(width - row.width())})
		}
		out[i], first = safeRow(row.paint(tint), width), rest
	}
	return out
}

// reveal makes one raw line safe: it marks hidden characters, expands tabs and counts long runs of blanks.
func (r *Renderer) reveal(line spans) spans {
	text, source := line.text(), reader{rest: line}
	var out spans
	done, column := 0, 0
	add := func(parts ...span) {
		out = append(out, parts...)
		column += spans(parts).width()
	}
	keep := func(end int) {
		for done < end {
			n := strings.IndexByte(text[done:end], '\t')
			if n < 0 {
				n = end - done
			}
			add(source.take(n)...)
			done += n
			if done < end {
				add(span{blanks(textutil.TabWidth - column%textutil.TabWidth), source.take(1)[0].ink})
				done++
			}
		}
	}
	textutil.HiddenMarks(text, func(start, end int, mark string) {
		keep(start)
		source.take(end - start)
		add(span{mark, r.theme.Ink.Mark})
		done = end
	})
	keep(len(text))
	return r.countBlanks(out)
}

func (r *Renderer) countBlanks(line spans) spans {
	text, source, run := line.text(), reader{rest: line}, blanks(maxBlanks+1)
	var out spans
	for {
		before, _, found := strings.Cut(text, run)
		out = append(out, source.take(len(before))...)
		if !found {
			return out
		}
		after := strings.TrimLeft(text[len(before):], " ")
		n := len(text) - len(before) - len(after)
		source.take(n)
		out, text = append(out, span{fmt.Sprintf("‹%d blanks›", n), r.theme.Ink.Mark}), after
	}
}
