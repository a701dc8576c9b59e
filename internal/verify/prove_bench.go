package verify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/sandbox"
)

// Once the check has passed, a run gets so many times as long, and at least leastLimit: a version may loop for ever.
const (
	patience   = 10
	leastLimit = 30 * time.Second
)

// flaky is the error for a check that gave two verdicts on the same files.
type flaky struct{ on string }

func (f flaky) Error() string { return "the check is flaky " + f.on }

// bench runs the check on versions of the files, and keeps the log.
type bench struct {
	runner   *call.Runner
	check    *Check
	card     tools.Card
	limit    time.Duration
	expected int // runs

	// known has the first outcome for each set of versions.
	known         map[string]*Run
	passed, moved bool
	runs          int
	took          time.Duration
	log           strings.Builder
	failures      []string
}

// outcome runs the check, unless it has run on these files. on says in words what they are.
func (b *bench) outcome(ctx context.Context, on string, versions files) (*Run, error) {
	if o, ok := b.known[versions.key()]; ok {
		return o, nil
	}
	return b.run(ctx, on, versions)
}

// run runs it in any case, and so finds out a flaky check.
func (b *bench) run(ctx context.Context, on string, versions files) (*Run, error) {
	b.runs++
	b.runner.Recorder.Show(conversation.Waiting{
		For: fmt.Sprintf("run %d of about %d", b.runs, max(b.runs, b.expected)),
	})
	b.print(fmt.Sprintf("%d. %s: ", b.runs, textutil.SafeLine(on)))
	o, err := b.measure(ctx, versions)
	if err != nil {
		b.print("not finished\n")
		return o, err
	}
	b.print(ending(o) + "\n")
	key := versions.key()
	first, again := b.known[key]
	switch {
	case again && first.Succeeded() != o.Succeeded():
		return o, flaky{on}
	case again:
		return o, nil
	case !o.Succeeded() && !killed(o):
		b.failures = append(b.failures,
			fmt.Sprintf("Run %d, %s:\n%s\n", b.runs, textutil.SafeLine(on), o.Failures[0].Text))
	}
	b.known[key] = o
	return o, nil
}

func (b *bench) measure(ctx context.Context, versions files) (o *Run, err error) {
	began := time.Now()
	defer func() { b.took += time.Since(began) }()
	moved, err := b.check.Copy.Vary(ctx, slices.Collect(maps.Values(versions)))
	b.moved = b.moved || moved
	if err != nil {
		return nil, err
	}
	box, err := b.check.Copy.CleanSandbox(ctx)
	if err != nil {
		return nil, err
	}
	o, err = b.check.Measure(ctx, box, b.check.Copy.Files(),
		project.TestRequest{Command: b.card.Source, Timeout: b.limit})
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if o.Succeeded() && !b.passed {
		b.passed, b.limit = true, min(cmp.Or(b.limit, sandbox.MaxTimeout), max(patience*time.Since(began), leastLimit))
	}
	return o, nil
}

func (b *bench) print(text string) {
	b.log.WriteString(text)
	b.runner.Recorder.Show(conversation.CallOutput{ID: b.card.ID, Text: text})
}

// result ends with the log, which is what a call's entry shows of it.
func (b *bench) result() conversation.CallFinished {
	output := strings.Join(append(b.failures, b.log.String()), "\n")
	return conversation.CallFinished{
		ID: b.card.ID, Result: conversation.Result{Output: output, DurationMS: b.took.Milliseconds()},
	}
}

func (f files) key() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(f)) {
		fmt.Fprintln(sum, f[name].Identity())
	}
	return string(sum.Sum(nil))
}

func killed(run *Run) bool { return run.KillReason() != "" }

func ending(o *Run) string {
	switch {
	case killed(o):
		return "killed (" + o.KillReason() + ")"
	case o.Succeeded():
		return "passed"
	}
	return "failed"
}
