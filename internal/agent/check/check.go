// Package check finds the command that says whether the work is done, runs it, and reports on it.
package check

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/agent"
	"sandpiper/internal/agent/call"
	"sandpiper/internal/agent/intent"
	"sandpiper/internal/agent/undo"
	"sandpiper/internal/conversation"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/prose"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

const (
	// Off is the setting that runs no check.
	Off = "off"
	// timeouts is how many times a call's time limit a check gets.
	timeouts = 4
	// These statuses say that there is no such command, and that pytest found no test.
	notFound, noTests = 127, 5
)

// Check is the project's check.
type Check struct {
	// Setting is the command that the user named, Off, or empty to have one found.
	Setting string
	// Required has a turn make the check pass, also one that was found, whatever failed before.
	Required bool
	Tools    *tools.Set
	Undoer   undo.Undoer
	// unusable holds why a check that was found cannot run in this sandbox, by its command.
	unusable map[string]string
}

// Command returns the check as it stands, and for one that was found, the file that it came from.
func (c *Check) Command(ctx context.Context) (command, source string) {
	switch c.Setting {
	case Off:
		return "", ""
	case "":
		return Find(ctx, c.Tools)
	}
	return c.Setting, ""
}

// Reset lets every check be tried again, as after the sandbox has changed.
func (c *Check) Reset() { c.unusable = nil }

func (c *Check) proposal(command, source, why string) call.Proposal {
	p := call.Proposal{
		Call: call.New("check", map[string]any{"command": command}), Origin: tools.FromCheck,
		Prepare: func(ctx context.Context, id string) (*tools.Call, error) {
			return c.Tools.PrepareCheck(ctx, id, command, c.Limit())
		},
	}
	if source != "" {
		p.Notes = []string{"found in " + source}
	}
	if why != "" {
		p.Notes = append(p.Notes, why)
	}
	return p
}

// RunNow proposes the check between turns. The model hears of it with the next message.
func (c *Check) RunNow(ctx context.Context, runner *call.Runner) error {
	command, source := c.Command(ctx)
	proposal := c.proposal(command, source, "")
	proposal.Amend = func(finished *events.CallFinished) {
		finished.Told = prose.Lines("The user asked for the check: "+command, finished.Told)
	}
	runner.Recorder.ClearFault()
	runner.Recorder.Name("/check")
	_, err := runner.Run(ctx, proposal)
	runner.CloseAll(ctx, events.Cancelled)
	return err
}

// Review is the check's part in one turn.
type Review struct {
	*Check
	// The command is settled before the model can touch the files that it is found in.
	command, source string
	rounds          int
	// Traces is set while a run that fails may be followed by a traced one. Each card then says so.
	Traces bool
	// before is the check on the files as the turn found them, and last the latest in the workspace.
	before, last *run
	// kept is the run that a try has to improve on.
	kept *run
}

// run is one run of the check.
type run struct {
	command, verdict, detail string
	failures                 []Failure
	passed                   int
	// rewrote are the files that the check itself changed or deleted.
	rewrote []string
	// calls is how many calls the turn had when it ended.
	calls int
	// traceable is its call, if the card announced a traced run.
	traceable *conversation.Call
}

// Review begins a turn, in which a failure goes back to the model so many times.
func (c *Check) Review(ctx context.Context, rounds int) *Review {
	r := &Review{Check: c, rounds: rounds}
	r.command, r.source = c.Command(ctx)
	return r
}

func (r *Review) named() bool { return r.command != "" && r.source == "" }

func (r *Review) required() bool { return r.named() || r.Required && r.command != "" }

// BeforeStart runs the check first if the request may be about it. It returns the failures that are to be fixed.
func (r *Review) BeforeStart(ctx context.Context, turn *agent.Turn) (_ []Failure, err error) {
	wanted := r.required() || intent.AboutTests(turn.Request) || intent.AboutFault(turn.Request)
	if r.command == "" || !wanted || intent.IsQuestion(turn.Request) {
		return nil, nil
	}
	if r.before, err = r.run(ctx, turn, "to see what fails", nil); err != nil {
		return nil, err
	}
	// Only a failure may stand for the turn's end too: a pass is never taken on trust.
	if r.before.verdict != events.CheckFailed {
		return nil, nil
	}
	r.last, r.kept = r.before, r.before
	return r.toFix(turn), nil
}

// BeforeFinish runs the check when it is due, and sends a failure back until the rounds run out.
func (r *Review) BeforeFinish(ctx context.Context, turn *agent.Turn) (*agent.Objection, error) {
	if err := r.runIfDue(ctx, turn); err != nil || r.last == nil || r.last.verdict != events.CheckFailed {
		return nil, err
	}
	changed := changedSince(turn, 0)
	if !changed && intent.IsQuestion(turn.Request) {
		return nil, nil
	}
	if r.before == nil && !slices.ContainsFunc(r.last.failures, r.asked(turn)) {
		var err error
		if r.before, err = r.run(ctx, turn, "on a copy, as the files were before this turn", turn.Calls()); err != nil {
			return nil, err
		}
	}
	failures := r.toFix(turn)
	if len(failures) == 0 || r.rounds == 0 {
		return nil, nil
	}
	r.rounds--
	lead := "The work is not done."
	if !changed {
		lead = "The work is not done: no file has changed."
	}
	return &agent.Objection{Tell: prose.Lines(lead, r.describe(failures[0]), "Find the cause in the code, and change the file.")}, nil
}

// describe puts a failure into words for the model.
func (r *Review) describe(failure Failure) string {
	return fmt.Sprintf("`%s` fails:\n%s", r.last.command, prose.Fenced("", failure.Text))
}

// Score says how near a check came to passing. Passed is 0 where its output does not say.
type Score struct{ Passed, Failed int }

// Score is that of the latest run.
func (r *Review) Score() Score {
	if r.last == nil {
		return Score{}
	}
	return Score{r.last.passed, len(r.last.failures)}
}

func (r *Review) runIfDue(ctx context.Context, turn *agent.Turn) error {
	if r.last != nil && !changedSince(turn, r.last.calls) && !ranSince(turn, r.last.calls) {
		return nil
	}
	if !r.required() {
		if changes, _ := r.Undoer.Changes(ctx, turn.FirstCall); len(changes) == 0 && r.last == nil {
			return nil
		}
		if r.command == "" {
			r.command, r.source = r.Command(ctx) // the turn may have written the first test
		}
	}
	if r.command == "" {
		return nil
	}
	now, err := r.run(ctx, turn, "", nil)
	if err != nil {
		return err
	}
	r.last = now
	return nil
}

func (r *run) lacks(failure Failure) bool {
	return !slices.ContainsFunc(r.failures, func(f Failure) bool { return f.Name == failure.Name && f.File == failure.File })
}

// toFix returns the failures that the turn brought about or was asked to fix.
func (r *Review) toFix(turn *agent.Turn) (failures []Failure) {
	asked := r.asked(turn)
	for _, failure := range r.last.failures {
		if asked(failure) || r.before != nil && r.before.lacks(failure) {
			failures = append(failures, failure)
		}
	}
	return failures
}

// asked returns a test of whether a failure is what the user asked about.
func (r *Review) asked(turn *agent.Turn) func(Failure) bool {
	words, subjects := intent.Words(strings.ToLower(turn.Request)), intent.Names(turn.Request)
	aboutFault := intent.AboutFault(turn.Request) || slices.Contains(words, "fix")
	namedIn := func(f Failure) bool {
		name, _, _ := strings.Cut(strings.ToLower(f.Name[strings.LastIndexAny(f.Name, ". ")+1:]), "[")
		subject := strings.TrimLeft(strings.TrimPrefix(name, "test"), "_")
		// "Add a licence" is not about test_add.
		return strings.HasPrefix(name, "test") && slices.Contains(words, name) || slices.Contains(subjects, subject) || aboutFault && slices.Index(words, subject) > 0
	}
	switch {
	case !r.required() && slices.ContainsFunc(r.last.failures, namedIn):
		return namedIn
	case r.required(), intent.AboutTests(turn.Request), intent.AnyFault(turn.Request):
		return func(Failure) bool { return true }
	}
	for _, file := range intent.Files(turn.Request) {
		subjects = append(subjects, strings.TrimSuffix(path.Base(file), path.Ext(file)))
	}
	if !intent.AboutFault(turn.Request) {
		subjects = nil
	}
	return func(f Failure) bool {
		return slices.ContainsFunc(subjects, func(subject string) bool { return strings.Contains(f.Text, subject) })
	}
}

// run proposes the check as a call: in the workspace, or on a copy without some calls.
func (r *Review) run(ctx context.Context, turn *agent.Turn, why string, without []*conversation.Call) (*run, error) {
	result := &run{command: r.command, verdict: events.CheckNotRun, detail: r.unusable[r.command], calls: len(turn.Calls())}
	if result.detail != "" {
		return result, nil
	}
	proposal := r.proposal(r.command, r.source, why)
	proposal.Without, proposal.Bounded = without, true
	traces := r.Traces && without == nil
	if traces {
		proposal.Notes = append(proposal.Notes, "a failure is traced on a copy")
	}
	proposal.Amend = func(finished *events.CallFinished) { finished.Told = "" } // the model gets one failure, and only if it is to act on it
	finished, err := turn.Propose(ctx, proposal)
	if err != nil {
		return nil, err
	}
	calls := turn.Calls()
	result.calls = len(calls)
	if card := calls[len(calls)-1].Card; card.Place != "" && without == nil {
		r.command, result.command = card.Source, card.Source // the user may have edited it
	}
	// A check that was killed would only use up its time again.
	if traces && finished.Outcome != events.Killed {
		result.traceable = calls[len(calls)-1]
	}
	for _, change := range finished.Changes {
		if change.Kind != workspace.Added && change.NotUndoable == "" {
			result.rewrote = append(result.rewrote, change.Path)
		}
	}
	r.judge(result, finished.Result)
	return result, nil
}

func (r *Review) judge(result *run, ended events.Result) {
	output := ended.Output
	if whole, err := os.ReadFile(ended.OutputFile); err == nil {
		output = string(whole)
	}
	output = r.Tools.Redactor.Text(ansi.Strip(output))
	switch {
	case ended.Outcome == events.Succeeded:
		result.verdict, result.detail = events.CheckPassed, tallyOf(output)
	case ended.Outcome == events.Killed:
		result.verdict, result.detail = events.CheckFailed, "killed: "+string(ended.KillReason)
		text := fmt.Sprintf("It was killed (%s) before it finished. The code may be in an endless loop.", ended.KillReason)
		result.failures = []Failure{{Name: result.detail, Text: text}}
	case ended.Outcome != events.Failed:
		result.detail = string(ended.Outcome)
	case ended.ExitCode == nil:
		result.detail = "it did not start"
	case !r.named() && *ended.ExitCode == noTests && strings.Contains(r.command, "pytest"):
		result.detail = "it found no test"
	case !r.named() && *ended.ExitCode == notFound && strings.Contains(output, strings.Fields(r.command)[0]+": command not found"):
		result.detail = "the sandbox lacks this command; /install adds it"
		r.unusable = map[string]string{r.command: result.detail}
	default:
		result.verdict, result.detail, result.failures = events.CheckFailed, tallyOf(output), Failures(output)
		result.passed = passedIn(output)
	}
}

// changedSince reports whether any of the turn's calls from the nth on changed a file.
func changedSince(turn *agent.Turn, n int) bool {
	return slices.ContainsFunc(turn.Calls()[n:], func(c *conversation.Call) bool { return c.Result != nil && len(c.Result.Changes) > 0 })
}

// ranSince reports whether any of them ran code, which may have changed what lies outside the workspace.
func ranSince(turn *agent.Turn, n int) bool {
	return slices.ContainsFunc(turn.Calls()[n:], func(c *conversation.Call) bool { return c.Result != nil && c.Result.ExitCode != nil })
}
