package locate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/index"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

// BriefBytes is the most that a brief about a failing test takes.
const BriefBytes = 8000

// valuesBytes bounds the values of one suspect.
const valuesBytes = 500

// Brief puts the first failure and the code of the likeliest suspects into budget bytes.
func (e Evidence) Brief(budget int) (text string, shown []index.Span) {
	if len(e.Failures) == 0 {
		return "", nil
	}
	failure := e.Leading()
	parts := []string{failure.Text(e.Check)}
	if others := e.besides(failure); others != "" {
		parts = append(parts, others)
	}
	if len(e.Suspects) == 0 {
		return strings.Join(parts, "\n\n"), nil
	}
	best := &e.Suspects[0]
	values := best.Excerpt(best.Line, budget/4, budget/4).Values()
	if values != "" {
		values = fmt.Sprintf("In that test, the lines of %s saw these values:\n%s", best.Label(), values)
	}
	const lead = "The code that is likeliest to hold the fault, the best guess first:"
	room := budget - len(strings.Join(slices.Concat(parts, []string{lead, "", values}), "\n\n"))
	code, shown := index.Quote(e.sources.text, e.spans(room), room)
	return strings.TrimSpace(strings.Join(append(parts, lead, code, values), "\n\n")), shown
}

// Leading is the failure that Brief quotes: one that ran the best suspect.
func (e Evidence) Leading() Failure {
	if len(e.Suspects) == 0 {
		return e.Failures[0]
	}
	return e.FailureOf(&e.Suspects[0])
}

func (e Evidence) besides(quoted Failure) string {
	var names []string
	for _, f := range e.Failures {
		if f.Name != "" && f.Name != quoted.Name && len(names) < 2 {
			names = append(names, tools.Clip(f.Name, 100))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("In all %s fail, among them %s.", textutil.Count(e.FailureCount, "test"),
		strings.Join(names, " and "))
}

// spans shares the room out: the best suspect gets the most, and a long function's later windows wait their turn.
func (e Evidence) spans(room int) (spans []index.Span) {
	type ranked struct {
		Excerpt
		score float64
	}
	var excerpts []ranked
	for i := range e.Suspects {
		s := &e.Suspects[i]
		share := room / 7
		if i == 0 {
			share = room / 4
		}
		for n, excerpt := range s.excerpts(share) {
			excerpts = append(excerpts, ranked{excerpt, s.Score * (1 - 0.15*float64(n))})
		}
	}
	slices.SortStableFunc(excerpts, func(a, b ranked) int { return cmp.Compare(b.score, a.score) })
	for i, excerpt := range excerpts {
		own := excerpt.spans()
		// The heading of a span names its function. Only the best is worth a signature too.
		if i > 0 && !excerpt.Whole && len(own) > 1 && own[len(own)-1].First <= excerpt.head {
			own = own[:len(own)-1]
		}
		spans = append(spans, own...)
	}
	return spans
}

// spans has one for each run of shown lines, with a line more on each side. The signature's comes last.
func (e Excerpt) spans() (spans []index.Span) {
	for i, line := range e.Shown {
		if i == 0 || line != e.Shown[i-1]+1 {
			spans = append(spans, index.Span{Path: e.Path, Name: e.Name, First: max(line-1, 1)})
		}
		spans[len(spans)-1].Last = line + 1
	}
	slices.Reverse(spans)
	return spans
}

// Label names a suspect by its name and its file.
func (s *Suspect) Label() string {
	if s.Name == "" {
		return s.Path
	}
	return s.Name + " in " + s.Path
}

// Text quotes the excerpt for a model.
func (e Excerpt) Text() string { return fenced(e.Path, e.Code()) }

// Values lists what the likeliest shown lines saw, in the order of the code. It is empty where nothing was recorded.
func (e Excerpt) Values() string {
	rows, room := map[int]string{}, valuesBytes
	for _, line := range e.Lines {
		row := tools.Clip(strings.TrimSpace(e.file.Lines[line.Number-1]), 100) + "  →  " + listValues(line.Values)
		if len(line.Values) > 0 && slices.Contains(e.Shown, line.Number) && len(row) <= room {
			rows[line.Number], room = row, room-len(row)
		}
	}
	var text []string
	for _, number := range e.Shown {
		text = append(text, rows[number])
	}
	if len(rows) == 0 {
		return ""
	}
	return textutil.CodeBlock("", textutil.JoinLines(text...))
}
