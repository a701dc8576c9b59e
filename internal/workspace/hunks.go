package workspace

import (
	"strconv"
	"strings"
)

// Marks of the lines of a diff.
const (
	Unchanged   = ' '
	RemovedLine = '-'
	AddedLine   = '+'
	HunkHeader  = '@'
	// Remark is for any other line, such as "No newline at end of file".
	Remark = 0
)

// DiffLine is one line of a diff.
type DiffLine struct {
	Mark byte
	// Text has no mark. It ends in a line break, unless it is the last line of a file that has none.
	Text string
	// Old and New count the lines that come before it in the two texts.
	Old, New int
	// end is where it ends in the diff.
	end int
}

// IsChange reports whether the line was added or removed.
func (l DiffLine) IsChange() bool { return l.Mark == AddedLine || l.Mark == RemovedLine }

// ParseDiff is the one reader of what Diff writes. Conversations store diffs as text, so it takes any text.
func ParseDiff(diff string) (lines []DiffLine) {
	var next DiffLine
	for text := range strings.Lines(diff) {
		next.end += len(text)
		if text == "\n" {
			text = " \n"
		}
		line := DiffLine{Mark: text[0], Text: text[1:], Old: next.Old, New: next.New, end: next.end}
		switch line.Mark {
		case Unchanged:
			next.Old, next.New = next.Old+1, next.New+1
		case RemovedLine:
			next.Old++
		case AddedLine:
			next.New++
		default:
			if from, to, ok := parseHeader(text); ok {
				line.Old, line.New, next.Old, next.New = from, to, from, to
				break
			}
			remark, endsFile := strings.CutPrefix(text, `\ `)
			if last := len(lines) - 1; endsFile && last >= 0 {
				lines[last].Text = strings.TrimSuffix(lines[last].Text, "\n")
			}
			line.Mark, line.Text = Remark, remark
		}
		lines = append(lines, line)
	}
	return lines
}

// parseHeader reads from "@@ -3,2 +3,4 @@" how many lines come before the hunk on each side.
func parseHeader(text string) (old, new int, ok bool) {
	fields := strings.Fields(text)
	if len(fields) < 4 || fields[0] != "@@" || text[0] != HunkHeader {
		return 0, 0, false
	}
	var before [2]int
	for i, field := range fields[1:3] {
		first, count, _ := strings.Cut(field[1:], ",")
		n, err := strconv.ParseUint(first, 10, 31)
		if err != nil {
			return 0, 0, false
		}
		before[i] = max(int(n)-1, 0)
		if count == "0" { // an empty side names the line before it
			before[i] = int(n)
		}
	}
	return before[0], before[1], true
}

// Hunk is one of the hunks that Diff wrote.
type Hunk struct {
	// Diff starts with the hunk's "@@", and Lines are those after it.
	Diff     string
	Lines    []DiffLine
	Old, New Span
	// Line is where the first change is in the new text, counted from 1.
	Line int
}

// Span is the lines of a text from From up to To, counted from 0.
type Span struct{ From, To int }

// ParseHunks takes a diff apart. If it was cut, so is its last hunk.
func ParseHunks(diff string) (hunks []Hunk) {
	start, end := 0, 0
	for _, line := range ParseDiff(diff) {
		if line.Mark == HunkHeader {
			hunks, start = append(hunks, Hunk{Old: Span{line.Old, line.Old}, New: Span{line.New, line.New}}), end
		}
		end = line.end
		if len(hunks) == 0 || line.Mark == HunkHeader {
			continue
		}
		h := &hunks[len(hunks)-1]
		h.Diff, h.Lines = diff[start:end], append(h.Lines, line)
		if line.Mark == Unchanged || line.Mark == RemovedLine {
			h.Old.To++
		}
		if line.Mark == Unchanged || line.Mark == AddedLine {
			h.New.To++
		}
		if h.Line == 0 && line.IsChange() {
			h.Line = line.New + 1
		}
	}
	return hunks
}

// Before returns the hunk's lines of the old text.
func (h Hunk) Before() []string { return h.side(RemovedLine) }

// After returns the hunk's lines of the new text.
func (h Hunk) After() []string { return h.side(AddedLine) }

func (h Hunk) side(mark byte) (texts []string) {
	for _, line := range h.Lines {
		if line.Mark == Unchanged || line.Mark == mark {
			texts = append(texts, line.Text)
		}
	}
	return texts
}

// Hunks takes a change's diff apart. It returns none of a diff that was cut, since they would not add up to the change.
func (c Change) Hunks() []Hunk {
	hunks, changed := ParseHunks(c.Diff), 0
	for _, h := range hunks {
		for _, line := range h.Lines {
			if line.IsChange() {
				changed++
			}
		}
	}
	if changed < c.Added+c.Removed {
		return nil
	}
	return hunks
}

// Of returns the span's lines of a text.
func (s Span) Of(text string) []string { return splitLines(text)[s.From:s.To] }

// Revert returns new without some of the hunks that lead from old to it, given in their order.
func Revert(old, new string, hunks []Hunk) string {
	var out []string
	a, b, at := splitLines(old), splitLines(new), 0
	for _, h := range hunks {
		out, at = append(append(out, b[at:h.New.From]...), a[h.Old.From:h.Old.To]...), h.New.To
	}
	return strings.Join(append(out, b[at:]...), "")
}
