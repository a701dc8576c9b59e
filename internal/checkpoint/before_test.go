package checkpoint

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSyncBeforeUndoesInTheMirrorAlone(t *testing.T) {
	r := newRig(t, "mkdir -p d/e; echo 1 >a; echo 1 >d/e/f; echo 1 >g; ln -s a link")
	m := r.mirror()
	r.call("echo kept >earlier")
	before := photograph(r.top)
	first, _ := r.call("echo 2 >a; rm -r d g link; echo file >d; mkdir -p g/h; echo 1 >g/h/i")
	second, _ := r.call("echo 3 >a; chmod 700 a .; ln -s d link")
	after := photograph(r.top)
	sh(t, m.Dir(), "echo junk >junk")

	check(m.SyncBefore(ctx, []string{first, second}))
	looksLike(t, m.Dir(), before)
	looksLike(t, r.top, after)
	_, err := m.Plan(ctx)
	contains(t, err.Error(), "not in step")

	check(m.Sync(ctx))
	looksLike(t, m.Dir(), after)
	equal(t, len(must(m.Plan(ctx)).Changes), 0)
	r.undo(first, second)
	looksLike(t, r.top, before)
	r.redo(first, second)
	looksLike(t, r.top, after)
}

func TestSyncBeforeKeepsOnlyTheUsersOtherFiles(t *testing.T) {
	r := newRig(t, "mkdir gone; echo old >a; echo old >gone/b")
	id, _ := r.call("echo call >a; echo call >gone/b; mkdir new; echo call >new/c")
	r.sh("echo mine >a; echo mine >new/mine; rm -r gone")
	m := r.mirror()
	check(m.SyncBefore(ctx, []string{id}))
	sh(t, m.Dir(), `test "$(cat a gone/b new/* | xargs)" = "old old mine"`)
	r.holds("a", "mine")
}

func TestSyncBeforeNamesWhatCannotBeTakenBack(t *testing.T) {
	r := newRig(t, "head -c 5000 /dev/zero >huge", StoreOptions{MaxFileBytes: 1000})
	id, _ := r.call("echo >>huge")
	contains(t, r.mirror().SyncBefore(ctx, []string{id}).Error(), "huge cannot be taken back")
}

func TestSyncBeforeGivesFilesANewSecond(t *testing.T) {
	r := newRig(t, "echo 'x = 1' >a.py")
	m := r.mirror()
	written := func(dir string) int64 { return must(os.Stat(filepath.Join(dir, "a.py"))).ModTime().Unix() }
	id, _ := r.call("echo 'x = 2' >a.py")
	check(m.SyncBefore(ctx, []string{id}))
	if written(m.Dir()) <= written(r.top) {
		t.Fatal("a cache of the edited file would pass for one of the restored file")
	}
	check(m.Sync(ctx))
	equal(t, written(m.Dir()), written(r.top))
}

func TestSyncBeforeLeavesDependencyFoldersAsTheyAre(t *testing.T) {
	r := newRig(t, "mkdir node_modules; echo old >node_modules/x; echo old >a")
	id, _ := r.call("mkdir -p web/.venv; echo new | tee a node_modules/x web/.venv/y")
	m := r.mirror()
	check(m.SyncBefore(ctx, []string{id}))
	sh(t, m.Dir(), `test "$(cat a node_modules/x web/.venv/y | xargs)" = "old new new"`)
}
