package engine_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/enginetest"
)

func load(t *testing.T, spec engine.Spec) *engine.Service {
	t.Helper()
	service, err := engine.LoadService(t.Context(), spec, engine.User{7, 8})
	enginetest.Must(t, err)
	return service
}

func TestCommittedFile(t *testing.T) {
	s := load(t, enginetest.Spec(t))
	if s.MemoryBytes != 512<<20 || s.SwapBytes != 512<<20 || s.CPUs != 0.5 || s.Pids != 64 || engine.TmpfsBytes(s.Tmpfs["/tmp"]) != 64<<20 ||
		s.Network() || s.User != "7:8" || len(s.HostVariables) > 0 {
		t.Errorf("%+v", s)
	}
}

func TestOnlyTheTestedTextSkipsTheSchema(t *testing.T) {
	spec := enginetest.Spec(t)
	spec.Guarded = nil // functions are never equal
	checked := load(t, spec)
	spec.ComposeTested = true
	if unchecked := load(t, spec); !reflect.DeepEqual(unchecked, checked) {
		t.Errorf("got %+v, want %+v", unchecked, checked)
	}
	spec.ComposeFile = filepath.Join(t.TempDir(), "own.yml")
	enginetest.Must(t, os.WriteFile(spec.ComposeFile, enginetest.Spec(t, enginetest.MoreKeys, "hostname: [a]").Compose, 0o600))
	_, err := engine.LoadService(t.Context(), spec, engine.User{})
	enginetest.Fails(t, err, "own.yml", "hostname must be a string")
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct{ old, with, want string }{
		{enginetest.MoreKeys, "privileged: true", `docker-compose.yml:20: Sandpiper does not support the key "privileged"`},
		{enginetest.MoreKeys, "mem_limt: 1g", "mem_limit"},
		{enginetest.MoreKeys, "env_file: /no/such/file", `key "env_file"`},
		{enginetest.MoreKeys, "extends: {file: /no/such/file, service: a}", `key "extends"`},
		{enginetest.MoreKeys, "<<: {pid: host}", `key "pid"`},
		{enginetest.MoreKeys, "x-a: &a {ipc: host}\n    <<: [*a]", `key "ipc"`},
		{enginetest.MoreKeys, "deploy: {resources: {reservations: {memory: 1g}}}", `key "reservations"`},
		{enginetest.MoreKeys, "init: true", "process 1"},
		{enginetest.MoreKeys, "cpus: 2", "already defined"},
		{"services:", "include: [/no/such/file]\nservices:", `key "include"`},
		{"services:", "services:\n  db: {image: db}", "exactly one service"},
		{"services:", "a: b\n---\nservices:", "more than one YAML document"},
		{"context: .", "ssh: [default]", `key "ssh"`},
		{"mem_limit: 512m", "mem_limit: lots", "lots"},
		{"mem_limit: 512m", "mem_limit: 1g", "set it to 1g too"},
		{"read_only: true", "read_only: [", "line"},
		{"cpus: 0.5", "cpus: ${NEEDED:?say how many}", "say how many"},
		{"network_mode: none", "network_mode: container:other", "not supported"},
		{"no-new-privileges:true", "seccomp=profile.json", "not supported"},
		{"working_dir: /workspace", "working_dir: /app", "must be /workspace"},
		{"${SANDBOX_WORKDIR:-.}", "/srv", "must be ${SANDBOX_WORKDIR}"},
		{"target: /workspace", "target: /app", "the workspace is not mounted"},
		{enginetest.MoreVolumes, "- /data", `type "volume"`},
		{enginetest.MoreVolumes, "- /srv:/data:rshared", "propagation"},
	} {
		_, err := engine.LoadService(t.Context(), enginetest.Spec(t, c.old, c.with), engine.User{})
		enginetest.Fails(t, err, "docker-compose.yml", c.want)
	}
	for _, text := range []string{"", "# nothing", "services:", "- a", "services: {a: }", "x-a: &a [*a]", "\x00"} {
		_, err := engine.LoadService(t.Context(), engine.Spec{Compose: []byte(text)}, engine.User{})
		enginetest.Fails(t, err, "docker-compose.yml")
	}
	_, err := engine.LoadService(t.Context(), engine.Spec{ComposeFile: filepath.Join(t.TempDir(), "gone.yml")}, engine.User{})
	enginetest.Fails(t, err, "gone.yml", "sandbox init")
}

func TestDeployLimitsCountAndSwapStaysOff(t *testing.T) {
	s := load(t, enginetest.Spec(t, "mem_limit: 512m", "", "memswap_limit: 512m", "", "cpus: 0.5", "",
		"pids_limit: 64", "deploy: {resources: {limits: {memory: 1g, cpus: '0.1', pids: 9}}}"))
	if s.MemoryBytes != 1<<30 || s.SwapBytes != 1<<30 || s.CPUs != 0.1 || s.Pids != 9 {
		t.Errorf("%+v", s)
	}
}

func TestEnvFileBesideTheComposeFile(t *testing.T) {
	spec := enginetest.Spec(t, "pids_limit: 64", "pids_limit: ${PIDS:-1}", "cpus: 0.5", "cpus: ${CPUS:-1}")
	const env = "\ufeffPIDS=7\r\nCPUS=2\r\nSANDBOX_WORKDIR=/\r\n"
	t.Setenv("CPUS", "3")
	t.Chdir(spec.Workspace)
	enginetest.Write(t, spec.Workspace, ".env", env)
	if s := load(t, spec); s.Pids != 1 {
		t.Error("the built-in file read the .env of the current folder")
	}
	spec.ComposeFile = enginetest.Write(t, spec.Workspace, "named.yml", string(spec.Compose))
	if s := load(t, spec); s.Pids != 1 || len(s.Warnings) != 1 {
		t.Errorf("the workspace's own .env must be passed over with a warning: %+v", s)
	}
	dir := filepath.Dir(enginetest.Write(t, t.TempDir(), ".env", env))
	spec.ComposeFile = enginetest.Write(t, dir, "named.yml", string(spec.Compose))
	if s := load(t, spec); s.Pids != 7 || s.CPUs != 3 {
		t.Errorf("want pids from .env and cpus from the environment: %+v", s)
	}
}

func TestNothingIsPrinted(t *testing.T) {
	if os.Getenv("LOAD_NOISY_FILE") != "" {
		load(t, enginetest.Spec(t, "services:", "version: '3'\nservices:", "C.UTF-8", "$UNSET_VARIABLE"))
		return
	}
	again := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
	again.Env = append(os.Environ(), "LOAD_NOISY_FILE=1")
	var stderr strings.Builder
	again.Stderr = &stderr
	if err := again.Run(); err != nil || stderr.Len() > 0 {
		t.Errorf("%v: %s", err, &stderr)
	}
}

func TestProjectRaisesLimitsAndLowersNone(t *testing.T) {
	spec := enginetest.Spec(t, "pids_limit: 64", "pids_limit: 999", "cpus: 0.5", "")
	spec.Project = &engine.Project{MemoryBytes: 1 << 30, TmpBytes: 1 << 28, Pids: 128, CPUs: 2}
	s := load(t, spec)
	if s.MemoryBytes != 1<<30 || s.SwapBytes != 1<<30 || s.Pids != 999 || s.CPUs != 0 || engine.TmpfsBytes(s.Tmpfs["/tmp"]) != 1<<28 || !strings.Contains(s.Tmpfs["/tmp"], "exec") {
		t.Errorf("%+v", s)
	}
}

func TestProtectedPathsHoldThroughOtherMounts(t *testing.T) {
	spec := enginetest.Spec(t, enginetest.MoreVolumes, "- ${SANDBOX_WORKDIR}:/again\n      - ${SANDBOX_WORKDIR}/.git/hooks:/hooks")
	enginetest.Write(t, spec.Workspace, ".git/hooks/a", "")
	binds, _, err := load(t, spec).Binds()
	enginetest.Must(t, err)
	var readOnly []string
	for _, bind := range binds {
		if bind.ReadOnly {
			readOnly = append(readOnly, bind.Target)
		}
	}
	if !slices.Equal(readOnly, []string{"/again/.git", "/hooks", "/workspace/.git"}) {
		t.Errorf("%+v", binds)
	}
}

func TestColonInTheWorkspaceSurvivesTheShortForm(t *testing.T) {
	spec := enginetest.Spec(t, enginetest.MoreVolumes, "- ${SANDBOX_WORKDIR}:/again:ro")
	spec.Workspace = filepath.Dir(enginetest.Write(t, spec.Workspace, "a:b/c", ""))
	binds, _, err := load(t, spec).Binds()
	if err != nil || len(binds) != 2 || binds[0] != (engine.Bind{Source: spec.Workspace, Target: "/again", ReadOnly: true}) {
		t.Errorf("%+v, %v", binds, err)
	}
}

func TestBadMountsAreRefused(t *testing.T) {
	spec := enginetest.Spec(t, enginetest.MoreVolumes, "- ${SANDBOX_WORKDIR}/data:/data")
	s := load(t, spec)
	_, _, err := s.Binds()
	enginetest.Fails(t, err, "/data", "create it")
	enginetest.Must(t, os.Symlink(t.TempDir(), filepath.Join(spec.Workspace, "data")))
	_, _, err = s.Binds()
	enginetest.Fails(t, err, "symbolic link")
	for _, inside := range []string{"/workspace/", "/tmp", "/", "relative"} {
		spec.Mounts = []engine.Mount{{Host: t.TempDir(), Inside: inside}}
		_, err := engine.LoadService(t.Context(), spec, engine.User{})
		enginetest.Fails(t, err, "cannot mount")
	}
}

func TestTrialMountsPartsOfTheCopy(t *testing.T) {
	spec := enginetest.Spec(t, enginetest.MoreVolumes, "- ${SANDBOX_WORKDIR}/out:/out\n      - ${SANDBOX_WORKDIR}/..:/around")
	spec.Workspace, spec.CopyOf = "/copy", "/real/project"
	spec.Mounts = []engine.Mount{{Host: "/real/project/data", Inside: "/data"}}
	got := load(t, spec).DeclaredBinds()
	for i := range got {
		got[i].Source, got[i].Label = filepath.Clean(got[i].Source), ""
	}
	if want := []engine.Bind{
		{Source: "/copy", Target: "/workspace"}, {Source: "/copy/out", Target: "/out"},
		{Source: "/real", Target: "/around", ReadOnly: true}, {Source: "/copy/data", Target: "/data", ReadOnly: true},
	}; !slices.Equal(got, want) {
		t.Errorf("%+v", got)
	}
}
