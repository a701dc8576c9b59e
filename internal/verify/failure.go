package verify

import (
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

const (
	// failureBytes bounds the failures that the model gets at once. It can run the check itself for more.
	failureBytes = 5000
	mostFrames   = 6
	mostNamed    = 6
)

// Failure is a test that failed, a file that could not be loaded, or the output of a check that reports neither.
type Failure struct {
	// Name tells the same failure again in another run.
	Name string
	// Reported is set if a test runner gave that name, and IsTest if it is the name of a test that ran.
	Reported, IsTest bool
	// Message is the assertion or error alone, and Text all that the model gets.
	Message, Text string
	// Limit is set if the failure comes from a limit of the sandbox, as in "the sandbox has no network".
	Limit string
}

var (
	trouble = textutil.Pattern(`(?i)\b(?:fail\w*|\w*error|panic\w*|traceback|exception|assert\w*|undefined|` +
		`warn)\b|^\S+:\d+:`)
	buildError = textutil.Pattern(`^\S+:\d+(?::\d+)?: (?:fatal )?error|^\S+\.go:\d+:\d+: |^(?:Sorry: )?(?:Syntax|` +
		`Indentation)Error: |` +
		`^error(?:\[\w+\])?: [^t\d]|^\S+: error TS|^\S+:\d+:\d+: [A-Z]+\d+ `)
	number = textutil.Pattern(`0x[0-9a-f]+|\d+`)
)

// withoutNumbers drops what differs from run to run, such as times and addresses.
func withoutNumbers(text string) string {
	return number().ReplaceAllString(strings.TrimSpace(text), "")
}

// FailureOfOutput describes a check that failed with no failing test.
// A long output starts at its first sign of trouble.
func FailureOfOutput(output string) Failure {
	text := strings.TrimSpace(output)
	if len(text) > failureBytes {
		lines := strings.Split(text, "\n")
		first := slices.IndexFunc(lines, buildError().MatchString)
		if first < 0 {
			first = slices.IndexFunc(lines, trouble().MatchString)
		}
		text = strings.Join(lines[max(first-1, 0):], "\n")
	}
	// The name is made of all that looks like trouble, so that a new error in the middle of a long output counts.
	var troubles []string
	for line := range strings.Lines(output) {
		if trouble().MatchString(line) {
			troubles = append(troubles, withoutNumbers(line))
		}
	}
	if len(troubles) == 0 {
		troubles = []string{withoutNumbers(text)}
	}
	slices.Sort(troubles)
	return Failure{Name: strings.Join(troubles, "\n"), Message: shorten(text), Text: shorten(text)}
}

// shorten keeps both ends of a long failure: compilers lead with the cause, and tracebacks end with it.
func shorten(text string) string {
	if len(text) <= failureBytes {
		return text
	}
	tail := text[len(text)-failureBytes/3:]
	if _, whole, ok := strings.Cut(tail, "\n"); ok {
		tail = whole
	}
	return strings.TrimSuffix(tools.Head(text, failureBytes*2/3), "\n") + "\n[…]\n" + strings.ToValidUTF8(tail, "")
}

// describe gives the model the first failures whole, and the names of some more.
func describe(command string, failures []Failure) string {
	const mostWhole = 3
	texts := []string{failures[0].Text}
	size := len(failures[0].Text)
	for _, failure := range failures[1:min(len(failures), mostWhole)] {
		size += len(failure.Text)
		if size > failureBytes {
			break
		}
		texts = append(texts, failure.Text)
	}
	text := fmt.Sprintf("`%s` fails:\n%s", command, textutil.CodeBlock("", strings.Join(texts, "\n\n")))
	if rest := FailureNames(failures[len(texts):]); len(rest) > 0 {
		text = textutil.JoinLines(text, "These fail too: "+textutil.ListSome(rest, mostNamed)+".")
	}
	return text
}

// FailureNames lists the failures that a runner named.
func FailureNames(failures []Failure) []string {
	names := []string{}
	for _, failure := range failures {
		if failure.Reported {
			names = append(names, failure.Name)
		}
	}
	return names
}
