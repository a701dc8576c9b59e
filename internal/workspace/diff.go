package workspace

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const contextLines = 3

// Diff returns the unified hunks that turn old into new, and how many lines they add and remove.
// The library's ToUnified counts lines from the top for each edit, which takes 2 s where half the lines of 2 MB change.
func Diff(old, new string) (hunks string, added, removed int) {
	if old == new {
		return "", 0, 0
	}
	a, b := splitLines(old), splitLines(new)
	var out strings.Builder
	write := func(mark byte, lines []string) {
		for _, line := range lines {
			out.WriteByte(mark)
			out.WriteString(line)
			if !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	for edits := LineEdits(a, b); len(edits) > 0; {
		n := 1
		for n < len(edits) && edits[n].Start-edits[n-1].End <= 2*contextLines {
			n++
		}
		first, last := edits[0], edits[n-1]
		before, after := min(contextLines, first.Start), min(contextLines, len(a)-last.End)
		fmt.Fprintf(&out, "@@ -%s +%s @@\n", span(first.Start-before, last.End+after), span(first.ReplStart-before, last.ReplEnd+after))
		at := first.Start - before
		for _, e := range edits[:n] {
			write(' ', a[at:e.Start])
			write('-', a[e.Start:e.End])
			write('+', b[e.ReplStart:e.ReplEnd])
			at, added, removed = e.End, added+e.ReplEnd-e.ReplStart, removed+e.End-e.Start
		}
		write(' ', a[at:at+after])
		edits = edits[n:]
	}
	return out.String(), added, removed
}

func splitLines(text string) []string {
	lines := strings.SplitAfter(text, "\n")
	if lines[len(lines)-1] == "" {
		return lines[:len(lines)-1]
	}
	return lines
}

// LineEdits returns the runs of lines in which a and b differ. It compares only the lines that both sides have:
// the library gives up on a minimal answer after some dozens of edits, and lines that are new or gone would use those up.
func LineEdits(a, b []string) []lcs.Diff {
	sharedA, atA := shared(a, b)
	sharedB, atB := shared(b, a)
	var edits []lcs.Diff
	var i, j, nextA, nextB int
	keep := func(x, y int) {
		if x > nextA || y > nextB {
			edits = append(edits, lcs.Diff{Start: nextA, End: x, ReplStart: nextB, ReplEnd: y})
		}
		nextA, nextB = x+1, y+1
	}
	for _, d := range append(lcs.DiffLines(sharedA, sharedB), lcs.Diff{Start: len(sharedA)}) {
		for ; i < d.Start; i, j = i+1, j+1 {
			keep(atA[i], atB[j])
		}
		i, j = d.End, d.ReplEnd
	}
	keep(len(a), len(b))
	return edits
}

// shared returns the lines that other has too, and their indexes.
func shared(lines, other []string) (kept []string, at []int) {
	has := make(map[string]bool, len(other))
	for _, line := range other {
		has[line] = true
	}
	for i, line := range lines {
		if has[line] {
			kept, at = append(kept, line), append(at, i)
		}
	}
	return kept, at
}

func span(from, to int) string {
	switch to - from {
	case 0:
		return strconv.Itoa(from) + ",0"
	case 1:
		return strconv.Itoa(from + 1)
	}
	return fmt.Sprintf("%d,%d", from+1, to-from)
}
