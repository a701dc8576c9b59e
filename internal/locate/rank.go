package locate

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/index"
	"sandpiper/internal/project"
)

// A suspect's score is that of its likeliest line, from 0 to 1, plus these for each further clue.
const (
	// stackWeight is for the innermost frame of a failure. Each frame further out gets half as much.
	stackWeight = 0.3
	// wordsWeight is for the index's best match for the words of the failures. It falls with the rank.
	wordsWeight = 0.4
	// calledWeight is for a function that the failing test names.
	calledWeight = 0.1
	// missingWeight is for a definition that an error names as lacking something. No test can have run what it lacks.
	missingWeight = 0.8
	// pairedWeight is for code that ran, in the file that the test's file is named after.
	pairedWeight = 0.2
	// constantShare is how much of a function's score goes to a constant that it reads. Loading runs that, and no test.
	constantShare = 0.75
)

// ranking gathers the clues for each definition.
type ranking struct {
	sources  *sources
	suspects map[start]*Suspect
}

type start struct {
	path string
	line int
}

func rank(ctx context.Context, sources *sources, failures []Failure, failing, passing []project.TestResult) []Suspect {
	r := ranking{sources, map[start]*Suspect{}}
	r.addCoverage(failing, passing)
	r.addStacks(failing)
	r.addMissing(ctx, failures)
	r.addMatches(ctx, failures)
	words := wordsOf(failures)
	for _, s := range r.suspects {
		s.addNames(failures, words)
		s.sortLines(words)
	}
	r.addConstants()
	var ranked []Suspect
	for _, s := range r.best(mostSuspects) {
		s.Score = round(s.Score)
		ranked = append(ranked, *s)
	}
	return ranked
}

func round(score float64) float64 { return math.Round(score*1000) / 1000 }

func (r ranking) best(count int) []*Suspect {
	sorted := slices.SortedFunc(maps.Values(r.suspects), func(a, b *Suspect) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Path, b.Path), cmp.Compare(a.First, b.First))
	})
	return sorted[:min(len(sorted), count)]
}

// around returns the suspect that holds a line, and makes it if need be. It is nil outside the project's source.
func (r ranking) around(path string, line int) *Suspect {
	if !index.IsSource(path) || !r.sources.has(path, line) {
		return nil
	}
	file := r.sources.file(path)
	s := &Suspect{Path: path, Line: line, First: line, Last: statementEnd(file, line), file: file}
	if d, ok := enclosing(file, line); ok {
		s.Name, s.First, s.Last, s.head, s.headEnd = d.Name, d.First, d.Last, d.Head, d.HeadEnd
	} else {
		for _, other := range r.suspects {
			if other.Path == path && other.head == 0 && len(other.Lines) > 0 && other.First <= line &&
				line <= other.Last {
				return other
			}
		}
		s.Name = assigned(file.Code[line-1])
	}
	key := start{path, s.First}
	if r.suspects[key] == nil {
		r.suspects[key] = s
	}
	return r.suspects[key]
}

// addCoverage scores each line by Ochiai's formula, which is highest if all failing tests run it and no passing one
// does.
func (r ranking) addCoverage(failing, passing []project.TestResult) {
	lines, traced := map[start]*Line{}, 0
	for _, test := range failing {
		if test.Covered != nil {
			traced++
		}
		for path, numbers := range test.Covered {
			for _, number := range numbers {
				key := start{path, number}
				lines[key] = cmp.Or(lines[key], &Line{Number: number})
				lines[key].Failing++
			}
		}
		for i, step := range test.Steps {
			line := lines[start{step.Path, step.Line}]
			if line != nil && line.step == 0 {
				line.step, line.Values = i+1, step.Values
			}
		}
	}
	for _, test := range passing {
		for path, numbers := range test.Covered {
			for _, number := range numbers {
				if line := lines[start{path, number}]; line != nil {
					line.Passing++
				}
			}
		}
	}
	inOrder := func(a, b start) int { return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.line, b.line)) }
	for _, key := range slices.SortedFunc(maps.Keys(lines), inOrder) {
		line, s := lines[key], r.around(key.path, key.line)
		if s == nil {
			continue
		}
		line.Score = round(float64(line.Failing) / math.Sqrt(float64(traced*(line.Failing+line.Passing))))
		line.Values = r.sources.values(line.Values)
		s.Lines, s.Score = append(s.Lines, *line), max(s.Score, line.Score)
	}
}

func (r ranking) addStacks(failing []project.TestResult) {
	weights := map[*Suspect]float64{}
	for _, test := range failing {
		weight := stackWeight
		if test.Covered == nil {
			weight += 1 / float64(len(failing)) // it stands in for coverage too
		}
		for _, frame := range slices.Backward(test.Stack) {
			s := r.around(frame.Path, frame.Line)
			if s == nil {
				continue
			}
			s.OnStack, weights[s] = true, max(weights[s], weight)
			s.markStack(frame.Line, r.sources.values(frame.Values))
			weight /= 2
		}
	}
	for s, weight := range weights {
		s.Score += weight
	}
}

func (s *Suspect) markStack(number int, values []project.Value) {
	i := slices.IndexFunc(s.Lines, func(line Line) bool { return line.Number == number })
	if i < 0 {
		i, s.Lines = len(s.Lines), append(s.Lines, Line{Number: number})
	}
	s.Lines[i].onStack = true
	if len(s.Lines[i].Values) == 0 {
		s.Lines[i].Values = values
	}
}

// shortName is the suspect's name without that of its class.
func (s *Suspect) shortName() string { return s.Name[strings.LastIndexByte(s.Name, '.')+1:] }

// sortLines puts first the line that raised, then one that has the test's words, and of equals the one that ran last.
func (s *Suspect) sortLines(words map[string]bool) {
	weights := map[int]float64{}
	for _, line := range s.Lines {
		weights[line.Number] = line.Score
		if line.onStack {
			weights[line.Number] += stackWeight
		}
		shared := slices.DeleteFunc(agent.WordsIn(s.file.Lines[line.Number-1]), func(word string) bool {
			return len(word) <= shortWord || !words[word] || line.Number <= s.headEnd
		})
		weights[line.Number] += calledWeight / 2 * float64(min(len(shared), 2))
	}
	slices.SortFunc(s.Lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(weights[b.Number], weights[a.Number]), cmp.Compare(b.step, a.step),
			cmp.Compare(b.Number, a.Number))
	})
	if len(s.Lines) > 0 {
		s.Line = s.Lines[0].Number
	}
}
