package tools

import (
	"cmp"
	"strings"
	"sync"
)

// usualStep is how many spaces a level has where nothing shows it.
const usualStep = 4

// A fitter gets the first line of old and the line of the file that it may stand for, and returns how a line
// of the model's becomes a line of the file's, or nil. That must then hold for every line of old.
type fitter func(quoted, actual string) func(line string) string

func sameIndent(_, _ string) func(string) string {
	return func(line string) string { return line }
}

// shifted moves every line by the same amount. It leaves spaces that stand for tabs, and the reverse, to retabbed.
func shifted(quoted, actual string) func(string) string {
	from, to := leadingSpace(quoted), leadingSpace(actual)
	if from != "" && to != "" && from[0] != to[0] {
		return nil
	}
	for from != "" && to != "" && from[len(from)-1] == to[len(to)-1] {
		from, to = from[:len(from)-1], to[:len(to)-1]
	}
	return func(line string) string {
		if rest, ok := strings.CutPrefix(line, from); ok {
			return to + rest
		}
		return strings.TrimLeft(line, blanks)
	}
}

// retabbed reads spaces as tabs, or the reverse, and then shifts the lines. The width of a tab is the step
// of the side that has spaces, or else what the first line implies.
func retabbed(text, old, new string) fitter {
	fileStep := sync.OnceValue(func() int { return step(text) })
	quotedStep, quotesTabs := cmp.Or(step(old), step(new)), hasLineStarting(old, "\t")
	return func(quoted, actual string) func(string) string {
		var convert func(string) string
		if quotesTabs {
			convert = retab("\t", spaces(fileStep(), impliedStep(actual, quoted)))
		} else {
			convert = retab(spaces(quotedStep, impliedStep(quoted, actual)), "\t")
		}
		shift := shifted(convert(quoted), actual)
		if shift == nil {
			return nil
		}
		return func(line string) string { return shift(convert(line)) }
	}
}

// tabbed gives new the tabs of a file that has no other indentation, when old has none that could show the difference.
// Spaces in what may be a string of several lines are content, and stay.
func tabbed(text, old, new string) string {
	isIndented := hasLineStarting(old, "  ") || hasLineStarting(old+"\n"+new, "\t")
	hasString := strings.Contains(new, "`") || strings.Contains(new, `"""`)
	if isIndented || hasString || !hasLineStarting(text, "\t") || hasLineStarting(text, "  ") {
		return new
	}
	width := step(new)
	if width%usualStep == 0 {
		width = usualStep // the first line may start anywhere, so a larger step can be several levels
	}
	convert, lines := retab(spaces(width), "\t"), strings.Split(new, "\n")
	for i, line := range lines {
		lines[i] = convert(line)
	}
	return strings.Join(lines, "\n")
}

// step is the commonest number of spaces by which a line is deeper than the one before, or 0.
func step(text string) (commonest int) {
	counts, previous := map[int]int{}, -1
	for line := range strings.SplitSeq(text, "\n") {
		if blank(line) {
			continue
		}
		depth := len(line) - len(strings.TrimLeft(line, " "))
		deeper := depth - previous
		if previous >= 0 && deeper > 1 { // one space only lines up a comment's stars
			counts[deeper]++
			if counts[deeper] > counts[commonest] || counts[deeper] == counts[commonest] && deeper < commonest {
				commonest = deeper
			}
		}
		previous = depth
	}
	return commonest
}

// impliedStep is how many spaces of one line stand for a tab of the other, or 0.
func impliedStep(withSpaces, withTabs string) int {
	tabs := strings.Count(leadingSpace(withTabs), "\t")
	if tabs == 0 {
		return 0
	}
	return len(leadingSpace(withSpaces)) / tabs
}

// spaces returns one level of indentation, of the first width that is known.
func spaces(widths ...int) string { return strings.Repeat(" ", cmp.Or(cmp.Or(widths...), usualStep)) }

func retab(from, to string) func(string) string {
	return func(line string) string {
		lead := leadingSpace(line)
		return strings.ReplaceAll(lead, from, to) + line[len(lead):]
	}
}

func hasLineStarting(text, start string) bool {
	return strings.HasPrefix(text, start) || strings.Contains(text, "\n"+start)
}

func leadingSpace(line string) string { return line[:len(line)-len(strings.TrimLeft(line, blanks))] }
