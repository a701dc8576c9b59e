package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// files has a version for each path of a change. All else is as in the workspace.
type files map[string]checkpoint.Version

// subject is the change that is to be proved. It puts its versions together.
type subject struct {
	NetChange
	store *checkpoint.Store
	calls []*conversation.Call
	// pieces are of the code alone, the likeliest to matter first.
	pieces                    []piece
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
	return fmt.Sprintf("%s:%d", p.delta.Path, p.hunks[0].FirstChange())
}

func readSubject(
	ctx context.Context, set *tools.Set, calls []*conversation.Call, command string, runs ...*Run,
) (subject, error) {
	read, err := ReadNetChange(ctx, set, calls)
	if err == nil {
		err = read.sortTests(ctx, set, command, runs...)
	}
	c := subject{NetChange: read, store: set.Checkpoints, calls: calls}
	isIgnored := set.Workspace.GitIgnores()
	for _, file := range c.Files {
		c.testsChanged = c.testsChanged || file.ChangesTests()
		c.codeChanged = c.codeChanged || file.ChangesCode()
		// What git ignores is most likely built from the rest.
		if file.ChangesCode() && !isIgnored(file.Path) {
			c.pieces = append(c.pieces, piecesOf(file.Delta)...)
		}
	}
	slices.SortStableFunc(c.pieces, func(a, b piece) int { return cmp.Compare(a.rank(), b.rank()) })
	return c, err
}

// runs is about how many the questions take, if the check passes.
func (c subject) runs() int {
	runs := 5 + min(len(c.pieces), mostPieces)
	if c.testsChanged {
		runs += 2
	}
	return runs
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

// mix picks one version of each file.
func (c subject) mix(pick func(ChangedFile) checkpoint.Version) files {
	mixed := files{}
	for _, file := range c.Files {
		mixed[file.Path] = pick(file)
	}
	return mixed
}

// without returns the files as they are now, less some pieces, given in their order.
func (c subject) without(ctx context.Context, pieces ...piece) (_ files, err error) {
	left, hunks := c.mix(After), map[string][]workspace.Hunk{}
	for _, p := range pieces {
		name := p.delta.Path
		hunks[name] = append(hunks[name], p.hunks...)
		left[name], err = c.store.Versions.Without(ctx, p.delta, hunks[name]...)
		if err != nil {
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
func (c subject) stages(ctx context.Context) (stages []stage, _ error) {
	at := c.mix(Before)
	for _, call := range c.calls {
		if !call.Undoable() {
			continue
		}
		left, err := c.store.Versions.Left(ctx, call.Result.Checkpoint)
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
