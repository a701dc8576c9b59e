package e2e

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/testkit/llmtest"
)

// killAfter starts a run, and kills it a moment after the event that stop picks.
func (u *user) killAfter(stop func(event string) bool, moment time.Duration, args ...string) {
	command := u.command(append([]string{"run", "--json", "--approve", "all"}, args...)...)
	events, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		u.t.Fatal(err)
	}
	for lines := bufio.NewScanner(events); lines.Scan() && !stop(lines.Text()); {
	}
	time.Sleep(moment)
	_ = command.Process.Kill() // it may have finished
	_ = command.Wait()
}

func TestKillAtAnyMomentLosesNothingAndRunsNothingTwice(t *testing.T) {
	u := newUser(t, llmtest.Always(llmtest.Func(func(r llmtest.Request) llmtest.Step {
		_, name, ok := strings.Cut(r.Last().Content, "make ")
		if !ok {
			return llmtest.Says("Done.")
		}
		return llmtest.Calls(
			llmtest.Call("write_file", map[string]any{"path": name + "/note", "content": "x"}),
			llmtest.Call("bash", map[string]any{"command": fmt.Sprintf("echo %s >> log; mv %[1]s/note %[1]s/moved", name)}))
	})))
	u.write("log", "")
	u.run("run", "hello").gives(0)
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 10 {
		left := 1 + random.IntN(8)
		u.killAfter(func(event string) bool {
			if strings.HasPrefix(event, `{"type":"call_`) {
				left--
			}
			return left == 0
		}, time.Duration(random.IntN(3000))*time.Microsecond, "--continue", fmt.Sprint("make d", round))
		eventually(t, "the container is gone", func() bool { return u.containers() == "" })
	}
	u.run("run", "--continue", "well").gives(0, "Done.") // the server checks the history
	u.run("history", "show").gives(0, "Result: interrupted")
	for line := range strings.Lines(u.read("log")) {
		if strings.Count(u.read("log"), line) > 1 {
			t.Errorf("ran twice: %s", line)
		}
	}
	// What a call wrote in the instant before the kill is doubtful, so undo asks about it.
	for u.pipe(strings.Repeat("y\n", 5), "undo").status == 0 {
	}
	if left, _ := os.ReadDir(u.dir); len(left) != 1 || u.read("log") != "" {
		t.Errorf("left: %v, and in the log %q", left, u.read("log"))
	}
}

func TestUndoLooksPastAKilledCallThatChangedNothing(t *testing.T) {
	u := newUser(t, writes("a", "x"), llmtest.Says("Done."), python("import time; time.sleep(30)"))
	u.run("run", "--approve", "all", "write").gives(0)
	u.killAfter(func(event string) bool { return strings.Contains(event, "call_started") }, 0, "wait")
	u.run("undo", "--yes").gives(0)
	u.holds("a", missing)
}
