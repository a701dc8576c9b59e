package merge

import (
	"slices"
	"strings"
	"unicode/utf8"

	"sandpiper/internal/workspace"
)

// rejoined is how many pairs of like lines a formatted run may hold by chance, such as the brackets that close wrapped lines.
const rejoined = 6

// pair is a line of old and its like in later.
type pair struct{ old, later int }

// align returns the edits from old to later, with those of a formatter told from the rest.
func align(old, later []string) (edits []edit, moved indents) {
	pairs := likeLines(old, later)
	var from pair
	for i := 0; i < len(pairs); i++ {
		gap := func(to pair) (was, is []string) { return old[from.old:to.old], later[from.later:to.later] }
		if was, is := gap(pairs[i]); !slices.Equal(was, is) {
			end := slices.IndexFunc(pairs[i:min(i+rejoined+1, len(pairs))], func(to pair) bool { return sameCode(gap(to)) })
			i += max(end, 0)
			was, is = gap(pairs[i])
			edits = append(edits, edit{from.old, pairs[i].old, is, end >= 0})
			if first := slices.IndexFunc(was, hasCode); end >= 0 && first >= 0 {
				moved = append(moved, indent{from.old + first, indentOf(was[first]), indentOf(is[slices.IndexFunc(is, hasCode)])})
			}
		}
		at := pairs[i]
		if at.old == len(old) {
			break
		}
		moved = append(moved, indent{at.old, indentOf(old[at.old]), indentOf(later[at.later])})
		if old[at.old] != later[at.later] {
			edits = append(edits, edit{at.old, at.old + 1, later[at.later : at.later+1], true})
		}
		from = pair{at.old + 1, at.later + 1}
	}
	return edits, moved
}

// likeLines pairs the lines that have the same code, and last the two ends.
func likeLines(old, later []string) (pairs []pair) {
	oldCode, oldAt := codeLines(old)
	laterCode, laterAt := codeLines(later)
	var i, j int
	pairUpTo := func(end int) {
		for ; i < end; i, j = i+1, j+1 {
			pairs = append(pairs, pair{oldAt[i], laterAt[j]})
		}
	}
	for _, d := range workspace.LineEdits(oldCode, laterCode) {
		pairUpTo(d.Start)
		i, j = d.End, d.ReplEnd
	}
	pairUpTo(len(oldAt))
	return append(pairs, pair{len(old), len(later)})
}

func hasCode(line string) bool { return strings.TrimSpace(line) != "" }

// codeLines returns the code of the lines that have any, and their indexes.
func codeLines(lines []string) (code []string, at []int) {
	for i, line := range lines {
		if hasCode(line) {
			code, at = append(code, lineCode(line)), append(at, i)
		}
	}
	return code, at
}

func lineCode(line string) string { return strings.TrimRight(essence(line, ""), ",;") }

// sameCode reports whether two runs of lines differ only in layout. Wrapping a line may bring brackets and commas with it.
func sameCode(a, b []string) bool {
	codeA, _ := codeLines(a)
	codeB, _ := codeLines(b)
	if len(codeA) == len(codeB) || len(codeA) == 0 || len(codeB) == 0 {
		return slices.Equal(codeA, codeB)
	}
	const ofWrapping = `(),;\`
	return essence(strings.Join(a, ""), ofWrapping) == essence(strings.Join(b, ""), ofWrapping)
}

// essence drops what a formatter may change: the kind of quotes, and outside them, the given marks and all space that parts no words.
func essence(text, marks string) string {
	var out []byte
	var quote byte
	parted := false
	for _, c := range []byte(text) {
		switch {
		case c == '\n' || c == '\r':
			quote, parted = 0, true
			continue
		case c == quote:
			quote, c = 0, '"'
		case quote != 0:
		case c == '"' || c == '\'':
			quote, c = c, '"'
		case c == ' ' || c == '\t' || strings.IndexByte(marks, c) >= 0:
			parted = true
			continue
		case parted && len(out) > 0 && inWord(out[len(out)-1]) && inWord(c):
			out = append(out, ' ')
		}
		out, parted = append(out, c), false
	}
	return string(out)
}

func inWord(c byte) bool {
	return c >= utf8.RuneSelf || c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// indent is how a line of the base was indented, and how it is now.
type indent struct {
	line    int
	was, is string
}

// indents are in the order of their lines.
type indents []indent

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// fit indents lines that are to stand from from up to to, as the lines there and next to them now are.
// It fails where that is in doubt, since indentation may carry meaning.
func (all indents) fit(lines []string, from, to int) (fitted []string, ok bool) {
	byLine := func(in indent, line int) int { return in.line - line }
	first, _ := slices.BinarySearchFunc(all, from, byLine)
	last, _ := slices.BinarySearchFunc(all, to, byLine)
	near := all[max(first-1, 0):min(last+1, len(all))]
	if !slices.ContainsFunc(near, func(in indent) bool { return in.was != in.is }) {
		return lines, true
	}
	for _, line := range lines {
		if hasCode(line) {
			was := indentOf(line)
			found := all[first:last].became(was)
			for _, wider := range []indents{near, all} {
				if len(found) == 0 {
					found = wider.became(was)
				}
			}
			if len(found) != 1 {
				return nil, false
			}
			line = found[0] + line[len(was):]
		}
		fitted = append(fitted, line)
	}
	return fitted, true
}

// became returns what one indentation has turned into: at most two answers, since two already leave it in doubt.
func (all indents) became(was string) (found []string) {
	for _, in := range all {
		if in.was == was && !slices.Contains(found, in.is) {
			if found = append(found, in.is); len(found) == 2 {
				break
			}
		}
	}
	return found
}
