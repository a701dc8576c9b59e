//go:build bench

package checkpoint

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"sandpiper/internal/testkit"
)

// populate adds source files of about 1 KB, twenty to a folder.
func populate(top string, files int) {
	for i := range files {
		dir := filepath.Join(top, fmt.Sprintf("pkg%d/mod%d", i/500, i/20%25))
		if i%20 == 0 {
			check(os.MkdirAll(dir, 0o755))
		}
		check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("file%d.py", i)), []byte(strings.Repeat(fmt.Sprintf("value = %d\n", i), 70)), 0o644))
	}
}

func timed(f func()) time.Duration { return testkit.Median(1, f) }

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

var edits int

func edit(top string) {
	edits++
	check(os.WriteFile(filepath.Join(top, "pkg0/mod0/file0.py"), []byte(strconv.Itoa(edits)), 0o644))
}

// oneCall times checkpointing a call that changes one file.
func (r *rig) oneCall() time.Duration {
	var c *Checkpoint
	begin := timed(func() { c = must(r.Begin(ctx)) })
	edit(r.top)
	return begin + timed(func() { equal(r.t, len(must(c.End(ctx))), 1) })
}

// oneTry times the start of a try, after another was discarded and the user changed a file.
func (r *rig) oneTry(m *Copy) time.Duration {
	edit(m.Dir())
	equal(r.t, len(must(m.Plan(ctx)).Changes), 1)
	edit(r.top)
	return timed(func() { check(m.Sync(ctx)) })
}

// inTurn alternates the two, so that a busy machine slows both alike, and returns their medians.
func inTurn(n int, a, b func() time.Duration) (time.Duration, time.Duration) {
	var as, bs []time.Duration
	for range n {
		as, bs = append(as, a()), append(bs, b())
	}
	return testkit.Middle(as), testkit.Middle(bs)
}

func (r *rig) command(args ...string) time.Duration {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = r.top, []string{"HOME=/nonexistent"}
	return timed(func() { check(cmd.Run()) })
}

// newSyncingRig pays for durability, as the product does.
func newSyncingRig(t *testing.T) *rig {
	r := newRig(t, "")
	r.objects.drafts.sync = syncAll
	return r
}

func TestBenchCheckpointAgainstGitAndCopy(t *testing.T) {
	r := newSyncingRig(t)
	populate(r.top, 20_000)
	// Packed, as a clone is. The second status leaves git's own cache settled.
	r.sh("git init -q; git -c core.compression=0 add .; git -c gc.auto=0 commit -qm all; git repack -adq --window=0; git status -s; git status -s")
	first := timed(func() { must(r.Warm(ctx)) })
	ours, git := inTurn(15, r.oneCall, func() time.Duration { return r.command("git", "status", "--porcelain") })
	testkit.AtMost(t, "checkpoint of one change in 20,000 files / git status", ratio(ours, git), 3, fmt.Sprintf("%v against %v; the first copy took %v", ours, git, first))

	m := r.newCopy()
	copies := 0
	ours, cp := inTurn(3, func() time.Duration { return r.oneTry(m) }, func() time.Duration {
		copies++
		return r.command("cp", "-a", ".", filepath.Join(r.home, strconv.Itoa(copies)))
	})
	testkit.AtMost(t, "start of a second try in 20,000 files / cp -a", ratio(ours, cp), 0.1, fmt.Sprintf("%v against %v", ours, cp))
}

func TestBenchCheckpointGrowth(t *testing.T) {
	small, large := newSyncingRig(t), newSyncingRig(t)
	populate(small.top, 20_000)
	populate(large.top, 200_000)
	smallCopy, largeCopy := small.newCopy(), large.newCopy()
	must(small.Warm(ctx))
	must(large.Warm(ctx))
	syscall.Sync() // or the kernel would write all those files out during the measurement
	// Each is run twice in a row, so that neither pays for the other having emptied the processor's caches.
	walk := func(r *rig) func() time.Duration {
		return func() time.Duration { r.command("du", "-s"); return r.command("du", "-s") }
	}
	few, many := inTurn(21, walk(small), walk(large))
	baseline := fmt.Sprintf("du -s grows %.1f times", ratio(many, few))
	few, many = inTurn(21, func() time.Duration { small.oneCall(); return small.oneCall() }, func() time.Duration { large.oneCall(); return large.oneCall() })
	testkit.AtMost(t, "checkpoint at 200,000 files / at 20,000", ratio(many, few), 12, fmt.Sprintf("%v against %v; %s", many, few, baseline))
	few, many = inTurn(21, func() time.Duration { return small.oneTry(smallCopy) }, func() time.Duration { return large.oneTry(largeCopy) })
	testkit.AtMost(t, "start of a try at 200,000 files / at 20,000", ratio(many, few), 12, fmt.Sprintf("%v against %v; %s", many, few, baseline))
}

func TestBenchCheckpointInASmallWorkspace(t *testing.T) {
	r := newSyncingRig(t)
	populate(r.top, 40)
	r.sh("git init -q; git add .; git commit -qm all")
	must(r.Warm(ctx))
	ours, git := inTurn(101, r.oneCall, func() time.Duration { return r.command("git", "status", "--porcelain") })
	testkit.AtMost(t, "checkpoint of one change in 40 files / git status", ratio(ours, git), 3, fmt.Sprintf("%v against %v", ours, git))
}
