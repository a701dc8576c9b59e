package locate

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/index"
	"sandpiper/internal/textutil"
)

const (
	// wordedFailures is how many failures lend their words.
	wordedFailures = 3
	// shortWord is the length up to which a word is too common to tie a line to a test.
	shortWord = 6
)

// lacking matches an error that names a class or function which lacks a method, a field or a parameter.
var lacking = textutil.Pattern(`'(\w+)' (?:object )?(?:has no|does not support|is not \w+able)|` +
	`([\w.]+)\(\) (?:got an unexpected|takes|missing)|\(type \*?(\w+) has no|struct literal of type (\w+)|` +
	`arguments in call to ([\w.]+)`)

// addMissing adds what the errors name as lacking something.
func (r ranking) addMissing(ctx context.Context, failures []Failure) {
	added := map[*Suspect]bool{}
	for _, f := range failures {
		match := lacking().FindStringSubmatch(f.Message)
		if match == nil || r.raisedOnPurpose(f) {
			continue
		}
		// It fails only when cancelled.
		spans, _ := r.sources.set.Definitions().Defining(ctx, strings.Join(match[1:], ""))
		for _, span := range spans[:min(len(spans), 2)] {
			s := r.inSpan(span)
			if s != nil && !added[s] {
				s.Score, added[s] = s.Score+missingWeight, true
			}
		}
	}
}

// raisedOnPurpose reports whether an error is the project's own, whatever its words.
func (r ranking) raisedOnPurpose(f Failure) bool {
	stack := f.result.Stack
	if len(stack) == 0 {
		return false
	}
	last := stack[len(stack)-1]
	return r.sources.has(last.Path, last.Line) && raising().MatchString(r.sources.file(last.Path).Code[last.Line-1])
}

// addMatches brings in what the failures speak of. That breaks ties, and finds code that should have run and did not.
func (r ranking) addMatches(ctx context.Context, failures []Failure) {
	var text strings.Builder
	for _, f := range failures[:min(len(failures), wordedFailures)] {
		text.WriteString(f.Name + "\n" + f.Code + "\n" + f.Message + "\n")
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
}

func wordsOf(failures []Failure) map[string]bool {
	words := map[string]bool{}
	for _, f := range failures[:min(len(failures), wordedFailures)] {
		for _, word := range agent.WordsIn(f.Code + " " + f.Message) {
			words[word] = true
		}
	}
	return words
}

// addNames is for a suspect that the tests name, in their code or by their file.
func (s *Suspect) addNames(failures []Failure, words map[string]bool) {
	if words[s.shortName()] {
		s.Score += calledWeight
	}
	isPaired := func(f Failure) bool { return subject(f.Path) == subject(s.Path) }
	if len(s.Lines) > 0 && slices.ContainsFunc(failures, isPaired) {
		s.Score += pairedWeight
	}
}

// subject is a file's name without what marks a test, so that a test and the code that it is for have the same.
func subject(file string) string {
	stem, _, _ := strings.Cut(path.Base(file), ".")
	stem = strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(stem, "test_"), "_test"), "Test")
	return strings.Trim(stem, "_")
}

// inSpan is around for the index's spans, which at the top level hold several statements.
func (r ranking) inSpan(span index.Span) *Suspect {
	file := r.sources.file(span.Path)
	isCode := func(line int) bool { return r.sources.has(span.Path, line) && !file.IsProse(line) }
	if span.Name == "" && !slices.ContainsFunc(numbers(span.First, span.Last), isCode) {
		return nil
	}
	s := r.around(span.Path, span.First)
	if s != nil && s.head == 0 && len(s.Lines) == 0 {
		s.Last, s.Name = max(s.Last, min(span.Last, len(s.file.Lines))), cmp.Or(span.Name, s.Name)
	}
	return s
}
