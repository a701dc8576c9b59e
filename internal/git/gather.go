package git

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/workspace"
)

// gather finds the conversation's edits that are not undone, and the changed paths that have no stored copy.
func (d *draft) gather(ctx context.Context, work []*conversation.Call) (err error) {
	type edit struct{ checkpoint, path string }
	var ids, folders []string
	excluded := map[edit]bool{}
	// stillApplied has, for a call that is undone in part, the paths that were not.
	stillApplied := map[string]map[string]bool{}
	for _, c := range work {
		if !c.HasActiveChanges() {
			continue
		}
		id, byCheck := c.Result.Checkpoint, setOf(c.Card.ByCheck)
		if id != "" {
			ids = append(ids, id)
		}
		if c.Undone {
			stillApplied[id] = setOf(c.Skipped)
		}
		for _, change := range c.Result.Changes {
			switch doubt := doubtAbout(c, change); {
			case slices.Contains(strings.Split(workspace.FoldName(change.Path), "/"), ".git"):
			case byCheck[change.Path]:
				excluded[edit{id, change.Path}] = true
			case doubt != "" && !change.Dir:
				excluded[edit{id, change.Path}] = true
				d.paths, d.doubtful[change.Path] = append(d.paths, change.Path), doubt
			case change.NotUndoable == "":
			case change.Dir:
				folders = append(folders, change.Path)
			default:
				d.paths = append(d.paths, change.Path)
			}
		}
	}
	d.noteUncopied(folders)
	d.edits, err = d.checkpoints.Versions.Edits(ctx, ids)
	if errors.Is(err, checkpoint.ErrExpired) {
		d.missing = append(d.missing, "the earliest changes are left out: their checkpoints are no longer kept")
	} else if err != nil {
		return err
	}
	for rel, edits := range d.edits {
		d.edits[rel] = slices.DeleteFunc(edits, func(e checkpoint.Edit) bool {
			return excluded[edit{e.Checkpoint, rel}] ||
				stillApplied[e.Checkpoint] != nil && !stillApplied[e.Checkpoint][rel]
		})
	}
	maps.DeleteFunc(d.edits, func(_ string, edits []checkpoint.Edit) bool { return len(edits) == 0 })
	d.moves = findMoves(d.edits)
	d.paths = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(d.paths, maps.Keys(d.edits)))))
	return nil
}

// doubtAbout says why a change may be the user's, or returns "".
func doubtAbout(c *conversation.Call, change workspace.Change) string {
	switch {
	case change.Doubtful && c.Card.During != "":
		return "it changed while a job ran, so it may be your own work"
	case change.Doubtful:
		return "you may have changed it too while the call ran"
	}
	return ""
}

// noteUncopied names the folders that have no stored copy although git tracks files in them.
func (d *draft) noteUncopied(folders []string) {
	if len(folders) == 0 {
		return
	}
	tracked := map[string]bool{}
	for name := range d.committed {
		for dir := path.Dir(name); !tracked[dir]; dir = path.Dir(dir) {
			tracked[dir] = true
		}
	}
	for _, rel := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		if tracked[path.Join(d.folder, rel)] {
			d.missing = append(d.missing, "what changed in "+quoteName(rel+"/")+" is left out: there is no stored "+
				"copy of what it held before")
		}
	}
}

func setOf(list []string) map[string]bool {
	set := map[string]bool{}
	for _, item := range list {
		set[item] = true
	}
	return set
}
