package sandbox_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"sandpiper/sandbox"
)

const spinWithChild = `
import os
reader, writer = os.pipe()
if os.fork() == 0:
    os.setsid()
    os.write(writer, b".")
    while True: pass
os.read(reader, 1)
print("so far", end="")
while True: pass`

// quiet fails if the sandbox has a process besides the runner, its fork server and the call that looks.
func (b box) quiet() {
	b.t.Helper()
	equal(b.t, b.python("import os; print(sum(name.isdigit() for name in os.listdir('/proc')))"), "3")
}

// timesOut doubles the deadline until the code has got as far as printing, however slow the machine is.
func (b box) timesOut(code string) (result sandbox.Result) {
	for limit := 300 * time.Millisecond; result.Output == "" && limit < time.Minute; limit *= 2 {
		result = b.runWith(context.Background(), sandbox.Call{Code: code, Timeout: limit})
	}
	return result
}

var survival = []promise{
	{name: "an endless loop ends at the deadline, children too", check: func(t *testing.T, b box) {
		result := b.timesOut(spinWithChild)
		killed(t, result, sandbox.KilledTimeout, "time limit of", "--timeout")
		equal(t, result.Output, "so far")
		b.quiet()
	}},
	{name: "an endless loop ends on cancellation, children too", check: func(t *testing.T, b box) {
		result := b.cancelOnOutput(spinWithChild)
		killed(t, result, sandbox.KilledCancelled)
		equal(t, result.Output, "so far")
		b.quiet()
	}},
	{name: "a call that is cancelled beforehand does not run", check: func(t *testing.T, b box) {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		killed(t, b.runWith(ctx, sandbox.Call{Code: "open('ran', 'w')"}), sandbox.KilledCancelled)
		equal(t, b.has("ran"), false)
	}},
	{name: "a call whose output cannot be written is cancelled", check: func(t *testing.T, b box) {
		broken := writerFunc(func([]byte) (int, error) { return 0, errors.New("broken pipe") })
		killed(t, b.runWith(context.Background(), sandbox.Call{Code: "while True: print(1)", Stdout: broken}), sandbox.KilledCancelled, "broken pipe")
	}},
	{name: "input is at its end", check: func(t *testing.T, b box) {
		contains(t, b.run("input()").Error, "EOFError")
		equal(t, b.bash("cat"), "")
	}},
	{name: "the exit status is reported", check: func(t *testing.T, b box) {
		for code, want := range map[string]int{"import sys; sys.exit(3)": 3, "import os; os._exit(4)": 4, "exit('why')": 1, "raise KeyboardInterrupt": 130, "exit(-1)": 255} {
			result := b.run(code)
			equal(t, result.ExitCode, want)
			equal(t, result.Success || result.WasKilled, false)
		}
		equal(t, b.shell("exit 7").ExitCode, 7)
		result := b.run("import os; os.abort()")
		equal(t, result.ExitCode, 134)
		contains(t, result.Cause, "SIGABRT")
		equal(t, b.run("import os; os.kill(os.getpid(), 9)").KillReason, "")
	}},
	{name: "allocating 1 GB ends as memory", needs: "mem_limit", check: func(t *testing.T, b box) {
		result := b.run("print('before')\nx = b'x' * (1 << 30)")
		killed(t, result, sandbox.KilledMemory, "512 MB", "mem_limit", "sandpiper sandbox init")
		equal(t, result.Output, "before\n")
		killed(t, b.shell(`python3 -c "x = b'x' * (1 << 30)" && echo done`), sandbox.KilledMemory)
	}},
	{name: "usage is reported", check: func(t *testing.T, b box) {
		usage := b.run("import time\nx = b'x' * (60 << 20)\nwhile time.process_time() < 0.2: pass").ResourceUsage
		if usage.CPUSeconds < 0.15 || usage.CPUSeconds > 5 || usage.PeakMemoryBytes < 60<<20 || usage.PeakMemoryBytes > 150<<20 {
			t.Errorf("got %+v", usage)
		}
		if next := b.run("pass").ResourceUsage; next.PeakMemoryBytes > 50<<20 {
			t.Errorf("the next call inherited %+v", next)
		}
	}},
	{name: "orphans at the pid limit are reaped", needs: "pids_limit", check: func(t *testing.T, b box) {
		result := b.run("import os, signal\nfor _ in range(200):\n    if os.fork() == 0:\n        os.setsid()\n        signal.pause()")
		contains(t, result.Error, "BlockingIOError", "64 processes", "pids_limit")
		contains(t, notes(result), "forked by the call", "more")
		b.quiet()
	}},
	{name: "a process that keeps moving to a new pid is caught", check: func(t *testing.T, b box) {
		b.python("import os, time\nif os.fork() == 0:\n    for _ in range(100_000):\n        if os.fork(): os._exit(0)\ntime.sleep(0.05)")
		b.quiet()
	}},
	{name: "a background process is killed and named", check: func(t *testing.T, b box) {
		result := b.succeeds(sandbox.Call{Code: "import subprocess; subprocess.Popen(['sleep', '987'], start_new_session=True)"})
		contains(t, notes(result), "sleep 987")
		b.quiet()
		equal(t, notes(b.run("pass")), "")
	}},
	{name: "signalling the runner's processes does no harm", check: func(t *testing.T, b box) {
		for _, signal := range []string{"2", "15", "19", "9"} {
			equal(t, b.python("import os\nparent = os.getppid()\nos.kill(parent, "+signal+")\nprint('done')"), "done")
			// On one CPU, the call is likely to be over before its parent gets to see the signal.
			for range 5 {
				b.python("import os\nparent = os.getppid()\ncpu = {min(os.sched_getaffinity(0))}\nos.sched_setaffinity(0, cpu)\n" +
					"if parent != 1: os.sched_setaffinity(parent, cpu)\nos.kill(parent, " + signal + ")\nos._exit(0)")
			}
		}
		result := b.run("import os\nfor signal in (2, 15, 9): os.kill(1, signal)")
		if result.WasKilled {
			killed(t, result, sandbox.KilledLost)
		}
	}},
	{name: "200 MB of output keeps its head and tail", check: func(t *testing.T, b box) {
		streamed := 0
		result := b.succeeds(sandbox.Call{
			Code:   "print('head')\nfor _ in range(2000): print('x' * 99_999)\nprint('tail')",
			Stdout: writerFunc(func(p []byte) (int, error) { streamed += len(p); return len(p), nil }),
		})
		equal(t, streamed, 200_000_010)
		equal(t, result.Truncated && strings.HasPrefix(result.Output, "head\n") && strings.HasSuffix(result.Output, "tail\n"), true)
		contains(t, result.Output, "198951434 bytes left out", "output under [limits]")
		equal(t, len(result.Output) < 1<<20+200, true)
	}},
	{name: "output is made readable", check: func(t *testing.T, b box) {
		equal(t, b.python(`import os; os.write(1, b"a\xffb")`), "a\uFFFDb")
		equal(t, b.python(`for n in range(101): print(f"\r{n}%", end="")`), "100%")
		result := b.shell("echo out; echo err >&2")
		equal(t, result.Output+"|"+result.Error, "out\n|err\n")
		contains(t, result.Transcript, "out\n", "err\n")
	}},
	{name: "a full /tmp fails only that call", check: func(t *testing.T, b box) {
		contains(t, b.run("with open('/tmp/big', 'wb') as f:\n    for _ in range(100): f.write(bytes(1 << 20))").Error, "No space left", "/tmp is full")
		equal(t, b.python("print(1)"), "1")
		b.bash("rm /tmp/big")
	}},
	{name: "a long shell command runs", check: func(t *testing.T, b box) {
		equal(t, b.bash("wc -c <<'END'\n"+strings.Repeat("x", 600_000)+"\nEND"), "600001")
	}},
	{name: "disk and CPU limits stop a call", config: func(_ *testing.T, c *sandbox.Config) {
		c.Limits.DiskBytes, c.Limits.CPUSeconds = 8<<20, 1
	}, check: func(t *testing.T, b box) {
		killed(t, b.run("with open('big', 'wb') as f:\n    for _ in range(2048): f.write(bytes(1 << 20))"), sandbox.KilledDisk, "8 MB", "disk under [limits]")
		if info, err := os.Stat(filepath.Join(b.dir, "big")); err != nil || info.Size() != 8<<20 {
			t.Errorf("got %v, %v", info, err)
		}
		killed(t, b.shell("head -c 2G /dev/zero > other; exit"), sandbox.KilledDisk)
		killed(t, b.run("import time\nfor n in range(200):\n    open(f'part{n}', 'wb').write(bytes(1 << 20))\n    time.sleep(0.01)"), sandbox.KilledDisk)
		equal(t, b.has("part199"), false)
		// What is already there, and what goes elsewhere, does not count.
		b.bash("sleep 0.05")
		b.bash("head -c 30M /dev/zero > /dev/null; sleep 0.1; echo x > small")

		result := b.shell("(while :; do :; done) & (while :; do :; done) & wait")
		killed(t, result, sandbox.KilledCPU, "1 s", "cpu_seconds")
		equal(t, result.ResourceUsage.CPUSeconds >= 1, true)
	}},
	{name: "closing cancels the running call", check: func(t *testing.T, b box) {
		other := open(t, func(c *sandbox.Config) { c.Engine = strings.Replace(b.Info().Engine, "podman", "docker", 1) })
		call := sandbox.Call{Code: "import signal; print(1); signal.pause()", Stdout: onOutput(func() { go other.Close() })}
		killed(t, other.runWith(context.Background(), call), sandbox.KilledCancelled)
		_, err := other.Run(context.Background(), call)
		equal(t, err, sandbox.ErrClosed)
	}},
}

func TestNothingOfAFinishedCallStaysInMemory(t *testing.T) {
	box := open(t, nil)
	// Behind earlier timers, a stopped one stays in the runtime.
	for range 100 {
		defer time.AfterFunc(20*time.Second, func() {}).Stop()
	}
	var outputs []weak.Pointer[strings.Builder]
	for range 10 {
		output := new(strings.Builder)
		outputs = append(outputs, weak.Make(output))
		box.succeeds(sandbox.Call{Code: "print(1)", Stdout: output})
	}
	runtime.GC()
	for i, output := range outputs {
		if output.Value() != nil {
			t.Errorf("the output of call %d is still held", i+1)
		}
	}
}
