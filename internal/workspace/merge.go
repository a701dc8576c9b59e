package workspace

import (
	"cmp"
	"slices"
	"strings"
)

// This file is the three-way merge of lines. Every difference counts, also one of white space.

// edit puts text in place of the lines of the base from start up to end.
type edit struct {
	start, end int
	text       string
}

// Merge returns other with the change from base to target made in it. Like git, it fails where the two changes touch:
// a line that someone has added just below a block may depend on it.
func Merge(base, other, target string) (merged string, ok bool) {
	ending := lineEnding(other)
	if ending != "" && ending != lineEnding(base) && lineEnding(base) == lineEnding(target) {
		base, target = withEnding(base, ending), withEnding(target, ending)
	}
	merged, ok = threeWay(base, other, target, func(first, next edit) bool { return next.start <= first.end })
	// Among repeated lines, a change that other has made already may seem to lie elsewhere, and be made twice.
	if !ok || distance(merged, target) > distance(other, target) {
		return "", false
	}
	return merged, true
}

// MergeAdjacent is Merge that also joins changes on adjacent lines, and fails only where they overlap.
// It is for a result that overwrites nobody's file, such as the content of a commit.
func MergeAdjacent(base, other, target string) (merged string, ok bool) {
	return threeWay(base, other, target, func(first, next edit) bool {
		return next.start < first.end || next.start == first.start && next.end == first.end
	})
}

// threeWay makes the edits of both sides in base, and those that they share once.
func threeWay(base, ours, theirs string, conflict func(first, next edit) bool) (merged string, ok bool) {
	var edits []edit
	lines := split(base)
	for _, side := range []string{ours, theirs} {
		changed := split(side)
		for _, d := range LineEdits(lines, changed) {
			edits = append(edits, edit{d.Start, d.End, strings.Join(changed[d.ReplStart:d.ReplEnd], "")})
		}
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out strings.Builder
	var last edit
	for i, e := range slices.Compact(edits) {
		if i > 0 && conflict(last, e) {
			return "", false
		}
		out.WriteString(strings.Join(lines[last.end:e.start], "") + e.text)
		last = e
	}
	return out.String() + strings.Join(lines[last.end:], ""), true
}

// distance counts the lines, other than blank ones, that one text has more often than the other.
func distance(a, b string) (n int) {
	surplus := map[string]int{}
	for line := range strings.Lines(a) {
		surplus[strings.TrimSpace(line)]++
	}
	for line := range strings.Lines(b) {
		surplus[strings.TrimSpace(line)]--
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
