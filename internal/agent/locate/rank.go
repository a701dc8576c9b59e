package locate

import (
	"cmp"
	"context"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sandpiper/internal/agent/intent"
	"sandpiper/internal/ecosystem"
	"sandpiper/internal/text/outline"
	"sandpiper/internal/workspace/index"
)

// A suspect's score is that of its likeliest line, from 0 to 1, plus these for each further clue.
var (
	// stackWeight is for the innermost frame of a failure. Each frame further out gets half as much.
	stackWeight = 0.3
	// wordsWeight is for the index's best match for the words of the failures. It falls with the rank.
	wordsWeight = 0.4
	// calledWeight is for a function that the failing test names.
	calledWeight = 0.1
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

func rank(ctx context.Context, sources *sources, failures []Failure, failing, passing []ecosystem.TestResult) []Suspect {
	r := ranking{sources, map[start]*Suspect{}}
	r.addCoverage(failing, passing)
	r.addStacks(failing)
	r.addWords(ctx, failures)
	for _, s := range r.suspects {
		s.sortLines()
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
			if other.Path == path && other.head == 0 && other.First <= line && line <= other.Last {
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

// addCoverage scores each line by Ochiai's formula, which is highest if all failing tests run it and no passing one does.
func (r ranking) addCoverage(failing, passing []ecosystem.TestResult) {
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

func (r ranking) addStacks(failing []ecosystem.TestResult) {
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

func (s *Suspect) markStack(number int, values []ecosystem.Value) {
	i := slices.IndexFunc(s.Lines, func(line Line) bool { return line.Number == number })
	if i < 0 {
		i, s.Lines = len(s.Lines), append(s.Lines, Line{Number: number})
	}
	s.Lines[i].onStack = true
	if len(s.Lines[i].Values) == 0 {
		s.Lines[i].Values = values
	}
}

// addWords brings in what the failures speak of. That breaks ties, and finds code that should have run and did not.
func (r ranking) addWords(ctx context.Context, failures []Failure) {
	var text, code strings.Builder
	for _, f := range failures[:min(len(failures), 3)] {
		text.WriteString(f.Name + "\n" + f.Code + "\n" + f.Message + "\n")
		code.WriteString(f.Code + "\n")
	}
	spans, _ := r.sources.set.Definitions().Search(ctx, text.String()) // it fails only when cancelled
	seen := map[*Suspect]bool{}
	for _, span := range spans {
		s := r.inSpan(span)
		if s != nil && !seen[s] && len(seen) < 3*mostSuspects {
			s.Score += wordsWeight / (1 + float64(len(seen))/3)
			seen[s] = true
		}
	}
	named := intent.Words(code.String())
	for _, s := range r.suspects {
		if slices.Contains(named, s.ShortName()) {
			s.Score += calledWeight
		}
	}
}

// inSpan is around for the index's spans, which at the top level hold several statements.
func (r ranking) inSpan(span index.Span) *Suspect {
	s := r.around(span.Path, span.First)
	if s != nil && s.head == 0 && len(s.Lines) == 0 {
		s.Last, s.Name = max(s.Last, min(span.Last, len(s.file.Lines))), cmp.Or(span.Name, s.Name)
	}
	return s
}

// ShortName is the suspect's name without that of its class.
func (s *Suspect) ShortName() string { return s.Name[strings.LastIndexByte(s.Name, '.')+1:] }

// sortLines puts first the line that raised, and of equals the one that ran last.
func (s *Suspect) sortLines() {
	weight := func(line Line) float64 {
		if line.onStack {
			return line.Score + stackWeight
		}
		return line.Score
	}
	slices.SortFunc(s.Lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(b.step, a.step), cmp.Compare(b.Number, a.Number))
	})
	if len(s.Lines) > 0 {
		s.Line = s.Lines[0].Number
	}
}

var assignment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:(?:export|const|let|var|static|readonly)\s+)*([\pL_$][\pL\d_$]*)\s*(?::[^=]+)?=(?:[^=>]|$)`)
})

// assigned returns the name that a line gives a value to, or "".
func assigned(code string) string {
	match := assignment().FindStringSubmatch(code)
	if match == nil {
		return ""
	}
	return match[1]
}

// addConstants adds the values, set outside any function of the same file, that the best suspects' lines read.
func (r ranking) addConstants() {
	const users = 5
	for _, user := range r.best(users) {
		constants := constantsOf(user.file)
		for _, line := range user.Lines {
			for _, word := range intent.Words(user.file.Code[line.Number-1]) {
				number, ok := constants.nearest(word, user.First)
				if !ok {
					continue
				}
				s := r.around(user.Path, number)
				score := constantShare * (user.Score - user.Lines[0].Score + line.Score)
				if s != nil && s != user && score > s.Score {
					s.Score, s.UsedBy = score, user.Name
				}
			}
		}
	}
}

// constants has the lines outside any function that set each name.
type constants map[string][]int

func constantsOf(file *outline.File) constants {
	found := constants{}
	for number := 1; number <= len(file.Code); number++ {
		name := assigned(file.Code[number-1])
		if _, inFunction := enclosing(file, number); name != "" && !inFunction {
			found[name] = append(found[name], number)
			number = statementEnd(file, number)
		}
	}
	return found
}

// nearest prefers the last one above the user, which for a method is that of its own class.
func (c constants) nearest(name string, user int) (line int, ok bool) {
	for _, number := range c[name] {
		if !ok || number < user {
			line, ok = number, true
		}
	}
	return line, ok
}
