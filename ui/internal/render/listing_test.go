package render

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/workspace"
)

// row is a screen line of code, with its source line.
type row struct {
	Text string
	Line int
}

func (r *Renderer) codeRows(src, language string, width int) (rows []row) {
	l := r.Code(src, language)
	for i, text := range l.Lines(width, 0, l.Len(width)) {
		rows = append(rows, row{text, l.Line(width, i)})
	}
	return rows
}

func (r *Renderer) diffRows(hunks, language string, width int) []string {
	l := r.Diff(workspace.ParseHunks(hunks), language)
	return l.Lines(width, 0, l.Len(width))
}

func (r *Renderer) markdown(src string, width int) []string {
	s := r.Stream()
	s.Append(src)
	return s.all(width)
}

func (s *Stream) all(width int) (lines []string) {
	for i := range s.Parts() {
		lines = append(lines, s.Part(i, width)...)
	}
	return lines
}

func TestAnyWindowOfAListingIsPartOfTheWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for i := range 200 {
		list, src, width := coloured.Code, randomText(random), 1+random.IntN(60)
		if i%2 == 0 {
			list = func(src, language string) *Listing { return coloured.Diff(workspace.ParseHunks(src), language) }
		}
		n := list(src, "go").Len(width)
		from := random.IntN(n + 1)
		to := from + random.IntN(n+1-from)
		whole, documentEnd := list(src, "go").Lines(width, 0, n+5), list(src, "go").Lines(width, from, to)
		if len(whole) != n || !slices.Equal(documentEnd, whole[from:to]) {
			t.Fatalf("%q at width %d: rows %d to %d of %d are\n%s\nin\n%s", src, width, from, to, n, shown(documentEnd), shown(whole))
		}
	}
}

func TestOnlyTheRowsAskedForAreColoured(t *testing.T) {
	const lines = 20_000
	l := coloured.Code(strings.Repeat("import os # x\n", lines), "python")
	last := l.Lines(40, l.Len(40)-1, l.Len(40))
	touched := len(slices.DeleteFunc(slices.Clone(l.lines), func(line listingLine) bool { return !line.coloured }))
	if touched > lines/50 || len(l.lines[lines-1].spans) < 3 || shown(last) != "20000 import os # x" {
		t.Fatalf("%d lines were coloured to show %q", touched, last)
	}
}

func TestOnlyThePartsAskedForAreRendered(t *testing.T) {
	for _, unit := range []string{"Some **prose**.\n\n", "one endless line ", "[", "- x\n", "|a|b|\n|-|-|\n", "```go\nx\n"} {
		s := coloured.Stream()
		s.Append(strings.Repeat(unit, 100_000/len(unit)))
		s.Part(s.Parts()-1, 60)
		for i, p := range s.parts[:s.Parts()-1] {
			if p.laidOut > 0 || p.size > 2*maxPartBytes {
				t.Fatalf("%q: part %d of %d has %d bytes, and %d blocks laid out", unit, i, s.Parts(), p.size, p.laidOut)
			}
		}
		if s.Parts() < 8 {
			t.Fatalf("%q: only %d parts", unit, s.Parts())
		}
	}
}
