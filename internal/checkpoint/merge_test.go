package checkpoint

import (
	"os"
	"path/filepath"
	"testing"
)

func TestUndoMergesAndRedoBringsBackTheSameBytes(t *testing.T) {
	r := newRig(t, `printf 'a=1\nb=2\nc=3\nd=4\n' > f`)
	first, _ := r.call(`printf 'a=9\nb=2\nc=3\nd=4\n' > f`)
	second, _ := r.call(`printf 'a=9\nb=8\nc=3\nd=4\n' > f`)
	r.sh(`printf 'a=9\nb=8\nc=3\nd=5\n' > f; chmod 700 f`)
	edited := photograph(r.top)

	plan := must(r.PlanUndo(ctx, first, second))
	equal(t, plan.Conflicts, nil)
	equal(t, plan.Merged, []string{"f"})
	contains(t, plan.Changes[0].Diff.String(), "-a=9\n-b=8\n+a=1\n+b=2\n c=3\n")
	looksLike(t, r.top, edited)
	must(plan.Apply(ctx, nil))
	r.holds("f", "a=1\nb=2\nc=3\nd=5")
	equal(t, must(os.Stat(filepath.Join(r.top, "f"))).Mode(), os.FileMode(0o700))

	r = r.restart()
	check(r.locked(ctx, collector{r.Store}.collect))
	r.redo(first)
	r.holds("f", "a=9\nb=2\nc=3\nd=5")
	r.redo(second)
	looksLike(t, r.top, edited)

	r.undo(second)
	r.sh(`echo e >> f`)
	r.redo(second)
	r.holds("f", "a=9\nb=8\nc=3\nd=5\ne")
}

func TestUndoAsksAboutANewFileInWhichALineWasDedented(t *testing.T) {
	r := newRig(t, `:`)
	id, _ := r.call(`printf 'for x in y:\n    a()\n    save()\n' > n.py`)
	r.sh(`printf 'for x in y:\n    a()\nsave()\n' > n.py`)
	equal(t, must(r.PlanUndo(ctx, id)).Conflicts, []string{"n.py"})
}

func TestUndoMergesTextInItsOwnEncodingAndNothingElse(t *testing.T) {
	r := newRig(t, `printf '\377\376a\0\n\0b\0\n\0c\0\n\0' > wide; printf 'a\nb\n\0c\n' > binary; echo a > clash`)
	id, _ := r.call(`printf '\377\376A\0\n\0b\0\n\0c\0\n\0' > wide; printf 'A\nb\n\0c\n' > binary; echo b > clash; echo a > new`)
	r.sh(`printf '\377\376A\0\n\0b\0\n\0C\0\n\0' > wide; printf 'A\nb\n\0C\n' > binary; echo c > clash; echo mine >> new`)
	equal(t, r.undo(id).Skipped, []string{"binary", "clash", "new"})
	r.holds("wide", "\xff\xfea\x00\n\x00b\x00\n\x00C\x00\n\x00")
}

func TestAMergeIsSkippedIfTheFileChangesAgain(t *testing.T) {
	r := newRig(t, `printf 'a\nb\nc\n' > f`)
	id, _ := r.call(`printf 'A\nb\nc\n' > f`)
	r.sh(`echo d >> f`)
	plan := must(r.PlanUndo(ctx, id))
	r.sh(`echo e >> f`)
	equal(t, must(plan.Apply(ctx, nil)).Skipped, []string{"f"})
	r.holds("f", "A\nb\nc\nd\ne")
}
