package audition

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sandpiper/internal/outline"
	"sandpiper/internal/workspace"
)

// diffContext is how many unchanged lines a unified diff shows around a change.
const diffContext = 3

// Fault is where the real fix changed the source.
type Fault struct {
	Path string

	// lines are the file's before the fix.
	lines []string
	// edits are the runs of lines that the fix changed, and hunks the first of those in each hunk of its diff.
	edits, hunks []span
}

// span is the lines from start up to end, counted from 0. An empty one is the gap before start, where lines were added.
type span struct{ start, end int }

// touches reports whether two spans share a line, or one is a gap in or beside the other.
func (s span) touches(other span) bool {
	if s.start == s.end || other.start == other.end {
		return s.start <= other.end && other.start <= s.end
	}
	return s.start < other.end && other.start < s.end
}

func splitLines(text string) []string {
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
}

// faultOf also counts the lines that the fix added and removed.
func faultOf(path, before, after string) (fault Fault, changedLines int) {
	fault = Fault{Path: path, lines: splitLines(before)}
	for i, edit := range workspace.LineEdits(fault.lines, splitLines(after)) {
		if i == 0 || edit.Start-fault.edits[i-1].end > 2*diffContext {
			fault.hunks = append(fault.hunks, span{edit.Start, edit.End})
		}
		fault.edits = append(fault.edits, span{edit.Start, edit.End})
		changedLines += edit.End - edit.Start + edit.ReplEnd - edit.ReplStart
	}
	return fault, changedLines
}

// Line is the first line that the fix changed, counted from 1.
func (f Fault) Line() int { return min(f.edits[0].start+1, len(f.lines)) }

// Within reports whether the fix changed the file between two lines, which count from 1.
func (f Fault) Within(path string, first, last int) bool {
	return path == f.Path && slices.ContainsFunc(f.edits, span{first - 1, last}.touches)
}

// container matches the heading of a definition that only groups others.
var container = regexp.MustCompile(`(^|\s)(class|impl|trait|module|namespace)\s`)

// function returns the innermost function around an edit, or else the statement at the top level, or else the edit.
func (f Fault) function(edit span) span {
	line := edit.start
	if edit.start == edit.end {
		line-- // added lines go on from the one before
	}
	found, scope := edit, span{0, len(f.lines)}
	for depth := 0; ; depth++ {
		pieces := outline.Split(f.lines, scope.start, scope.end)
		at := slices.IndexFunc(pieces, func(p outline.Piece) bool { return p.Start <= line && line < p.End })
		if at < 0 {
			return found
		}
		piece := pieces[at]
		if (piece.Name != "" || depth == 0) && !container.MatchString(f.lines[piece.Head]) {
			found = span{piece.Start, piece.End}
		}
		scope = span{piece.Body, piece.End}
	}
}

// FoundBy reports whether a change edits the lines that the fix did, or a function that holds them.
func (f Fault) FoundBy(change workspace.Change) bool {
	if change.Path != f.Path {
		return false
	}
	places := slices.Clone(f.edits)
	for _, edit := range f.edits {
		places = append(places, f.function(edit))
	}
	return slices.ContainsFunc(editsOf(change.Diff), func(edit span) bool {
		return slices.ContainsFunc(places, edit.touches)
	})
}

// editsOf returns the runs of old lines that a diff changes.
func editsOf(diff workspace.Hunks) (edits []span) {
	for _, line := range diff.Changed() {
		if len(edits) == 0 || edits[len(edits)-1].end != line.Old {
			edits = append(edits, span{line.Old, line.Old})
		}
		if line.Mark == workspace.RemovedLine {
			edits[len(edits)-1].end = line.Old + 1
		}
	}
	return edits
}

// ShownIn reports whether text has the first changed lines of some hunk, as they were, with a neighbour on each side.
// Indentation, and line numbers or marks before the lines, do not count.
func (f Fault) ShownIn(text string) bool {
	shown := splitLines(text)
	for _, hunk := range f.hunks {
		wanted := f.withNeighbours(hunk)
		for at := 0; at+len(wanted) <= len(shown); at++ {
			if slices.EqualFunc(shown[at:at+len(wanted)], wanted, showsLine) {
				return true
			}
		}
	}
	return false
}

// withNeighbours takes more of them where one on each side leaves only brackets and blanks, which any text may have.
func (f Fault) withNeighbours(s span) []string {
	for {
		s = span{max(s.start-1, 0), min(s.end+1, len(f.lines))}
		lines := f.lines[s.start:s.end]
		if len(lines) == len(f.lines) || strings.ContainsFunc(strings.Join(lines, ""), unicode.IsLetter) {
			return lines
		}
	}
}

func showsLine(shown, line string) bool {
	margin, ok := strings.CutSuffix(strings.TrimSpace(shown), strings.TrimSpace(line))
	return ok && !strings.ContainsFunc(margin, func(r rune) bool {
		return unicode.IsLetter(r) || strings.ContainsRune("(){}[],;\"'", r)
	})
}
