package prove

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"sandpiper/internal/agent/check"
	"sandpiper/internal/agent/review"
	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/internal/workspace/checkpoint"
	"sandpiper/internal/workspace/index"
)

// files has a version for each path of a change. All else is as in the workspace.
type files map[string]checkpoint.Version

// change is what is to be proved, and puts its versions together.
type change struct {
	store   *checkpoint.Store
	command string
	calls   []*conversation.Call
	deltas  []checkpoint.Delta
	// pieces are of the code alone, the likeliest to matter first.
	pieces []piece
	// fixed are the changed paths of which there is no other version.
	fixed                     []string
	testsChanged, codeChanged bool
}

// piece is a hunk, or a file that cannot be taken apart.
type piece struct {
	delta checkpoint.Delta
	hunks []workspace.Hunk // one, or none for the whole file
}

func (p piece) String() string {
	if len(p.hunks) == 0 {
		return p.delta.Path
	}
	return fmt.Sprintf("%s:%d", p.delta.Path, p.hunks[0].Line)
}

func readChange(ctx context.Context, set *tools.Set, calls []*conversation.Call, command string) (change, error) {
	c := change{store: set.Checkpoints, command: command, calls: calls}
	deltas, _, err := c.store.Deltas(ctx, review.Checkpoints(calls))
	for _, call := range calls {
		if call.Result.Checkpoint == "" {
			for _, lost := range call.Result.Changes {
				deltas = append(deltas, checkpoint.Delta{Change: lost})
			}
		}
	}
	for _, d := range deltas {
		if !d.Kept {
			if workspace.Cache(d.Path) == "" && !slices.Contains(c.fixed, d.Path) {
				c.fixed = append(c.fixed, d.Path)
			}
			continue
		}
		switch c.deltas = append(c.deltas, d); {
		case d.Dir:
		case c.isTest(d):
			c.testsChanged = true
		case ignored(set.Workspace, d.Path): // most likely built from the rest
			c.codeChanged = true
		default:
			c.codeChanged, c.pieces = true, append(c.pieces, piecesOf(d)...)
		}
	}
	slices.SortStableFunc(c.pieces, func(a, b piece) int { return cmp.Compare(a.rank(), b.rank()) })
	return c, err
}

// runs is about how many the questions take, if the check passes.
func (c change) runs() int {
	runs := 5 + min(len(c.pieces), mostPieces)
	if c.testsChanged {
		runs += 2
	}
	return runs
}

func ignored(w *workspace.Workspace, name string) bool {
	return name != "." && (w.IgnoresFolder(name) || ignored(w, path.Dir(name)))
}

func piecesOf(d checkpoint.Delta) (pieces []piece) {
	for _, h := range d.Hunks() {
		pieces = append(pieces, piece{d, []workspace.Hunk{h}})
	}
	if !d.Divisible() || len(pieces) == 0 {
		return []piece{{delta: d}}
	}
	return pieces
}

// rank puts prose last, which a check seldom needs.
func (p piece) rank() int {
	if slices.Contains([]string{".md", ".rst", ".adoc"}, path.Ext(p.delta.Path)) {
		return 1
	}
	return 0
}

func (c change) isTest(d checkpoint.Delta) bool {
	if d.Dir {
		return index.IsTest(d.Path + "/")
	}
	return check.Defines(c.command, d.Path)
}

// The sides of a change: whether it has been made.
const (
	old = false
	now = true
)

// mix returns the tests of one side with the code of one.
func (c change) mix(tests, code bool) files {
	mixed := files{}
	for _, d := range c.deltas {
		side := code
		if c.isTest(d) {
			side = tests
		}
		if mixed[d.Path] = d.Before; side {
			mixed[d.Path] = d.After
		}
	}
	return mixed
}

// without returns the files as they are now, less some pieces, given in their order.
func (c change) without(ctx context.Context, pieces ...piece) (_ files, err error) {
	left, hunks := c.mix(now, now), map[string][]workspace.Hunk{}
	for _, p := range pieces {
		name := p.delta.Path
		hunks[name] = append(hunks[name], p.hunks...)
		if left[name], err = c.store.Without(ctx, p.delta, hunks[name]...); err != nil {
			return nil, err
		}
	}
	return left, nil
}

// stage is the files as one call left them.
type stage struct {
	call *conversation.Call
	files
}

// stages follows the calls that stand, from the old side on.
func (c change) stages(ctx context.Context) (stages []stage, _ error) {
	at := c.mix(old, old)
	for _, call := range c.calls {
		if !call.Undoable() {
			continue
		}
		left, err := c.store.Left(ctx, call.Result.Checkpoint)
		if err != nil {
			return nil, err
		}
		if len(left) == 0 {
			continue
		}
		at = maps.Clone(at)
		for _, version := range left {
			at[version.Path()] = version
		}
		stages = append(stages, stage{call, at})
	}
	return stages, nil
}
