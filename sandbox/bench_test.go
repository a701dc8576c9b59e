//go:build bench

package sandbox_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/state"
	"sandpiper/internal/testkit"
	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/sandbox"
)

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func TestBenchCallAgainstDockerExec(t *testing.T) {
	box := open(t, nil)
	for _, c := range []struct {
		code string
		want float64
	}{{"print(1)", 10}, {"import pandas", 30}} {
		// The two take turns, so that a change in the machine's load hits both. Ours run back to back, with no rest.
		var ours, theirs []time.Duration
		for range 9 {
			theirs = append(theirs, testkit.Median(1, func() { docker(t, "exec", box.Info().ContainerID, "python3", "-c", c.code) }))
			for range 21 {
				ours = append(ours, testkit.Median(1, func() { box.succeeds(sandbox.Call{Code: c.code, Echo: true}) }))
			}
		}
		a, b := testkit.Middle(theirs), testkit.Middle(ours)
		testkit.AtLeast(t, c.code+": times faster than docker exec", ratio(a, b), c.want, fmt.Sprintf("%v against %v", b, a))
	}
}

func TestBenchQuitAgainstComposeDown(t *testing.T) {
	var quits []time.Duration
	var image string
	for range 5 {
		box := open(t, nil)
		box.python("print(1)")
		image = docker(t, "inspect", "--format", "{{.Image}}", box.Info().ContainerID)
		quits = append(quits, testkit.Median(1, func() { box.Close() }))
	}
	file := filepath.Join(t.TempDir(), "docker-compose.yml")
	text := fmt.Sprintf("services:\n  sandbox:\n    image: %s\n    network_mode: none\n    command: [sleep, infinity]\n", image)
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	// Docker's own plugin, else the one that scripts/compose.sh installs.
	command := []string{"docker", "compose"}
	if exec.Command("docker", "compose", "version").Run() != nil {
		command = []string{filepath.Join(state.CacheDir(), "tools", "compose", "bin", "docker-compose")}
	}
	command = append(command, "--file", file, "--project-name", "bench-"+strings.ToLower(rand.Text()))
	compose := func(args ...string) {
		if out, err := exec.Command(command[0], append(command[1:], args...)...).CombinedOutput(); err != nil {
			t.Fatalf("compose %v: %v\n%s", args, err, out)
		}
	}
	compose("up", "--detach", "--pull", "never")
	down := testkit.Median(1, func() { compose("down") })
	quit := testkit.Middle(quits)
	testkit.AtMost(t, "quitting: share of docker compose down", ratio(quit, down), 0.2, fmt.Sprintf("%v against %v", quit, down))
}

// liveHeap is what the host still holds after a collection.
func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}

// heapSampler notes the most that the host holds while output flows.
type heapSampler struct {
	bytes, next, step int
	peak              float64
}

func (s *heapSampler) Write(p []byte) (int, error) {
	s.bytes += len(p)
	if s.bytes >= s.next {
		s.next, s.peak = s.bytes+s.step, max(s.peak, liveHeap())
	}
	return len(p), nil
}

func TestBenchMemoryOverOutput(t *testing.T) {
	box := sandboxtest.Open(t, sandboxtest.Config(t))
	peak := func(megabytes int) float64 {
		sampler := heapSampler{step: megabytes * 1e6 / 100} // as many samples of each, or the longer would find a higher peak by chance
		code := fmt.Sprintf("for _ in range(%d): print('x' * 99_999)", megabytes*10)
		if _, err := box.Run(context.Background(), sandbox.Call{Code: code, Stdout: &sampler}); err != nil || sampler.bytes != megabytes*1e6 {
			t.Fatalf("got %d bytes, %v", sampler.bytes, err)
		}
		return sampler.peak
	}
	small, large := peak(10), peak(200)
	testkit.AtMost(t, "host memory: 200 MB of output over 10 MB", large/small, 1.2, fmt.Sprintf("%.1f MB against %.1f MB", large/1e6, small/1e6))
}

func TestBenchMemoryOverCalls(t *testing.T) {
	box := open(t, nil)
	// The page cache and kernel caches are left out: they are given back under pressure.
	usage := func(calls int) (host, memory, pids float64) {
		for range calls {
			box.python("print(1)")
		}
		out := box.bash(`cd /sys/fs/cgroup; cat memory.stat memory/memory.stat 2>/dev/null | awk '$1=="anon" || $1=="rss" {print $2}'; cat pids.current pids/pids.current 2>/dev/null; true`)
		if _, err := fmt.Sscan(out, &memory, &pids); err != nil {
			t.Fatalf("read the cgroup: %v in %q", err, out)
		}
		return liveHeap(), memory, pids
	}
	host, memory, pids := usage(200)
	hostAfter, memoryAfter, pidsAfter := usage(5000)
	detail := func(after, before float64) string {
		return fmt.Sprintf("%.2f MB against %.2f MB", after/1e6, before/1e6)
	}
	testkit.AtMost(t, "host memory: after 5,000 calls over before", hostAfter/host, 1.2, detail(hostAfter, host))
	testkit.AtMost(t, "container memory: after 5,000 calls over before", memoryAfter/memory, 1.2, detail(memoryAfter, memory))
	testkit.AtMost(t, "container pids: after 5,000 calls over before", pidsAfter/pids, 1, fmt.Sprintf("%g against %g", pidsAfter, pids))
}

func TestBenchCallBesideJobs(t *testing.T) {
	alone, beside := open(t, nil), open(t, nil)
	beside.echoServer("127.0.0.1", 8000)
	beside.job("yes")
	var without, with []time.Duration
	for range 200 {
		without = append(without, testkit.Median(1, func() { alone.python("print(1)") }))
		with = append(with, testkit.Median(1, func() { beside.python("print(1)") }))
	}
	a, b := testkit.Middle(without), testkit.Middle(with)
	testkit.AtMost(t, "a call beside a server and `yes`, over one alone", ratio(b, a), 1.5, fmt.Sprintf("%v against %v", b, a))
}
