package locate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/internal/index"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/verify"
)

// This file does the looking around for a model. Along with the request it sends the failing test and the code
// that this points at, or else the code that the request's words point at.

// Brief is what a model is given for one turn.
type Brief struct {
	Window *agent.Window
	// Check is nil when nothing may run.
	Check *verify.TurnCheck
	// Attached are the files that came with the request.
	Attached []string
	// OnCopy is set in an attempt, whose workspace is a throwaway copy.
	OnCopy bool
	// History is shared by the attempts at one request.
	History TryHistory

	// Files are those that the model has been shown, whole or in part.
	Files []string
	// Named are those of them that the request names, or that define a name in it.
	Named []string
	// Table is a file of data of which the model has seen only the start.
	Table string
	// Fixing is set once it has been given a failure to fix. Focus is set if it was shown just one suspect.
	Fixing bool
	Focus  *Focus
	// Tries are those at the present failures.
	Tries *Tries

	evidence Evidence
	// unseen has the lines, trimmed, that were left out of the files shown in part.
	unseen map[string]map[string]bool
	// withheld is set once the user has refused to send code.
	withheld bool
}

// message is a brief as it is put together.
type message struct {
	parts []string
	// given names the code in it, for the user.
	given []string
}

func (m *message) add(text string, given ...string) {
	if text != "" {
		m.parts, m.given = append(m.parts, text), append(m.given, given...)
	}
}

func (m *message) text() string { return strings.Join(m.parts, "\n\n") }

func (b *Brief) set() *tools.Set { return b.Window.Prompt.Set }

func (b *Brief) fenced() bool { return b.Window.Model.Profile.Fenced() }

// Send runs the check if the request is about it, and tells the model what it needs.
func (b *Brief) Send(ctx context.Context, turn *agent.Turn) error {
	failures, err := b.runCheck(ctx, turn)
	if err != nil {
		return err
	}
	var text string
	if len(failures) > 0 {
		text, err = b.Fix(ctx, turn, failures)
	} else {
		text, err = b.deliver(ctx, turn, b.fromWords(ctx, turn.Request))
	}
	if text != "" {
		b.Window.Recorder.Record(conversation.Told{Text: text, Plain: true})
	}
	return err
}

func (b *Brief) runCheck(ctx context.Context, turn *agent.Turn) ([]verify.Failure, error) {
	// Tries are judged by the check alone, so they must not stand in for work that has nothing to do with it.
	if b.Check == nil || agent.AsksForOtherWork(turn.Request) {
		return nil, nil
	}
	b.Check.Traces = true
	failures, err := b.Check.BeforeStart(ctx, turn)
	// Only the loop of tries traces again.
	b.Check.Traces = len(failures) > 0 && b.fenced()
	return failures, err
}

// Fix traces the check's latest run, and returns the brief for its failures.
func (b *Brief) Fix(ctx context.Context, turn *agent.Turn, failures []verify.Failure) (string, error) {
	trace := &Trace{Check: b.Check.Check, Asked: failures, InPlace: b.OnCopy}
	// One decision covers a second run only where that cannot reach the network.
	if proposal, ok := b.Check.Traceable(); ok && !b.set().Sandbox.Info().Network {
		if _, err := turn.Propose(ctx, trace.Wrap(proposal)); err != nil {
			return "", err
		}
	}
	if len(trace.Evidence.Failures) == 0 {
		run := b.Check.Latest()
		trace.Evidence = Gather(ctx, b.set(), run.Command, run.TestReport, failures)
	}
	return b.FixWith(ctx, turn, trace.Evidence)
}

// FixWith is Fix for evidence that has been gathered already.
func (b *Brief) FixWith(ctx context.Context, turn *agent.Turn, evidence Evidence) (string, error) {
	b.Fixing, b.evidence, b.Tries = true, evidence, b.History.at(evidence)
	return b.Next(ctx, turn)
}

// Next returns the brief for a try at the fix. For a model that writes code blocks, each is another.
func (b *Brief) Next(ctx context.Context, turn *agent.Turn) (string, error) {
	var m message
	if b.fenced() {
		m = b.oneSuspect(ctx, turn.Request)
	} else {
		m = b.allSuspects()
	}
	text, err := b.deliver(ctx, turn, m)
	if text == "" {
		failure := b.evidence.Failures[0]
		failure.Code, failure.Values = "", nil
		text = failure.Text(b.evidence.Check)
	}
	return text + "\n\n" + b.ask(), err
}

func (b *Brief) allSuspects() (m message) {
	b.forgetShown()
	text, shown := b.evidence.Brief(b.Window.BriefBudget(BriefBytes))
	m.add(text, append(testOf(b.evidence.Leading()), b.noteShown(shown)...)...)
	return m
}

// testOf names the code that the words for a failure quote.
func testOf(failure Failure) []string {
	if failure.Code != "" {
		return []string{fmt.Sprintf("%s:%d", failure.Path, failure.Line)}
	}
	return nil
}

// deliver names the code to the user and returns the text. What would leave this machine is a read, with a card.
func (b *Brief) deliver(ctx context.Context, turn *agent.Turn, m message) (string, error) {
	const mostNamed = 12
	switch {
	case len(m.given) == 0:
		return m.text(), nil
	case b.Window.Model.OnThisMachine():
		b.Window.Recorder.Notice(conversation.Info, "The model was given %s.", textutil.ListSome(m.given, mostNamed))
		return m.text(), nil
	}
	var text string
	if !b.withheld {
		_, err := turn.Propose(ctx, b.proposal(m, &text))
		if err != nil {
			return "", err
		}
	}
	if text == "" {
		b.withheld = true
		b.forgetShown()
		b.set().Forget()
	}
	return text, nil
}

func (b *Brief) proposal(m message, allowed *string) call.Proposal {
	return call.Proposal{
		Call: call.New("brief", map[string]any{"text": m.text()}),
		Prepare: func(ctx context.Context, id string) (*tools.Call, error) {
			return b.set().PrepareBrief(ctx, id, m.given, m.text())
		},
		Notes:   []string{"picked by Sandpiper, for a model that may not run on this machine"},
		Bounded: true,
		Amend: func(finished *conversation.CallFinished) {
			if finished.Outcome == conversation.Succeeded {
				*allowed = finished.Output
			}
			finished.ModelText = ""
		},
	}
}

// noteShown records that the model gets these lines, and names them.
func (b *Brief) noteShown(spans []index.Span) (names []string) {
	byPath := map[string][]int{}
	for _, span := range spans {
		names = append(names, fmt.Sprintf("%s:%d-%d", span.Path, span.First, span.Last))
		for line := span.First; line <= span.Last; line++ {
			byPath[span.Path] = append(byPath[span.Path], line)
		}
	}
	for _, span := range spans {
		b.noteLines(span.Path, byPath[span.Path])
	}
	return names
}

// noteLines records that of a file the model gets only these lines, unless it has the file already.
func (b *Brief) noteLines(file string, shown []int) {
	if slices.Contains(b.Files, file) {
		return
	}
	text, _ := b.read(file) // it was just read
	lines, unseen := strings.Split(text, "\n"), map[string]bool{}
	for _, line := range lines {
		unseen[strings.TrimSpace(line)] = true
	}
	for _, number := range shown {
		if number <= len(lines) {
			delete(unseen, strings.TrimSpace(lines[number-1]))
		}
	}
	b.Files, b.unseen[file] = append(b.Files, file), unseen
}

func (b *Brief) forgetShown() {
	b.Files, b.Named = slices.Clone(b.Attached), slices.Clone(b.Attached)
	b.unseen, b.Focus, b.Table = map[string]map[string]bool{}, nil, ""
}

// Unseen reports whether a line of a file was left out of what the model was shown.
func (b *Brief) Unseen(file, line string) bool {
	return b.unseen[file][strings.TrimSpace(line)] ||
		!slices.Contains(b.Files, file) && slices.Contains(b.Suspected(), file)
}

// Suspected lists the files of all suspects, shown or not.
func (b *Brief) Suspected() (files []string) {
	for _, s := range b.evidence.Suspects {
		if !slices.Contains(files, s.Path) {
			files = append(files, s.Path)
		}
	}
	return files
}

func (b *Brief) read(file string) (string, error) {
	text, err := b.set().Text(file)
	return b.set().Redactor.Text(text), err
}
