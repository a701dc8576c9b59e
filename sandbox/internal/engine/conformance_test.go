package engine_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"sandpiper/sandbox/internal/bubblewrap"
	"sandpiper/sandbox/internal/docker"
	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/enginetest"
	"sandpiper/sandbox/internal/kubernetes"
)

func engines() map[string]enginetest.Opener {
	// scripts/cluster.sh picks the tests that need no folder of the host.
	if os.Getenv("SANDPIPER_TEST_ENGINE") == "kubernetes" {
		return map[string]enginetest.Opener{"kubernetes": kubernetes.Open}
	}
	all := map[string]enginetest.Opener{"docker": docker.Open}
	if runtime.GOOS == "linux" {
		all["bubblewrap"] = bubblewrap.Open
	}
	return all
}

func onEachEngine(t *testing.T, test func(t *testing.T, open enginetest.Opener)) {
	t.Parallel()
	for name, open := range engines() {
		t.Run(name, func(t *testing.T) { test(t, open) })
	}
}

func TestMain(m *testing.M) {
	os.Setenv("HOST_ONLY", "leaked")
	os.Exit(m.Run())
}

func TestStreamsAreSeparateAndWhole(t *testing.T) {
	onEachEngine(t, func(t *testing.T, open enginetest.Opener) {
		spec := enginetest.Spec(t)
		spec.Workspace = ""
		instance, err := enginetest.Open(t, open, spec).Start(t.Context(), []string{"sh", "-c", "echo pid $$ >&2; head -c 1000000"})
		enginetest.Must(t, err)
		sent := make([]byte, 1000000)
		rand.Read(sent)
		go func() { _, _ = instance.Write(sent) }()
		got, err := io.ReadAll(instance)
		if err != nil || !bytes.Equal(got, sent) || instance.Stderr() != "pid 1" {
			t.Errorf("got %d bytes, %v, and on stderr %q", len(got), err, instance.Stderr())
		}
	})
}

func TestAnyOwnerIsAtHomeAndLockedIn(t *testing.T) {
	onEachEngine(t, func(t *testing.T, open enginetest.Opener) {
		spec := enginetest.Spec(t)
		enginetest.Must(t, exec.Command("git", "init", "-q", spec.Workspace).Run())
		owner := os.Getuid()
		if owner == 0 {
			owner = 4321
			enginetest.Must(t, exec.Command("chown", "-R", "4321:4321", spec.Workspace).Run())
		}
		output, _ := enginetest.Run(t, enginetest.Open(t, open, spec), `set -e; touch made; git status --short; whoami >/dev/null; mkdir -p ~/.cache/x
			python -c 'import getpass, os, socket; print(getpass.getuser(), os.environ.get("HOST_ONLY"), "eth0" in dict(socket.if_nameindex()).values())'
			grep -E 'CapEff|CapBnd|NoNewPrivs|Seccomp:' /proc/self/status; df -k /tmp
			for path in / /usr /etc .git .git/config /proc/sys/kernel/hostname; do test ! -w $path; done
			test ! -e `+filepath.Dir(spec.Workspace)+`; echo done`)
		enginetest.Holds(t, output, "?? made", "sandbox None False", "CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2", " 65536 ", "done")
		made, err := os.Stat(filepath.Join(spec.Workspace, "made"))
		enginetest.Must(t, err)
		if uid := int(made.Sys().(*syscall.Stat_t).Uid); uid != owner {
			t.Errorf("the new file belongs to %d, not %d", uid, owner)
		}
	})
}

func TestProtectedFileIsReadOnlyAndLinkIsNotFollowed(t *testing.T) {
	onEachEngine(t, func(t *testing.T, open enginetest.Opener) {
		spec, outside := enginetest.Spec(t), t.TempDir()
		spec.Workspace = filepath.Dir(enginetest.Write(t, spec.Workspace, "a,b $c=é/.git", "gitdir: elsewhere\n"))
		enginetest.Write(t, outside, "secret", "hunter2")
		enginetest.Must(t, os.Symlink(outside, filepath.Join(spec.Workspace, ".sandpiper")))
		output, info := enginetest.Run(t, enginetest.Open(t, open, spec), "echo x > .git; rm .git; cat .git .sandpiper/secret; test -w /proc/sys/kernel/hostname || echo done")
		enginetest.Holds(t, output, "Read-only file system", "gitdir: elsewhere", "secret: No such file", "done")
		enginetest.Holds(t, strings.Join(info.Warnings, "\n"), ".sandpiper is a symbolic link")
	})
}

func TestExtraMounts(t *testing.T) {
	onEachEngine(t, func(t *testing.T, open enginetest.Opener) {
		inFile, readOnly, writable := t.TempDir(), t.TempDir(), t.TempDir()
		spec := enginetest.Spec(t, enginetest.MoreVolumes, "- "+inFile+":/a")
		spec.Mounts = []engine.Mount{{Host: readOnly, Inside: "/b"}, {Host: writable, Inside: "/mnt/deep/c", Writable: true}}
		const script = "for dir in /a /b /mnt/deep/c /workspace; do touch $dir/x 2>/dev/null && printf '%s ' $dir; done"
		for _, want := range []string{"/a /mnt/deep/c /workspace ", "/workspace "} {
			if got, _ := enginetest.Run(t, enginetest.Open(t, open, spec), script); got != want {
				t.Errorf("as a copy of %q, %q is writable", spec.CopyOf, got)
			}
			spec.Workspace, spec.CopyOf = t.TempDir(), spec.Workspace
		}
	})
}

func TestPrivateWorkspaceIsEmptyAndBounded(t *testing.T) {
	onEachEngine(t, func(t *testing.T, open enginetest.Opener) {
		spec := enginetest.Spec(t)
		spec.Workspace = ""
		e := enginetest.Open(t, open, spec)
		for range 2 {
			output, info := enginetest.Run(t, e, `echo "[$(ls -A)]"; touch mine && df -k .`)
			enginetest.Holds(t, output, "[]", " 262144 ", "/workspace")
			if info.Root {
				t.Error("a private workspace needs no root")
			}
		}
	})
}

// holdsLock is a script that keeps the file lock locked for as long as any of its processes lives.
const holdsLock = "exec 9>lock; flock 9; setsid sleep 600 & echo ready; "

func locked(t *testing.T, workspace string) bool {
	file, err := os.Open(filepath.Join(workspace, "lock"))
	enginetest.Must(t, err)
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
}

func TestCloseEndsEveryProcess(t *testing.T) {
	onEachEngine(t, func(t *testing.T, open enginetest.Opener) {
		spec := enginetest.Spec(t)
		e := enginetest.Open(t, open, spec)
		starting, cancel := context.WithCancel(t.Context())
		instance, err := e.Start(starting, []string{"sh", "-c", holdsLock + "wait"})
		cancel()
		enginetest.Must(t, err)
		_, err = bufio.NewReader(instance).ReadString('\n')
		enginetest.Must(t, err)
		if !locked(t, spec.Workspace) {
			t.Fatal("the instance ended with the context of its start")
		}
		enginetest.Must(t, e.Close())
		if _, err := instance.Read(make([]byte, 1)); err == nil || locked(t, spec.Workspace) {
			t.Errorf("the instance outlived Close; Read gives %v", err)
		}
		_, err = e.Start(t.Context(), []string{"true"})
		enginetest.Fails(t, err, "closed")
	})
}

func TestKilledHostLeavesNothingRunning(t *testing.T) {
	if name := os.Getenv("HOST_ENGINE"); name != "" {
		spec := enginetest.Spec(t)
		spec.Workspace = os.Getenv("HOST_WORKSPACE")
		instance, err := enginetest.Open(t, engines()[name], spec).Start(t.Context(), []string{"sh", "-c", holdsLock + "cat"})
		enginetest.Must(t, err)
		_, _ = io.Copy(os.Stdout, instance)
		return
	}
	onEachEngine(t, func(t *testing.T, _ enginetest.Opener) {
		workspace := t.TempDir()
		host := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+filepath.Dir(t.Name())+"$")
		host.Env = append(os.Environ(), "HOST_ENGINE="+filepath.Base(t.Name()), "HOST_WORKSPACE="+workspace, "TMPDIR="+t.TempDir())
		output, err := host.StdoutPipe()
		enginetest.Must(t, err)
		enginetest.Must(t, host.Start())
		var word string
		_, _ = fmt.Fscan(output, &word)
		if word != "ready" || !locked(t, workspace) {
			t.Fatalf("the host said %q", word)
		}
		enginetest.Must(t, host.Process.Kill())
		_ = host.Wait()
		enginetest.Await(t, "the sandbox ends", func() bool { return !locked(t, workspace) })
	})
}
