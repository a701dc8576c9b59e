package verify

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/call"
	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/sandbox"
)

// maxHookFiles keeps a hook's arguments within what a program can be given.
const maxHookFiles = 2000

// oneDecision is pinned on a hook's card when the user is asked.
const oneDecision = "runs after each edit; your answer holds until you quit, for your hook and the project's linters"

// Hooks are the commands that run after the model's edits: the user's own, and then the project's linters.
type Hooks struct {
	Settings config.Hooks
	// Check has the sandbox, the copy and the time limit that hooks use too.
	Check *Check
	// declined is set once the user has said no, so that no card asks again.
	declined bool
	// dropped are the commands that screening refuses, or that ran into a limit.
	dropped []string
	// outer is set in an attempt, to the hooks of the workspace.
	outer *Hooks
}

// TurnHooks is the hooks' part in one turn.
type TurnHooks struct {
	*Hooks
	// seen is how many of the turn's calls the hooks have followed.
	seen int
	// linters has what the turn has learnt of each, by its first command.
	linters map[string]*linterState
}

// Inherit makes these the hooks of an attempt, which asks nobody. What is off in the workspace is off there, and
// what is dropped there stays dropped.
func (h *Hooks) Inherit(outer *Hooks) { h.Settings, h.outer = outer.Settings, outer }

// Begin starts a turn.
func (h *Hooks) Begin() *TurnHooks { return &TurnHooks{Hooks: h, linters: map[string]*linterState{}} }

// edits is what some calls of the model changed.
type edits struct {
	// ids name the calls. files are sorted, and include deleted ones.
	ids, files []string
}

// AfterCalls runs the hooks if the latest calls changed files, and adds what they found to the last result.
func (h *TurnHooks) AfterCalls(ctx context.Context, turn *agent.Turn) error {
	_, err := h.Run(ctx, turn, true)
	return err
}

// Run is AfterCalls that may leave out the linters, and reports whether they found a new error.
func (h *TurnHooks) Run(ctx context.Context, turn *agent.Turn, lint bool) (newErrors bool, err error) {
	edited, err := h.newEdits(ctx, turn)
	if err != nil || len(edited.files) == 0 {
		return false, err
	}
	defer func() { h.seen = len(turn.Calls()) }()
	if err := h.runUsers(ctx, turn, edited); err != nil || !lint || !h.Settings.Lint {
		return false, err
	}
	return h.lint(ctx, turn, edited)
}

// newEdits returns the model's edits since the hooks last ran.
func (h *TurnHooks) newEdits(ctx context.Context, turn *agent.Turn) (edited edits, err error) {
	calls := turn.Calls()[h.seen:]
	h.seen = len(turn.Calls())
	var checkpoints []string
	for _, c := range calls {
		if c.Card.Origin == tools.FromModel && c.HasEdits() && c.Undoable() {
			edited.ids, checkpoints = append(edited.ids, c.Card.ID), append(checkpoints, c.Result.Checkpoint)
		}
	}
	if len(checkpoints) == 0 || h.Settings == (config.Hooks{}) {
		return edited, nil
	}
	deltas, _, err := h.Check.Tools.Checkpoints.Versions.Deltas(ctx, checkpoints)
	if err != nil {
		h.recorder().Notice(conversation.Warning, "No hook ran, since the changes could not be read: %v", err)
		return edited, ctx.Err()
	}
	for _, delta := range deltas {
		if delta.Kept && !delta.Dir && !delta.Doubtful {
			edited.files = append(edited.files, delta.Path)
		}
	}
	slices.Sort(edited.files)
	return edited, nil
}

// runUsers runs the user's command. The model hears of it only if it failed or changed a file.
func (h *TurnHooks) runUsers(ctx context.Context, turn *agent.Turn, edited edits) error {
	command, files := h.Settings.AfterEdit, existing(h.Check.Tools.Workspace.FS(), edited.files)
	if command == "" || len(files) == 0 && strings.Contains(command, config.FilesPlaceholder) {
		return nil // with no files, a formatter would take the whole project or wait for input
	}
	var told string
	execute := func(ctx context.Context, box tools.Sandbox, code sandbox.Call) (sandbox.Result, error) {
		return box.Run(ctx, withFiles(code, files))
	}
	p := h.proposal(command, edited, execute)
	p.Notes = append(p.Notes, "files: "+textutil.ListSome(files, 5))
	if len(files) > maxHookFiles {
		p.Notes = append(p.Notes, "it gets only the first "+textutil.Count(maxHookFiles, "file"))
	}
	p.Amend = func(finished *conversation.CallFinished) { told, finished.ModelText = finished.ModelText, "" }
	finished, err := h.propose(ctx, turn, command, p)
	if err == nil && (finished.Outcome == conversation.Failed || len(finished.Changes) > 0) {
		h.tell(textutil.JoinLines("After your edits, the user's hook ran: "+command,
			strings.TrimPrefix(told, "(no output)\n")))
	}
	return err
}

// proposal is a command as a hook's call. The model gets nothing of its result.
func (h *TurnHooks) proposal(command string, edited edits, execute tools.Executor) call.Proposal {
	return call.Proposal{
		Call: call.New(config.Hook, map[string]any{"command": command}), Origin: tools.FromHook, Bounded: true,
		Prepare: func(ctx context.Context, id string) (*tools.Call, error) {
			prepared, err := h.Check.Tools.PrepareHook(ctx, id, command, h.Check.Limit())
			if err != nil {
				return nil, err
			}
			prepared.Execute, prepared.Card.After = execute, edited.ids
			if _, decided := h.Check.Policy.Decide(prepared); !decided {
				prepared.Card.Notes = append(prepared.Card.Notes, oneDecision)
			}
			return prepared, nil
		},
		Amend: func(finished *conversation.CallFinished) { finished.ModelText = "" },
	}
}

// isOff reports whether an earlier answer or result rules a command out. A rule made since overrides a no.
func (h *Hooks) isOff(command string) bool {
	if h.outer != nil {
		return h.outer.isOff(command)
	}
	if slices.Contains(h.dropped, command) {
		return true
	}
	_, decided := h.Check.Policy.Decide(&tools.Call{Card: tools.Card{Tool: config.Hook, Place: tools.InSandbox}})
	return h.declined && !decided
}

// propose has a hook's call decided and run, unless it is off. Then the result has no outcome.
func (h *TurnHooks) propose(
	ctx context.Context, turn *agent.Turn, command string, p call.Proposal,
) (conversation.CallFinished, error) {
	if h.isOff(command) {
		return conversation.CallFinished{}, nil
	}
	finished, err := turn.Propose(ctx, p)
	switch finished.Outcome {
	case conversation.Denied:
		h.declined = true
		h.recorder().Notice(conversation.Info, "Nothing will run after edits until you quit. "+
			"To allow it without being asked, start with --allow 'hook:*'.")
		if decision := h.recorder().Calls.ByID(finished.ID).Decision; decision.By == "user" && decision.Reason != "" {
			h.tell("The user declined to run " + command + " after your edits, and says: " + decision.Reason)
		}
	case conversation.Blocked, conversation.Killed:
		owner := cmp.Or(h.outer, h.Hooks)
		owner.dropped = append(owner.dropped, command)
		h.recorder().Notice(conversation.Warning, "`%s` was %s, so it will not run after edits until you quit.",
			command, finished.Outcome)
	}
	return finished, err
}

func (h *Hooks) recorder() *conversation.Recorder { return h.Check.Undoer.Recorder }

func (h *Hooks) tell(text string) { h.recorder().Record(conversation.Told{Text: text, Now: true}) }

// existing returns those of the names that are regular files.
func existing(files fs.FS, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		info, err := fs.Lstat(files, name)
		return err != nil || !info.Mode().IsRegular()
	})
}

// withFiles gives code the files as its arguments, spelled so that no program takes one for an option.
func withFiles(code sandbox.Call, files []string) sandbox.Call {
	for _, file := range files[:min(len(files), maxHookFiles)] {
		code.Args = append(code.Args, "./"+file)
	}
	return code
}
