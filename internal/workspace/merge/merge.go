// Package merge makes a change to a text that someone else has changed meanwhile.
//
// It merges three ways by lines, as git does, but also where the other party only formatted the lines in question.
package merge

import (
	"slices"
	"strings"

	"sandpiper/internal/workspace"
)

// edit puts lines in place of those of the base from from up to to.
type edit struct {
	from, to int
	lines    []string
	// formats is set if it changes only how the code is laid out.
	formats bool
}

// Lines returns later with the change from base to target made in it. It fails where the two changes touch.
// Where later only formatted the lines that the change replaces, it gets target's lines, indented like their neighbours.
func Lines(base, later, target string) (merged string, ok bool) {
	if ending := lineEnding(later); ending != "" && ending != lineEnding(base) && lineEnding(base) == lineEnding(target) {
		base, target = withEnding(base, ending), withEnding(target, ending)
	}
	old, wanted := split(base), split(target)
	var ours []edit
	for _, d := range workspace.LineEdits(old, wanted) {
		ours = append(ours, edit{from: d.Start, to: d.End, lines: wanted[d.ReplStart:d.ReplEnd]})
	}
	theirs, indents := align(old, split(later))
	var edits []edit
	for len(ours) > 0 {
		for len(theirs) > 0 && theirs[0].to <= ours[0].from && !theirs[0].meets(ours[0]) {
			edits, theirs = append(edits, theirs[0]), theirs[1:]
		}
		n, m := entangled(ours, theirs)
		settled, ok := settle(old, ours[:n], theirs[:m], indents)
		if !ok {
			return "", false
		}
		edits, ours, theirs = append(edits, settled), ours[n:], theirs[m:]
	}
	lines := apply(old, 0, len(old), append(edits, theirs...))
	// Among repeated lines, a change that later has made already may seem to lie elsewhere, and be made twice.
	if distance(lines, wanted) > distance(split(later), wanted) {
		return "", false
	}
	return strings.Join(lines, ""), true
}

// OnlyFormatted reports whether later differs from base in nothing but its layout.
func OnlyFormatted(base, later string) bool {
	edits, _ := align(split(base), split(later))
	return !slices.ContainsFunc(edits, func(e edit) bool { return !e.formats })
}

// meets reports whether one of their edits has to be settled together with one of ours.
func (e edit) meets(ours edit) bool {
	// Blank lines that were put around lines go when those do.
	if !e.formats || e.from == e.to && len(ours.lines) == 0 {
		return e.from <= ours.to && ours.from <= e.to
	}
	return e.from < ours.to && ours.from < e.to
}

// entangled counts the edits of each side that hang together with the first of ours.
func entangled(ours, theirs []edit) (n, m int) {
	for n = 1; ; {
		switch {
		case m < len(theirs) && theirs[m].meets(ours[n-1]):
			m++
		case m > 0 && n < len(ours) && theirs[m-1].meets(ours[n]):
			n++
		default:
			return n, m
		}
	}
}

// settle makes one edit of some that hang together.
func settle(old []string, ours, theirs []edit, indents indents) (settled edit, ok bool) {
	from, to := ours[0].from, ours[len(ours)-1].to
	if len(theirs) > 0 {
		from, to = min(from, theirs[0].from), max(to, theirs[len(theirs)-1].to)
	}
	wanted, present := apply(old, from, to, ours), apply(old, from, to, theirs)
	if slices.Equal(wanted, present) {
		return edit{from: from, to: to, lines: present}, true
	}
	if slices.ContainsFunc(theirs, func(e edit) bool { return !e.formats }) {
		return edit{from: from, to: to, lines: present}, sameCode(wanted, present)
	}
	wanted, ok = indents.fit(wanted, from, to)
	return edit{from: from, to: to, lines: wanted}, ok
}

func apply(old []string, from, to int, edits []edit) (lines []string) {
	for _, e := range edits {
		lines, from = append(append(lines, old[from:e.from]...), e.lines...), e.to
	}
	return append(lines, old[from:to]...)
}

// distance counts the lines of code that one side has more often than the other.
func distance(a, b []string) (n int) {
	surplus := map[string]int{}
	for _, line := range a {
		surplus[lineCode(line)]++
	}
	for _, line := range b {
		surplus[lineCode(line)]--
	}
	delete(surplus, "")
	for _, more := range surplus {
		n += max(more, -more)
	}
	return n
}

func split(text string) []string { return slices.Collect(strings.Lines(text)) }

// lineEnding is empty for a text that has both kinds, or neither.
func lineEnding(text string) string {
	switch all, long := strings.Count(text, "\n"), strings.Count(text, "\r\n"); {
	case all > 0 && long == 0:
		return "\n"
	case all > 0 && long == all:
		return "\r\n"
	}
	return ""
}

func withEnding(text, ending string) string {
	return strings.NewReplacer("\r\n", ending, "\n", ending).Replace(text)
}
