package docker

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"

	"sandpiper/internal/testkit"
	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/enginetest"
)

func open(t *testing.T, spec engine.Spec) *Engine {
	t.Helper()
	return enginetest.Open(t, Open, spec).(*Engine)
}

// idle starts a container that ends with its input.
func idle(t *testing.T, e *Engine) container.InspectResponse {
	t.Helper()
	instance, err := e.Start(t.Context(), []string{"bash", "-c", "echo; read"})
	enginetest.Must(t, err)
	_, err = bufio.NewReader(instance).ReadString('\n')
	enginetest.Must(t, err)
	made, err := e.api.ContainerInspect(t.Context(), instance.Info().ID)
	enginetest.Must(t, err)
	return made
}

func (e *Engine) holds(t *testing.T, id string) bool {
	_, err := e.api.ContainerInspect(t.Context(), id)
	return err == nil
}

// realCompose runs Docker Compose on the Engine's file and workspace.
func realCompose(t *testing.T, e *Engine, project string, args ...string) string {
	t.Helper()
	program := []string{"docker", "compose"}
	if installed("docker-compose") {
		program = []string{"docker-compose"}
	}
	owner, err := engine.Owner(e.spec.Workspace)
	enginetest.Must(t, err)
	if e.rootIsUser() {
		owner = engine.User{}
	}
	uid, gid, _ := strings.Cut(owner.String(), ":")
	cmd := exec.Command(program[0], slices.Concat(program[1:], []string{"-f", e.spec.ComposeFile, "-p", project}, args)...)
	cmd.Env = append(os.Environ(), "DOCKER_HOST="+e.host, "SANDBOX_WORKDIR="+e.spec.Workspace, "SANDBOX_UID="+uid, "SANDBOX_GID="+gid)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v (scripts/compose.sh installs Compose)\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// settings are a container's, less what differs by design, and with each spelt one way.
func settings(c container.InspectResponse) map[string]any {
	host := *c.HostConfig
	all := map[string]any{
		"Image": c.Image, "User": c.Config.User, "WorkingDir": c.Config.WorkingDir, "Env": slices.Sorted(slices.Values(c.Config.Env)),
		"StopSignal": cmp.Or(c.Config.StopSignal, "SIGKILL"), "Label": c.Config.Labels["team"], "Init": host.Init != nil && *host.Init,
	}
	for _, m := range c.Mounts {
		all["Mount "+m.Destination] = []any{m.Type, m.Source, m.RW}
	}
	slices.SortFunc(host.Ulimits, func(a, b *container.Ulimit) int { return strings.Compare(a.Name, b.Name) })
	for _, part := range []any{host, host.Resources} {
		for field, value := range reflect.ValueOf(part).Fields() {
			empty := value.IsZero() || (value.Kind() == reflect.Slice || value.Kind() == reflect.Map) && value.Len() == 0
			if !empty && !slices.Contains(strings.Fields("AutoRemove Binds Init LogConfig Mounts Resources RestartPolicy"), field.Name) {
				all[field.Name] = value.Interface()
			}
		}
	}
	// Compose 1 states the CPU limit as a quota.
	if host.CPUPeriod > 0 {
		all["NanoCPUs"] = host.CPUQuota * 1e9 / host.CPUPeriod
		delete(all, "CPUQuota")
		delete(all, "CPUPeriod")
	}
	return all
}

func TestOurContainerIsTheOneThatComposeMakes(t *testing.T) {
	t.Parallel()
	committed := enginetest.Spec(t)
	committed.ComposeFile = testkit.SourcePath("docker-compose.yml")
	edited := enginetest.Spec(t, "mem_limit: 512m", "mem_limit: ${MEMORY}", "cpus: 0.5", "cpus: 0.25", enginetest.MoreVolumes, "- ./data:/data:ro",
		enginetest.MoreKeys, strings.Join([]string{
			"runtime: runc", "cap_add: [CHOWN]", "shm_size: 8m", "group_add: ['44']", "labels: {team: a}", "stop_signal: SIGINT",
			"ulimits: {nofile: {soft: 256, hard: 512}, core: 1024}", "extra_hosts: ['db:127.0.0.2']", "cpuset: '0'",
		}, "\n    "))
	dir := t.TempDir()
	enginetest.Write(t, dir, ".env", "MEMORY=300m")
	enginetest.Write(t, dir, "data/a", "")
	enginetest.Write(t, dir, dockerfileName, string(edited.Dockerfile))
	edited.ComposeFile = enginetest.Write(t, dir, "docker-compose.yml", string(edited.Compose))

	for _, spec := range []engine.Spec{committed, edited} {
		e, project := open(t, spec), "compare-"+strings.ToLower(rand.Text())
		t.Cleanup(func() { realCompose(t, e, project, "down", "-t", "0") })
		realCompose(t, e, project, "up", "-d")
		made, err := e.api.ContainerInspect(t.Context(), realCompose(t, e, project, "ps", "-q"))
		enginetest.Must(t, err)
		if !made.State.Running {
			t.Errorf("a plain `up` does not run: %+v", made.State)
		}
		theirs, ours := settings(made), settings(idle(t, e))
		for _, all := range []map[string]any{theirs, ours} {
			for key := range all {
				if !reflect.DeepEqual(theirs[key], ours[key]) {
					t.Errorf("%s: %s is %v for Compose and %v for us", spec.ComposeFile, key, theirs[key], ours[key])
				}
			}
		}
	}
}

func TestComposeSeesOurContainer(t *testing.T) {
	t.Parallel()
	spec := enginetest.Spec(t)
	spec.ComposeFile = testkit.SourcePath("docker-compose.yml")
	e, other := open(t, spec), open(t, spec)
	made, kept := idle(t, e), idle(t, other)
	if listed := realCompose(t, e, e.project, "ps", "-q"); listed != made.ID {
		t.Errorf("ps lists %q, want %s", listed, made.ID)
	}
	if !made.HostConfig.AutoRemove || made.HostConfig.LogConfig.Type != "none" {
		t.Errorf("the container would leave something behind: %+v", made.HostConfig)
	}
	realCompose(t, e, e.project, "down")
	enginetest.Await(t, "down removes the container", func() bool { return !e.holds(t, made.ID) })
	if !e.holds(t, kept.ID) {
		t.Error("down removed another instance's container")
	}
	enginetest.Must(t, other.Close())
	if e.holds(t, kept.ID) {
		t.Error("Close left its container")
	}
}
