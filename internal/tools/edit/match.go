package edit

import (
	"fmt"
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

// keepingFinalNewline applies the splice. The text ends with a newline afterwards if it did before,
// unless changing that is all that the splice does.
func (s splice) keepingFinalNewline(text string) string {
	edited := text[:s.from] + s.with + text[s.to:]
	if text == "" || edited == "" || strings.TrimSuffix(edited, "\n") == strings.TrimSuffix(text, "\n") {
		return edited
	}
	if !strings.HasSuffix(text, "\n") {
		return strings.TrimSuffix(edited, "\n")
	}
	return strings.TrimSuffix(edited, "\n") + "\n"
}

// find returns the one place that old stands for, by the strictest reading that finds any.
func find(text, old, new string) (splice, error) {
	found := exact(text, old, new)
	// An exact match that starts inside a line's indentation is a quote with too little of it,
	// and further lines of new need the rest too.
	if len(found) == 1 && strings.Contains(strings.TrimSuffix(new, "\n"), "\n") && old != strings.TrimLeft(old, blanks) {
		lead := text[strings.LastIndexByte(text[:found[0].from], '\n')+1 : found[0].from]
		if lead != "" && strings.Trim(lead, blanks) == "" {
			if whole := byLines(text, old, new, shifted); len(whole) == 1 {
				found = whole
			}
		}
	}
	for _, fit := range []fitter{sameIndent, shifted, retabbed} {
		if len(found) == 0 {
			found = byLines(text, old, new, fit)
		}
	}
	switch len(found) {
	case 0:
		return splice{}, miss(text, old, new)
	case 1:
		return found[0], nil
	}
	var lines []string
	for _, s := range found[:min(len(found), 5)] {
		lines = append(lines, strconv.Itoa(1+strings.Count(text[:s.from], "\n")))
	}
	if len(found) > len(lines) {
		lines = append(lines, "…")
	}
	return splice{}, fmt.Errorf("old matches %d places (lines %s); include neighbouring lines to pick one", len(found), strings.Join(lines, ", "))
}

// exact counts overlapping matches too: they are just as ambiguous.
func exact(text, old, new string) (found []splice) {
	for from := 0; from <= len(text); from++ {
		i := strings.Index(text[from:], old)
		if i < 0 {
			break
		}
		from += i
		found = append(found, splice{from, from + len(old), new})
	}
	return found
}

// A fitter gets the first line of old and the line of the file that it may stand for, and returns
// how a line of the model's becomes a line of the file's. That must then hold for every line of old.
type fitter func(quoted, actual string) func(line string) string

func sameIndent(_, _ string) func(string) string {
	return func(line string) string { return line }
}

func shifted(quoted, actual string) func(string) string {
	from, to := indent(quoted), indent(actual)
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

// retabbed reads spaces as tabs, or the reverse, at the width that the first line implies, else four.
func retabbed(quoted, actual string) func(string) string {
	from, to := indent(quoted), indent(actual)
	if strings.Contains(from, "\t") {
		return retab("\t", strings.Repeat(" ", max(1, len(to)/len(from))))
	}
	if to != "" {
		return retab(strings.Repeat(" ", max(1, len(from)/len(to))), "\t")
	}
	return retab("    ", "\t")
}

func retab(from, to string) func(string) string {
	return func(line string) string {
		lead := indent(line)
		return strings.ReplaceAll(lead, from, to) + line[len(lead):]
	}
}

func indent(line string) string { return line[:len(line)-len(strings.TrimLeft(line, blanks))] }

func blank(line string) bool { return strings.Trim(line, blanks) == "" }

// byLines matches old against whole lines, ignoring trailing blanks, and blank lines around it.
func byLines(text, old, new string, fit fitter) (found []splice) {
	lines, quoted, with := strings.Split(text, "\n"), strings.Split(old, "\n"), strings.Split(new, "\n")
	for len(quoted) > 0 && blank(quoted[0]) {
		if quoted = quoted[1:]; len(with) > 0 && blank(with[0]) {
			with = with[1:]
		}
	}
	for len(quoted) > 0 && blank(quoted[len(quoted)-1]) {
		if quoted = quoted[:len(quoted)-1]; len(with) > 0 && blank(with[len(with)-1]) {
			with = with[:len(with)-1]
		}
	}
	if len(quoted) == 0 {
		return nil
	}
	for i, from := 0, 0; i+len(quoted) <= len(lines); i, from = i+1, from+len(lines[i])+1 {
		if strings.Trim(lines[i], blanks) != strings.Trim(quoted[0], blanks) {
			continue
		}
		actual, convert := lines[i:i+len(quoted)], fit(quoted[0], lines[i])
		if !slices.EqualFunc(quoted, actual, func(q, a string) bool {
			return strings.TrimRight(convert(q), blanks) == strings.TrimRight(a, blanks)
		}) {
			continue
		}
		s := splice{from, from + len(strings.Join(actual, "\n")), strings.Join(refit(with, quoted, actual, convert), "\n")}
		if len(with) == 0 { // whole lines go, with their newline
			s.to = min(s.to+1, len(text))
		}
		found = append(found, s)
	}
	return found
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
