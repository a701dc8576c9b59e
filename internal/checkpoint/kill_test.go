package checkpoint

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"sandpiper/internal/workspace"
)

const (
	killStart = "mkdir -p dir ro; echo 1 >dir/a; echo 2 >file; echo 3 >ro/b; echo 4 >mode; chmod 555 ro; echo 8 >one; ln one two"
	killCall  = "rm -r dir file; echo 5 >dir; mkdir file; echo 6 >file/c; chmod 755 ro; echo 7 >ro/b; chmod 500 ro; chmod 0 mode; echo 9 >>one; echo 9 >>two"
)

type fatal struct{}

func (fatal) Helper()                        {}
func (fatal) Cleanup(func())                 {}
func (fatal) Fatalf(format string, a ...any) { panic(fmt.Sprintf(format, a...)) }

// child does a job, and sends itself SIGKILL at the given write.
func child(job string) {
	r := openRig(fatal{}, os.Args[1], StoreOptions{})
	var left atomic.Int64
	left.Store(int64(must(strconv.Atoi(os.Args[2]))))
	arm := func() {
		r.objects.intercept = func() error {
			if left.Add(-1) == 0 {
				check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
				select {}
			}
			return nil
		}
	}
	switch job {
	case "call":
		arm()
		c := must(r.Begin(ctx))
		fmt.Print(c.ID())
		r.sh(killCall)
		must(c.End(ctx))
		must(r.Warm(ctx))
	case "undo":
		arm()
		r.undo(os.Args[3])
	case "apply":
		m := r.newCopy()
		sh(r.t, m.Dir(), killCall)
		plan, c := must(m.Plan(ctx)), must(r.Begin(ctx))
		fmt.Print(c.ID())
		arm()
		must(plan.Apply(ctx, nil))
	}
	os.Exit(0)
}

func (r *rig) runChild(job string, killAt int, id string) (output string, killed bool) {
	cmd := exec.Command(must(os.Executable()), r.home, strconv.Itoa(killAt), id)
	cmd.Env = append(os.Environ(), "CHECKPOINT_CHILD="+job)
	out, err := cmd.CombinedOutput()
	killed = err != nil && strings.Contains(err.Error(), "killed")
	if err != nil && !killed {
		r.t.Fatalf("%v\n%s", err, out)
	}
	return string(out), killed
}

func TestKillAtAnyWriteLosesNothing(t *testing.T) {
	t.Parallel()
	for _, job := range []string{"call", "undo", "apply"} {
		t.Run(job, func(t *testing.T) {
			t.Parallel()
			killStart := killStart
			if job == "apply" {
				killStart += "; rm two; cp one two" // as they are in a copy
			}
			after := photograph(newRig(t, killStart+";"+killCall).top)
			outcomes := map[bool]int{}
			for at, killed := 1, true; killed; at++ {
				r := newRig(t, killStart)
				before := photograph(r.top)
				var id, printed string
				if job == "undo" {
					id, _ = r.call(killCall)
				}
				printed, killed = r.runChild(job, at, id)
				r = r.restart()
				must(r.Warm(ctx))
				changed := len(photograph(r.top).differences(before)) > 0
				outcomes[changed]++
				if !changed {
					continue
				}
				looksLike(t, r.top, after)
				equal(t, len(must(r.Finish(ctx, id+printed))), 9)
				equal(t, r.undo(id+printed).Skipped, nil)
				looksLike(t, r.top, before)
			}
			if outcomes[true] < 2 || outcomes[false] < 2 {
				t.Errorf("the kills did not fall on both sides of the change: %v", outcomes)
			}
		})
	}
}

func TestKilledUndoSparesWhatTheUserDidBeforeTheNextStart(t *testing.T) {
	r := newRig(t, "echo old >a; echo old >b")
	id, _ := r.call("echo call >a; echo call >b")
	for at := 1; !strings.Contains(photograph(r.top)["a"], "old"); at++ {
		must(r.Warm(ctx))
		r.redo(id)
		r.runChild("undo", at, id)
	}
	r.sh("echo mine >b")
	contains(t, strings.Join(must(r.restart().Warm(ctx)), " "), `Left as it is: "b"`)
	r.holds("a", "old")
	r.holds("b", "mine")
}

func TestChangesLongAfterAKillAreNotTakenForTheCalls(t *testing.T) {
	r := newRig(t, "echo old >a; echo old >b")
	c := must(r.Begin(ctx))
	check(r.Close())
	died := time.Now().Add(-time.Hour)
	check(os.Chtimes(r.path("pending", c.ID()), died, died))
	r.sh("echo mine >a; rm b")
	r = r.restart()
	equal(t, workspace.Summarize(must(r.Finish(ctx, c.ID()))), "modified a (+1 -1); deleted b")
	equal(t, r.undo(c.ID()).Skipped, []string{"a", "b"})
}

func TestKillWhileAModeIsWidenedPutsItBack(t *testing.T) {
	r := newRig(t, "mkdir shut; chmod 500 shut")
	check(r.widened.note("shut", 0, 0o500))
	must(r.restart().Warm(ctx))
	equal(t, must(os.Stat(filepath.Join(r.top, "shut"))).Mode().Perm(), 0)
}

func TestUndoOfAFileToolThatWasKilledAfterItsFolderLeavesNothing(t *testing.T) {
	for _, done := range []string{"mkdir d", "mkdir -p d/e; echo x > d/e/" + workspace.TempPrefix + "A"} {
		r := newRig(t, `:`)
		empty := photograph(r.top)
		id := must(r.Begin(ctx, "d/e/note")).ID()
		r.sh(done)
		r = r.restart()
		r.undo(id)
		looksLike(t, r.top, empty)
	}
}

func TestUndoAsksAboutTheFileOfAKilledFileTool(t *testing.T) {
	r := newRig(t, `echo old > f`)
	id := must(r.Begin(ctx, "f")).ID()
	r.sh(`echo "the tool's, or saved just after the kill" > f`)
	equal(t, must(r.restart().PlanUndo(ctx, id)).Conflicts, []string{"f"})
}
