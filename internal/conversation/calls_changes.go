package conversation

import (
	"cmp"
	"slices"

	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// This file says what is left of the changes that calls made, and whether those can be undone.

// Undoable reports whether the call has changes in the workspace that can be taken back.
func (c *Call) Undoable() bool { return c.HasActiveChanges() && c.Result.Checkpoint != "" }

// HasActiveChanges reports whether the call made changes that are not undone, or only in part.
func (c *Call) HasActiveChanges() bool {
	return c.Result != nil && (len(c.Result.Changes) > 0 || c.Result.Checkpoint != "") &&
		(!c.Undone || len(c.Skipped) > 0)
}

// ActiveChanges are those of the call's changes that no undo took back.
func (c *Call) ActiveChanges() (active []workspace.Change) {
	if c.Result == nil {
		return nil
	}
	skipped := slices.Sorted(slices.Values(c.Skipped))
	for _, change := range c.Result.Changes {
		_, wasSkipped := slices.BinarySearch(skipped, change.Path)
		if !c.Undone || change.NotUndoable != "" || wasSkipped {
			active = append(active, change)
		}
	}
	return active
}

// WithPeriods returns the call, and then the records of what its job changed in each period between other calls.
func (c *Call) WithPeriods() []*Call { return slices.Concat([]*Call{c}, c.periods) }

// JobChanges is all that a job changed: during its first call, and in each period between other calls.
type JobChanges struct {
	// Net has one change for each path: those that are not undone, or all if none is left.
	Net, All []workspace.Change
	Notes    []string
	Undone   bool
}

// JobChanges gathers them for the call that started a job.
func (c *Call) JobChanges() (j JobChanges) {
	var active []workspace.Change
	for _, period := range c.WithPeriods() {
		if period.Result == nil {
			continue
		}
		j.All, active = append(j.All, period.Result.Changes...), append(active, period.ActiveChanges()...)
		for _, note := range period.Result.Notes {
			if !slices.Contains(j.Notes, note) {
				j.Notes = append(j.Notes, note)
			}
		}
	}
	j.Undone = len(j.All) > 0 && len(active) == 0
	if j.Undone {
		active = j.All
	}
	j.Net = workspace.Net(active)
	return j
}

// ResultWithJob is empty until the call has ended. For a job it has these changes, and the rest once the job has ended.
func (c *Call) ResultWithJob(job JobChanges) Result {
	if c.Job == nil {
		return *cmp.Or(c.Result, &Result{})
	}
	result := *cmp.Or(c.Job.Result, &Result{})
	result.Changes, result.Notes = job.Net, slices.Concat(result.Notes, job.Notes)
	return result
}

// WhyNoUndo says why an undo of this call, with its job, can do nothing. It is empty if it can.
func (c *Call) WhyNoUndo() string {
	switch {
	case c.Result == nil:
		return "this call has not finished"
	case slices.ContainsFunc(c.WithPeriods(), (*Call).Undoable):
		return ""
	case c.Job != nil && slices.ContainsFunc(c.WithPeriods(), (*Call).HasActiveChanges):
		return "this job's changes are not undoable: no copy was kept"
	case c.Job != nil:
		return "this job has no changes left to undo"
	case c.Undone:
		return "this call is already undone; /redo brings its changes back"
	case c.Card.Place == tools.MCP:
		return "this call ran outside the sandbox, and is not undoable"
	case c.HasActiveChanges():
		return "this call is not undoable: no copy was kept"
	}
	return "this call changed nothing"
}

// Checkpoints returns the checkpoint of each call that has one. The store gives their net change.
func Checkpoints(calls []*Call) (ids []string) {
	for _, c := range calls {
		if c.Result != nil && c.Result.Checkpoint != "" {
			ids = append(ids, c.Result.Checkpoint)
		}
	}
	return ids
}

// ChangesWithoutCheckpoint returns the net change of the other calls, which changed only what is not undoable.
func ChangesWithoutCheckpoint(calls []*Call) []workspace.Change {
	var changes []workspace.Change
	for _, c := range calls {
		if c.Result != nil && c.Result.Checkpoint == "" {
			changes = append(changes, c.Result.Changes...)
		}
	}
	return workspace.Net(changes)
}
