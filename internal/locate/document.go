package locate

import (
	"fmt"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
)

// How much of the evidence a person is shown.
const (
	shownFailures = 3
	shownSuspects = 5
	excerptBytes  = 700
)

// Document is the evidence for a person to read.
func (e Evidence) Document() conversation.Document {
	doc := conversation.Document{Title: "Why " + e.Check + " fails"}
	if e.Passed {
		return conversation.Document{
			Title: e.Check + " passes",
			Body:  []conversation.Section{{Text: "No test fails, so there is nothing to explain."}},
		}
	}
	for _, f := range e.Failures[:min(len(e.Failures), shownFailures)] {
		doc.Body = append(doc.Body, e.failureSection(f))
	}
	if more := e.FailureCount - shownFailures; more > 0 {
		doc.Body = append(doc.Body, conversation.Section{Text: "And " + textutil.Count(more, "more failure") + "."})
	}
	for i := range e.Suspects[:min(len(e.Suspects), shownSuspects)] {
		doc.Body = append(doc.Body, e.suspectSection(i))
	}
	notes := e.Notes
	if len(e.Suspects) == 0 {
		notes = append([]string{"The failure points at none of the project's source."}, notes...)
	}
	if len(notes) > 0 {
		doc.Body = append(doc.Body, conversation.Section{Heading: "Notes", Text: strings.Join(notes, "\n")})
	}
	return doc
}

func (e Evidence) failureSection(f Failure) conversation.Section {
	section := conversation.Section{Heading: "The check failed", Text: f.Message}
	if f.Name != "" {
		section.Heading = "Failed: " + f.Name
	}
	if f.Path != "" {
		file := e.sources.file(f.Path)
		section.Text = textutil.JoinLines(fmt.Sprintf("%s:%d", f.Path, f.Line), f.Message)
		lines := numbers(f.Line, min(statementEnd(file, f.Line), f.Line+5))
		section.Code, section.Language = quote(f.Path, file, lines), f.Path
		section.Excerpt = &conversation.Excerpt{First: f.Line, Remarks: map[int]string{f.Line: listValues(f.Values)}}
	}
	return section
}

func (e Evidence) suspectSection(i int) conversation.Section {
	s := &e.Suspects[i]
	span := s.Excerpt(s.Line, excerptBytes, excerptBytes).around(s.Line)
	excerpt := &conversation.Excerpt{First: span[0], Marked: []int{s.Line}, Remarks: map[int]string{}}
	for _, line := range s.Lines {
		if line.Score >= s.Lines[0].Score || line.Number == s.Line {
			excerpt.Remarks[line.Number] = listValues(line.Values)
		}
	}
	return conversation.Section{
		Heading: e.Suspects[i].Title(i + 1), Text: e.reason(s),
		Code: quote(s.Path, s.file, span), Language: s.Path, Excerpt: excerpt,
	}
}

// around returns the run of shown lines that has a line, or else the last.
func (e Excerpt) around(line int) []int {
	from := 0
	for i := 1; i < len(e.Shown); i++ {
		if e.Shown[i] == e.Shown[i-1]+1 {
			continue
		}
		if e.Shown[i-1] >= line {
			return e.Shown[from:i]
		}
		from = i
	}
	return e.Shown[from:]
}

// Title names a suspect with its rank and its place.
func (s *Suspect) Title(rank int) string {
	return strings.TrimSpace(fmt.Sprintf("%d. %s:%d %s", rank, s.Path, s.Line, s.Name))
}

func (e Evidence) reason(s *Suspect) string {
	var reasons []string
	if len(s.Lines) > 0 && s.Lines[0].Failing > 0 {
		line := s.Lines[0]
		reason := fmt.Sprintf("Line %d ran in %s", line.Number, textutil.Count(line.Failing, "failing test"))
		if e.TracedPassing > 0 {
			reason += fmt.Sprintf(", and in %d of %d passing ones", line.Passing, e.TracedPassing)
		}
		reasons = append(reasons, reason+".")
	}
	if s.OnStack {
		reasons = append(reasons, "It is on the stack of a failure.")
	}
	if s.UsedBy != "" {
		reasons = append(reasons, "It is read by "+s.UsedBy+".")
	}
	if len(reasons) == 0 {
		return "It shares words with the failing test."
	}
	return strings.Join(reasons, " ")
}
