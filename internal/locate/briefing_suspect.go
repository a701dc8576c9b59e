package locate

import (
	"context"
	"fmt"
	"slices"

	"sandpiper/internal/agent"
	"sandpiper/internal/index"
)

// A small model can take in a function of about suspectBytes, and write it out again without a slip.
// Of a longer one it gets windowBytes.
const suspectBytes, windowBytes = 1300, 800

const (
	// AskForFunction asks a model that writes code blocks for a fix.
	AskForFunction = "Say in one sentence what the bug is. " +
		"Then write the corrected function in a code block, without its docstring."
	askForLines = "Say in one sentence what the bug is. Then write the corrected lines in a code block."
	askForLine  = "Say in one sentence why it makes the test fail. " +
		"Then write only the new code that replaces this line, in a code block."
	askForLineOnly = "Write only the new code that replaces this line and makes the test pass, in a code block. " +
		"Do not explain."
	askForCall = "Find the cause, and change the code with edit_file."
)

// Focus is what one try of a small model is aimed at.
type Focus struct {
	Excerpt
	// Statement is set if the model is asked to replace just that.
	Statement *Statement
	// Repeats is how many tries were aimed at the same before.
	Repeats int
}

// ask is what the model is told to do about the failure.
func (b *Brief) ask() string {
	switch {
	case !b.fenced():
		return askForCall
	case b.Focus == nil:
		return AskForFunction
	case b.Focus.Statement != nil && b.Focus.Repeats > 0:
		return askForLineOnly // it has said why, and saying so again takes most of the time
	case b.Focus.Statement != nil:
		return askForLine
	case b.Focus.Whole && b.Focus.IsFunction():
		return AskForFunction
	}
	return askForLines
}

// oneSuspect shows a small model the failure and one place. What changes least comes first, since the server has it
// cached.
func (b *Brief) oneSuspect(ctx context.Context, request string) (m message) {
	b.forgetShown()
	listed, _ := b.set().Workspace.Files(ctx, mostListed)
	named := among(listed, agent.FilesIn(request))
	suspect := b.Tries.pick(b.evidence.Suspects, slices.Concat(b.Attached, named))
	if suspect == nil {
		return b.noSuspect(listed, named)
	}
	failure := b.evidence.FailureOf(suspect)
	m.add(failure.Text(b.evidence.Check), testOf(failure)...)
	others := slices.DeleteFunc(named, func(file string) bool { return file == suspect.Path })
	b.quoteFiles(&m, others, agent.NamesIn(request))
	focus := b.Tries.aim(suspect)
	b.Focus = &focus
	if !slices.Contains(b.Attached, suspect.Path) || !b.inView(focus.Code()) {
		b.noteLines(suspect.Path, focus.Shown)
		m.add(fmt.Sprintf("The bug is probably in %s:\n%s", suspect.Label(), focus.Text()), suspect.Label())
	} else if len(b.evidence.Suspects) > 1 {
		m.add(fmt.Sprintf("The bug is probably in %s.", suspect.Label()))
	}
	m.add(b.Tries.describe())
	switch values := focus.Values(); {
	case focus.Statement != nil:
		m.add("This line is wrong:\n"+focus.Statement.Text, fmt.Sprintf("line %d", focus.Statement.First))
	case values != "" && b.Tries.visits[suspect.Label()] > 1: // on a first look, more to read only distracts it
		m.add("In that test, its lines saw these values:\n" + values)
	}
	return m
}

// noSuspect is for a failure that points nowhere. The model gets the files that the request names, or all of a tiny
// project.
func (b *Brief) noSuspect(listed, named []string) (m message) {
	failure := b.evidence.Failures[0]
	m.add(failure.Text(b.evidence.Check), testOf(failure)...)
	sources := slices.DeleteFunc(slices.Clone(listed), func(file string) bool { return !index.IsSource(file) })
	if len(named)+len(b.Attached) == 0 && len(sources) <= mostFiles {
		named = sources
	}
	b.quoteFiles(&m, named, nil)
	b.Tries.latest = target{}
	m.add(b.Tries.describe())
	return m
}
