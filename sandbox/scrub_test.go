package sandbox_test

import (
	"fmt"
	"strings"
	"testing"

	"sandpiper/sandbox"
)

func private(_ *testing.T, c *sandbox.Config) { c.Workspace = "" }

func (b box) scrub() {
	b.t.Helper()
	if err := b.Scrub(b.t.Context()); err != nil {
		b.t.Fatal(err)
	}
}

// searchMemory looks for an earlier call's text in a process that was forked from the runner after that call.
const searchMemory = `
import re
pattern, found = re.compile(b"earlier-[s]ecret"), False
with open("/proc/self/mem", "rb", 0) as memory:
    for line in open("/proc/self/maps").readlines():
        start, end = (int(n, 16) for n in line.split()[0].split("-"))
        if line.split()[1] == "rw-p":
            memory.seek(start)
            found = found or pattern.search(memory.read(end - start)) is not None
print(found)`

var scrubbing = []promise{
	{name: "a scrub leaves nothing of earlier calls", config: private, check: func(t *testing.T, b box) {
		b.scrub()
		id := b.Info().ContainerID
		const look = `find /workspace /tmp /dev/shm /dev/mqueue 2>/dev/null | sort; env | sort; ulimit -a; ls /proc/self/fd; grep '^Sig[IB]' /proc/self/status`
		fresh := b.bash(look)
		b.bash(`mkdir -p a/b /tmp/c; touch a/b/f /tmp/c/f /dev/shm/f /dev/mqueue/f; ln -s /usr link; echo 'exit()' > $(python3 -m site --user-site)/x.py`)
		remembers := func() string {
			b.python("import os; os.kill(os.getppid(), 9)")
			return b.python(searchMemory)
		}
		// Whether freed memory still holds the text is up to the allocator, so it is given several sizes and tries.
		for try := 1; ; try++ {
			b.python(strings.Repeat("# earlier-secret\n", 40*try*try) + "print(('earlier-' + 'secret') * 2000)")
			if remembers() == "True" {
				break
			}
			if try == 20 {
				t.Fatal("the search never finds the text, so it could not find it after a scrub either")
			}
		}
		b.scrub()
		equal(t, b.bash(look), fresh)
		equal(t, remembers(), "False")
		equal(t, b.Info().ContainerID, id)
	}},
	{name: "what a scrub cannot clear costs the container", config: private, check: func(t *testing.T, b box) {
		for _, code := range []string{
			"import ctypes; assert ctypes.CDLL(None).shmget(1, 4096, 0o1600) >= 0",
			"import resource; resource.prlimit(1, resource.RLIMIT_NOFILE, (512, 512))",
			"import socket; server = socket.create_server(('127.0.0.1', 0)); socket.create_connection(server.getsockname())",
			"import os; os.makedirs('a/b'); os.chmod('a', 0)",
			"import os\ntry: os.setxattr('.', 'user.note', b'x')\nexcept OSError: os.setpriority(os.PRIO_PROCESS, 1, 19)",
		} {
			b := open(t, func(c *sandbox.Config) {
				c.Engine, c.Workspace = strings.Replace(b.Info().Engine, "podman", "docker", 1), ""
			})
			b.scrub()
			b.python(code)
			if b.Scrub(t.Context()) == nil {
				t.Errorf("reused after %s", code)
			}
			b.Close()
		}
		b.stillWorks()
		id := b.Info().ContainerID
		contains(t, fmt.Sprint(b.Scrub(t.Context())), "before its clean state")
		b.stillWorks()
		equal(t, b.Info().ContainerID == id, false)
	}},
}

func TestScrub(t *testing.T) {
	t.Parallel()
	for _, p := range scrubbing {
		t.Run(p.name, func(t *testing.T) { p.check(t, open(t, func(c *sandbox.Config) { p.config(t, c) })) })
	}
}

func TestScrubDoesNotLoseTrackOfAJob(t *testing.T) {
	t.Parallel()
	b := open(t, func(c *sandbox.Config) { private(t, c) })
	b.scrub()
	j := b.job("echo started; sleep 600")
	if err := b.Scrub(t.Context()); err == nil {
		t.Fatal("scrubbed under a job, which would get a later call's output")
	}
	equal(t, j.result().KillReason, sandbox.KilledLost)
}

func TestScrubSparesTheHostsFiles(t *testing.T) {
	t.Parallel()
	b := open(t, nil)
	b.write("mine", "")
	if err := b.Scrub(t.Context()); err == nil || !b.has("mine") {
		t.Errorf("got %v", err)
	}
}
