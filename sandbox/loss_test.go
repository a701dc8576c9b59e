package sandbox_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/sandbox"
)

func docker(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("docker", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("docker %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

func awaitRemoval(t *testing.T, id string) {
	t.Helper()
	eventually(t, "the container is gone", func() bool { return docker(t, "ps", "--all", "--quiet", "--filter", "id="+id) == "" })
}

func TestRemovedContainerIsReplacedAndNothingIsRerun(t *testing.T) {
	t.Parallel()
	b := openImage(t)
	id := b.Info().ContainerID
	// It may race with the container's own removal, so only the outcome counts.
	remove := func() { _ = exec.Command("docker", "rm", "--force", id).Run() }
	result := b.runWith(context.Background(), sandbox.Call{Language: sandbox.Bash, Code: "echo ran >> log; echo started; sleep 999", Stdout: onOutput(remove)})
	killed(t, result, sandbox.KilledLost, "not run again")
	equal(t, result.Output, "started\n")
	equal(t, b.bash("cat log"), "ran")

	// Between calls nothing is lost, so the next call just runs.
	id = b.Info().ContainerID
	remove()
	b.stillWorks()
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}
	awaitRemoval(t, b.Info().ContainerID)
}

func TestFreshContainerIsDestroyedAfterItsCall(t *testing.T) {
	t.Parallel()
	b := open(t, func(c *sandbox.Config) { c.Engine, c.Fresh = "docker", true })
	b.stillWorks()
	awaitRemoval(t, b.Info().ContainerID)
}

func TestKilledHostLeavesNoContainer(t *testing.T) {
	const variable = "SANDPIPER_TEST_HOST_WORKSPACE"
	if dir := os.Getenv(variable); dir != "" {
		b := open(t, func(c *sandbox.Config) {
			_ = os.RemoveAll(filepath.Dir(c.Workspace)) // nothing cleans up after a kill
			c.Engine, c.Workspace = "docker", dir
		})
		b.runWith(context.Background(), sandbox.Call{Code: "print(1)\nwhile True: pass", Stdout: onOutput(func() { fmt.Println(b.Info().ContainerID) })})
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
	line, _ := bufio.NewReader(out).ReadString('\n')
	id := strings.TrimSpace(line)
	running, _ := exec.Command("docker", "inspect", "--format", "{{.State.Running}}", id).Output()
	_ = host.Process.Kill()
	_ = host.Wait()
	if string(running) != "true\n" {
		t.Fatalf("the host said %q, which is no running container", line)
	}
	awaitRemoval(t, id)
}

func TestNothingRunsWithoutDockerUntilBubblewrapIsChosen(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none.sock"))
	config := sandboxtest.Config(t)
	config.Engine = "auto"
	_, err := sandbox.Open(context.Background(), config)
	if err == nil {
		t.Fatal("a sandbox opened without Docker")
	}
	contains(t, err.Error(), "Docker is not running")
	if runtime.GOOS == "linux" {
		contains(t, err.Error(), "--sandbox bubblewrap", "does not limit memory")
		open(t, func(c *sandbox.Config) { c.Engine = "bubblewrap" }).stillWorks()
	}
}
