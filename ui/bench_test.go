//go:build bench

package ui

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit"
	"sandpiper/internal/tools"
	"sandpiper/ui/internal/widget"
)

// compare reports the ratio of two lower quartiles: on a busy machine the upper half of the samples were preempted.
// The samples are shuffled, so that the scheduler's rhythm favours neither side.
func compare(t *testing.T, name string, limit float64, samples int, large, small func()) {
	t.Helper()
	runtime.GC()
	var larges, smalls []time.Duration
	order := rand.New(rand.NewPCG(1, 1))
	for len(larges) < samples || len(smalls) < samples {
		if order.IntN(2) == 0 {
			larges = append(larges, testkit.Median(1, large))
		} else {
			smalls = append(smalls, testkit.Median(1, small))
		}
	}
	l, s := quartile(larges), quartile(smalls)
	testkit.AtMost(t, name, float64(l)/float64(s), limit, fmt.Sprintf("%v against %v", l, s))
}

func quartile(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/4]
}

const passage = "The `mean` of a list is its **sum** over its length, which is all that this paragraph has to say.\n\n" +
	"```python\ndef mean(xs):\n    return sum(xs) / len(xs)\n```\n\n- one point\n- another point\n\n"

// streaming returns a function that streams one more word, and draws the frame.
func streaming(t *testing.T, messages, replyBytes int) func() {
	a := start(t, 160, 45)
	a.Shows("README.md")
	a.Show(conversation.Opened{Events: talk(messages)}, conversation.Streamed{Text: strings.Repeat(passage, replyBytes/len(passage))})
	words, i := strings.SplitAfter(passage, " "), 0
	return func() {
		a.Show(conversation.Streamed{Text: words[i%len(words)]})
		i++
	}
}

func TestBenchStreamingFrame(t *testing.T) {
	compare(t, "streaming frame: 5,000 messages / 50", 1.2, 600, streaming(t, 5000, 0), streaming(t, 50, 0))
	compare(t, "streaming frame: end of a 100 KB reply / its start", 1.2, 600, streaming(t, 50, 100<<10), streaming(t, 50, 1<<10))
}

func TestBenchResize(t *testing.T) {
	resizing := func(messages int) func() {
		a := start(t, 160, 45)
		a.Show(conversation.Opened{Events: talk(messages)})
		return func() { a.Resize(160+150-a.m.layout.width, 45) }
	}
	compare(t, "resize: 5,000 messages / 50", 1.2, 200, resizing(5000), resizing(50))
}

// Resuming must list every message, so it is held against what it avoids: rendering them.
func TestBenchResume(t *testing.T) {
	a, shown := start(t, 160, 45), talk(5000)
	resume := func() { a.Show(conversation.Opened{Events: shown}) }
	compare(t, "resume 5,000 messages / render them all", 0.1, 3, resume, func() {
		resume()
		renderAll(a)
	})
}

func renderAll(a *app) {
	for _, b := range a.m.conversation.List.Blocks {
		b.Len(60)
		if long, is := b.(widget.LongItem); is {
			for i := range long.Parts() {
				long.Part(i, 60)
			}
		}
	}
}

// activity sums the context switches and the CPU time of a process's threads.
func activity(t *testing.T, pid int) (wakeUps int, cpu time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	if len(threads) == 0 {
		t.Skip("counting wake-ups needs Linux's /proc")
	}
	for _, thread := range threads {
		status, _ := os.ReadFile(thread + "/status")
		for line := range strings.Lines(string(status)) {
			if _, value, ok := strings.Cut(line, "ctxt_switches:"); ok {
				n, _ := strconv.Atoi(strings.TrimSpace(value))
				wakeUps += n
			}
		}
		var nanoseconds int64
		stat, _ := os.ReadFile(thread + "/schedstat")
		_, _ = fmt.Sscan(string(stat), &nanoseconds)
		cpu += time.Duration(nanoseconds)
	}
	return wakeUps, cpu
}

func TestBenchIdle(t *testing.T) {
	const seconds = 5
	term, _ := launch(t, "")
	say(term, "hello")
	term.Shows("heard hello")
	time.Sleep(2 * time.Second)
	wakeUps, cpu := activity(t, term.Pid())
	written := len(term.Raw())
	time.Sleep(seconds * time.Second)
	laterWakeUps, laterCPU := activity(t, term.Pid())
	testkit.AtMost(t, "idle screen: wake-ups a second", float64(laterWakeUps-wakeUps)/seconds, 1, fmt.Sprintf("%v of CPU in %d s", laterCPU-cpu, seconds))
	testkit.AtMost(t, "idle screen: bytes written", float64(len(term.Raw())-written), 0, "")
}

// What lies out of view is scanned once, but never styled.
func TestBenchLongTexts(t *testing.T) {
	a := start(t, 160, 45)
	resume := func(text string) func() {
		return func() { a.Show(conversation.Opened{Events: []conversation.Event{conversation.Replied{Text: text}}}) }
	}
	long, short := strings.Repeat(passage, 100<<10/len(passage)), strings.Repeat(passage, 12)
	compare(t, "resume a 100 KB reply / render all of it", 0.1, 5, resume(long), func() {
		resume(long)()
		renderAll(a)
	})
	resizing := func(text string) func() {
		a := start(t, 160, 45)
		a.Show(conversation.Streamed{Text: text})
		return func() { a.Resize(160+150-a.m.layout.width, 45) }
	}
	compare(t, "resize a 100 KB reply / a screenful", 1.5, 100, resizing(long), resizing(short))

	const pause, size = 250 * time.Millisecond, 256 << 10
	stall := func(name string, f func()) {
		took := min(testkit.Median(1, f), testkit.Median(1, f), testkit.Median(1, f))
		testkit.AtMost(t, "first frame of 256 KB / a quarter second: "+name, float64(took)/float64(pause), 1, fmt.Sprint(took))
	}
	for _, unit := range []string{"[", "*a ", "[a](", "> - ", "|a", "|a|b|\n|-|-|\n", "`a` ", "# a\n", "\u202e"} {
		stall(fmt.Sprintf("a reply of %q", unit), resume(strings.Repeat(unit, size/len(unit))))
	}
	for _, unit := range []string{"total = compute(values, 42)  # a remark\n", "x\n", "f(x); ", "日本語\n"} {
		stall(fmt.Sprintf("a card of %q", unit), func() {
			reply := a.Offer(conversation.Offer{Card: tools.Card{Tool: "python", Language: "python", Source: strings.Repeat(unit, size/len(unit))}})
			a.m.prompts.Remove(reply)
		})
	}
}

func TestBenchPaste(t *testing.T) {
	cost := func(size int) time.Duration {
		term, _ := launch(t, "")
		_, before := activity(t, term.Pid())
		term.Paste(strings.Repeat("some pasted code()\n", size/19) + "the end")
		term.Shows("the end")
		_, after := activity(t, term.Pid())
		return after - before
	}
	small, large := cost(100<<10), cost(1000<<10)
	testkit.AtMost(t, "CPU for a paste of 1 MB / 0.1 MB", float64(large)/float64(small), 12, fmt.Sprintf("%v against %v", large, small))
}
