package call

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
	"sandpiper/sandbox"
)

// mostFigures bounds the figures of one call that a vision model gets.
const mostFigures = 2

// execute runs an allowed call between two checkpoints.
func (r *Runner) execute(ctx context.Context, p *pending) conversation.CallFinished {
	ctx, done := r.Stopper.watch(ctx)
	defer done()
	if p.proposal.OnCopy {
		finished, err := r.runOnCopy(ctx, p)
		if err != nil {
			return didNotRun(p.Card.ID, err)
		}
		return finished
	}
	if place := p.Card.Place; place != tools.InSandbox && place != tools.HostWrites && place != "" {
		if err := r.start(conversation.CallStarted{ID: p.Card.ID}, place != tools.HostReads); err != nil {
			return didNotRun(p.Card.ID, err)
		}
		return r.run(ctx, p, nil)
	}
	work := func(ctx context.Context) conversation.CallFinished { return r.run(ctx, p, nil) }
	return r.checkpointed(ctx, p.Card.ID, p.Writes, work)
}

// start records a call before it runs, so that a resume after a crash knows that it may have.
func (r *Runner) start(started conversation.CallStarted, durably bool) error {
	r.Recorder.Record(started)
	if r.Recorder.Fault() != nil || !durably {
		return r.Recorder.Fault()
	}
	return r.Recorder.Sync()
}

// checkpointed does work that may write, and adds what changed to its result.
// Work that does not name the paths that it writes is code in the sandbox, which reports them.
func (r *Runner) checkpointed(
	ctx context.Context, id string, writes []string, work func(context.Context) conversation.CallFinished,
) conversation.CallFinished {
	r.Recorder.Show(conversation.Waiting{For: "a checkpoint"})
	var before *checkpoint.Checkpoint
	var err error
	if len(writes) > 0 {
		before, err = r.Tools.Checkpoints.Begin(ctx, writes...)
	} else {
		before, err = r.Tools.Checkpoints.BeginObserved(ctx)
	}
	if ctx.Err() != nil && err != nil {
		return notRun(id, conversation.Cancelled, "",
			"The user cancelled this call before it ran. Do not retry it as it was.")
	}
	if err != nil {
		return didNotRun(id, fmt.Errorf("no checkpoint could be made: %w", err))
	}
	var finished conversation.CallFinished
	if err := r.start(conversation.CallStarted{ID: id, Checkpoint: before.ID()}, true); err != nil {
		finished = didNotRun(id, err)
	} else {
		finished = work(before.Observe(ctx))
	}
	// A call that was stopped may have changed files all the same.
	changes, err := before.End(context.WithoutCancel(ctx))
	addChanges(&finished, before.ID(), changes, err)
	return finished
}

// noteUncovered says on the card which of the paths that a call writes, or that its code names, undo cannot restore.
func (r *Runner) noteUncovered(prepared *tools.Call) {
	names := prepared.Writes
	if prepared.Card.Place == tools.InSandbox {
		partsWords := func(c rune) bool { return strings.ContainsRune(" \t\n\"'`;|&<>(),=*", c) }
		names = strings.FieldsFunc(prepared.Card.Source, partsWords)
	}
	if len(names) == 0 {
		return
	}
	for _, path := range r.Tools.Checkpoints.Uncovered(names) {
		note := fmt.Sprintf("undo cannot restore %s: %s", path.Path, path.NotUndoable)
		prepared.Card.Notes = append(prepared.Card.Notes, note)
	}
}

func addChanges(finished *conversation.CallFinished, id string, changes []workspace.Change, err error) {
	if err != nil {
		finished.Notes = append(finished.Notes,
			"What this call changed could not be recorded, and is not undoable: "+err.Error())
	}
	finished.SetChanges(id, changes, err != nil)
	if len(finished.Changes) > 0 {
		finished.ModelText = textutil.JoinLines(finished.ModelText, workspace.Summarize(finished.Changes))
	}
}

// run runs the call, in box when that is set, and words its result for the user and for the model.
func (r *Runner) run(ctx context.Context, p *pending, box tools.Sandbox) conversation.CallFinished {
	if p.proposal.Run != nil {
		return p.proposal.Run(ctx, p.Card, cmp.Or(box, r.Tools.Sandbox))
	}
	id, start := p.Card.ID, time.Now()
	out := p.Run(ctx, tools.Env{
		Budget: p.budget, Fit: r.Reader.Fit, Folder: r.Recorder.Folder(), Sandbox: box,
		SeesImages: r.Reader.SeesImages(), ByUser: r.Recorder.Calls.ByID(id).Decision.By == "user",
		Live: func(text string) { r.Recorder.Show(conversation.CallOutput{ID: id, Text: text}) },
	})
	finished := conversation.CallFinished{ID: id, Result: conversation.Result{Outcome: conversation.Succeeded}}
	status := []string{out.Advice}
	switch {
	case out.Sandbox != nil:
		finished.Result, status = resultOf(*out.Sandbox), sandboxStatus(*out.Sandbox, out.Advice)
	case out.Failed:
		finished.Outcome = conversation.Failed
	}
	finished.Output, finished.OutputFile, finished.Notes, finished.Figures = out.Shown, out.File, out.Notes, out.Figures
	finished.DurationMS = time.Since(start).Milliseconds()
	if finished.KillReason == sandbox.KilledCancelled || out.Failed && out.Sandbox == nil && ctx.Err() != nil {
		finished.Outcome = conversation.Cancelled
		status = []string{"The user cancelled this call while it ran. Do not retry it as it was."}
	}
	status = append(status, out.Notes...)
	if out.Image != nil {
		data := tools.PortableImage(out.Image)
		finished.Images = []llm.Image{{MIME: tools.ImageType(data), Data: data}}
	} else {
		status = append(status, r.showFigures(&finished))
	}
	finished.ModelText = cmp.Or(textutil.JoinLines(out.ModelText, textutil.JoinLines(status...)), "(no output)")
	return finished
}

// showFigures gives a vision model the figures, and returns what to say of them.
func (r *Runner) showFigures(finished *conversation.CallFinished) string {
	if len(finished.Figures) == 0 {
		return ""
	}
	for _, path := range finished.Figures[:min(len(finished.Figures), mostFigures)] {
		if data, err := os.ReadFile(path); err == nil && r.Reader.SeesImages() {
			finished.Images = append(finished.Images, llm.Image{MIME: "image/png", Data: data})
		}
	}
	text := textutil.Count(len(finished.Figures), "figure") + " shown to the user."
	if len(finished.Images) > 0 {
		text += fmt.Sprintf(" Attached for you: the first %d.", len(finished.Images))
	}
	return text
}

// CloseAll gives a result to every call that has none.
func (r *Runner) CloseAll(ctx context.Context, outcome conversation.Outcome) {
	for _, call := range slices.Clone(r.Recorder.View.Unanswered) {
		if r.Recorder.Calls.ByID(call.ID) == nil {
			r.Recorder.Record(conversation.CallProposed{Card: rawCard(call, tools.FromModel)})
		}
	}
	for _, e := range r.Recorder.Calls.All {
		if e.Result == nil {
			r.Recorder.Record(r.closed(ctx, e, outcome))
		}
	}
}

// closed returns the result for a call that was left open.
func (r *Runner) closed(
	ctx context.Context, e *conversation.Call, outcome conversation.Outcome,
) conversation.CallFinished {
	finished := conversation.CallFinished{ID: e.Card.ID, Result: conversation.Result{Outcome: outcome}}
	switch {
	case outcome == conversation.Cancelled && ctx.Err() != nil:
		finished.ModelText = "The user cancelled the turn, so this call did not run. Do not retry it as it was."
	case outcome == conversation.Cancelled:
		finished.ModelText = "The turn was stopped, so this call did not run."
	case e.Running == nil || e.Running.Trial:
		finished.ModelText = "The program was interrupted before this call ran."
	default:
		finished.ModelText = "The program was interrupted while this call ran. It may have done part of its work; " +
			"check before you repeat it."
		finished.Notes = []string{"Sandpiper ended while this call ran."}
		if id := e.Running.Checkpoint; id != "" {
			changes, err := r.Tools.Checkpoints.Finish(context.WithoutCancel(ctx), id)
			addChanges(&finished, id, changes, err)
		}
	}
	return finished
}
