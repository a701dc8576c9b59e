package locate

import (
	"cmp"
	"slices"
	"strings"

	"sandpiper/internal/outline"
	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

const (
	// longProse is the size from which a docstring gives way to code.
	longProse = 240
	// mostWindows bounds the excerpts of one long function.
	mostWindows = 4
	valueBytes  = 80
)

// Excerpt is the lines of a suspect that are shown together, ascending.
type Excerpt struct {
	*Suspect
	Shown []int
	// Whole is set if no code of the suspect is left out.
	Whole bool
}

// Excerpt returns all of a suspect if that fits in budget bytes, without its docstring if need be.
// Of a longer one it returns a window around a line, under the signature.
func (s *Suspect) Excerpt(line, budget, windowBytes int) Excerpt {
	all := numbers(s.First, s.Last)
	if size(s.file, all) <= budget {
		return Excerpt{s, all, true}
	}
	code := withoutLongProse(s.file, all)
	if len(code) == 0 {
		code = all
	}
	if size(s.file, code) <= budget {
		return Excerpt{s, code, true}
	}
	return Excerpt{Suspect: s, Shown: s.window(code, line, windowBytes)}
}

// excerpts returns a few of budget bytes that between them have the likeliest lines, the best first.
func (s *Suspect) excerpts(budget int) (excerpts []Excerpt) {
	for _, centre := range s.likeliest() {
		isShown := func(e Excerpt) bool { return e.Whole || slices.Contains(e.Shown, centre) }
		if len(excerpts) < mostWindows && !slices.ContainsFunc(excerpts, isShown) {
			excerpts = append(excerpts, s.Excerpt(centre, budget, budget))
		}
	}
	return excerpts
}

// likeliest returns the suspect's line, and the others that are nearly as likely.
func (s *Suspect) likeliest() []int {
	numbers := []int{s.Line}
	for _, line := range s.Lines {
		if line.Number != s.Line && line.Score >= 0.7*s.Lines[0].Score {
			numbers = append(numbers, line.Number)
		}
	}
	return numbers
}

// window grows around a line, towards the side with the likelier lines. A wrong value is made before it does harm,
// so with equal sides it grows upwards twice as fast.
func (s *Suspect) window(code []int, centre, budget int) []int {
	var head []int
	if s.head > 0 {
		head = numbers(s.head, s.headEnd)
	}
	if size(s.file, head) > budget/4 {
		head = head[:1]
	}
	at, _ := slices.BinarySearch(code, centre)
	from := min(at, len(code)-1)
	to := from + 1
	for room := budget - size(s.file, head) - size(s.file, code[from:to]); from > 0 || to < len(code); {
		above := s.weight(code[max(from-5, 0):from]) / float64(at-from+1)
		below := s.weight(code[to:min(to+5, len(code))]) / float64(2*(to-at-1)+1)
		next := to
		if to == len(code) || from > 0 && above >= below {
			next = from - 1
		}
		room -= size(s.file, code[next:next+1])
		if room < 0 {
			break
		}
		from, to = min(from, next), max(to, next+1)
	}
	from = s.statementStart(code, from, at)
	shown := slices.Concat(head, code[from:to])
	slices.Sort(shown)
	return slices.Compact(shown)
}

// statementStart moves the top of a window down, short of limit, past the tail of a statement that began above it.
func (s *Suspect) statementStart(code []int, from, limit int) int {
	const mostLines = 8
	start, open := from, 0
	for i := from; i < min(limit, from+mostLines); i++ {
		open += outline.OpenBrackets(s.file.Code[code[i]-1])
		if open < 0 || i == start && strings.TrimSpace(s.file.Lines[code[i]-1]) == "" {
			start, open = i+1, 0
		}
	}
	return start
}

// weight says how much some lines are worth showing. One that no failing test ran is still worth a little.
func (s *Suspect) weight(lines []int) float64 {
	best := 0.0
	for _, line := range s.Lines {
		if slices.Contains(lines, line.Number) {
			best = max(best, line.Score)
		}
	}
	return 0.2 + best
}

func withoutLongProse(file *outline.File, lines []int) (kept []int) {
	for len(lines) > 0 {
		end := slices.IndexFunc(lines, func(line int) bool { return !file.IsProse(line) })
		if end < 0 {
			end = len(lines)
		}
		run := lines[:max(end, 1)]
		// A string that is an argument or a value is code.
		isDocstring := run[0] == 1 || strings.HasSuffix(strings.TrimSpace(file.Code[run[0]-2]), ":") || len(kept) == 0
		if end == 0 || !isDocstring || size(file, run) < longProse {
			kept = append(kept, run...)
		}
		lines = lines[len(run):]
	}
	return kept
}

// Code is the excerpt's text. A comment of three dots stands for code that is left out.
func (e Excerpt) Code() string {
	code := quote(e.Path, e.file, e.Shown)
	if last := e.Shown[len(e.Shown)-1]; !e.Whole && last < e.Last {
		code += "\n" + gap(e.Path, e.file.Lines[last-1])
	}
	return code
}

func quote(path string, file *outline.File, lines []int) string {
	var text []string
	isCode := func(line int) bool { return !file.IsProse(line) }
	for i, line := range lines {
		if i > 0 && slices.ContainsFunc(numbers(lines[i-1]+1, line-1), isCode) {
			text = append(text, gap(path, file.Lines[line-1]))
		}
		text = append(text, strings.TrimRight(file.Lines[line-1], "\r"))
	}
	return strings.Join(text, "\n")
}

func gap(file, beside string) string {
	return outline.Indent(beside) + cmp.Or(outline.LineComment(file), "//") + " ..."
}

func fenced(file, code string) string {
	return textutil.CodeBlock(cmp.Or(outline.Labels(file)...), code)
}

func listValues(values []project.Value) string {
	var each []string
	for _, value := range values {
		text := tools.Clip(strings.Join(strings.Fields(value.Text), " "), valueBytes)
		switch value.Name {
		case "return", "yield", "raise":
			each = append(each, value.Name+"s "+text)
		default:
			each = append(each, value.Name+" = "+text)
		}
	}
	return strings.Join(each, ", ")
}

func numbers(first, last int) (lines []int) {
	for line := first; line <= last; line++ {
		lines = append(lines, line)
	}
	return lines
}

func size(file *outline.File, lines []int) (bytes int) {
	for _, line := range lines {
		bytes += len(file.Lines[line-1]) + 1
	}
	return bytes
}
