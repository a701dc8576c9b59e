package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"sandpiper/internal/workspace"
)

// From this width on there is room for both the old and the new line number.
const twoNumbersWidth = 72

// Diff lists some hunks, signed and tinted.
func (r *Renderer) Diff(hunks workspace.Hunks, language string) *Listing {
	return r.diff(listDiff(hunks), language)
}

// BriefDiff keeps an unchanged line only where it touches a changed one and is not blank.
func (r *Renderer) BriefDiff(hunks workspace.Hunks, language string) *Listing {
	lines := listDiff(hunks)
	changed := func(i int) bool { return i >= 0 && i < len(lines) && (lines[i].sign == '+' || lines[i].sign == '-') }
	for i, line := range lines {
		lines[i].omitted = line.sign == ' ' && (!changed(i-1) && !changed(i+1) || strings.TrimSpace(line.text) == "")
	}
	return r.diff(lines, language)
}

func (r *Renderer) diff(lines []listingLine, language string) *Listing {
	l := &Listing{r: r, language: language, diff: true, left: colouringTime, lines: lines}
	last := 0
	for _, line := range l.lines {
		if !line.omitted {
			last = max(last, line.old, line.new)
		}
	}
	l.digits = len(strconv.Itoa(last))
	l.findRuns()
	return l
}

func (r *Renderer) diffGutter(line listingLine, digits, width int) (first, rest spans, tint Ink) {
	t := r.theme
	sign, ink := "  ", t.Ink.Faint
	switch line.sign {
	case '+':
		sign, ink, tint = "+ ", t.Ink.Added, t.Tint(t.Palette.AddedLine)
	case '-':
		sign, ink, tint = "− ", t.Ink.Removed, t.Tint(t.Palette.RemovedLine)
	}
	number := func(n int) string {
		if n == 0 {
			return blanks(digits + 1)
		}
		return fmt.Sprintf("%*d ", digits, n)
	}
	numbers := number(line.new)
	if width >= twoNumbersWidth {
		numbers = number(line.old) + numbers
	} else if line.sign == '-' {
		numbers = number(line.old)
	}
	first, rest = spans{{numbers + sign, ink}}, spans{{blanks(len(numbers)-2) + continued + " " + sign, ink}}
	if room(first, width) == width { // the sign matters more than the number
		first = spans{{strings.TrimSuffix(sign, " "), ink}}
		rest = first
	}
	return first, rest, tint
}

func listDiff(hunks workspace.Hunks) (lines []listingLine) {
	for _, hunk := range hunks {
		lines = append(lines, listingLine{sign: '@'})
		for _, from := range hunk.Lines {
			line := listingLine{sign: from.Mark, text: strings.TrimSuffix(from.Text, "\n")}
			if from.Mark != workspace.AddedLine {
				line.old = from.Old + 1
			}
			if from.Mark != workspace.RemovedLine {
				line.new = from.New + 1
			}
			lines = append(lines, line)
			if from.LacksNewline() {
				lines = append(lines, listingLine{text: workspace.NoNewline})
			}
		}
	}
	return lines
}

// tintWords picks out what differs where some lines were replaced by as many others.
func (r *Renderer) tintWords(lines []listingLine) {
	run := func(from int, sign byte) int {
		n := 0
		for from+n < len(lines) && lines[from+n].sign == sign {
			n++
		}
		return n
	}
	for i := 0; i < len(lines); {
		removed := run(i, '-')
		if run(i+removed, '+') == removed {
			for j := i; j < i+removed; j++ {
				old, next := &lines[j], &lines[j+removed]
				head, tail := commonEnds(old.text, next.text)
				if shared := strings.TrimSpace(old.text[:head] + old.text[len(old.text)-tail:]); len(shared) >= 3 {
					old.spans = tintMiddle(old.spans, head, tail, r.theme.Palette.RemovedWord)
					next.spans = tintMiddle(next.spans, head, tail, r.theme.Palette.AddedWord)
				}
			}
		}
		i += max(removed, 1)
	}
}

// commonEnds returns how many bytes a and b share at each end, in whole words.
func commonEnds(a, b string) (head, tail int) {
	inWord := func(c byte) bool {
		return c >= utf8.RuneSelf || c == '_' || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
	}
	limit := min(len(a), len(b))
	for head < limit && a[head] == b[head] {
		head++
	}
	for head > 0 && inWord(a[head-1]) {
		head--
	}
	for tail < limit-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for tail > 0 && inWord(a[len(a)-tail]) {
		tail--
	}
	return head, tail
}

func tintMiddle(line spans, head, tail int, tint Colour) spans {
	ink := tint.Background()
	if ink == "" {
		ink = Underline
	}
	source := reader{rest: line}
	out := source.take(head)
	for _, part := range source.take(len(line.text()) - head - tail) {
		out = append(out, span{part.text, part.ink.With(ink)})
	}
	return append(out, source.take(tail)...)
}
