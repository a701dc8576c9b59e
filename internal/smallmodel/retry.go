package smallmodel

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/conversation"
	"sandpiper/internal/locate"
	"sandpiper/internal/outline"
	"sandpiper/internal/tools"
	"sandpiper/internal/verify"
)

// mostCorrections is below a profile's rounds, since a model that sees its wrong answers soon repeats them.
const mostCorrections = 4

// Retrier runs the check on an Editor's work. A small model that sees its own wrong answer gives it again.
// So a try that fixed nothing is undone and forgotten, and the next starts from the request with another brief.
type Retrier struct {
	*Editor
	rounds, corrections int
	tookBack            bool
}

// BeforeFinish judges each version in the reply, and then sets up the next try.
func (r *Retrier) BeforeFinish(ctx context.Context, turn *agent.Turn) (*agent.Objection, error) {
	if !r.Brief.Fixing || r.declined {
		return r.correct(ctx, turn)
	}
	for second := false; ; second = true {
		failures, err := r.Check.Failing(ctx, turn)
		switch {
		case err != nil || len(failures) == 0:
			return nil, err
		case r.Check.Improved():
			return r.keep(ctx, turn, failures)
		case !r.takeBack(ctx, turn, failures[0]):
			return r.correct(ctx, turn)
		case second:
			return r.startAgain(ctx, turn)
		}
		// It is read only now, since the user may have saved the file while the check ran.
		_, actions := r.actions(turn.Reply.Message.Content)
		actions = r.worthProposing(actions)
		if len(actions) == 0 {
			return r.startAgain(ctx, turn)
		}
		objection, err := r.proposeAll(ctx, turn, actions)
		if objection != nil || err != nil || r.declined {
			return objection, err
		}
	}
}

// correct sends a failure back within the conversation, a few times at most.
func (r *Retrier) correct(ctx context.Context, turn *agent.Turn) (*agent.Objection, error) {
	objection, err := r.nextRound(ctx, turn)
	r.corrections++
	if r.corrections > mostCorrections {
		return nil, err
	}
	return objection, err
}

// nextRound takes one of the profile's rounds, if the check still fails.
func (r *Retrier) nextRound(ctx context.Context, turn *agent.Turn) (*agent.Objection, error) {
	objection, err := r.Check.BeforeFinish(ctx, turn)
	if objection == nil || err != nil || r.declined {
		return nil, err
	}
	r.rounds++
	if r.Check.HasWork() {
		objection.Tell += "\n" + locate.AskForFunction
	}
	objection.Next.Variation = r.rounds
	return objection, nil
}

// keep lets an edit stay that fixed some of the failures, and starts on the rest.
func (r *Retrier) keep(ctx context.Context, turn *agent.Turn, failures []verify.Failure) (*agent.Objection, error) {
	r.Check.Keep()
	r.tookBack, r.written = false, nil
	objection, err := r.nextRound(ctx, turn)
	if objection == nil || r.mustRemember {
		return objection, err
	}
	r.Recorder.Notice(conversation.Info, "That edit fixed some of the failing tests, so it is kept.")
	text, err := r.Brief.Fix(ctx, turn, failures)
	return &agent.Objection{Afresh: true, Tell: text}, err
}

// takeBack undoes the edits since the last that were kept. It reports false if one has to stay.
func (r *Retrier) takeBack(ctx context.Context, turn *agent.Turn, failure verify.Failure) bool {
	outcome := r.Check.Outcome(failure)
	var diff string
	for _, c := range slices.Backward(r.Check.SinceKept(turn)) {
		if !c.HasEdits() {
			continue
		}
		if c.Card.Origin != tools.FromHook && !c.Card.Provisional {
			return false
		}
		if err := r.Check.Undoer.TakeBack(ctx, c); err != nil {
			r.Recorder.Notice(conversation.Warning, "That edit did not fix it, but stays: %v.", err)
			r.Check.Keep()
			return false
		}
		diff, r.tookBack = c.Card.Diff.String()+diff, true
	}
	if len(r.written) > 0 {
		r.Brief.Tries.Failed(patchKey(r.written), diff, outcome)
		r.Recorder.Notice(conversation.Info, "That did not fix it, so it was taken back.")
	}
	r.written = nil
	r.Check.BackToKept(turn)
	return true
}

func (r *Retrier) startAgain(ctx context.Context, turn *agent.Turn) (*agent.Objection, error) {
	objection, err := r.nextRound(ctx, turn)
	if objection == nil && err == nil && r.tookBack {
		r.Recorder.Notice(conversation.Warning,
			"No try fixed it. /redo brings the last one back, and /why shows the suspects.")
	}
	if objection == nil || r.mustRemember {
		return objection, err
	}
	objection.Afresh = true
	objection.Tell, err = r.Brief.Next(ctx, turn)
	if r.Brief.Focus != nil {
		objection.Next.Variation = r.Brief.Focus.Repeats // a new suspect already makes the next try differ
	}
	return objection, err
}

// patchKey is the same for edits that differ only in comments and blanks.
func patchKey(actions []action) string {
	var files []string
	for _, a := range actions {
		files = append(files, fmt.Sprintf("%s\x00%s", a.file, bareCode(a.file, a.text)))
	}
	slices.Sort(files)
	return strings.Join(files, "\x00")
}

func bareCode(file, text string) string {
	if !outline.IsCode(file) {
		return text
	}
	parsed := outline.Parse(file, text)
	var lines []string
	for i, code := range parsed.Code {
		end := len(strings.TrimRight(code, " \t\r"))
		if end > 0 {
			lines = append(lines, parsed.Lines[i][:end])
		}
	}
	return strings.Join(lines, "\n")
}
