package tools

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

const blanks = " \t"

// splice replaces text[from:to].
type splice struct {
	from, to int
	with     string
}

// keepFinalNewline has edited end with a newline if text did, unless changing that is the whole edit.
func keepFinalNewline(text, edited string) string {
	if text == "" || edited == "" || strings.TrimSuffix(edited, "\n") == strings.TrimSuffix(text, "\n") {
		return edited
	}
	if !strings.HasSuffix(text, "\n") {
		return strings.TrimSuffix(edited, "\n")
	}
	return strings.TrimSuffix(edited, "\n") + "\n"
}

// places are found as they are needed: a short old can have millions.
type places = iter.Seq[splice]

// maxCounted bounds the count of places in an error.
const maxCounted = 1000

// find returns the places that old stands for, by the strictest reading that finds any. Without all, there must be one.
func find(text, old, new string, all bool) (places, error) {
	new = tabbed(text, old, new)
	found := exact(text, old, new)
	starts := startsOf(found)
	// An exact match that starts inside a line's indentation is a quote with too little of it,
	// and further lines of new need the rest too.
	addsLines := strings.Contains(strings.TrimSuffix(new, "\n"), "\n")
	if (len(starts) == 1 || all) && addsLines && leadingSpace(old) != "" &&
		slices.ContainsFunc(starts, func(at int) bool { return insideIndent(text, at) }) {
		whole := byLines(text, old, new, shifted)
		if len(startsOf(whole)) == len(starts) {
			found = whole
		}
	}
	for _, fit := range []fitter{sameIndent, shifted, retabbed(text, old, new)} {
		if len(starts) == 0 {
			found = byLines(text, old, new, fit)
			starts = startsOf(found)
		}
	}
	switch {
	case len(starts) == 0:
		return nil, miss(text, old, new)
	case len(starts) == 1 || all:
		return found, nil
	}
	var lines []string
	for _, at := range starts[:min(len(starts), 5)] {
		lines = append(lines, strconv.Itoa(1+strings.Count(text[:at], "\n")))
	}
	if len(starts) > len(lines) {
		lines = append(lines, "…")
	}
	count := strconv.Itoa(len(starts))
	if len(starts) > maxCounted {
		count = fmt.Sprint("over ", maxCounted)
	}
	return nil, fmt.Errorf("old matches %s places (lines %s); include neighbouring lines to pick one, or set all",
		count, strings.Join(lines, ", "))
}

func startsOf(found places) (starts []int) {
	for s := range found {
		starts = append(starts, s.from)
		if len(starts) > maxCounted {
			break
		}
	}
	return starts
}

func insideIndent(text string, at int) bool {
	before := strings.TrimRight(text[:at], blanks)
	return len(before) < at && (before == "" || strings.HasSuffix(before, "\n"))
}

// exact has overlapping matches too: they are just as ambiguous.
func exact(text, old, new string) places {
	return func(yield func(splice) bool) {
		for from := 0; from <= len(text); from++ {
			i := strings.Index(text[from:], old)
			from += i
			if i < 0 || !yield(splice{from, from + len(old), new}) {
				return
			}
		}
	}
}

func blank(line string) bool { return strings.Trim(line, blanks) == "" }

// byLines matches old against whole lines, ignoring trailing blanks, and blank lines around it.
func byLines(text, old, new string, fit fitter) places {
	quoted, with := strings.Split(old, "\n"), strings.Split(new, "\n")
	for len(quoted) > 0 && blank(quoted[0]) {
		quoted = quoted[1:]
		if len(with) > 0 && blank(with[0]) {
			with = with[1:]
		}
	}
	for len(quoted) > 0 && blank(quoted[len(quoted)-1]) {
		quoted = quoted[:len(quoted)-1]
		if len(with) > 0 && blank(with[len(with)-1]) {
			with = with[:len(with)-1]
		}
	}
	return func(yield func(splice) bool) {
		if len(quoted) == 0 {
			return
		}
		next := 0
		for line := range strings.SplitSeq(text, "\n") {
			from := next
			next += len(line) + 1
			if strings.Trim(line, blanks) != strings.Trim(quoted[0], blanks) {
				continue
			}
			convert := fit(quoted[0], line)
			if convert == nil {
				continue
			}
			actual := matchingLines(text[from:], quoted, convert)
			if actual == nil {
				continue
			}
			fitted := refit(with, quoted, actual, convert)
			s := splice{from, from + len(strings.Join(actual, "\n")), strings.Join(fitted, "\n")}
			if len(with) == 0 { // whole lines go, with their newline
				s.to = min(s.to+1, len(text))
			}
			if !yield(s) {
				return
			}
		}
	}
}

// matchingLines returns the first lines of text if they are the quoted ones, and otherwise nil.
func matchingLines(text string, quoted []string, convert func(string) string) (actual []string) {
	for line := range strings.SplitSeq(text, "\n") {
		if strings.TrimRight(convert(quoted[len(actual)]), blanks) != strings.TrimRight(line, blanks) {
			break
		}
		actual = append(actual, line)
		if len(actual) == len(quoted) {
			return actual
		}
	}
	return nil
}

// refit converts the lines of new. Those that only repeat the start or end of old stay as the file has them.
func refit(with, quoted, actual []string, convert func(string) string) []string {
	out := slices.Clone(with)
	for i, line := range with {
		if !blank(line) {
			out[i] = convert(line)
		}
	}
	n, head := min(len(with), len(quoted)), 0
	for ; head < n && with[head] == quoted[head]; head++ {
		out[head] = actual[head]
	}
	for back := 1; back <= n-head && with[len(with)-back] == quoted[len(quoted)-back]; back++ {
		out[len(out)-back] = actual[len(actual)-back]
	}
	return out
}
