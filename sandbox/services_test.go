package sandbox_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/sandbox"
)

// postgres runs the workspace's init.sql first.
func postgres(t *testing.T) sandbox.Service {
	return sandbox.Service{
		Name: "db", Aliases: []string{"database"}, Image: sandboxtest.StandIn(t, "postgres"),
		Environment: []string{"POSTGRES_HOST_AUTH_METHOD=trust"}, HealthCheck: []string{"pg_isready"},
		Forwards: map[int]int{5433: 5432},
		Files: func(dir string) ([]sandbox.ServiceFile, error) {
			data, err := os.ReadFile(filepath.Join(dir, "init.sql"))
			return []sandbox.ServiceFile{{Path: "/docker-entrypoint-initdb.d/init.sql", Data: data}}, err
		},
	}
}

func redis(t *testing.T) sandbox.Service {
	image := sandboxtest.StandIn(t, "redis")
	return sandbox.Service{Name: "cache", Image: image, Command: []string{"--appendonly", "yes"}}
}

func (b box) sql(arguments string) string {
	b.t.Helper()
	return b.python(sandboxtest.SQLClient + "print(*sql(" + arguments + "))")
}

func (b box) redis(command string) string {
	b.t.Helper()
	return b.bash("exec 3<>/dev/tcp/cache/6379; echo " + command + " >&3; head -n 1 <&3")
}

// ownContainers returns all containers of the sandbox with this id, and their volumes.
func ownContainers(t *testing.T, id string) (ids, volumes []string) {
	project := docker(t, "inspect", "--format", `{{index .Config.Labels "com.docker.compose.project"}}`, id)
	ids = strings.Fields(docker(t, "ps", "--quiet", "--filter", "label=com.docker.compose.project="+project))
	names := docker(t, append([]string{"inspect", "--format", "{{range .Mounts}}{{.Name}} {{end}}"}, ids...)...)
	return ids, strings.Fields(names)
}

func awaitAllGone(t *testing.T, ids, volumes []string) {
	t.Helper()
	for _, id := range ids {
		awaitRemoval(t, id)
	}
	for _, name := range volumes {
		isGone := func() bool { return exec.Command("docker", "volume", "inspect", name).Run() != nil }
		eventually(t, "the volume is gone", isGone)
	}
}

func TestServicesAreReachedAndHaveNoNetwork(t *testing.T) {
	t.Parallel()
	broken := sandbox.Service{Name: "broken", Image: sandboxtest.StandIn(t, "postgres"), Ports: []int{5999}}
	b := open(t, func(c *sandbox.Config) {
		c.Engine, c.Services, c.Hidden = "docker", []sandbox.Service{postgres(t), redis(t), broken}, hiding("key.pem")
		write(t, filepath.Join(c.Workspace, "init.sql"), "create table birds as select 'dunlin' as name")
		write(t, filepath.Join(c.Workspace, "key.pem"), "secret")
	})
	for _, address := range []string{`"db"`, `"database"`, `"localhost"`, `"localhost", 5433`} {
		equal(t, b.sql(`"select name from birds", `+address), "dunlin")
	}
	equal(t, b.Info().Network, false)
	equal(t, strings.Contains(fmt.Sprint(b.Info().Warnings), "Networking"), false)
	equal(t, b.bash("ls /sys/class/net"), "lo")
	// What a call can make the database do.
	inside := func(command string) string {
		return b.sql(`"create temp table o (line text); copy o from program '` + command + `'; select * from o"`)
	}
	const look = "ls /sys/class/net; ls -A /workspace; test -w /docker-entrypoint-initdb.d/init.sql || echo read-only"
	equal(t, inside(look), "lo read-only")

	failed := b.shell("cat key.pem")
	contains(t, failed.Error, "Permission denied")
	contains(t, notes(failed), "The service broken is down: it exited with status 1", "set POSTGRES_PASSWORD")

	// The data outlasts the sandbox's container and a restart, but not a reset.
	equal(t, b.redis("INCR visits"), ":1")
	before := b.Info().ContainerID
	write(t, filepath.Join(b.dir, "nested/.git/HEAD"), "")
	equal(t, b.redis("INCR visits"), ":2")
	equal(t, b.Info().ContainerID == before, false)
	equal(t, b.shell("touch nested/.git/config").Success, false)
	for _, step := range []struct {
		keepData bool
		want     string
	}{{true, ":3"}, {false, ":1"}} {
		if err := b.RestartServices(context.Background(), step.keepData, "cache"); err != nil {
			t.Fatal(err)
		}
		equal(t, b.redis("INCR visits"), step.want)
	}

	conn, err := b.Dial(context.Background(), 6379)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(conn, "PING\r\n")
	answer, _ := bufio.NewReader(conn).ReadString('\n')
	equal(t, answer, "+PONG\r\n")

	ids, volumes := ownContainers(t, b.Info().ContainerID)
	const limits = `{{.Image}} {{with .HostConfig}}{{.Memory}} {{.PidsLimit}} {{gt .NanoCPUs 0}} {{.Privileged}} {{.Binds}}{{end}}`
	contains(t, docker(t, append([]string{"inspect", "--format", limits}, ids...)...),
		docker(t, "inspect", "--format", "{{.Id}}", redis(t).Image)+" 2147483648 512 true false []")
	// Docker names such volumes itself, so none can be one of the user's.
	equal(t, len(volumes) > 0, true)
	for _, name := range volumes {
		equal(t, regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString(name), true)
	}
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}
	awaitAllGone(t, ids, volumes)
}

func TestACopyGetsFreshServicesFromItsOwnFiles(t *testing.T) {
	t.Parallel()
	copied := t.TempDir()
	b := open(t, func(c *sandbox.Config) {
		c.Engine, c.Trial, c.Services = "docker", copied, []sandbox.Service{postgres(t)}
		write(t, filepath.Join(copied, "init.sql"), "create table t as select 1")
	})
	equal(t, b.sql(`"insert into t values (2); select * from t"`), "1 2")
	b.FreshenServices()
	if err := b.AwaitServices(context.Background()); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(copied, "init.sql"), "create table t as select 3")
	equal(t, b.sql(`"select * from t"`), "3")
	// Once a call has used them, an edit loses no data.
	write(t, filepath.Join(copied, "init.sql"), "create table t as select 4")
	equal(t, b.sql(`"select * from t"`), "3")
}

func TestKilledHostLeavesNoService(t *testing.T) {
	const variable = "SANDPIPER_TEST_HOST_WORKSPACE"
	service := redis(t)
	if dir := os.Getenv(variable); dir != "" {
		b := open(t, func(c *sandbox.Config) {
			_ = os.RemoveAll(filepath.Dir(c.Workspace)) // nothing cleans up after a kill
			c.Engine, c.Workspace, c.Services = "docker", dir, []sandbox.Service{service}
		})
		b.redis("PING")
		fmt.Println(b.Info().ContainerID)
		b.run("import time; time.sleep(999)")
		return
	}
	t.Parallel()
	host := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	host.Env = append(os.Environ(), variable+"="+t.TempDir())
	out, err := host.StdoutPipe()
	if err == nil {
		err = host.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	kill := func() { _, _ = host.Process.Kill(), host.Wait() }
	defer kill()
	line, _ := bufio.NewReader(out).ReadString('\n')
	ids, volumes := ownContainers(t, strings.TrimSpace(line))
	equal(t, len(ids), 4) // the sandbox, the network, the service and its data
	kill()
	awaitAllGone(t, ids, volumes)
}

func TestServicesThatCannotRunAreRefused(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*sandbox.Config){
		"run `docker pull sandpiper-test/missing`": func(*sandbox.Config) {},
		"services need Docker or Podman":           func(c *sandbox.Config) { c.Engine = "bubblewrap" },
		"a sandbox that has no network": func(c *sandbox.Config) {
			c.Compose = sandboxtest.Replace(t, c.Compose, "network_mode: none", "network_mode: bridge")
		},
	} {
		config := sandboxtest.Config(t)
		config.Engine, config.Services = "docker", []sandbox.Service{{Name: "db", Image: "sandpiper-test/missing"}}
		change(&config)
		_, err := sandbox.Open(context.Background(), config)
		contains(t, fmt.Sprint(err), want)
	}
}

func TestVariablesReachCallsButNotTheRunner(t *testing.T) {
	t.Parallel()
	b := open(t, func(c *sandbox.Config) {
		c.Env = map[string]string{"GREETING": "two words", "LANG": "C", "PYTHONPATH": "src", "TZ": "XXX-3"}
		write(t, filepath.Join(c.Workspace, "src/mine.py"), "name = 'mine'")
		// The runner imports json, and must not get this one.
		write(t, filepath.Join(c.Workspace, "src/json.py"), "raise SystemExit(9)")
	})
	equal(t, b.bash(`echo "$GREETING $LANG"`), "two words C")
	equal(t, b.python("import mine, os, time; print(mine.name, os.environ['GREETING'], time.timezone)"),
		"mine two words -10800")
	result, err := b.RunJob(context.Background(), sandbox.Call{Language: sandbox.Bash, Code: "echo $GREETING"}, nil)
	if err != nil || result.Output != "two words\n" {
		t.Fatalf("the job gave %+v, %v", result, err)
	}
}
