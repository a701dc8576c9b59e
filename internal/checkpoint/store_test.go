package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"sandpiper/internal/workspace"
)

func (r *rig) stored() (total int64) {
	for _, size := range must(r.objects.list()) {
		total += size
	}
	return total
}

func TestStoreIsPrivateAndOutsideTheWorkspace(t *testing.T) {
	r := newRig(t, "echo 1 >a")
	r.call("rm a")
	for rel, look := range photograph(r.dir) {
		if look[4:10] != "------" {
			t.Errorf("%s is %.10s", rel, look)
		}
	}
	_, err := Open(r.workspace, r.top, StoreOptions{})
	contains(t, err.Error(), "inside the workspace")
	_, err = r.Finish(ctx, "../format")
	contains(t, err.Error(), "not a checkpoint's ID")
}

func TestNothingIsKeptOfACallThatChangedNothing(t *testing.T) {
	r := newRig(t, "echo 1 >a")
	id, _ := r.call("touch a")
	equal(t, len(must(os.ReadDir(r.path("checkpoints"))))+len(must(os.ReadDir(r.path("pending")))), 0)
	equal(t, must(r.PlanUndo(ctx, id)).Changes, nil)
}

func TestCancelledCallIsStillRecorded(t *testing.T) {
	r := newRig(t, "echo 1 >a")
	turn, cancel := context.WithCancel(ctx)
	c := must(r.Begin(turn))
	r.sh("rm a")
	cancel()
	equal(t, workspace.Summarize(must(c.End(turn))), "deleted a")
	if _, err := r.Begin(turn); !errors.Is(err, context.Canceled) {
		t.Errorf("Begin after cancelling: %v", err)
	}
}

func TestQuotaDropsTheOldestCheckpoints(t *testing.T) {
	r := newRig(t, "", StoreOptions{QuotaBytes: 100_000})
	var ids []string
	for range 15 {
		id, _ := r.call("head -c 10000 /dev/urandom >a")
		ids = append(ids, id)
		if r.stored() > 100_000 {
			t.Fatalf("the store holds %d bytes", r.stored())
		}
	}
	if _, err := r.PlanUndo(ctx, ids[0]); !errors.Is(err, ErrExpired) {
		t.Errorf("undo of a dropped checkpoint: %v", err)
	}
	if changes, err := r.Since(ctx, ids); !errors.Is(err, ErrExpired) || len(changes) != 1 {
		t.Errorf("since a dropped checkpoint: %v, %v", changes, err)
	}
	equal(t, len(r.undo(ids[10:]...).Changes), 1)
}

func TestWorkspaceOverTheQuotaIsNamed(t *testing.T) {
	r := newRig(t, "for f in a b c; do head -c 30000 /dev/urandom >$f; done", StoreOptions{QuotaBytes: 100_000})
	contains(t, must(r.Warm(ctx))[0], "does not cover 1 file")
	_, changes := r.call("rm a b c")
	equal(t, workspace.Summarize(changes), "deleted a, b, c (not undoable)")
}

func TestGarbageIsCollected(t *testing.T) {
	r := newRig(t, "head -c 50000 /dev/urandom >a")
	must(r.Warm(ctx))
	r.sh("rm a")
	must(r.Warm(ctx))
	equal(t, r.stored(), 0)

	gone := openRig(t, r.home, r.options)
	w := must(workspace.Open(filepath.Join(r.home, "gone")))
	defer w.Close()
	gone.Store = must(Open(w, filepath.Dir(r.dir), r.options))
	check(errors.Join(gone.Close(), os.Remove(w.Dir())))
	must(r.Warm(ctx))
	longAgo := time.Now().Add(-2 * staleAfter)
	check(os.Chtimes(gone.path("lock"), longAgo, longAgo))
	must(r.Warm(ctx))
	equal(t, len(must(os.ReadDir(filepath.Dir(r.dir)))), 1)
}

func TestDamagedCopiesAreNeverRestored(t *testing.T) {
	r := newRig(t, "echo one >a; echo two >b")
	id, _ := r.call("rm a")
	// As after a power cut.
	check(os.WriteFile(r.objects.path(sum([]byte("one\n"))), []byte("\x00\x00\x00\x00"), 0o600))
	check(os.Truncate(r.objects.path(sum([]byte("two\n"))), 0))
	r = r.restart()
	contains(t, must(r.PlanUndo(ctx, id)).NotUndoable[0].NotUndoable, "damaged")
	id, _ = r.call("rm b")
	r.undo(id)
	r.holds("b", "two")
}

// fillDisk fails every write from the given one on.
func (r *rig) fillDisk(from int64) {
	var writes atomic.Int64
	r.objects.intercept = func() error {
		if writes.Add(1) >= from {
			return syscall.ENOSPC
		}
		return nil
	}
}

func TestFullDiskIsAnErrorBeforeTheCall(t *testing.T) {
	for at := int64(1); at <= 4; at++ { // the reserve, a copy, a listing, the pending file
		r := newRig(t, "echo 1 >a")
		r.fillDisk(at)
		_, err := r.Begin(ctx)
		contains(t, fmt.Sprint(err), "the disk is full")
		equal(t, r.stored(), 0)
		r.fillDisk(1 << 30)
		id, _ := r.call("rm a")
		r.undo(id)
		r.holds("a", "1")
	}
}

func TestCallThatFillsTheDiskIsStillRecorded(t *testing.T) {
	r := newRig(t, "echo old >a")
	c := must(r.Begin(ctx))
	r.sh("rm a; echo filler >b")
	r.objects.intercept = func() error {
		if _, err := os.Stat(r.path("reserve")); err == nil {
			return syscall.ENOSPC
		}
		return nil
	}
	equal(t, workspace.Summarize(must(c.End(ctx))), "added b; deleted a")
	filled := photograph(r.top)
	r.fillDisk(2)
	_, err := must(r.PlanUndo(ctx, c.ID())).Apply(ctx, nil)
	contains(t, fmt.Sprint(err), "the disk is full")
	looksLike(t, r.top, filled)
	r.fillDisk(1 << 30)
	r.undo(c.ID())
	r.holds("a", "old")
}

func TestAnotherInstanceLeavesAnOpenCheckpointAlone(t *testing.T) {
	r := newRig(t, "echo only copy >a")
	other := openRig(t, r.home, r.options)
	c := must(r.Begin(ctx))
	r.sh("rm a")
	must(other.Warm(ctx))
	_, err := other.Finish(ctx, c.ID())
	contains(t, fmt.Sprint(err), "still running")
	must(c.End(ctx))
	other.undo(c.ID())
	r.holds("a", "only copy")
}

func TestCacheIsNotTrustedAfterAnotherInstanceCollects(t *testing.T) {
	r := newRig(t, "echo only copy >a")
	for r.cache.tree == nil || r.cache.tree.child("a").racy {
		must(r.Warm(ctx))
	}
	must(openRig(t, r.home, StoreOptions{MaxFileBytes: 1}).Warm(ctx))
	id, _ := r.call("rm a")
	r.undo(id)
	r.holds("a", "only copy")
}

func TestTwoBusyInstancesCorruptNothing(t *testing.T) {
	home := tempDir(t)
	var both sync.WaitGroup
	for _, name := range []string{"a", "b"} {
		r := openRig(t, home, StoreOptions{})
		both.Go(func() {
			for i := range 20 {
				mine := strings.Repeat(name, i+1)
				check(r.workspace.WriteFile(name, []byte(mine)))
				c := must(r.Begin(ctx, name))
				check(r.workspace.WriteFile(name, []byte("call")))
				must(r.Warm(ctx))
				must(c.End(ctx))
				r.undo(c.ID())
				if got, _, _ := r.workspace.ReadFile(name, 100); string(got) != mine {
					t.Errorf("%s holds %q, want %q", name, got, mine)
				}
			}
		})
	}
	both.Wait()
}

// A fixture is a store that its version wrote: one finished checkpoint, and one whose process was killed.
func TestStoresOfEveryVersionStillWork(t *testing.T) {
	for _, fixture := range []string{"v1", "v2"} {
		t.Run(fixture, func(t *testing.T) { testFixture(t, fixture) })
	}
}

func testFixture(t *testing.T, fixture string) {
	r := newRig(t, "echo new >edited")
	check(r.Close())
	sh(t, ".", "cp -R testdata/"+fixture+"/. "+r.dir)
	r = r.restart()
	finished, killed := must(os.ReadDir(r.path("checkpoints")))[0].Name(), must(os.ReadDir(r.path("pending")))[0].Name()
	contains(t, workspace.Summarize(must(r.Finish(ctx, killed))), "deleted kept/, kept/file")
	plan := must(r.PlanUndo(ctx, finished, killed))
	must(plan.Apply(ctx, plan.Conflicts))
	r.holds("edited", "old")
	r.holds("link", "old")
	r.holds("kept/file", "kept")
	contains(t, string(must(os.ReadFile(r.path("format")))), `"version":2`)
	equal(t, strings.Contains(photograph(r.top)["edited"], `["red"]`), fixture != "v1")

	check(os.WriteFile(r.path("format"), []byte(`{"version":3}`), 0o600))
	_, err := Open(r.workspace, filepath.Dir(r.dir), r.options)
	contains(t, fmt.Sprint(err), "upgrade")
}

// The disk is modelled by what was synced: the content of files, and the names in folders.
func TestCheckpointIsOnTheDiskBeforeItsCall(t *testing.T) {
	r := newRig(t, "mkdir d; for i in $(seq 50); do echo $i >d/$i; done")
	check(r.locked(ctx, r.reserve))
	contents, names, syncs := map[uint64]bool{}, map[string]bool{}, 0
	r.objects.drafts.sync = func(paths []string) error {
		syncs += min(len(paths), 1)
		for _, name := range paths {
			contents[must(statAt(unix.AT_FDCWD, name)).Inode] = true
			entries, _ := os.ReadDir(name)
			for _, entry := range entries {
				names[filepath.Join(name, entry.Name())] = true
			}
		}
		return syncAll(paths)
	}
	allSafe := func(atLeast int) {
		t.Helper()
		files := slices.Concat(must(filepath.Glob(r.path("objects/*/*"))), must(filepath.Glob(r.path("pending/*"))), must(filepath.Glob(r.path("checkpoints/*"))))
		for _, name := range files {
			equal(t, names[name] && contents[must(statAt(unix.AT_FDCWD, name)).Inode], true)
		}
		equal(t, len(files) >= atLeast, true)
	}
	c := must(r.Begin(ctx))
	allSafe(53)
	equal(t, syncs, 2) // all contents, then all names
	r.sh("echo new >d/1")
	must(c.End(ctx))
	allSafe(54)

	// Until no file is too recent to be trusted, each checkpoint has listings of its own.
	for syncs = 0; syncs != 1; {
		syncs = 0
		r.call("")
		equal(t, syncs <= 2, true)
	}
}
