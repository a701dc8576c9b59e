package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"sandpiper/internal/workspace"
)

// Applied is what a plan did.
type Applied struct {
	Changes []workspace.Change
	// Skipped are conflicts that were not to be overwritten, paths that changed after the plan was made,
	// and folders that still hold something.
	Skipped []string
	// SkippedOf has, for each checkpoint that was undone, those of Skipped that it had changed.
	SkippedOf map[string][]string
}

// Apply carries out the plan. Of the conflicts it overwrites only those named, and only as they were shown.
//
// New content is first gathered in a folder in the workspace, and an error or a kill until then changes nothing.
// After that only renames, removals and modes are left, and the next user of the store finishes those.
func (p *Plan) Apply(ctx context.Context, overwrite []string) (applied Applied, err error) {
	s := p.store
	s.watch.Load().pause(ctx)
	defer s.watch.Load().resume(ctx, p.steps)
	allowed := map[raw]bool{}
	for _, rel := range overwrite {
		allowed[raw(rel)] = true
	}
	err = s.locked(ctx, func() error {
		j, skipped := journal{Staging: raw(workspace.TempPrefix + rand.Text())}, map[raw]bool{}
		var steps []step
		kept := map[uint64]bool{}
		for _, st := range p.steps {
			switch now := s.contents.observe(st); {
			case now.same(st.To):
			case !now.same(st.From) || p.conflicts[st.Path] && !allowed[st.Path]:
				skipped[st.Path], kept[now.Inode] = true, true
			default:
				steps = append(steps, st)
			}
		}
		steps = keepMoved(steps, p.steps, skipped)
		for i, st := range steps {
			// A file that the user keeps must not change through one of its hard links.
			steps[i].InPlace = st.InPlace && !kept[st.From.Inode]
		}
		if err := p.prepare(ctx, &j, steps, skipped); err != nil {
			return errors.Join(err, j.close(s))
		}
		err := s.writer.commit(j, skipped)
		applied.SkippedOf = map[string][]string{}
		for _, st := range p.steps {
			if skipped[st.Path] {
				applied.Skipped = append(applied.Skipped, string(st.Path))
				for _, id := range p.changedBy[st.Path] {
					applied.SkippedOf[id] = append(applied.SkippedOf[id], string(st.Path))
				}
			}
		}
		done := map[raw]bool{}
		for _, st := range steps {
			if !skipped[st.Path] {
				done[st.Path], done[st.Group] = true, true
			}
		}
		applied.Changes = slices.DeleteFunc(slices.Clone(p.Changes), func(c workspace.Change) bool {
			return !done[raw(c.Path)]
		})
		return errors.Join(err, j.close(s))
	})
	if err != nil && !full(err) {
		return applied, fmt.Errorf("cannot apply the changes: %w", err)
	}
	return applied, s.explain("apply the changes", err)
}

// keepMoved skips the removal of a moved file that cannot go back to its old name, and returns the other steps.
func keepMoved(steps, all []step, skipped map[raw]bool) []step {
	inodes, contents := map[uint64]bool{}, map[hash]bool{}
	for _, st := range all {
		if skipped[st.Path] && st.returns {
			inodes[st.To.Inode], contents[st.To.Hash] = true, st.To.Size > 0
		}
	}
	return slices.DeleteFunc(steps, func(st step) bool {
		if st.From.isFile() && !st.To.exists() && (inodes[st.From.Inode] || contents[st.From.Hash]) {
			skipped[st.Path] = true
		}
		return skipped[st.Path]
	})
}

// prepare does all that can fail for lack of space, and then writes the steps to the journal, which commits to them.
func (p *Plan) prepare(ctx context.Context, j *journal, steps []step, skipped map[raw]bool) error {
	s := p.store
	for _, st := range steps {
		if p.conflicts[st.Path] && st.From.Hash != "" && p.undoes != nil {
			if err := s.disk.read(st.Path, func(file *os.File, now fileState) error {
				_, _, err := s.objects.putFile(file, now.Size)
				return err
			}); err != nil {
				return fmt.Errorf("copy %s: %w", st.Path, err)
			}
		}
	}
	if slices.ContainsFunc(steps, step.staged) {
		if err := s.writeJSON(s.path("journal"), j); err != nil {
			return err
		}
		if err := p.stageAll(ctx, *j, steps); err != nil {
			return err
		}
	}
	if err := p.noteUndone(steps, skipped); err != nil {
		return err
	}
	j.Steps = steps
	return s.writeJSON(s.path("journal"), j)
}

// staged reports whether the step needs a new file, rather than only another mode or owner for the one that is there.
// One with other names always does, since those would change too.
func (st step) staged() bool {
	return st.To.exists() && !st.To.isDir() && (st.From.Shared || !st.From.sameContent(st.To))
}

func (p *Plan) stageAll(ctx context.Context, j journal, steps []step) error {
	s := p.store
	makeFolder := func(dir int, name string) error { return unix.Mkdirat(dir, name, 0o700) }
	if err := s.disk.at(j.Staging, toChange, makeFolder); err != nil {
		return err
	}
	origins := p.origins(steps)
	return s.disk.at(j.staged(0), toChange, func(dir int, _ string) error {
		var written []string
		for i, st := range steps {
			if !st.staged() {
				continue
			}
			if err := errors.Join(ctx.Err(), s.objects.intercept()); err != nil {
				return err
			}
			name := strconv.Itoa(i)
			// Names that were one file become one file again.
			origin, shared := origins[st.To.identity()]
			link := func(from int, other string) error { return unix.Linkat(from, other, dir, name, 0) }
			if origin != "" && !st.InPlace && s.disk.at(origin, toList, link) == nil {
				continue
			}
			if err := p.stage(dir, name, st); err != nil {
				return fmt.Errorf("%s: %w", st.Path, err)
			}
			if shared && !st.InPlace {
				origins[st.To.identity()] = j.staged(i)
			}
			if st.To.isFile() {
				written = append(written, filepath.Join(s.workspace.Dir(), string(j.staged(i))))
			}
		}
		return s.objects.drafts.sync(written)
	})
}

func (p *Plan) stage(dir int, name string, st step) error {
	return create(dir, name, st.To, func() error {
		if p.source == nil {
			// The time is left at now, so that build tools see that the file has changed.
			return createFile(dir, name, func(file *os.File) error { return p.store.objects.copyTo(file, st.To.Hash) })
		}
		return p.source.copyOut(st, dir, name)
	})
}

// create makes anything but a folder; file makes a regular one.
func create(dir int, name string, s fileState, file func() error) (err error) {
	switch {
	case s.isFile():
		err = file()
	case s.isLink():
		err = unix.Symlinkat(string(s.Link), dir, name)
	default:
		err = makeFIFO(dir, name)
	}
	if err != nil {
		return err
	}
	return setAttributes(dir, name, s)
}
