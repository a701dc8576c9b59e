package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"sandpiper/internal/workspace"
)

// Plan is a set of changes to the workspace, to be shown before it is applied.
type Plan struct {
	// Changes is what applying will do if every conflict is overwritten.
	Changes []workspace.Change
	// Conflicts are the paths among Changes that someone has changed since, or whose content no copy would be kept of.
	Conflicts []string
	// Merged are the paths among Changes that someone has changed since, and whose later changes are kept.
	Merged []string
	// NotUndoable is what an undo or a redo has to leave as it is. For a copy's plan it is what
	// cannot be taken back once applied, and what cannot be applied.
	NotUndoable []workspace.Change

	store *Store
	// steps start from what was in the workspace when the plan was made.
	steps     []step
	conflicts map[raw]bool
	twins     map[fileState][]raw
	// undoes names the checkpoints that the plan takes back.
	undoes []string
	// changedBy has those of them that changed each path.
	changedBy map[raw][]string
	// merges is nil in a plan that does not merge. For each merged path it has what each of its steps became.
	merges map[raw][]step
	// source holds the new content, if the store does not.
	source *Copy
}

// Paths are all that Apply writes, in the form that Begin takes.
func (p *Plan) Paths() (paths []string) {
	for _, change := range p.Changes {
		paths = append(paths, "./"+change.Path) // a folder may be named ~
	}
	return paths
}

// history is what a run of checkpoints did to each path, oldest first.
type history map[raw][]step

// history reads the steps of some checkpoints. If some have expired, it returns the others with ErrExpired.
func (s *Store) history(ctx context.Context, ids []string) (h history, expired error) {
	h = history{}
	for _, id := range ids {
		if s.open[id] != nil {
			continue
		}
		steps, err := s.steps(ctx, id)
		if errors.Is(err, ErrExpired) {
			expired = err
		} else if err != nil {
			return nil, err
		}
		for _, st := range steps {
			h[st.Path] = append(h[st.Path], st)
		}
	}
	return h, expired
}

func (h history) paths() []raw { return slices.Sorted(maps.Keys(h)) }

// markExact finds the paths that a file system which folds case would take for one another.
func (h history) markExact() {
	key := func(rel raw) string { return foldedPath(string(rel)) }
	spellings := map[string]int{}
	for rel := range h {
		spellings[key(rel)]++
	}
	for rel, steps := range h {
		for i := range steps {
			steps[i].Exact = spellings[key(rel)] > 1
		}
	}
}

// Since returns how each path that these checkpoints touched differs now from before the first that touched it.
// If some have expired, it returns the changes of the others together with ErrExpired.
func (s *Store) Since(ctx context.Context, ids []string) (changes []workspace.Change, err error) {
	err = s.locked(ctx, func() error {
		steps, err := s.net(ctx, ids)
		changes = s.describer.describe(steps, s.disk)
		return err
	})
	return changes, s.explain("read the checkpoints", err)
}

// net returns one step for each path, from its state before the checkpoints to its state now.
func (s *Store) net(ctx context.Context, ids []string) (steps []step, expired error) {
	h, expired := s.history(ctx, ids)
	h.markExact()
	for _, rel := range h.paths() {
		st, last := h[rel][0], h[rel][len(h[rel])-1]
		st.To, st.Warning = s.contents.observe(st), ""
		st.Doubtful = slices.ContainsFunc(h[rel], func(each step) bool { return each.Doubtful })
		if st.To.exists() {
			for _, each := range h[rel] {
				st.Warning = cmp.Or(each.Warning, st.Warning)
			}
			if st.To.Skip == covered && (st.Folded > 0 || st.To.same(last.To)) {
				st.To.Skip = last.To.Skip
			}
		}
		if !st.From.same(st.To) || st.Folded > 0 && st.To.exists() {
			steps = append(steps, st)
		}
	}
	return steps, expired
}

// PlanUndo plans taking back the given checkpoints, named oldest first. Some may be undone already.
func (s *Store) PlanUndo(ctx context.Context, ids ...string) (*Plan, error) {
	return s.PlanRest(ctx, ids, nil)
}

// PlanRest is PlanUndo where some checkpoints are partly undone.
// For each of those, rest has the paths that were skipped.
func (s *Store) PlanRest(ctx context.Context, ids []string, rest map[string][]string) (*Plan, error) {
	// The paths come back from JSON, which has replaced each byte that is not UTF-8.
	key := func(id, rel string) string { return id + string([]rune(rel)) }
	skipped := map[string]bool{}
	for id, paths := range rest {
		for _, rel := range paths {
			skipped[key(id, rel)] = true
		}
	}
	wanted := func(id string, st step) bool { return len(rest[id]) == 0 || skipped[key(id, string(st.Path))] }
	p := &Plan{store: s, undoes: ids, merges: map[raw][]step{}}
	return p, s.explain("plan the undo", s.locked(ctx, func() error { return p.buildUndo(ctx, wanted) }))
}

func (p *Plan) buildUndo(ctx context.Context, wanted func(id string, st step) bool) error {
	h := history{}
	p.changedBy = map[raw][]string{}
	for _, id := range p.undoes {
		one, err := p.store.history(ctx, []string{id})
		if err != nil {
			return err
		}
		for rel, steps := range one {
			for _, st := range steps {
				// A path goes back to its oldest version of which there is a copy. Those in between need none.
				switch why := st.uncovered(); {
				case !wanted(id, st):
				case why != covered && (len(h[rel]) == 0 || st.Folded > 0):
					p.leave(st, p.store.options.reason(why))
				default:
					h[rel], p.changedBy[rel] = append(h[rel], st.reversed()), append(p.changedBy[rel], id)
				}
			}
		}
	}
	for _, steps := range h {
		slices.Reverse(steps)
	}
	if err := p.build(ctx, h); err != nil {
		return err
	}
	for i, c := range p.Changes {
		if c.NotUndoable != "" {
			p.Changes[i].NotUndoable = ""
			p.Changes[i].Detail = strings.TrimPrefix(c.Detail+", no copy is kept for a redo", ", ")
		}
	}
	return nil
}

// PlanRedo plans reversing the undo of the given checkpoints, named oldest first.
// A file of the user's that the undo overwrote comes back too.
func (s *Store) PlanRedo(ctx context.Context, ids ...string) (*Plan, error) {
	p := &Plan{store: s, merges: map[raw][]step{}}
	return p, s.explain("plan the redo", s.locked(ctx, func() error {
		h, err := s.history(ctx, ids)
		if err != nil {
			return err
		}
		for rel, steps := range h {
			var forth []step
			for _, st := range steps {
				if st.uncovered() != covered {
					continue
				}
				st.Doubtful = false
				if st.Redo != nil {
					st.To, st.ToTwin = *st.Redo, ""
				}
				if st.Left != nil {
					st.From = *st.Left
				}
				if !st.From.same(st.To) {
					forth = append(forth, st)
				}
			}
			h.set(rel, forth)
		}
		return p.build(ctx, h)
	}))
}

func (h history) set(rel raw, steps []step) {
	h[rel] = steps
	if len(steps) == 0 {
		delete(h, rel)
	}
}

// leave lists a change that the plan will not touch.
func (p *Plan) leave(st step, why string) {
	if st.Group != "" && st.Path != st.Group && st.ofDependency() {
		st = wholeFolder(st.Group)
	}
	c := outline(st)
	c.NotUndoable = why
	p.NotUndoable = append(p.NotUndoable, c)
}

// build makes one step of each path's steps, which are in the order in which they are to happen.
func (p *Plan) build(ctx context.Context, h history) error {
	s := p.store
	h.markExact()
	p.conflicts, p.twins = map[raw]bool{}, h.twins()
	for _, rel := range h.paths() {
		if err := ctx.Err(); err != nil {
			return err
		}
		st := h[rel][len(h[rel])-1]
		now := s.contents.observe(st)
		if now.same(st.To) {
			continue
		}
		if s.workspace.Hides(string(rel)) {
			p.leave(st, hiddenReason)
			continue
		}
		conflict, irreplaceable, at := false, false, now
		for _, next := range h[rel] {
			// A state that is neither end of a step is someone else's edit, even if it was made between two calls.
			conflict = conflict || !at.same(next.To) && (next.Doubtful || !at.same(next.From))
			irreplaceable = irreplaceable || next.From.Skip != covered && !next.Fresh
			at = next.To
		}
		if was := h[rel][0].From.Skip; now.exists() && now.Skip == covered && was != unreadable {
			now.Skip = was
		}
		if conflict && p.merge(h[rel], now) {
			conflict, st.To = false, p.merges[rel][len(h[rel])-1].To
			if now.same(st.To) {
				continue
			}
		}
		conflict = conflict || p.source == nil && now.isFile() && now.Skip != covered && irreplaceable
		if why := p.unavailable(st.To); why != "" {
			p.leave(st, why)
			continue
		}
		if st.To.Attrs == workspace.UnknownAttributes && st.To.kind() == now.kind() {
			st.To.Attrs = now.Attrs
		}
		st.Doubtful = slices.ContainsFunc(h[rel], func(each step) bool { return each.Doubtful })
		st.returns = st.To.isFile() && slices.ContainsFunc(h[rel], func(each step) bool { return !each.From.exists() })
		st.From, st.InPlace = now, p.source == nil && writtenInPlace(h[rel], now)
		p.steps, p.conflicts[rel] = append(p.steps, st), conflict
	}
	p.keepFoldersInUse()
	result := s.disk
	if p.source != nil {
		result = p.source.disk
	}
	p.Changes = s.describer.describe(p.steps, result)
	for _, st := range p.steps {
		if p.conflicts[st.Path] {
			p.Conflicts = append(p.Conflicts, string(st.Path))
		} else if p.merges[st.Path] != nil {
			p.Merged = append(p.Merged, string(st.Path))
		}
	}
	slices.SortFunc(p.NotUndoable, func(a, b workspace.Change) int { return strings.Compare(a.Path, b.Path) })
	p.NotUndoable = slices.CompactFunc(p.NotUndoable, func(a, b workspace.Change) bool { return a.Path == b.Path })
	if len(p.merges) > 0 {
		return s.objects.flush()
	}
	return nil
}

func (p *Plan) unavailable(target fileState) string {
	s := p.store
	switch {
	case target.Skip == special || target.Skip == unreadable || target.Skip != covered && p.source == nil:
		return s.options.reason(target.Skip)
	case p.source == nil && target.isFile() && s.objects.copyTo(io.Discard, target.Hash) != nil:
		return "the stored copy is missing or damaged"
	}
	return ""
}

// keepFoldersInUse drops the removal of folders that hold something else. It also drops all that would
// be done to a repository or dependency folder that cannot be changed as a whole,
// since half of it would break the rest.
func (p *Plan) keepFoldersInUse() {
	spared := map[raw]bool{}
	for _, c := range p.NotUndoable {
		// Of a repository that is gone, whatever can be brought back is worth having.
		spared[raw(c.Path)] = p.store.disk.observe(raw(c.Path), -1).exists()
	}
	for again := true; again; {
		again = false
		gone, dropped := map[raw]bool{}, map[raw]bool{}
		for _, st := range slices.Backward(p.steps) {
			if st.From.isDir() && !st.To.isDir() {
				names, err := p.store.disk.names(st.Path)
				dropped[st.Path] = err != nil || slices.ContainsFunc(names, func(name string) bool {
					return !gone[raw(join(string(st.Path), name))]
				})
			}
			gone[st.Path] = !st.To.exists() && !dropped[st.Path]
			// When a trial is applied, the user decides about each conflict in a dependency folder.
			whole := st.Group != "" && (p.source == nil || !st.ofDependency())
			if whole && (dropped[st.Path] || p.conflicts[st.Path]) && !spared[st.Group] {
				spared[st.Group] = true
				p.leave(wholeFolder(st.Group), "it has changed since, and undoing only a part would break it")
			}
		}
		p.steps = slices.DeleteFunc(p.steps, func(st step) bool {
			// A planted hook or setting is taken out all the same; the settings file itself has to stay.
			repo, inner := splitRepository(string(st.Path))
			if spared[raw(repo)] && (!runByGit(inner) || inner == "config" && !st.To.exists()) ||
				spared[st.Group] && p.source == nil {
				again = true
				return true
			}
			if dropped[st.Path] && st.To.exists() {
				p.leave(st, "a folder with other files in it is in the way")
			}
			return dropped[st.Path]
		})
	}
}

// noteUndone stores with the undone checkpoints what a redo needs beyond their own steps:
// the user's versions that are overwritten or merged, and the paths that are left alone.
func (p *Plan) noteUndone(done []step, skipped map[raw]bool) error {
	s, doing := p.store, map[raw]fileState{}
	for _, st := range done {
		doing[st.Path] = st.From
	}
	noted := map[raw]bool{}
	for _, id := range slices.Backward(p.undoes) {
		var r record
		if err := ignoreMissing(readJSON(s.path("checkpoints", id), &r)); err != nil {
			return err
		}
		changed := false
		for i, st := range r.Steps {
			was, undoing := doing[st.Path]
			merged, place := p.merges[st.Path], slices.Index(p.changedBy[st.Path], id)
			if skipped[st.Path] || undoing {
				r.Steps[i].Left = nil
			}
			switch {
			case skipped[st.Path]:
				r.Steps[i].Redo = &st.From
			case merged != nil && place >= 0:
				became := merged[len(merged)-1-place]
				r.Steps[i].Redo, r.Steps[i].Left = &became.From, &became.To
			case undoing && p.conflicts[st.Path] && !noted[st.Path]:
				r.Steps[i].Redo, noted[st.Path] = &was, true
			case undoing:
				r.Steps[i].Redo = nil
			}
			changed = changed || r.Steps[i].Redo != st.Redo
		}
		if changed {
			if err := s.writeJSON(s.path("checkpoints", id), r); err != nil {
				return err
			}
		}
	}
	return nil
}
