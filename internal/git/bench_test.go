//go:build bench

package git

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit"
)

// processorTime includes that of git.
func processorTime(work func()) time.Duration {
	used := func() (total time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			must(0, syscall.Getrusage(who, &usage))
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		return total
	}
	before := used()
	work()
	return used() - before
}

func TestBenchCommitOfMovedFiles(t *testing.T) {
	cardFor := func(files int) func() {
		w := start(t, "old/0", "0\n")
		for i := range files {
			// Every other file is like the rest, as empty __init__.py files are.
			text := fmt.Appendf(nil, "the file %d\n", i*(i%2))
			must(0, os.WriteFile(filepath.Join(w.Dir, "old", fmt.Sprint(i)), text, 0o644))
		}
		w.user("git add -A; git -c gc.auto=0 commit -qm Add")
		w.call("mv old new")
		w.decide = func(conversation.Offer) conversation.Decision { return conversation.Decision{} }
		return func() {
			made := must(ProposeCommit(t.Context(), w.a.Calls, &w.a.Window, CommitRequest{Message: "Move them"}))
			if n := len(made.Card.Commit.Changes); n != 2*files {
				t.Fatalf("the card has %d changes for %d moved files", n, files)
			}
		}
	}
	small, large := cardFor(1000), cardFor(8000)
	var few, many []time.Duration
	for range 3 {
		few, many = append(few, processorTime(small)), append(many, processorTime(large))
	}
	a, b := testkit.Middle(many), testkit.Middle(few)
	testkit.AtMost(t, "the card of a commit of 8,000 moved files / of 1,000", float64(a)/float64(b), 10,
		fmt.Sprintf("%v against %v", a, b))
}
