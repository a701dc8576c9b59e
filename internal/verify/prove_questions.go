package verify

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
)

const (
	// mostPieces bounds the hunks that are tried.
	mostPieces = 24
	// mostInOrder is how many calls are tried one by one. More are bisected.
	mostInOrder = 8

	onPresent, onOld = "on the files as they are", "on the files as they were"
)

// inquiry puts the questions to a change, and gathers the answers.
type inquiry struct {
	*bench
	subject
	// present is the check on the files as they are.
	present  *Run
	findings []conversation.Finding
}

func (q *inquiry) say(bearing conversation.Bearing, format string, args ...any) {
	q.findings = append(q.findings, conversation.Finding{Bearing: bearing, Text: fmt.Sprintf(format, args...)})
}

func (q *inquiry) answer(ctx context.Context, calls []*conversation.Call) (err error) {
	// Read again, since files may have changed while the card waited, and the command with them.
	q.subject, err = readSubject(ctx, q.runner.Tools, calls, q.card.Source)
	if err != nil {
		return err
	}
	q.present, err = q.outcome(ctx, onPresent, q.mix(After))
	if err != nil {
		return err
	}
	// And once more, now that it is known which files hold tests.
	q.subject, err = readSubject(ctx, q.runner.Tools, calls, q.card.Source, q.present)
	if err != nil {
		return err
	}
	var questions []func(context.Context) error
	switch {
	case q.present.IsEmpty():
		q.say(conversation.Doubtful,
			"The check found no test, or the sandbox lacks its command, so it proves nothing: %s", q.card.Summary)
		return nil
	case killed(q.present):
		q.say(conversation.Against, "The check was %s, so the tests say nothing: %s", ending(q.present), q.card.Summary)
		questions = []func(context.Context) error{q.firstBreak}
	case q.present.Succeeded():
		q.say(conversation.For, "The check passes: %s%s", q.card.Summary, tally(q.present))
		questions = []func(context.Context) error{q.steady, q.lostTests, q.oldTests, q.newTests, q.droppable}
	default:
		q.say(conversation.Against, "The check fails: %s%s", q.card.Summary, tally(q.present))
		questions = []func(context.Context) error{q.steady, q.firstBreak, q.oldTests, q.newTests, q.droppable}
	}
	for _, question := range questions {
		if err := question(ctx); err != nil {
			return err
		}
	}
	return nil
}

// lostTests asks whether all the tests from before the change still run.
func (q *inquiry) lostTests(ctx context.Context) error {
	before, err := q.before(ctx)
	if err != nil {
		return err
	}
	if lost := q.present.Lost(before); len(lost) > 0 {
		q.say(conversation.Against, "Old tests that were deleted, skipped or left out: %s", some(lost))
	}
	return nil
}

func (q *inquiry) steady(ctx context.Context) error {
	_, err := q.run(ctx, onPresent, q.mix(After))
	return err
}

func (q *inquiry) before(ctx context.Context) (*Run, error) {
	return q.outcome(ctx, onOld, q.mix(Before))
}

// oldTests asks whether the tests as they were pass on the new code.
func (q *inquiry) oldTests(ctx context.Context) error {
	if !q.testsChanged {
		q.say("", "No test was edited")
		return nil
	}
	const on = "with the old tests on the new code"
	o, err := q.outcome(ctx, on, q.mix(OldTests))
	switch {
	case err != nil:
		return err
	case o.Succeeded():
		q.say(conversation.For, "The old tests pass on the new code%s", tally(o))
		return nil
	case killed(o):
		q.say(conversation.Doubtful, "The old tests did not finish on the new code: %s", ending(o))
		return nil
	}
	before, err := q.before(ctx)
	if err != nil {
		return err
	}
	switch broken := o.Beyond(before); {
	case o.IsEmpty() && before.IsEmpty():
		q.say("", "There were no tests before")
	case len(broken) == 0 && q.present.Succeeded():
		q.say(conversation.Against, "The old tests still fail%s; the check passes only with the changes to them",
			names(o.Failures))
	case len(broken) == 0:
		q.say(conversation.Doubtful, "The old tests fail on the new code, as they did on the old%s", names(o.Failures))
	default:
		q.say(conversation.Against, "The old tests fail on the new code%s", names(broken))
		_, err = q.run(ctx, on, q.mix(OldTests))
	}
	return err
}

// newTests asks whether the tests as they are fail on the old code, and so tell the two apart.
func (q *inquiry) newTests(ctx context.Context) error {
	if !q.codeChanged {
		q.say(conversation.Doubtful, "Only tests changed, so there is no old code for them to fail on")
		return nil
	}
	on, tests := "with the new tests on the old code", "The new tests"
	if !q.testsChanged {
		on, tests = onOld, "They"
	}
	o, err := q.outcome(ctx, on, q.mix(OldCode))
	switch {
	case err != nil:
		return err
	case o.Succeeded() && !q.present.Succeeded():
		q.say(conversation.Against, "%s pass on the old code", tests)
		return nil
	case o.Succeeded():
		q.say(conversation.Doubtful, "%s pass on the old code too, so they do not show that the change works", tests)
		return nil
	case killed(o):
		q.say(conversation.Doubtful, "%s did not finish on the old code: %s", tests, ending(o))
		return nil
	}
	mended := o.Beyond(q.present)
	// That code cannot be built or imported says nothing about what it does.
	if o.Counted() && len(mended) > 0 && !slices.ContainsFunc(mended, func(f Failure) bool { return f.IsTest }) {
		q.say(conversation.Doubtful, "%s cannot be built or loaded with the old code, which is no evidence%s", tests,
			names(mended))
		return nil
	}
	if len(mended) == 0 || !q.present.Succeeded() && !named(mended) {
		q.say(conversation.Doubtful, "%s fail on the old code, but on the new too", tests)
		return nil
	}
	if q.testsChanged && named(mended) {
		before, err := q.before(ctx)
		if err != nil {
			return err
		}
		added := o.Beyond(before)
		fresh := slices.DeleteFunc(slices.Clone(mended), func(f Failure) bool { return !slices.Contains(added, f) })
		if len(fresh) == 0 {
			q.say(conversation.Doubtful, "The new tests add no failure on the old code, where these failed already%s",
				names(mended))
			return nil
		}
		mended = fresh
	}
	if _, err := q.run(ctx, on, q.mix(OldCode)); err != nil {
		return err
	}
	q.say(conversation.For, "%s fail on the old code%s", tests, names(mended))
	return nil
}

// firstBreak asks which call first made the check fail in a way that it did not before.
func (q *inquiry) firstBreak(ctx context.Context) error {
	before, err := q.before(ctx)
	if err != nil {
		return err
	}
	if len(q.present.Beyond(before)) == 0 {
		q.say(conversation.Doubtful, "No call broke the check: it %s before too",
			strings.Replace(ending(before), "killed", "was killed", 1))
		return nil
	}
	stages, err := q.stages(ctx)
	if err != nil {
		return err
	}
	breaks, err := q.findBreaks(ctx, stages, before)
	if err != nil {
		return err
	}
	lead := "First broken by"
	switch {
	case len(stages) > mostInOrder:
		lead = "Broken by"
	case !before.Succeeded() && !before.IsEmpty():
		lead = "The check failed before too, but has a new failure since"
	}
	for _, i := range breaks {
		if i == len(stages) {
			q.say(conversation.Against, "%s a change that no call made, such as an edit of yours or an undo", lead)
		} else {
			q.say(conversation.Against, "%s %s (change %d of %d)", lead, stages[i].call.Label(), i+1, len(stages))
		}
		lead = "Fixed, and then broken again by"
	}
	return nil
}

// findBreaks returns the stages that are broken while the one before is not.
// The present counts as one more, after the last.
func (q *inquiry) findBreaks(ctx context.Context, stages []stage, before *Run) ([]int, error) {
	broken := func(i int, run func(context.Context, string, files) (*Run, error)) (bool, error) {
		if i == len(stages) {
			return true, nil
		}
		o, err := run(ctx, fmt.Sprintf("after change %d of %d", i+1, len(stages)), stages[i].files)
		return err == nil && len(o.Beyond(before)) > 0, err
	}
	search := scan
	if len(stages) > mostInOrder {
		search = bisect
	}
	breaks, err := search(len(stages), func(i int) (bool, error) { return broken(i, q.outcome) })
	// A call is blamed only if the check fails there twice. One that was killed would take too long.
	if err == nil && !killed(q.present) {
		_, err = broken(breaks[0], q.run)
	}
	return breaks, err
}

// scan returns each index up to last that is broken while the one before is not.
func scan(last int, broken func(int) (bool, error)) (breaks []int, _ error) {
	for i, was := 0, false; i <= last; i++ {
		is, err := broken(i)
		if err != nil {
			return nil, err
		}
		if is && !was {
			breaks = append(breaks, i)
		}
		was = is
	}
	return breaks, nil
}

// bisect returns one of them.
func bisect(last int, broken func(int) (bool, error)) (breaks []int, err error) {
	found := sort.Search(last, func(i int) (is bool) {
		if err == nil {
			is, err = broken(i)
		}
		return is
	})
	return []int{found}, err
}

// droppable asks which hunks of the code the check passes without.
func (q *inquiry) droppable(ctx context.Context) error {
	switch {
	case len(q.pieces) == 0:
		return nil
	case !q.present.Succeeded():
		q.say("", "The check fails, so the hunks were not tested one by one")
		return nil
	}
	var spare, stopped, unbuilt []piece
	var err error
	tried := 0
	for _, p := range q.pieces[:min(len(q.pieces), mostPieces)] {
		var o *Run
		o, err = q.drop(ctx, q.outcome,
			fmt.Sprintf("without %s (%d of %d)", p, tried+1, min(len(q.pieces), mostPieces)), p)
		if err != nil {
			break
		}
		tried++
		switch {
		case o.Succeeded():
			spare = append(spare, p)
		case killed(o):
			stopped = append(stopped, p)
		case o.Counted() && !slices.ContainsFunc(o.Failures, func(f Failure) bool { return f.IsTest }):
			unbuilt = append(unbuilt, p)
		}
	}
	together := ""
	if len(spare) > 0 && err == nil {
		var o *Run
		o, err = q.drop(ctx, q.run, "without "+list(spare), spare...)
		switch {
		case err != nil || len(spare) == 1:
		case o.Succeeded():
			together = ", even all together"
		default:
			together = " (any one of them, but not all at once)"
		}
	}
	q.sayDroppable(tried, spare, stopped, unbuilt, together)
	if err != nil {
		return err
	}
	return q.steady(ctx)
}

func (q *inquiry) drop(
	ctx context.Context, run func(context.Context, string, files) (*Run, error), on string, pieces ...piece,
) (*Run, error) {
	left, err := q.without(ctx, pieces...)
	if err != nil {
		return nil, err
	}
	return run(ctx, on, left)
}

func (q *inquiry) sayDroppable(tried int, spare, stopped, unbuilt []piece, together string) {
	switch needed := tried - len(stopped) - len(unbuilt); {
	case len(spare) > 0:
		q.say(conversation.Doubtful, "The check still passes without %d of %s%s: %s", len(spare),
			textutil.Count(tried, "hunk"), together, list(spare))
	case needed == 1 && len(q.pieces) == 1:
		q.say(conversation.For, "The check needs the one hunk of code")
	case needed == len(q.pieces):
		q.say(conversation.For, "The check needs each of the %d hunks of code", needed)
	case needed > 0:
		q.say(conversation.For, "The check needs %d of the %d hunks of code", needed, len(q.pieces))
	}
	if len(unbuilt) > 0 {
		q.say("", "The code cannot be built or loaded without these, so no test could judge them: %s", list(unbuilt))
	}
	if len(stopped) > 0 {
		q.say(conversation.Doubtful, "The check was killed before it finished when these were left out: %s", list(stopped))
	}
	if rest := q.pieces[tried:]; len(rest) > 0 {
		q.say(conversation.Doubtful, "Not tried, %d of %s: %s", len(rest), textutil.Count(len(q.pieces), "hunk"),
			list(rest))
	}
}

func list(pieces []piece) string {
	var all []string
	for _, p := range pieces {
		all = append(all, p.String())
	}
	return some(all)
}

func tally(o *Run) string {
	if o.Tally() == "" {
		return ""
	}
	return " (" + o.Tally() + ")"
}

// named reports whether failures are tests, and not just what the output ended with.
func named(failures []Failure) bool { return names(failures) != "" }

func names(failures []Failure) string {
	all := FailureNames(failures)
	if len(all) == 0 {
		return ""
	}
	return ": " + some(all)
}
