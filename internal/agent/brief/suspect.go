package brief

import (
	"context"
	"fmt"
	"slices"

	"sandpiper/internal/agent/intent"
	"sandpiper/internal/agent/locate"
	"sandpiper/internal/workspace/index"
)

// suspectBytes is about as much code as a small model can take in, and write out again without a slip.
const suspectBytes = 1400

const (
	// AskForFunction asks a model that writes code blocks for a fix.
	AskForFunction = "Say in one sentence what the bug is. Then write the corrected function in a code block, without its docstring."
	askForLines    = "Say in one sentence what the bug is. Then write the corrected lines in a code block."
	askForCall     = "Find the cause, and change the code with edit_file."
)

// Ask is what the model is told to do about the failure.
func (b *Brief) Ask() string {
	switch {
	case !b.fenced():
		return askForCall
	case b.Focus != nil && !b.Tries.wholeFunction:
		return askForLines
	}
	return AskForFunction
}

// oneSuspect shows a small model the failure and one place. The failure comes first, since the server has it cached.
func (b *Brief) oneSuspect(ctx context.Context, request string) (m message) {
	b.forgetShown()
	listed, _ := b.set().Workspace.Files(ctx, mostListed)
	named := among(listed, intent.Files(request))
	suspect := b.Tries.pick(b.evidence.Suspects, slices.Concat(b.Attached, named))
	failure := b.evidence.Failures[0]
	if suspect != nil {
		failure = b.evidence.FailureOf(suspect)
	}
	m.add(failure.Text(b.evidence.Check), testOf(failure)...)
	if suspect == nil {
		sources := slices.DeleteFunc(slices.Clone(listed), func(file string) bool { return !index.IsSource(file) })
		if len(named)+len(b.Attached) == 0 && len(sources) <= mostFiles {
			named = sources
		}
		b.quoteFiles(&m, named, nil)
		m.add(b.Tries.describe(""))
		return m
	}
	b.quoteFiles(&m, slices.DeleteFunc(named, func(file string) bool { return file == suspect.Path }), intent.Names(request))
	visits := b.Tries.visit(suspect)
	excerpts := suspect.Excerpts(suspectBytes)
	excerpt := excerpts[visits%len(excerpts)]
	b.Focus, b.Tries.wholeFunction = suspect, excerpt.Whole && suspect.IsFunction()
	if !slices.Contains(b.Attached, suspect.Path) || !b.inView(excerpt.Code()) {
		b.noteLines(suspect.Path, excerpt.Shown)
		m.add(fmt.Sprintf("The bug is probably in %s:\n%s", suspect.Label(), excerpt.Text()), suspect.Label())
	} else if len(b.evidence.Suspects) > 1 {
		m.add(fmt.Sprintf("The bug is probably in %s.", suspect.Label()))
	}
	// On a first look, more to read only distracts it.
	if values := excerpt.Values(); values != "" && visits >= len(excerpts) {
		m.add("In that test, its lines saw these values:\n" + values)
	}
	m.add(b.Tries.describe(suspect.Label()))
	return m
}

// pick returns the suspect whose turn it is. Each try that fails there lowers its chance, until another is likelier.
func (t *Tries) pick(suspects []locate.Suspect, named []string) (best *locate.Suspect) {
	most := 0.0
	for i := range suspects {
		s := &suspects[i]
		chance := s.Score * s.Score / float64(1+t.visits[s.Label()])
		if slices.Contains(named, s.Path) {
			chance *= 4
		}
		if chance > most {
			best, most = s, chance
		}
	}
	return best
}

// visit counts a try at a suspect, and returns how many came before it.
func (t *Tries) visit(s *locate.Suspect) (before int) {
	if t.visits == nil {
		t.visits = map[string]int{}
	}
	t.latest, t.Repeats = s.Label(), t.visits[s.Label()]
	t.visits[s.Label()]++
	return t.Repeats
}
