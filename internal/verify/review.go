package verify

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/agent"
	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// TurnCheck is the check's part in one turn: when it runs, and what goes back to the model.
type TurnCheck struct {
	*Check
	// Traces is set while a run that fails may be followed by a traced one. Each card then says so.
	Traces bool

	judge  judge
	rounds int
	// last is the latest verdict, and kept the one that a try has to improve on.
	last, kept *verdict
	// task, if set, names the failures that the model was given as its task.
	task map[string]bool
	// told is how many calls the turn had when the model last heard of failures that are not of its making, or -1.
	told int
	// toldOfIgnored is set once the model has heard that a pass rests on ignored files.
	toldOfIgnored bool
}

// Review begins a turn, in which a failure goes back to the model so many times.
func (c *Check) Review(ctx context.Context, rounds int) *TurnCheck {
	r := &TurnCheck{Check: c, rounds: rounds, told: -1, judge: judge{Check: c, began: time.Now()}}
	// The check is settled before the model can touch the files that it is found in.
	switch c.Setting {
	case Off:
	case "":
		r.judge.found = find(ctx, c.Tools)
	default:
		r.judge.selected.command, r.judge.named = c.Setting, true
	}
	return r
}

func (r *TurnCheck) required() bool { return r.judge.named || r.Required && r.judge.hasCheck() }

// BeforeStart runs the check first if the request may be about it. It returns the failures that are to be fixed.
func (r *TurnCheck) BeforeStart(ctx context.Context, turn *agent.Turn) ([]Failure, error) {
	wanted := r.required() || agent.AboutTests(turn.Request) || agent.AboutFault(turn.Request)
	if !r.judge.hasCheck() || !wanted || agent.IsQuestion(turn.Request) {
		return nil, nil
	}
	first, err := r.judge.first(ctx, turn, r.Traces)
	// Only a failure may stand for the turn's end too: a pass is never taken on trust.
	if err != nil || first.Check != conversation.CheckFailed {
		return nil, err
	}
	r.last, r.kept = first, first
	failures := r.askedAbout(turn.Request, unblocked(first.run.Failures))
	if len(failures) > 0 {
		r.task = map[string]bool{}
	}
	for _, failure := range failures {
		r.task[failure.Name] = true
	}
	return failures, nil
}

// askedAbout guesses which failures a request is about. That picks what the model is shown first, and no verdict.
func (r *TurnCheck) askedAbout(request string, failures []Failure) []Failure {
	matching := func(matches func(Failure) bool) []Failure {
		return slices.DeleteFunc(slices.Clone(failures), func(f Failure) bool { return !matches(f) })
	}
	words, subjects := agent.WordsIn(strings.ToLower(request)), agent.NamesIn(request)
	named := matching(func(f Failure) bool {
		name, _, _ := strings.Cut(strings.ToLower(f.Name), "[")
		name = name[strings.LastIndexAny(name, ".: ")+1:]
		subject := strings.TrimLeft(strings.TrimPrefix(name, "test"), "_")
		// "Add a licence" is not about test_add.
		return f.IsTest && (strings.HasPrefix(name, "test") && slices.Contains(words, name) ||
			slices.Contains(subjects, subject) || slices.Index(words, subject) > 0)
	})
	switch {
	case !r.required() && len(named) > 0:
		return named
	case r.required(), agent.AboutTests(request), agent.AnyFault(request):
		return failures
	}
	for _, file := range agent.FilesIn(request) {
		subjects = append(subjects, strings.TrimSuffix(path.Base(file), path.Ext(file)))
	}
	return matching(func(f Failure) bool {
		return slices.ContainsFunc(subjects, func(subject string) bool { return strings.Contains(f.Text, subject) })
	})
}

// WhileThinking starts the baseline as soon as it is clear that the turn will need one.
func (r *TurnCheck) WhileThinking(ctx context.Context, turn *agent.Turn) {
	if changedSince(turn, 0) {
		r.judge.startBaseline(ctx, turn)
	}
}

// BeforeFinish runs the check when it is due, and sends its failures back until the rounds run out.
func (r *TurnCheck) BeforeFinish(ctx context.Context, turn *agent.Turn) (*agent.Objection, error) {
	err := r.runIfDue(ctx, turn)
	if err != nil || r.rounds == 0 {
		return nil, err
	}
	if !r.fails() {
		return r.objectToIgnored(), nil
	}
	changed := changedSince(turn, 0)
	if !changed && agent.IsQuestion(turn.Request) {
		return nil, nil
	}
	failures := r.toFix()
	lead, next := "The work is not done.", "Find the cause in the code, and change the file."
	switch {
	case len(failures) == 0:
		// Only the model can tell, in any language, whether these were its task. If it goes on to work on them, they
		// were.
		if r.told >= 0 && !changedSince(turn, r.told) {
			return nil, nil
		}
		failures, r.told = r.last.run.Failures, len(turn.Calls())
		lead = "The check fails, as it did before this turn."
		next = "If the request was to fix this, the work is not done. " +
			"Otherwise change nothing, and tell the user that it still fails."
		if len(unblocked(failures)) == 0 {
			lead = "The check fails, as it did before this turn, because " + limitsBehind(failures) + "."
			next = "Do not look for a bug in the code, unless the request was about this limit. " +
				"Tell the user the cause."
		}
	case r.last.onlyInWorkspace:
		lead = "The work is not done. The check passes in your sandbox, but not in a clean one, " +
			"which has the workspace's files and nothing from /tmp, a cache or a job."
	case !changed:
		lead = "The work is not done: no file has changed."
	}
	r.rounds--
	return &agent.Objection{Tell: textutil.JoinLines(lead, describe(r.last.run.Command, failures), next)}, nil
}

// objectToIgnored sends the model back once if it has mended a build's output in place of the source.
func (r *TurnCheck) objectToIgnored() *agent.Objection {
	if r.last == nil || len(r.last.NeedsIgnored) == 0 || r.toldOfIgnored {
		return nil
	}
	r.toldOfIgnored = true
	r.rounds--
	return &agent.Objection{Tell: "The check passes only with your changes to files that git ignores: " +
		textutil.ListSome(r.last.NeedsIgnored, mostNamed) + ". A fresh checkout does not have them. " +
		"If they are built from other files, change those and run the build. Otherwise tell the user."}
}

func (r *TurnCheck) fails() bool { return r.last != nil && r.last.run != nil && r.last.fails }

// toFix returns the failures that the turn brought about, and then those that it was given to fix.
func (r *TurnCheck) toFix() []Failure {
	if !r.fails() {
		return nil
	}
	failures := slices.Clone(r.last.broken)
	isNew := map[string]bool{}
	for _, failure := range failures {
		isNew[failure.Name] = true
	}
	for _, failure := range unblocked(r.last.run.Failures) {
		if !isNew[failure.Name] && (r.required() || r.task[failure.Name]) {
			failures = append(failures, failure)
		}
	}
	return failures
}

func (r *TurnCheck) runIfDue(ctx context.Context, turn *agent.Turn) error {
	if r.Setting == Off || r.last != nil && !changedSince(turn, r.last.calls) && !ranSince(turn, r.last.calls) {
		return nil
	}
	changed := r.judge.changedPaths(ctx, turn)
	// Words about tests are one more reason to see whether they pass.
	aboutTests := agent.MentionsTests(turn.Request) && !agent.IsQuestion(turn.Request)
	r.judge.wholeWorkspace = aboutTests && !agent.AsksForOtherWork(turn.Request)
	if len(changed) == 0 && r.last == nil && !r.required() && !aboutTests &&
		!agent.ClaimsSuccess(turn.Reply.Message.Content) {
		return nil
	}
	var last *Run
	// Each try fails in a new way, which would take a second run in the usual order.
	if r.last != nil && !r.Traces {
		last = r.last.run
	}
	now, err := r.judge.verdict(ctx, turn, changed, last, r.Traces)
	if err == nil && now != nil {
		r.last = now
	}
	return err
}

// changedSince reports whether any of the turn's calls from the nth on changed a file, other than the check's.
func changedSince(turn *agent.Turn, n int) bool {
	return slices.ContainsFunc(turn.Calls()[n:], func(c *conversation.Call) bool {
		isEdit := func(change workspace.Change) bool { return workspace.Cache(change.Path) == "" }
		return c.Result != nil && c.Card.Origin != tools.FromCheck && slices.ContainsFunc(c.Result.Changes, isEdit)
	})
}

// ranSince reports whether any of them ran the model's code, which may have changed what lies outside the workspace.
func ranSince(turn *agent.Turn, n int) bool {
	return slices.ContainsFunc(turn.Calls()[n:], func(c *conversation.Call) bool {
		return c.Result != nil && c.Card.Origin != tools.FromCheck && c.Result.ExitCode != nil
	})
}
