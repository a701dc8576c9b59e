package bubblewrap

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/enginetest"
)

func TestNamesWhatItCannotEnforce(t *testing.T) {
	spec := enginetest.Spec(t, "mem_limit: 512m", "mem_limit: 300m", "cpus: 0.5", "ulimits: {nofile: 99}", "size=64m", "size=5m")
	spec.Project = &engine.Project{}
	output, info := enginetest.Run(t, enginetest.Open(t, Open, spec), "df -k /tmp; ls /etc/shadow /home; unshare --user true")
	enginetest.Holds(t, output, " 5120 ", "'/etc/shadow': No such", "'/home': No such", "Operation not permitted")
	warnings := strings.Join(info.Warnings, "\n")
	enginetest.Holds(t, warnings, "mem_limit (300m)", "ulimits", "the project's dependencies")
	if strings.Contains(warnings, "cpus") || info.MemoryBytes != 0 || (info.Pids == 0) != strings.Contains(warnings, "pids_limit") {
		t.Errorf("the warnings do not match the limits: %+v", info)
	}
}

func TestRefusesAStrongerRuntime(t *testing.T) {
	_, err := Open(t.Context(), enginetest.Spec(t, enginetest.MoreKeys, "runtime: runsc"))
	enginetest.Fails(t, err, `"runsc"`, "start a Docker engine")
}

func TestSaysHowToGetBubblewrap(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	_, err := Open(t.Context(), enginetest.Spec(t))
	enginetest.Fails(t, err, "not installed", "apt install bubblewrap")

	refusing := enginetest.Write(t, dir, "bwrap", "#!/bin/sh\n[ $1 = --help ] && echo --perms && exit\necho 'No permissions to create a new namespace' >&2; exit 1")
	enginetest.Must(t, os.Chmod(refusing, 0o755))
	_, err = Open(t.Context(), enginetest.Spec(t))
	enginetest.Fails(t, err, "No permissions", "user namespaces")
}

// Most users are not root, and take another path through plan. A test that runs as root repeats itself as one of them.
func TestOrdinaryUserGetsTheProcessLimit(t *testing.T) {
	if os.Getuid() == 0 {
		again := exec.Command("/proc/self/exe", "-test.run", "^"+t.Name()+"$")
		again.Dir, again.Env = "/", []string{"PATH=" + os.Getenv("PATH")}
		again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4321, Gid: 4321}}
		if output, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	const file = `services: {s: {image: none, network_mode: none, pids_limit: 8, volumes: ["${SANDBOX_WORKDIR}:/workspace"]}}`
	e := enginetest.Open(t, Open, engine.Spec{Workspace: t.TempDir(), Compose: []byte(file)})
	output, info := enginetest.Run(t, e, "touch mine && ls; grep CapEff /proc/self/status; for n in $(seq 12); do sleep 60 & done; echo unbounded")
	enginetest.Holds(t, output, "mine", "0000000000000000")
	if info.Root || (info.Pids == 0) != strings.Contains(output, "unbounded") {
		t.Errorf("%+v does not match:\n%s", info, output)
	}
}
