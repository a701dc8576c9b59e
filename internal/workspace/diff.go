package workspace

import (
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const contextLines = 3

// Diff returns the hunks that turn old into new, and how many lines they add and remove. Their lines are valid UTF-8.
// The library's ToUnified counts lines from the top for each edit, which takes 2 s where half the lines of 2 MB change.
func Diff(old, new string) (hunks Hunks, added, removed int) {
	if old == new {
		return nil, 0, 0
	}
	a, b := splitLines(old), splitLines(new)
	for edits := LineEdits(a, b); len(edits) > 0; {
		n := 1
		for n < len(edits) && edits[n].Start-edits[n-1].End <= 2*contextLines {
			n++
		}
		hunks = append(hunks, hunkOf(a, b, edits[:n]))
		for _, e := range edits[:n] {
			added += e.ReplEnd - e.ReplStart
			removed += e.End - e.Start
		}
		edits = edits[n:]
	}
	return hunks, added, removed
}

// hunkOf makes one hunk of edits that lie close together.
func hunkOf(a, b []string, edits []lcs.Diff) Hunk {
	first, last := edits[0], edits[len(edits)-1]
	before, after := min(contextLines, first.Start), min(contextLines, len(a)-last.End)
	h := Hunk{
		Old: Span{first.Start - before, last.End + after}, New: Span{first.ReplStart - before, last.ReplEnd + after},
	}
	add := func(mark byte, lines []string) {
		for _, line := range lines {
			// A copy, or the line would keep its whole file in memory.
			h.add(mark, strings.Clone(strings.ToValidUTF8(line, "\ufffd")))
		}
	}
	at := h.Old.From
	for _, e := range edits {
		add(Unchanged, a[at:e.Start])
		add(RemovedLine, a[e.Start:e.End])
		add(AddedLine, b[e.ReplStart:e.ReplEnd])
		at = e.End
	}
	add(Unchanged, a[at:h.Old.To])
	return h
}

func splitLines(text string) []string {
	lines := strings.SplitAfter(text, "\n")
	if lines[len(lines)-1] == "" {
		return lines[:len(lines)-1]
	}
	return lines
}

// LineEdits returns the runs of lines in which a and b differ. It compares only the lines that both sides have:
// the library gives up on a minimal answer after some dozens of edits,
// and lines that are new or gone would use those up.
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
