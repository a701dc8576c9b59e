package checkpoint

import (
	"context"
	"fmt"
	"slices"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// Delta is a change, with the versions at its two ends.
type Delta struct {
	workspace.Change
	// Kept is false if there is no copy of one of the ends. Such a delta has no versions.
	Kept          bool
	Before, After Version
}

// Divisible reports whether a hunk can be taken out by itself.
func (d Delta) Divisible() bool { return d.Kept && d.Before.is.isFile() && d.After.is.isFile() }

func (st step) kept() bool { return st.Group == "" && st.From.Skip == covered && st.To.Skip == covered }

func (st step) inCache() bool { return st.Warning == "" && workspace.Cache(string(st.Path)) != "" }

// Deltas is Since with versions.
// It leaves out what lies in the caches of tools, unless that is flagged, and counts those paths.
func (vs Versions) Deltas(ctx context.Context, ids []string) (deltas []Delta, cached int, err error) {
	s := vs.store
	err = s.locked(ctx, func() error {
		steps, err := s.net(ctx, ids)
		all := len(steps)
		steps = slices.DeleteFunc(steps, step.inCache)
		cached = all - len(steps)
		byPath := map[string]step{}
		for _, st := range steps {
			byPath[string(st.Path)] = st
		}
		for _, change := range s.describer.describe(steps, s.disk) {
			d := Delta{Change: change}
			if st, ok := byPath[change.Path]; ok && st.kept() {
				d.Kept, d.Before, d.After = true, Version{st.Path, st.From}, Version{st.Path, st.To}
			}
			deltas = append(deltas, d)
		}
		return err
	})
	return deltas, cached, s.explain("read the checkpoints", err)
}

// Left returns what one checkpoint left, where it changed something that is kept and no cache.
func (vs Versions) Left(ctx context.Context, id string) (left []Version, err error) {
	s := vs.store
	err = s.locked(ctx, func() error {
		steps, err := s.steps(ctx, id)
		for _, st := range steps {
			if st.kept() && !st.inCache() {
				left = append(left, Version{st.Path, st.To})
			}
		}
		return err
	})
	return left, s.explain("read the checkpoints", err)
}

// Texts returns both ends of a delta that has hunks. An end that is no file is empty.
func (vs Versions) Texts(ctx context.Context, d Delta) (before, after string, err error) {
	s := vs.store
	err = s.locked(ctx, func() error {
		old, err := s.contents.content(d.Before)
		if err != nil {
			return err
		}
		file, err := s.contents.content(d.After)
		before, _ = textutil.DecodeRaw(old)
		after, _ = textutil.DecodeRaw(file)
		return err
	})
	return before, after, err
}

// Without returns a delta's later version less some of its hunks, given in their order.
// Of one that is not divisible, that is the earlier.
func (vs Versions) Without(ctx context.Context, d Delta, hunks ...workspace.Hunk) (v Version, err error) {
	s := vs.store
	if !d.Divisible() || len(hunks) == 0 {
		return d.Before, nil
	}
	err = s.locked(ctx, func() error {
		_, old, haveOld := s.contents.text(d.Before.path, d.Before.is)
		file, text, haveNew := s.contents.text(d.After.path, d.After.is)
		if !haveOld || !haveNew {
			return fmt.Errorf("single hunks of %s cannot be reverted: it has changed again, or is not well-formed text",
				d.Path)
		}
		v = d.After
		v.is, err = s.contents.withContent(v.is, textutil.Encode(file, workspace.Revert(old, text, hunks)))
		if err != nil {
			return err
		}
		return s.objects.flush()
	})
	return v, err
}

// Swap is one path's way from a version that is in the workspace to another.
type Swap struct{ From, To Version }

// PlanSwaps plans them. A path that no longer holds its From is a conflict.
func (s *Store) PlanSwaps(ctx context.Context, swaps []Swap) (*Plan, error) {
	p := &Plan{store: s}
	return p, s.explain("plan the change", s.locked(ctx, func() error {
		h := history{}
		for _, swap := range swaps {
			h[swap.From.path] = []step{{Path: swap.From.path, From: swap.From.is, To: swap.To.is}}
		}
		return p.build(ctx, h)
	}))
}

// WithText returns a version like v that holds text.
func (vs Versions) WithText(ctx context.Context, v Version, text string) (_ Version, err error) {
	s := vs.store
	err = s.locked(ctx, func() error {
		v.is, err = s.contents.withContent(v.is, []byte(text))
		if err != nil {
			return err
		}
		return s.objects.flush()
	})
	return v, err
}
