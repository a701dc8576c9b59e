package index

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sandpiper/internal/textutil"
)

const (
	// gapBytes is the most between two spans that is shown to join them. A second heading and fence cost as much.
	gapBytes = 80
	// maxMisses is how many spans may prove too big before the budget counts as spent.
	maxMisses = 8
	separator = "\n\n"
)

// excerpt is a span with its text. rank is that of the best span in it.
type excerpt struct {
	Span
	rank int
	text string
}

// Quote writes out spans, the best first, as fenced excerpts under their path and lines, within budget bytes.
// Spans that overlap or nearly touch become one, named after the best of them. A span that does not fit is passed
// over, but the best one is cut short instead. read gives a file's text, and is the place to redact it; a file that
// it fails for is left out. shown has a span for each excerpt.
func Quote(read func(path string) (string, error), spans []Span, budget int) (text string, shown []Span) {
	files := map[string][]string{}
	var excerpts []excerpt
	misses := 0
	for rank, span := range spans {
		lines, known := files[span.Path]
		if !known {
			if text, err := read(span.Path); err == nil && text != "" {
				lines = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
			}
			files[span.Path] = lines
		}
		span.First, span.Last = max(span.First, 1), min(span.Last, len(lines))
		if span.First > span.Last {
			continue
		}
		if len(excerpts) == 0 {
			span = shorten(span, lines, budget)
		}
		if with := join(excerpts, excerpt{Span: span, rank: rank}, lines); size(with) <= budget {
			excerpts = with
			continue
		}
		misses++
		if misses == maxMisses {
			break
		}
	}
	slices.SortFunc(excerpts, func(a, b excerpt) int { return cmp.Compare(a.rank, b.rank) })
	var texts []string
	for _, e := range excerpts {
		texts, shown = append(texts, e.text), append(shown, e.Span)
	}
	return strings.Join(texts, separator), shown
}

func size(excerpts []excerpt) int {
	total := -len(separator)
	for _, e := range excerpts {
		total += len(e.text) + len(separator)
	}
	return total
}

// shorten drops lines from the end of a span until it fits, or has only one.
func shorten(span Span, lines []string, budget int) Span {
	for fits := span.First; fits < span.Last; {
		trial := span
		trial.Last = (fits + span.Last + 1) / 2
		if len(render(trial, lines)) <= budget {
			fits = trial.Last
		} else {
			span.Last = trial.Last - 1
		}
	}
	return span
}

// join returns excerpts with one more, which takes in those that it overlaps or nearly touches.
func join(excerpts []excerpt, added excerpt, lines []string) (joined []excerpt) {
	for _, e := range excerpts {
		if e.Path != added.Path || !near(lines, min(e.Last, added.Last), max(e.First, added.First)) {
			joined = append(joined, e)
			continue
		}
		added.First, added.Last = min(e.First, added.First), max(e.Last, added.Last)
		if e.rank < added.rank {
			added.rank, added.Name = e.rank, e.Name
		}
	}
	added.text = render(added.Span, lines)
	return append(joined, added)
}

func near(lines []string, above, below int) bool {
	gap := 0
	for line := above + 1; line < below && gap <= gapBytes; line++ {
		gap += len(lines[line-1]) + 1
	}
	return gap <= gapBytes
}

func render(span Span, lines []string) string {
	heading := fmt.Sprintf("%s, lines %d-%d", printable(span.Path), span.First, span.Last)
	if span.First == span.Last {
		heading = fmt.Sprintf("%s, line %d", printable(span.Path), span.First)
	}
	if span.Name != "" {
		heading += " (" + printable(span.Name) + ")"
	}
	return heading + ":\n" + textutil.CodeBlock("", strings.Join(lines[span.First-1:span.Last], "\n")+"\n")
}

// printable quotes a name that could begin a line or a fence of its own.
func printable(name string) string {
	quoted := strconv.Quote(name)
	if quoted[1:len(quoted)-1] != name || strings.Contains(name, "```") || strings.Contains(name, "~~~") {
		return quoted
	}
	return name
}
