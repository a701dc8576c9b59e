package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sandpiper/internal/state"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// recovery finishes what a killed process left in a store. It runs under the lock, so that process is dead.
type recovery struct{ store *Store }

func (r recovery) run(ctx context.Context) error {
	r.store.widened.restore(r.store.disk)
	replayed, err := r.replayJournal()
	if err != nil || r.store.recovered && replayed == nil {
		return err
	}
	if err := r.finishOrphans(ctx, replayed); err != nil {
		return err
	}
	r.store.recovered = true
	return nil
}

// replayJournal returns the paths of the plan that it finished, if any.
func (r recovery) replayJournal() (map[raw]bool, error) {
	var j journal
	switch err := readJSON(r.store.path("journal"), &j); {
	case errors.Is(err, errDamaged), err == nil && !strings.HasPrefix(string(j.Staging), workspace.TempPrefix):
		r.store.notices = append(r.store.notices,
			"An undo or apply was interrupted and its journal is damaged; run it again.")
		return nil, os.Remove(r.store.path("journal"))
	case err != nil:
		return nil, ignoreMissing(err)
	case len(j.Steps) == 0:
		r.store.notices = append(r.store.notices, "An undo or apply was interrupted before it changed anything.")
		return nil, j.close(r.store)
	}
	skipped, replayed := map[raw]bool{}, map[raw]bool{}
	err := r.store.writer.commit(j, skipped)
	notice := "An undo or apply was interrupted, and is now finished."
	for _, st := range j.Steps {
		replayed[st.Path] = !skipped[st.Path]
		if skipped[st.Path] {
			notice += fmt.Sprintf(" Left as it is: %q.", st.Path)
		}
	}
	if err != nil {
		notice += " " + err.Error()
	}
	r.store.notices = append(r.store.notices, notice)
	return replayed, j.close(r.store)
}

var errRunning = errors.New("its call is still running in another Sandpiper; wait for that")

// finishOrphans ends the checkpoints of killed processes now, before later changes get mixed into them.
func (r recovery) finishOrphans(ctx context.Context, replayed map[raw]bool) error {
	entries, err := os.ReadDir(r.store.path("pending"))
	for _, entry := range entries {
		if err := r.finishOrphan(ctx, entry.Name(), replayed); err != nil && !errors.Is(err, errRunning) {
			return err
		}
	}
	return err
}

// finishOrphan takes the paths that recovery itself has just written as the call's own, however late.
func (r recovery) finishOrphan(ctx context.Context, id string, replayed map[raw]bool) error {
	name := r.store.path("pending", id)
	file, err := os.Open(name)
	if err != nil {
		return ignoreMissing(err)
	}
	defer file.Close()
	if state.TryLockOpen(file) != nil {
		return errRunning
	}
	var p pending
	info, err := file.Stat()
	_, recorded := os.Lstat(r.store.path("checkpoints", id))
	if recorded == nil || err != nil || readJSON(name, &p) != nil {
		return os.Remove(name)
	}
	before, err := r.store.objects.loadTree(p.Tree)
	if err != nil {
		r.store.notices = append(r.store.notices,
			"The checkpoint of an interrupted call is damaged, so that call cannot be undone.")
		return os.Remove(name)
	}
	died := info.ModTime().Add(heartbeatInterval + sandboxGrace).UnixNano()
	c := Checkpoint{store: r.store, id: id, before: before, only: p.Only, named: slices.Concat(p.Only, p.Named)}
	if p.Observed {
		c.log = loadLog(r.store.path("writes", id))
	}
	for _, rel := range c.named {
		r.store.disk.removeTemporaries(parent(rel))
	}
	steps, err := c.seal(ctx, func(st *step, after *node) {
		// A deletion is dated by the nearest folder that is left.
		rel := st.Path
		for after.find(string(rel)) == nil {
			rel = parent(rel)
		}
		// A killed file tool has not reported what it wrote.
		unknown := !p.Observed && !st.addsFolder() && (c.named != nil || after.find(string(rel)).Ctime > died)
		st.Doubtful = !replayed[st.Path] && (st.Doubtful || unknown)
	})
	if len(steps) > 0 {
		r.store.notices = append(r.store.notices,
			fmt.Sprintf("A call was interrupted; its changes to %s are recorded.", textutil.Count(len(steps), "path")))
	}
	return err
}

// removeTemporaries clears a folder of the files that a killed file tool had not yet renamed into place.
func (d *disk) removeTemporaries(folder raw) {
	names, _ := d.names(folder) // the tool may not have got as far as the folder
	for _, name := range names {
		if strings.HasPrefix(name, workspace.TempPrefix) {
			_ = d.at(raw(join(string(folder), name)), toChange, func(dir int, name string) error {
				return unix.Unlinkat(dir, name, 0)
			})
		}
	}
}
