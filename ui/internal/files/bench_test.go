//go:build bench

package files

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/testkit"
	"sandpiper/internal/workspace"
)

const frame = time.Second / 60

func TestBenchTenThousandFilesAtOnce(t *testing.T) {
	// A stall of ours would be in every round; one caused by other load on the machine is not.
	longest := min(longestUpdateInAStorm(t), longestUpdateInAStorm(t), longestUpdateInAStorm(t))
	testkit.AtMost(t, "longest tree update for 10,000 new files / a frame", float64(longest)/float64(frame), 1, fmt.Sprint(longest, ", best of 3 rounds"))
}

func longestUpdateInAStorm(t *testing.T) time.Duration {
	p := start(t)
	changes := make([]workspace.Change, 10_000)
	for i := range changes {
		changes[i] = workspace.Change{Path: fmt.Sprintf("f%05d", i), Kind: workspace.Added}
	}
	go func() {
		for _, c := range changes {
			if err := os.WriteFile(filepath.Join(p.dir, c.Path), nil, 0o644); err != nil {
				t.Error(err)
			}
		}
	}()
	var longest time.Duration
	step := func(f func()) {
		longest = max(longest, testkit.Median(1, func() { f(); p.View(40, 45, true) }))
	}
	for p.len() < len(changes) && !t.Failed() {
		msg := <-p.messages
		step(func() { p.handle(msg) })
	}
	var mark tea.Cmd
	step(func() { mark = p.Mark(changes) })
	msg := mark()
	step(func() { p.handle(msg) })
	return longest
}

func TestBenchAChangeAppears(t *testing.T) {
	p := start(t)
	n := 0
	var times []time.Duration
	for range 21 {
		time.Sleep(2 * frame) // apart, or the watcher would gather them as one storm
		n++
		times = append(times, testkit.Median(1, func() {
			p.write(fmt.Sprint(n))
			p.await("the new file", func() bool { return p.len() == n })
		}))
	}
	delay := testkit.Middle(times)
	testkit.AtMost(t, "from a write to its row in the tree / a frame", float64(delay)/float64(frame), 2, fmt.Sprint(delay))
}

func TestBenchOneHugeFolder(t *testing.T) {
	const files = 200_000
	p := newDriver(t)
	for i := range files {
		p.must(os.WriteFile(filepath.Join(p.dir, fmt.Sprint(i)), nil, 0o644))
	}
	var list tea.Cmd
	took := testkit.Median(1, func() { list = p.Init(); p.View(40, 45, true) })
	msg := list()
	took += testkit.Median(1, func() { p.handle(msg); p.press(tea.KeyEnd); p.View(40, 45, true) })
	if p.len() != files {
		t.Fatalf("%d rows", p.len())
	}
	testkit.AtMost(t, "screen time to open a folder of 200,000 files / a frame", float64(took)/float64(frame), 1, fmt.Sprint(took))
}
