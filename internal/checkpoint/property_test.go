package checkpoint

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"sandpiper/internal/workspace"
)

// operation is one thing that a script might do. Many fail, as they would in a script.
type operation struct {
	Kind, Path, Other, Text string
	Mode                    uint32
}

// Few names and short contents make collisions likely: swaps of kind, and writes at the same size.
func operations(more ...string) *rapid.Generator[[]operation] {
	kinds := append([]string{"write", "write", "write", "sneak", "mkdir", "remove", "rename", "symlink", "chmod", "chown", "fifo"}, more...)
	paths := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c\xff\n\""}), 1, 3), func(names []string) string {
		return strings.Join(names, "/")
	})
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) operation {
		return operation{
			rapid.SampledFrom(kinds).Draw(t, "kind"), paths.Draw(t, "path"), paths.Draw(t, "other"),
			rapid.SampledFrom([]string{"x", "y", "", "\x00\xff", "one\ntwo\n"}).Draw(t, "text"),
			rapid.SampledFrom([]uint32{0, 0o755, 0o500, 0o444, 0o300, 0o600, 0o4755, 0o1777}).Draw(t, "mode"),
		}
	}), 3, 14)
}

func perform(top string, ops []operation) {
	// The root keeps the test's own symlinks from leading it outside.
	root := must(os.OpenRoot(top))
	defer root.Close()
	for _, op := range ops {
		_ = root.MkdirAll(filepath.Dir(op.Path), 0o755)
		info, err := root.Stat(op.Path)
		switch op.Kind {
		case "write", "sneak":
			if err == nil && !info.Mode().IsRegular() {
				_ = root.RemoveAll(op.Path)
			}
			if root.WriteFile(op.Path, []byte(op.Text), 0o644) == nil && err == nil && op.Kind == "sneak" {
				_ = root.Chtimes(op.Path, time.Time{}, info.ModTime())
			}
		case "mkdir":
			_ = root.Remove(op.Path)
			_ = root.Mkdir(op.Path, 0o750)
		case "remove":
			_ = root.RemoveAll(op.Path)
		case "rename":
			_ = root.Rename(op.Path, op.Other)
		case "symlink":
			_ = root.RemoveAll(op.Path)
			_ = root.Symlink(op.Other, op.Path)
		case "link":
			_ = root.Link(op.Other, op.Path)
		case "grow":
			if err != nil || info.Mode().IsRegular() {
				_ = root.WriteFile(op.Path, []byte(strings.Repeat(op.Text+".", 120)), 0o644)
			}
		case "tag":
			if name := filepath.Join(top, op.Path); err == nil && op.Text == "y" {
				_ = unix.Lremovexattr(name, tag)
			} else if err == nil {
				_ = unix.Lsetxattr(name, tag, []byte(op.Text), 0)
			}
		case "chown":
			_ = root.Lchown(op.Path, 1234, 5678)
		case "chmod":
			if err == nil {
				_ = syscall.Chmod(filepath.Join(top, op.Path), op.Mode)
			}
		case "fifo":
			if _, err := root.Stat(filepath.Dir(op.Path)); err == nil && canMakeFIFO {
				_ = syscall.Mkfifo(filepath.Join(top, op.Path), 0o640)
			}
		}
	}
}

func TestAnyCallsAreListedUndoneAndRedoneExactly(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, "")
		perform(r.top, operations("link", "tag", "tag").Draw(t, "start"))
		pictures, ids := []picture{photograph(r.top)}, []string{}
		for range rapid.IntRange(1, 3).Draw(t, "calls") {
			c := must(r.Begin(ctx))
			perform(r.top, operations("link", "tag", "tag").Draw(t, "call"))
			var listed []string
			for _, change := range must(c.End(ctx)) {
				listed = append(listed, change.Path)
			}
			now := photograph(r.top)
			equal(t, listed, now.differences(pictures[len(ids)]))
			pictures, ids = append(pictures, now), append(ids, c.ID())
		}
		if rapid.Bool().Draw(t, "restart") {
			r = r.restart()
			must(r.Warm(ctx))
		}
		equal(t, len(must(r.Since(ctx, ids))), len(pictures[0].differences(pictures[len(ids)])))
		m := NewCopy(r.Store)
		defer m.Close()
		check(m.Sync(ctx))
		looksLike(t, m.Dir(), pictures[len(ids)])
		for i, id := range slices.Backward(ids) {
			equal(t, r.undo(id).Skipped, nil)
			looksLike(t, r.top, pictures[i])
		}
		for i, id := range ids {
			equal(t, r.redo(id).Skipped, nil)
			looksLike(t, r.top, pictures[i+1])
		}
		if rapid.Bool().Draw(t, "the last is undone already") {
			r.undo(ids[len(ids)-1])
		}
		equal(t, r.undo(ids...).Skipped, nil)
		looksLike(t, r.top, pictures[0])
	})
}

func TestAnyTryThenApplyEqualsRunningDirectly(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		r, direct := newRig(t, ""), filepath.Join(tempDir(t), "direct")
		check(os.Mkdir(direct, 0o777))
		m := r.newCopy()
		for range 2 {
			own := operations().Draw(t, "the user's")
			perform(r.top, own)
			perform(direct, own)
			if rapid.Bool().Draw(t, "a try is discarded") {
				check(m.Sync(ctx))
				perform(m.Dir(), operations("link", "tag", "tag").Draw(t, "discarded"))
				if rapid.Bool().Draw(t, "after it was shown") {
					must(m.Plan(ctx))
				}
			}
			if rapid.Bool().Draw(t, "reopen") {
				check(m.Close())
				m = r.newCopy()
			}
			before := photograph(r.top)
			check(m.Sync(ctx))
			ops := operations().Draw(t, "tried")
			perform(m.Dir(), ops)
			perform(direct, ops)
			plan := must(m.Plan(ctx))
			looksLike(t, r.top, before)
			equal(t, must(plan.Apply(ctx, nil)).Skipped, nil)
			looksLike(t, r.top, photograph(direct))
		}
	})
}

// Each write has a content of its own here, so two names have the same content only if they are one file.
func TestAnyHardLinksComeBackAsTheyWere(t *testing.T) {
	t.Parallel()
	names := rapid.SampledFrom([]string{"a", "b", "c", "d/e"})
	rapid.Check(t, func(t *rapid.T) {
		r, writes := newRig(t, "mkdir d; echo a >a; ln a b; ln a c; echo e >d/e"), 0
		stillLinked := func(want picture) {
			looksLike(t, r.top, want)
			files := map[string]os.FileInfo{}
			for rel, look := range want {
				info := must(os.Lstat(filepath.Join(r.top, rel)))
				if other := files[look]; other != nil && !info.IsDir() && !os.SameFile(info, other) {
					t.Fatalf("%s is no longer one file with %s", rel, other.Name())
				}
				files[look] = info
			}
		}
		pictures, ids := []picture{photograph(r.top)}, []string{}
		for range rapid.IntRange(1, 3).Draw(t, "calls") {
			var ops []operation
			for range rapid.IntRange(1, 5).Draw(t, "operations") {
				writes++
				kind := rapid.SampledFrom([]string{"write", "link", "link", "remove", "remove", "rename", "chmod", "tag"}).Draw(t, "kind")
				ops = append(ops, operation{kind, names.Draw(t, "path"), names.Draw(t, "other"), fmt.Sprint(writes), 0o600})
			}
			c := must(r.Begin(ctx))
			perform(r.top, ops)
			must(c.End(ctx))
			pictures, ids = append(pictures, photograph(r.top)), append(ids, c.ID())
		}
		if rapid.Bool().Draw(t, "one by one") {
			for i, id := range slices.Backward(ids) {
				equal(t, r.undo(id).Skipped, nil)
				stillLinked(pictures[i])
			}
			for i, id := range ids {
				equal(t, r.redo(id).Skipped, nil)
				stillLinked(pictures[i+1])
			}
		}
		equal(t, r.undo(ids...).Skipped, nil)
		stillLinked(pictures[0])
	})
}

func TestAnyCallIsUndoneIfTheOldVersionsFitTheStore(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		limits := rapid.SampledFrom([]StoreOptions{{MaxFileBytes: 100}, {QuotaBytes: 200}, {MaxFileBytes: 200, QuotaBytes: 400}}).Draw(t, "limits")
		r := newRig(t, "", limits)
		perform(r.top, operations("link", "tag", "grow").Draw(t, "start"))
		before, c := photograph(r.top), must(r.Begin(ctx))
		allFit := true
		c.before.walk(".", func(_ string, n *node) { allFit = allFit && n.Skip == covered })
		perform(r.top, operations("link", "tag", "grow", "grow", "grow", "grow").Draw(t, "call"))
		must(c.End(ctx))
		plan := must(r.PlanUndo(ctx, c.ID()))
		if allFit {
			equal(t, len(plan.Conflicts)+len(plan.NotUndoable), 0)
		}
		equal(t, must(plan.Apply(ctx, plan.Conflicts)).Skipped, nil)
		for _, rel := range photograph(r.top).differences(before) {
			if !slices.ContainsFunc(plan.NotUndoable, func(c workspace.Change) bool { return within(c.Path, rel) || within(rel, c.Path) }) {
				t.Fatalf("%q was not restored, and not named in %v", rel, plan.NotUndoable)
			}
		}
	})
}
