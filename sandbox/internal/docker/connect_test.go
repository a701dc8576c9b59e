package docker

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"sandpiper/sandbox/internal/enginetest"
)

func TestEngineIsChosenAsTheCLIChoosesIt(t *testing.T) {
	home, run := t.TempDir(), t.TempDir()
	for name, value := range map[string]string{"HOME": home, "XDG_RUNTIME_DIR": run, "DOCKER_HOST": "", "DOCKER_CONTEXT": "", "DOCKER_CONFIG": ""} {
		t.Setenv(name, value)
	}
	hosts := func() (hosts []string) {
		found, err := endpoints()
		enginetest.Must(t, err)
		for _, e := range found {
			hosts = append(hosts, e.host)
		}
		return hosts
	}
	podman, colima := enginetest.Write(t, run, "podman/podman.sock", ""), enginetest.Write(t, home, ".colima/default/docker.sock", "")
	if usual := hosts(); !slices.Contains(usual, "unix://"+colima) || slices.Index(usual, "unix://"+colima) > slices.Index(usual, "unix://"+podman) {
		t.Errorf("the usual sockets are %q", usual)
	}
	for _, name := range []string{"current", "named"} {
		enginetest.Write(t, home, fmt.Sprintf(".docker/contexts/meta/%x/meta.json", sha256.Sum256([]byte(name))), `{"Endpoints": {"docker": {"Host": "unix:///`+name+`"}}}`)
	}
	expect := func(want string) {
		t.Helper()
		if got := hosts(); !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
	enginetest.Write(t, home, ".docker/config.json", `{"currentContext": "current"}`)
	expect("unix:///current")
	t.Setenv("DOCKER_CONTEXT", "named")
	expect("unix:///named")
	t.Setenv("DOCKER_CONTEXT", "gone")
	_, err := endpoints()
	enginetest.Fails(t, err, `"gone"`, "docker context use")
	t.Setenv("DOCKER_HOST", "unix:///variable")
	expect("unix:///variable")
}

// listen opens a socket in a folder with a short path, since a socket's is limited.
func listen(t *testing.T) (net.Listener, string) {
	dir, err := os.MkdirTemp("", "engine")
	enginetest.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "sock"))
	enginetest.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener, "unix://" + listener.Addr().String()
}

func TestAbsentEngineIsToldFromAStoppedOne(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	expect := func(candidates []endpoint, parts ...string) {
		t.Helper()
		_, err := connect(t.Context(), candidates)
		enginetest.Fails(t, err, parts...)
		if !errors.Is(err, ErrNoEngine) {
			t.Errorf("%v allows no fallback", err)
		}
	}
	expect(nil, "is not installed", "install ")
	enginetest.Must(t, os.Chmod(enginetest.Write(t, dir, "docker", ""), 0o755))
	expect(nil, "installed but not running", "start ")
	listener, host := listen(t)
	listener.(*net.UnixListener).SetUnlinkOnClose(false)
	listener.Close()
	expect([]endpoint{{host: host}}, "not running at "+host)
	expect([]endpoint{{host: host + "-gone", chosenBy: "DOCKER_HOST"}}, "not running", "change DOCKER_HOST")
}

func TestForbiddenEngineIsNoReasonToFallBack(t *testing.T) {
	if os.Getuid() == 0 && runtime.GOOS == "linux" {
		again := exec.Command("/proc/self/exe", "-test.run", "^"+t.Name()+"$")
		again.Dir, again.Env = "/", []string{}
		again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4321, Gid: 4321}}
		if output, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	listener, host := listen(t)
	enginetest.Must(t, os.Chmod(listener.Addr().String(), 0))
	_, err := connect(t.Context(), []endpoint{{host: host + "-gone"}, {host: host}})
	enginetest.Fails(t, err, "not permitted", "usermod -aG docker")
	if errors.Is(err, ErrNoEngine) {
		t.Error("the error allows a fallback")
	}
}

func TestRemoteAddressIsExplained(t *testing.T) {
	for host, want := range map[string]bool{"tcp://engine.invalid:2376": true, "tcp://[::1]:1": false, "tcp://localhost:1": false, "unix:///a": false} {
		if got := (endpoint{host: host}).remote(); got != want {
			t.Errorf("%s: remote = %v", host, got)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	enginetest.Must(t, err)
	defer listener.Close()
	_, err = connect(t.Context(), []endpoint{{host: "ssh://" + listener.Addr().String(), chosenBy: "DOCKER_HOST"}})
	enginetest.Fails(t, err, "DOCKER_HOST", "another machine", "cannot see the workspace")
}
