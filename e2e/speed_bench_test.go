//go:build bench

package e2e

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"sandpiper/internal/testkit"
	"sandpiper/internal/testkit/llmtest"
)

// The gap runs from the server's getting one request to its getting the next, so it includes the scripted
// reply, screening, the log, both checkpoints and a Python call that writes a file.
func TestBenchGapBetweenRequests(t *testing.T) {
	const calls = 60
	u := serialUser(t, llmtest.Ollama)
	for i := range 20 {
		u.write(fmt.Sprintf("src/file%d.py", i), "x = 1\n")
	}
	var gaps, baselines []time.Duration
	var last time.Time
	u.server.Add(llmtest.Always(llmtest.Func(func(llmtest.Request) llmtest.Step {
		if !last.IsZero() {
			gaps = append(gaps, time.Since(last))
		}
		if len(gaps) == calls {
			return llmtest.Says("Done.")
		}
		// The two take turns, so that the machine's drift falls on both alike.
		if len(gaps) > 0 {
			command := exec.Command("docker", "exec", u.containers(), "python3", "-c", "print(1)")
			start := time.Now()
			if out, err := command.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
			baselines = append(baselines, time.Since(start))
		}
		time.Sleep(100 * time.Millisecond) // no model answers faster
		last = time.Now()
		return python(fmt.Sprintf("open('out.txt', 'w').write('%d')", len(gaps)))
	})))
	u.run("run", "--approve", "all", "--max-steps", "100", "go").gives(0)
	u.holds("out.txt", fmt.Sprint(calls-1))
	gap, baseline := testkit.Middle(gaps), testkit.Middle(baselines)
	testkit.AtMost(t, "reply to next request ÷ docker exec", float64(gap)/float64(baseline), 0.25, fmt.Sprintf("%v against %v", gap, baseline))
}
