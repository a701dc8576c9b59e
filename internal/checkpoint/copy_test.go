package checkpoint

import (
	"os"
	"path/filepath"
	"testing"

	"sandpiper/internal/workspace"
)

func TestCopyIsWholeAndSharesNoFile(t *testing.T) {
	r := newRig(t, `echo 1 >a; git init -q; git add a; git commit -qm one; mkdir node_modules; echo dep >node_modules/x
		head -c 5000 /dev/urandom >huge; touch -t 200001010000 a; chown -R 1234:1234 . 2>/dev/null || true`, StoreOptions{MaxFileBytes: 1000})
	m := r.newCopy()
	before := photograph(r.top)
	looksLike(t, m.Dir(), before)
	equal(t, must(os.Stat(filepath.Join(m.Dir(), "a"))).ModTime(), must(os.Stat(filepath.Join(r.top, "a"))).ModTime())
	sh(t, m.Dir(), "echo 2 >>a; echo >>huge; echo new >node_modules/x; echo x >.envrc; echo evil >>.git/config")
	plan := must(m.Plan(ctx))
	looksLike(t, r.top, before)
	equal(t, workspace.Summarize(plan.Changes), "added .envrc; modified a (+1 -0), huge (not undoable), node_modules/ (not undoable)")
	contains(t, plan.Changes[0].Warning, "shell")
	contains(t, byPath(plan.NotUndoable)[".git/config"].NotUndoable, "not applied")

	c := must(r.Begin(ctx))
	equal(t, must(plan.Apply(ctx, nil)).Changes, plan.Changes)
	must(c.End(ctx))
	equal(t, photograph(r.top).differences(photograph(m.Dir())), []string{".git/config"})
	r.undo(c.ID())
	equal(t, photograph(r.top).differences(before), []string{"huge", "node_modules/x"})
}

func TestASandboxsMountPointIsNoChange(t *testing.T) {
	r := newRig(t, "echo 1 >a")
	m := r.newCopy()
	sh(t, m.Dir(), "mkdir -m 1755 node_modules")
	equal(t, len(must(m.Plan(ctx)).Changes), 0)
	check(m.Sync(ctx))
	must(os.Stat(filepath.Join(m.Dir(), "node_modules")))
	_, changes := r.call("mkdir -m 1755 node_modules")
	equal(t, len(changes), 0)
	_, changes = r.call("touch node_modules/a")
	equal(t, len(changes), 1)
}

func TestCheckpointOfAPlansPathsCoversFoldersShownAsOne(t *testing.T) {
	r := newRig(t, "echo 1 >a")
	m, before := r.newCopy(), photograph(r.top)
	sh(t, m.Dir(), "git init -q; git add a")
	plan := must(m.Plan(ctx))
	equal(t, workspace.Summarize(plan.Changes), "added .git/, .git/config")
	c := must(r.Begin(ctx, ".git", ".git/config"))
	must(plan.Apply(ctx, nil))
	equal(t, must(c.End(ctx)), plan.Changes)
	r.undo(c.ID())
	looksLike(t, r.top, before)
}

func TestCopyIsReusedAcrossRunsButNotByTwoAtOnce(t *testing.T) {
	r := newRig(t, "mkdir d; echo 1 >d/same; echo 1 >d/changed")
	m := r.newCopy()
	if other := openRig(t, r.home, r.options).newCopy(); other.Dir() == m.Dir() {
		t.Fatal("two instances share a mirror")
	}
	stamps := func() [2]uint64 {
		return [2]uint64{m.disk.observe("d", -1).Inode, uint64(m.disk.observe("d/same", -1).Ctime)}
	}
	first := stamps()
	check(m.Close())
	r.sh("echo 2 >d/changed")
	m = r.restart().newCopy()
	equal(t, stamps(), first)
	looksLike(t, m.Dir(), photograph(r.top))
}

func TestTryConflictsWithWhatTheUserDidMeanwhile(t *testing.T) {
	r := newRig(t, "echo old >a; echo old >b")
	m := r.newCopy()
	sh(t, m.Dir(), "echo try >a; echo try >b; echo try >c")
	r.sh("echo mine >a; echo mine >c")
	plan := must(m.Plan(ctx))
	equal(t, plan.Conflicts, []string{"a", "c"})
	equal(t, must(plan.Apply(ctx, []string{"c"})).Skipped, []string{"a"})
	r.holds("a", "mine")
	r.holds("c", "try")
}

func TestApplyRefusesAMirrorThatChangedAfterThePlan(t *testing.T) {
	r := newRig(t, "echo old >a")
	m, before := r.newCopy(), photograph(r.top)
	sh(t, m.Dir(), "rm a; echo shown >b")
	plan := must(m.Plan(ctx))
	sh(t, m.Dir(), "cp -p b ../time; echo other >b; touch -r ../time b")
	_, err := plan.Apply(ctx, nil)
	contains(t, err.Error(), "changed since it was shown")
	looksLike(t, r.top, before)
}

func TestSyncFollowsNoSymlinkPlantedInTheCopy(t *testing.T) {
	r := newRig(t, "mkdir ../outside d; echo secret >../outside/a; echo 1 >d/a; echo 1 >f")
	outside := filepath.Join(r.home, "outside")
	m, before := r.newCopy(), photograph(outside)
	sh(t, m.Dir(), "rm -r d f; ln -s "+outside+" d; ln -s "+outside+"/a f; ln -s "+outside+" new")
	equal(t, workspace.Summarize(must(m.Plan(ctx)).Changes), "added new; modified d, f (+0 -1); deleted d/a")
	check(m.Sync(ctx))
	looksLike(t, m.Dir(), photograph(r.top))
	looksLike(t, outside, before)
}
