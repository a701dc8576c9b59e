package sandbox_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"sandpiper/sandbox"
)

// job is a job that ends with its test.
type job struct {
	stop   context.CancelFunc
	result func() sandbox.Result

	mu      sync.Mutex
	state   sandbox.JobState
	printed int
}

func (b box) job(command string) *job {
	b.t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	j, results := &job{stop: stop}, make(chan sandbox.Result, 1)
	j.result = sync.OnceValue(func() sandbox.Result { return <-results })
	count := writerFunc(func(p []byte) (int, error) {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.printed += len(p)
		return len(p), nil
	})
	go func() {
		result, err := b.RunJob(ctx, sandbox.Call{Language: sandbox.Bash, Code: command, Stdout: count}, func(state sandbox.JobState) {
			j.mu.Lock()
			defer j.mu.Unlock()
			j.state = state
		})
		if err != nil {
			b.t.Error(err)
		}
		results <- result
	}()
	b.t.Cleanup(func() { stop(); j.result() })
	j.until(b.t, "the job prints", func() bool { return j.printed > 0 })
	return j
}

func (j *job) until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	eventually(t, what, func() bool {
		j.mu.Lock()
		defer j.mu.Unlock()
		return holds()
	})
}

// echoServer sends back what it gets, a thread for each client.
func (b box) echoServer(address string, port int) *job {
	b.t.Helper()
	b.write("echo.py", `import socket, sys, threading
def serve(client):
    with client:
        while data := client.recv(65536): client.sendall(data)
server = socket.create_server((sys.argv[1], int(sys.argv[2])), family=socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET)
print("ready")
while True: threading.Thread(target=serve, args=[server.accept()[0]]).start()`)
	j := b.job(fmt.Sprintf("python3 echo.py %s %d", address, port))
	j.until(b.t, "its port is known", func() bool { return slices.Equal(j.state.Ports, []int{port}) })
	return j
}

func (b box) dial(port int) io.ReadWriteCloser {
	b.t.Helper()
	conn, err := b.Dial(b.t.Context(), port)
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() { conn.Close() })
	return conn
}

func (b box) echoes(port, size int) {
	b.t.Helper()
	conn, sent := b.dial(port), make([]byte, size)
	rand.Read(sent)
	go func() {
		_, _ = conn.Write(sent) // what comes back tells
		_ = conn.(interface{ CloseWrite() error }).CloseWrite()
	}()
	if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, sent) {
		b.t.Errorf("got %d of %d bytes back, %v", len(got), size, err)
	}
}

// sleepers counts the processes that run sleep.
func (b box) sleepers() string {
	return b.bash("cat /proc/[0-9]*/comm 2>/dev/null | grep -cx sleep; true")
}

var jobs = []promise{
	{name: "a job outlives calls, and nothing else does", check: func(t *testing.T, b box) {
		j := b.job("(setsid sleep 901 &); sleep 902 & echo started")
		eventually(t, "both run", func() bool { return b.sleepers() == "2" })
		// It has the keeper's name, and tries for the job's process group.
		left := b.run(fmt.Sprintf(`import ctypes, os, time
r, w = os.pipe()
if os.fork() == 0:
    libc = ctypes.CDLL(None); libc.prctl(15, b"sandpiper-job"); libc.prctl(36, 1); libc.setpgid(0, %d)
    os.execvp("sleep", ["sleep", "903"])
os.close(w); os.read(r, 1)`, j.state.PID))
		contains(t, notes(left), "still running when the call ended")
		equal(t, strings.Contains(notes(left), "sleep 90"), strings.Contains(notes(left), "sleep 903"))
		equal(t, b.sleepers(), "2")
		equal(t, b.bash("cat /proc/[0-9]*/stat 2>/dev/null | grep -c '(sleep) T'; true"), "0")
		j.stop()
		killed(t, j.result(), sandbox.KilledCancelled)
		equal(t, j.result().Output, "started\n")
		equal(t, b.sleepers(), "0")
	}},
	{name: "a job ends by itself, or by a call's signal", check: func(t *testing.T, b box) {
		result := b.job("echo out; echo err >&2; exit 3").result()
		equal(t, fmt.Sprint(result.ExitCode, result.WasKilled, result.Output, result.Error), "3 falseout\nerr\n")
		for _, kill := range []string{"kill", "kill -9"} {
			j := b.job("setsid sleep 901 & echo started; wait")
			b.bash(fmt.Sprint(kill, " ", j.state.PID))
			killed(t, j.result(), sandbox.KilledCancelled, "by a signal")
			equal(t, b.sleepers(), "0")
		}
		// With no call to sweep up after it.
		killed(t, b.job("sleep 901 & echo started; kill -9 $PPID; wait").result(), sandbox.KilledCancelled)
		equal(t, b.sleepers(), "0")
	}},
	{name: "a job gets SIGTERM, and then SIGKILL", check: func(t *testing.T, b box) {
		j := b.job("trap 'echo bye' TERM; echo started; while :; do sleep 901 & wait; done")
		id := b.Info().ContainerID
		j.stop()
		contains(t, j.result().Output, "bye")
		equal(t, b.sleepers(), "0")
		equal(t, b.Info().ContainerID, id)
	}},
	{name: "calls and the host reach a job's port", check: func(t *testing.T, b box) {
		j := b.echoServer("127.0.0.1", 8000)
		equal(t, b.bash("exec 3<>/dev/tcp/127.0.0.1/8000; echo hello >&3; head -1 <&3"), "hello")
		b.echoes(8000, 3<<20)
		if b.run("import socket; socket.create_server(('::1', 0), family=socket.AF_INET6)").Success {
			b.echoServer("::1", 8001)
			b.echoes(8001, 100)
		} else {
			t.Log("this sandbox has no IPv6")
		}
		j.stop()
		j.result()
		_, err := b.Dial(t.Context(), 8000)
		contains(t, fmt.Sprint(err), "port 8000", "nothing listens")
	}},
	{name: "neither a chatty job nor a stalled client holds up calls", check: func(t *testing.T, b box) {
		b.echoServer("127.0.0.1", 8002)
		stalled := b.dial(8002)
		go func() { _, _ = stalled.Write(make([]byte, 64<<20)) }()
		j := b.job("yes")
		j.until(t, "more is printed than is kept", func() bool { return j.printed > 1<<20 })
		b.stillWorks()
		b.echoes(8002, 100)
		j.stop()
		equal(t, j.result().Truncated && len(j.result().Transcript) < 1<<20+200, true)
	}},
	{name: "a job's work is not a call's", needs: "mem_limit", check: func(t *testing.T, b box) {
		j := b.job(`python3 -c "
import os, time
x = b'x' * (100 << 20); print('full')
while not os.path.exists('/tmp/grow'): pass
hoard = []
while True: hoard.append(b'x' * (50 << 20))"`)
		used := b.succeeds(sandbox.Call{Code: "import time; time.sleep(.6)"}).ResourceUsage
		if used.CPUSeconds > .1 || used.PeakMemoryBytes > 80<<20 {
			t.Errorf("the call is said to have used %+v", used)
		}
		beside := b.shell(fmt.Sprintf("touch /tmp/grow; while kill -0 %d 2>/dev/null; do sleep .05; done; exit 1", j.state.PID))
		equal(t, beside.WasKilled, false)
		killed(t, j.result(), sandbox.KilledMemory, "memory limit")
		equal(t, b.shell("exit 1").Cause, "")
	}},
	{name: "a job keeps to the disk limit, the allowed hosts and the protected paths", config: func(t *testing.T, c *sandbox.Config) {
		loopbackServers(t, c)
		c.Limits.DiskBytes = 4 << 20
	}, check: func(t *testing.T, b box) {
		killed(t, b.job("echo started; for i in 1 2 3; do head -c 2M /dev/zero >$i; done; sleep 901").result(), sandbox.KilledDisk, "while a job runs")
		fetched := b.job(`python3 -c "import urllib.request as r; print(r.urlopen(open('urls').read().split()[0], b'hi').read())"`).result()
		equal(t, fetched.Output, "b'hi'\n")
		equal(t, len(fetched.Connections), 1)

		j := b.job("trap 'sleep 1; touch .git/late' TERM; echo started; sleep 901 & wait")
		if err := os.Mkdir(filepath.Join(b.dir, ".git"), 0o755); err != nil {
			t.Fatal(err)
		}
		killed(t, j.result(), sandbox.KilledLost, ".git was created")
		if _, err := os.Stat(filepath.Join(b.dir, ".git/late")); err == nil {
			t.Error("the job had time to write in the new .git")
		}
	}},
	{name: "kept state is switched beside a job", check: func(t *testing.T, b box) {
		b.echoServer("127.0.0.1", 8003)
		equal(t, b.SetKeepState(true), nil)
		b.python("x = 7")
		b.echoes(8003, 100)
		equal(t, b.python("print(x)"), "7")
		equal(t, b.SetKeepState(false), nil)
		gone := b.run("print(x)")
		contains(t, gone.Error+notes(gone), "NameError", "state was reset")
	}},
}

func TestJobsEndWithTheirSandbox(t *testing.T) {
	t.Parallel()
	b := openImage(t)
	j := b.job("echo started; sleep 901")
	docker(t, "kill", b.Info().ContainerID)
	killed(t, j.result(), sandbox.KilledLost, "the sandbox stopped")
	j = b.job("echo started; sleep 901")
	equal(t, b.Close(), nil)
	killed(t, j.result(), sandbox.KilledCancelled, "closed or restarted")
}
