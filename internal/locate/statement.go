package locate

import (
	"slices"
	"strings"

	"sandpiper/internal/outline"
	"sandpiper/internal/textutil"
)

// Statement is a line of a suspect, with the lines that its brackets run over. Of a block it is only the opening.
type Statement struct {
	First, Last int
	// Lines are what the file had there when the tests ran.
	Lines []string
	// Text quotes it for a model, with the values that it saw.
	Text string
}

var (
	// symptom matches a line that only reports a fault or passes it on. The cause is in what ran before it.
	symptom = textutil.Pattern(`^\s*(?:(?:raise|throw|panic|except|finally|try|pass|break|continue)\b|` +
		`return\b.*\berr\b|` +
		`return;?\s*$|if err != nil|[\s\])};,]*(?:else\W*|catch\b.*)?$)`)
	raising = textutil.Pattern(`^\s*(?:raise|throw|panic)\b`)
)

// longestTarget is the most lines that a model is asked to replace as one.
const longestTarget = 6

// Statements returns those of a suspect that ran, the likeliest first.
func (s *Suspect) Statements() (statements []Statement) {
	for _, line := range s.Lines {
		first, last, ok := s.cause(line.Number)
		if !ok || slices.ContainsFunc(statements, func(st Statement) bool { return st.First == first }) {
			continue
		}
		text := fenced(s.Path, dedent(s.file.Lines[first-1:last]))
		i := slices.IndexFunc(s.Lines, func(l Line) bool { return l.Number == first })
		if i >= 0 && len(s.Lines[i].Values) > 0 {
			text += "\nIt ran with " + listValues(s.Lines[i].Values) + "."
		}
		statements = append(statements, Statement{first, last, s.file.Lines[first-1 : last], text})
	}
	return statements
}

// cause returns the statement that has a line or, if that is a symptom, the nearest above it that ran.
func (s *Suspect) cause(number int) (first, last int, ok bool) {
	for ; number > max(s.headEnd, s.First-1); number = first - 1 {
		first, last = s.statementAround(number)
		ran := slices.ContainsFunc(s.Lines, func(l Line) bool { return first <= l.Number && l.Number <= last })
		if ran && !s.file.IsProse(first) && !symptom().MatchString(s.file.Code[first-1]) {
			return first, last, true
		}
	}
	return 0, 0, false
}

func (s *Suspect) statementAround(number int) (first, last int) {
	open := 0
	first = max(s.headEnd+1, s.First)
	for line := first; line <= s.Last; line++ {
		code := strings.TrimSpace(s.file.Code[line-1])
		open += strings.Count(code, "(") + strings.Count(code, "[")
		open -= strings.Count(code, ")") + strings.Count(code, "]")
		if open > 0 && !strings.HasSuffix(code, "{") {
			continue
		}
		if line >= number && line-first < longestTarget {
			return first, line
		}
		if line >= number {
			break
		}
		first, open = line+1, 0
	}
	return number, number
}

func dedent(lines []string) string {
	margin := outline.Indent(lines[0])
	var out []string
	for _, line := range lines {
		out = append(out, strings.TrimSuffix(strings.TrimPrefix(line, margin), "\r"))
	}
	return strings.Join(out, "\n")
}
