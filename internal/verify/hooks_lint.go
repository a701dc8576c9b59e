package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/sandbox"
)

// maxErrorsTold bounds the new errors of one linter that the model gets at a time.
const maxErrorsTold = 10

// linterState is what a turn knows of one linter.
type linterState struct {
	// command is the one that starts in the sandbox, or "".
	command string
	// resets is the check's count when that was asked. In another sandbox, nothing here holds.
	resets int
	// before are the errors that it found in the files as the turn found them, if it ran there on beforeFiles.
	before      []project.Diagnostic
	beforeFiles []string
	// told are the turn's errors that the model has heard of, and that were there at the last run.
	told []project.Diagnostic
}

// lint runs the linters that bear on the latest edits. An error is new if the turn did not start with it.
func (h *TurnHooks) lint(ctx context.Context, turn *agent.Turn, edited edits) (newErrors bool, err error) {
	files := h.Check.Tools.Workspace.FS()
	if len(project.Linters(files, edited.files)) == 0 {
		return false, nil
	}
	change, err := ReadNetChange(ctx, h.Check.Tools, conversation.Work(turn.Calls()))
	if err != nil {
		h.recorder().Notice(conversation.Warning, "No linter ran, since the changes could not be read: %v", err)
		return false, ctx.Err()
	}
	changed := change.Paths(func(f ChangedFile) bool { return !f.Dir })
	for _, linter := range project.Linters(files, changed) {
		if !slices.ContainsFunc(linter.Files, func(file string) bool { return slices.Contains(edited.files, file) }) {
			continue
		}
		run := lintRun{TurnHooks: h, turn: turn, linter: linter, state: h.stateOf(ctx, linter), edited: edited}
		found, err := run.report(ctx, change)
		if err != nil {
			return newErrors, err
		}
		newErrors = newErrors || found
	}
	return newErrors, nil
}

func (h *TurnHooks) stateOf(ctx context.Context, linter project.Linter) *linterState {
	state := h.linters[linter.Commands[0]]
	if state == nil || state.resets != h.Check.resets {
		state = &linterState{resets: h.Check.resets}
		state.command, _ = project.Runnable(ctx, h.Check.Tools.Sandbox, h.Check.Tools.Workspace.FS(), linter.Commands)
		h.linters[linter.Commands[0]] = state
	}
	return state
}

// lintRun is one linter's look at the latest edits.
type lintRun struct {
	*TurnHooks
	turn   *agent.Turn
	linter project.Linter
	state  *linterState
	edited edits
}

func (r lintRun) takesFiles() bool { return strings.Contains(r.state.command, config.FilesPlaceholder) }

// hadFiles reports whether any of the linter's files was there before the change.
func (r lintRun) hadFiles(change NetChange) bool {
	return slices.ContainsFunc(change.Files, func(f ChangedFile) bool {
		return slices.Contains(r.linter.Files, f.Path) && f.Before.Exists()
	})
}

// report runs the linter, and tells the model of the errors that it has not heard of.
func (r lintRun) report(ctx context.Context, change NetChange) (newErrors bool, err error) {
	state := r.state
	if state.command == "" {
		return false, nil
	}
	now, ran, err := r.run(ctx, nil)
	if r.takesFiles() && !r.hadFiles(change) {
		// With no baseline, a failure that names no line may as well come from the project's settings.
		now = slices.DeleteFunc(now, func(d project.Diagnostic) bool { return d.Path == "" })
	}
	if !ran || len(now) == 0 {
		state.told = nil
		return false, err
	}
	if state.beforeFiles == nil || r.takesFiles() && !slices.Equal(state.beforeFiles, r.linter.Files) {
		before, ran, err := r.run(ctx, &change)
		if !ran {
			return false, err
		}
		state.before, state.beforeFiles = before, r.linter.Files
	}
	ofTurn := project.NewDiagnostics(state.before, now)
	added := project.NewDiagnostics(state.told, ofTurn)
	state.told = ofTurn
	if len(ofTurn) == 0 {
		r.recorder().Notice(conversation.Info, "No new error: the linter found the same before this turn.")
		return false, nil
	}
	if len(added) > 0 {
		r.recorder().Notice(conversation.Info, "The model is told of %s.", textutil.Count(len(added), "new error"))
	}
	r.tell(r.describe(added, len(ofTurn)-len(added)))
	return len(added) > 0, nil
}

// run runs the linter in the workspace or, given the turn's change, on a copy without it.
// ran is false if the call gave no result to go by.
func (r lintRun) run(ctx context.Context, without *NetChange) (found []project.Diagnostic, ran bool, err error) {
	files := r.Check.Tools.Workspace.FS()
	hasFiles := len(existing(files, r.linter.Files)) > 0
	if without != nil {
		hasFiles = r.hadFiles(*without)
	}
	if r.takesFiles() && !hasFiles {
		return nil, true, nil
	}
	execute := func(ctx context.Context, box tools.Sandbox, code sandbox.Call) (sandbox.Result, error) {
		if without != nil {
			if _, err := r.Check.Copy.Vary(ctx, without.Versions(Before)); err != nil {
				return sandbox.Result{}, err
			}
			files = r.Check.Copy.Files()
		}
		result, err := box.Run(ctx, withFiles(code, existing(files, r.linter.Files)))
		found, ran = r.linter.Read(result.Transcript, files), err == nil && !result.WasKilled
		if len(found) == 0 && result.ExitCode != 0 {
			found = []project.Diagnostic{project.Unplaced(r.Check.Tools.Redactor.Text(result.Transcript))}
		}
		return result, err
	}
	p := r.proposal(r.state.command, r.edited, execute)
	if without != nil {
		p.OnCopy, p.Prepare = true, asBaseline(p.Prepare)
	}
	_, err = r.propose(ctx, r.turn, r.state.command, p)
	return found, ran && err == nil, err
}

type prepareFunc = func(ctx context.Context, id string) (*tools.Call, error)

func asBaseline(prepare prepareFunc) prepareFunc {
	return func(ctx context.Context, id string) (*tools.Call, error) {
		prepared, err := prepare(ctx, id)
		if err == nil {
			prepared.Card.Purpose = tools.Baseline
			prepared.Card.Notes = append(prepared.Card.Notes,
				"on a copy without this turn's edits, to tell old errors from new")
		}
		return prepared, err
	}
}

// describe words new errors for the model. earlier counts those that it was told of before, and has not fixed.
func (r lintRun) describe(added []project.Diagnostic, earlier int) string {
	var lines []string
	if len(added) > 0 {
		lines = append(lines, "Your edits brought "+textutil.Count(len(added), "new error")+":")
	}
	for _, d := range added[:min(len(added), maxErrorsTold)] {
		if d.Path == "" {
			lines = append(lines, d.Message)
			continue
		}
		source := tools.Clip(r.Check.Tools.Redactor.Text(d.Source), 200)
		lines = append(lines, fmt.Sprintf("%s:%d: %s", d.Path, d.Line, d.Message))
		if source != "" {
			lines = append(lines, "  > "+source)
		}
	}
	if more := len(added) - maxErrorsTold; more > 0 {
		command := strings.ReplaceAll(r.state.command, config.FilesPlaceholder, ".")
		lines = append(lines, fmt.Sprintf("And %d more, which this lists: %s", more, command))
	}
	if earlier > 0 {
		lines = append(lines, "Still not fixed: "+textutil.Count(earlier, "error")+" from your earlier edits.")
	}
	return textutil.JoinLines(lines...)
}
