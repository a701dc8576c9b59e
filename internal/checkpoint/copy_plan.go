package checkpoint

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"sandpiper/internal/workspace"
)

// Plan returns what has changed in the copy since Sync, as a plan for the workspace. It is good until
// the next Sync, and nothing may run in the copy until then.
func (c *Copy) Plan(ctx context.Context) (*Plan, error) {
	s := c.store
	p := &Plan{store: s, source: c}
	return p, s.explain("read what the call changed", s.locked(ctx, func() error {
		if !c.synced {
			return errors.New("the copy is out of date; try the call again")
		}
		after, err := c.scan(ctx)
		if err != nil {
			return err
		}
		c.planned = true
		var steps []step
		for _, st := range compare(c.base, after) {
			st = c.translate(st)
			if st.From.same(st.To) {
				continue
			}
			top, _, _ := strings.Cut(string(st.Path), "/")
			if slices.Contains(workspace.Protected, workspace.FoldName(top)) && c.source.child(top) != nil {
				p.leave(st, "protected, so it is not applied")
				continue
			}
			steps = append(steps, st)
		}
		s.warn(steps, after)
		markFresh(steps)
		findHardLinks(steps, c.source, after)
		h := history{}
		for _, st := range steps {
			h[st.Path] = []step{st}
		}
		if err := p.build(ctx, h); err != nil {
			return err
		}
		for _, change := range p.Changes {
			if change.NotUndoable != "" {
				p.NotUndoable = append(p.NotUndoable, change)
			}
		}
		return nil
	}))
}

// Changes lists what has changed in the copy since Sync, with what cannot be applied.
func (c *Copy) Changes(ctx context.Context) ([]workspace.Change, error) {
	plan, err := c.Plan(ctx)
	if err != nil {
		return nil, err
	}
	return workspace.MergeLists(plan.Changes, plan.NotUndoable), nil
}

// translate turns a step in the copy into one in the workspace.
func (c *Copy) translate(st step) step {
	copied := st.From
	st.From = c.source.find(string(st.Path)).stateOrNone()
	// A user who is not root owns every copy, whoever owns the original.
	if copied.exists() && st.To.exists() && st.To.UID == copied.UID && st.To.GID == copied.GID {
		st.To.UID, st.To.GID = st.From.UID, st.From.GID
	}
	if st.To.Skip == repository && c.source.child(".git") == nil {
		st.To.Skip = covered
	}
	if st.To.isFile() && st.To.Skip == covered {
		st.To.Hash = c.disk.observe(st.Path, st.To.Size).Hash
	}
	return st
}

// copyOut copies the result of a step out of the copy, if that is still what the plan showed.
func (c *Copy) copyOut(st step, dir int, name string) error {
	return c.disk.read(st.Path, func(file *os.File, now fileState) error {
		same := now.Inode == st.To.Inode && now.Size == st.To.Size && now.Mtime == st.To.Mtime
		if same && st.To.Hash != "" {
			h, _, err := copyHashed(io.Discard, io.NewSectionReader(file, 0, now.Size))
			same = err == nil && h == st.To.Hash
		}
		if !same {
			return errors.New("the copy has changed since it was shown; try the call again")
		}
		if err := cloneFile(file, dir, name); err != nil {
			return err
		}
		return setMtime(dir, name, now.Mtime)
	})
}
