package checkpoint

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"sandpiper/internal/workspace"
)

// Watch records what changes between calls and undos, as a job needs. Each period between two of them is a checkpoint
// of its own, so all stand in one order. A period starts from where the last one ended, so nothing falls between.
//
// While a store is watched, its Begin, End and Apply and these methods must not be used at once.
// They call Began, Ended and Last.
type Watch struct {
	// Began is told of each period, for Finish after a crash. Ended gets what changed in it, which may be nothing.
	Began func(id string)
	Ended func(id string, changes []workspace.Change, err error)
	// Last is asked before a period ends, whether the watch is over with it.
	Last func() bool

	store  *Store
	period *Checkpoint
	// writers counts the calls and undos under way.
	writers int
	// tree is where the next period starts. Its copies are gone if the store has swept since.
	tree   *node
	sweeps int64
}

// Watch starts w once the present call has ended.
func (s *Store) Watch(w *Watch) {
	w.store, w.writers = s, 1
	s.watch.Store(w)
}

// Changed reports whether the present period has anything in it, or could not begin.
func (w *Watch) Changed(ctx context.Context) (changed bool) {
	if w.period == nil {
		return w.writers == 0
	}
	_ = w.store.locked(ctx, func() error { // the end of the period meets the error again
		now, err := w.store.refresh(ctx, w.store.scanner())
		changed = err == nil && len(compare(w.period.before, now)) > 0
		return err
	})
	return changed
}

// Cut ends the present period, and unless that was the last, begins another.
func (w *Watch) Cut(ctx context.Context) {
	w.pause(ctx)
	w.store.watch.Load().resume(ctx, nil)
}

// pause comes before a call or an undo. There may be no Watch.
func (w *Watch) pause(ctx context.Context) {
	if w == nil {
		return
	}
	w.writers++
	s, c := w.store, w.period
	if w.writers == 1 && w.Last() {
		s.watch.Store(nil)
	}
	if c == nil {
		return
	}
	ctx = context.WithoutCancel(ctx)
	var changes []workspace.Change
	err := s.locked(ctx, func() error {
		defer c.release()
		steps, err := c.seal(ctx, nil)
		changes = s.describer.describe(steps, s.disk)
		return err
	})
	w.period, w.tree, w.sweeps = nil, c.after, c.sweeps
	w.Ended(c.id, changes, s.explain("record what changed", err))
}

// afterCall leaves what a call changed out of the next period.
func (w *Watch) afterCall(ctx context.Context, c *Checkpoint) {
	switch {
	case w == nil:
		return
	case c.after == nil, w.tree == nil && c.only != nil:
		w.tree = nil
	case w.tree == nil:
		w.tree, w.sweeps = c.after, c.sweeps
	case c.only != nil:
		w.tree = graft(w.tree, c.after, selectPaths(c.only))
	case len(c.changed) > 0:
		w.tree = graft(w.tree, c.after, selectPaths(c.changed))
	}
	w.resume(ctx, nil)
}

// resume leaves the paths of these steps, as they are now, out of the next period.
func (w *Watch) resume(ctx context.Context, written []step) {
	if w == nil {
		return
	}
	ctx = context.WithoutCancel(ctx)
	s, scan := w.store, w.store.scanner()
	c := &Checkpoint{store: s, log: &s.jobWrites}
	w.writers--
	err := s.locked(ctx, func() (err error) {
		c.id = s.header.newID()
		if w.tree == nil || w.sweeps != s.header.sweeps {
			w.tree, err = s.refresh(ctx, scan)
			w.sweeps = s.header.sweeps
		} else if len(written) > 0 {
			only := selectPaths(pathsOf(written))
			var now *node
			now, err = scan.scan(ctx, w.tree, only)
			w.tree = graft(w.tree, now, only)
		}
		if err != nil || w.writers > 0 {
			return err
		}
		c.before = w.tree
		return c.hold()
	})
	switch {
	case err != nil:
		w.tree = nil
		w.Ended(cmp.Or(c.id, rand.Text()), nil, s.explain("take a checkpoint", err))
	case w.writers == 0:
		w.period = c
		w.Began(c.id)
	}
}

// newID needs the lock.
func (h header) newID() string {
	return fmt.Sprintf("%016x%s", max(time.Now().UnixNano(), h.horizon+1), strings.ToLower(rand.Text()[:6]))
}

func (st step) addsFolder() bool { return !st.From.exists() && st.To.isDir() }

func pathsOf(steps []step) (paths []raw) {
	for _, st := range steps {
		paths = append(paths, st.Path)
	}
	return paths
}

// graft returns base with the selected paths as they are in from.
func graft(base, from *node, only selection) *node {
	if only == nil || !base.stateOrNone().isDir() || !from.stateOrNone().isDir() {
		return from
	}
	// Marked racy, since its stamp no longer proves that its list of names is current.
	n := &node{name: base.name, fileState: base.fileState, racy: true}
	pairs(base, from, func(name string, kid, other *node) {
		if below, selected := only[name]; selected {
			kid = graft(kid, other, below)
		}
		if kid != nil {
			n.kids = append(n.kids, kid)
		}
	})
	return n.total()
}
