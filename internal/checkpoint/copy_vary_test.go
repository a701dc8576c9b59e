package checkpoint

import (
	"os"
	"path/filepath"
	"testing"
)

// before returns the versions from before a call.
func (r *rig) before(id string) (versions []Version) {
	deltas, _, err := r.Versions.Deltas(ctx, []string{id})
	check(err)
	for _, delta := range deltas {
		versions = append(versions, delta.Before)
	}
	return versions
}

func TestVaryChangesTheCopyAlone(t *testing.T) {
	r := newRig(t, "mkdir -p d/e; echo 1 >a; echo 1 >d/e/f; echo 1 >g; ln -s a link")
	m := r.newCopy()
	id, _ := r.call("echo 2 >a; rm -r d g link; echo file >d; mkdir -p g/h; echo 1 >g/h/i")
	after := photograph(r.top)
	sh(t, m.Dir(), "echo junk >junk")

	equal(t, must(m.Vary(ctx, r.before(id))), true)
	sh(t, m.Dir(), `test "$(cat a d/e/f g link | xargs)" = "1 1 1 1" && test ! -e junk`)
	looksLike(t, r.top, after)
	_, err := m.Plan(ctx)
	contains(t, err.Error(), "out of date")

	check(m.Sync(ctx))
	looksLike(t, m.Dir(), after)
	equal(t, len(must(m.Plan(ctx)).Changes), 0)
}

func TestVaryGivesFilesANewSecond(t *testing.T) {
	r := newRig(t, "echo 'x = 1' >a.py")
	m := r.newCopy()
	written := func(dir string) int64 { return must(os.Stat(filepath.Join(dir, "a.py"))).ModTime().Unix() }
	id, _ := r.call("echo 'x = 2' >a.py")
	must(m.Vary(ctx, r.before(id)))
	if written(m.Dir()) <= written(r.top) {
		t.Fatal("a cache of the edited file would pass for one of the restored file")
	}
	check(m.Sync(ctx))
	equal(t, written(m.Dir()), written(r.top))
}

func TestVaryCleanDropsCachesAgesOutputAndKnowsItsFiles(t *testing.T) {
	r := newRig(t, "mkdir __pycache__; echo >__pycache__/a.pyc; echo 1 >in; echo 1 >out")
	m := r.newCopy()
	id, _ := r.call("echo 2 >in; echo 2 >out")
	before := r.before(id)
	equal(t, must(m.VaryClean(ctx, before, nil)), must(r.Snapshot(ctx)).Key(before))
	sh(t, m.Dir(), `test "$(cat in out | xargs)" = "1 1" && test ! -e __pycache__ && test ! out -ot in`)
	must(m.VaryClean(ctx, nil, before[1:]))
	sh(t, m.Dir(), `test "$(cat in out | xargs)" = "2 1" && test out -ot in`)
}

func TestCopierNoticesAFileThatWasSavedAfterTheScan(t *testing.T) {
	r := newRig(t, "echo 1 >a")
	m := r.newCopy()
	equal(t, m.raced, false)
	r.sh("echo 22 >a")
	sh(t, m.Dir(), "rm a")
	files := copier{ctx: ctx, from: m.store.disk, to: m.disk}
	must(files.file(files.from.fd, files.to.fd, "a", m.source.child("a")))
	equal(t, files.raced, true)
}
