//go:build bench && linux

package e2e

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
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/testkit/sandboxtest"
)

const (
	launches  = 15
	insideKey = "BENCH_INSIDE_NAMESPACE"
)

// isolated runs the test again in a network namespace with loopback only, and reports whether this is that run.
func isolated(t *testing.T) bool {
	if os.Getenv(insideKey) != "" {
		return true
	}
	args := []string{"--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh", os.Args[0], "-test.run", "^" + t.Name() + "$"}
	if os.Geteuid() != 0 {
		args = append([]string{"--map-current-user", "--keep-caps"}, args...)
	}
	command := exec.Command("unshare", args...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), insideKey+"=1"), os.Stdout, os.Stderr
	if err := command.Run(); err != nil {
		t.Error(err)
	}
	return false
}

// launch starts a program and types until it echoes. Before the terminal is raw the kernel would echo, so typing waits for the first frame.
func launch(t *testing.T, command *exec.Cmd) (*testkit.Terminal, time.Duration) {
	start := time.Now()
	term := testkit.StartTerminal(t, command, 160, 45)
	term.Until("the first frame", func(screen string) bool { return strings.TrimSpace(screen) != "" })
	term.Type("qzq")
	term.Shows("qzq")
	return term, time.Since(start)
}

func stop(term *testkit.Terminal) {
	term.Signal(syscall.SIGTERM)
	term.Wait()
}

// medianLaunches takes turns between the programs, so that the machine's drift falls on all alike.
func medianLaunches(t *testing.T, commands ...func() *exec.Cmd) (medians []time.Duration) {
	times := make([][]time.Duration, len(commands))
	for range launches {
		for i, command := range commands {
			term, took := launch(t, command())
			times[i] = append(times[i], took)
			time.Sleep(700 * time.Millisecond) // let it finish starting, so that its leftovers do not slow the next
			stop(term)
			time.Sleep(300 * time.Millisecond)
		}
	}
	for _, each := range times {
		medians = append(medians, testkit.Middle(each))
	}
	return medians
}

func crushOf(u *user) func() *exec.Cmd {
	write(u.t, filepath.Join(u.home, ".config/crush/crush.json"), fmt.Sprintf(`{
		"options": {"disable_metrics": true, "disable_provider_auto_update": true},
		"providers": {"local": {"type": "openai-compat", "base_url": "%s/v1", "api_key": "none",
			"models": [{"id": "m", "name": "m", "context_window": 32768, "default_max_tokens": 1024}]}},
		"models": {"large": {"provider": "local", "model": "m"}, "small": {"provider": "local", "model": "m"}}}`, u.server.URL))
	u.write("AGENTS.md", "Be brief.\n") // without one, Crush opens with a question
	return func() *exec.Cmd {
		command := exec.Command("crush")
		command.Dir, command.Env = u.dir, append(u.env, "CRUSH_DISABLE_METRICS=1", "DO_NOT_TRACK=1")
		return command
	}
}

// procField reads the number after a label in a file of /proc.
func procField(path, label string) float64 {
	_, rest, _ := strings.Cut(read(path), "\n"+label+":")
	number, _ := strconv.ParseFloat(append(strings.Fields(rest), "0")[0], 64)
	return number
}

type idleness struct{ mebibytes, private, wakeUps, bytesDrawn float64 }

func idle(t *testing.T, command *exec.Cmd) idleness {
	const startUp, watch = 8 * time.Second, 10 * time.Second
	term, _ := launch(t, command)
	wakeUps := func() (n float64) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", term.Pid()))
		for _, thread := range threads {
			n += procField(thread, "voluntary_ctxt_switches")
		}
		return n
	}
	time.Sleep(startUp / 2)
	term.Type(" and more") // so that what the screen needs in use is counted
	term.Shows("and more")
	time.Sleep(startUp / 2)
	woken, drawn := wakeUps(), len(term.Raw())
	time.Sleep(watch)
	measured := idleness{
		mebibytes:  procField(fmt.Sprintf("/proc/%d/status", term.Pid()), "VmRSS") / 1024,
		private:    procField(fmt.Sprintf("/proc/%d/status", term.Pid()), "RssAnon") / 1024,
		wakeUps:    (wakeUps() - woken) / watch.Seconds(),
		bytesDrawn: float64(len(term.Raw()) - drawn),
	}
	// A program that has died or hung would score best of all.
	term.Type(" still here")
	term.Shows("still here")
	if measured.private == 0 {
		t.Fatalf("%s was not running when it was measured:\n%s", command.Path, term.Screen())
	}
	stop(term)
	return measured
}

func TestBenchAgainstCrush(t *testing.T) {
	if !isolated(t) {
		return
	}
	u := serialUser(t, llmtest.Ollama)
	crush := crushOf(serialUser(t, llmtest.OpenAI))
	took := medianLaunches(t, func() *exec.Cmd { return u.command() }, crush)
	testkit.AtMost(t, "launch until typing echoes ÷ Crush's", float64(took[0])/float64(took[1]), 0.6, fmt.Sprintf("%v against %v", took[0], took[1]))
	ours, theirs := idle(t, u.command()), idle(t, crush())
	testkit.AtMost(t, "idle resident memory ÷ Crush's", ours.mebibytes/theirs.mebibytes, 0.7, fmt.Sprintf("%.1f MiB against %.1f MiB", ours.mebibytes, theirs.mebibytes))
	testkit.AtMost(t, "of which private, not the program's file ÷ Crush's", ours.private/theirs.private, 0.5, fmt.Sprintf("%.1f MiB against %.1f MiB", ours.private, theirs.private))
	testkit.AtMost(t, "idle wake-ups a second", ours.wakeUps, 0.5, fmt.Sprintf("Crush: %.0f", theirs.wakeUps))
	testkit.AtMost(t, "bytes drawn while idle", ours.bytesDrawn, 0, fmt.Sprintf("Crush: %.0f", theirs.bytesDrawn))
}

func TestBenchLaunchWithAService(t *testing.T) {
	without, with := serialUser(t, llmtest.Ollama), serialUser(t, llmtest.Ollama)
	with.write("compose.yaml", "services: {db: {environment: {POSTGRES_PASSWORD: x}, image: '"+sandboxtest.StandIn(t, "postgres")+"'}}")
	first := with.open()
	first.answer("go without", "y")
	first.Shows("1 service")
	first.quit(t)
	took := medianLaunches(t, func() *exec.Cmd { return with.command() }, func() *exec.Cmd { return without.command() })
	testkit.AtMost(t, "launch with PostgreSQL ÷ without", float64(took[0])/float64(took[1]), 1.2, fmt.Sprintf("%v against %v", took[0], took[1]))
}

func TestBenchLaunchInAHugeWorkspace(t *testing.T) {
	empty, huge := serialUser(t, llmtest.Ollama), serialUser(t, llmtest.Ollama)
	for i := range 200_000 {
		huge.write(fmt.Sprintf("top%d/sub%d/file%d.txt", i%50, i/50%40, i), strconv.Itoa(i))
	}
	syscall.Sync()
	took := medianLaunches(t, func() *exec.Cmd { return huge.command() }, func() *exec.Cmd { return empty.command() })
	testkit.AtMost(t, "launch with 200,000 files ÷ with none", float64(took[0])/float64(took[1]), 1.2, fmt.Sprintf("%v against %v", took[0], took[1]))
}
