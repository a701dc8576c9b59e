package docker

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"

	"sandpiper/sandbox/internal/enginetest"
)

func TestSweepTakesOnlyWhatTheDeadLeft(t *testing.T) {
	t.Parallel()
	e := open(t, enginetest.Spec(t))
	live := idle(t, e)
	ended := exec.Command("true")
	enginetest.Must(t, ended.Run())
	// A crash between creation and start leaves such a container.
	leave := func(o owner) string {
		made, err := e.api.ContainerCreate(t.Context(), &container.Config{
			Image: e.image, Cmd: []string{"true"}, Labels: map[string]string{ownerLabel: o.String()},
		}, &container.HostConfig{NetworkMode: "none"}, nil, nil, "")
		enginetest.Must(t, err)
		t.Cleanup(func() { e.remove(made.ID) })
		return made.ID
	}
	starting, foreign := leave(self()), leave(owner{"elsewhere", ended.Process.Pid, "1"})
	dead, reused := leave(owner{self().scope, ended.Process.Pid, "1"}), leave(owner{self().scope, os.Getpid(), "1"})

	enginetest.Must(t, open(t, enginetest.Spec(t)).Close())
	enginetest.Await(t, "the sweep ends", func() bool { return !e.holds(t, dead) && !e.holds(t, reused) })
	for _, id := range []string{live.ID, starting, foreign} {
		if !e.holds(t, id) {
			t.Errorf("%s was swept; live is %s, starting %s", id, live.ID, starting)
		}
	}
}

// The labels are written out, because a later version must still read them.
func TestOwnerOutOfSightLosesOnlyOldStoppedContainers(t *testing.T) {
	old := time.Now().Add(-2 * abandonedAfter).Unix()
	for _, label := range []string{"v1 another-boot/pid:[1] 42 1000", "v1  42 1000", "v2 newer"} {
		for state, want := range map[container.ContainerState]bool{container.StateCreated: true, container.StateRunning: false} {
			if got := abandoned(container.Summary{Labels: map[string]string{ownerLabel: label}, State: state, Created: old}); got != want {
				t.Errorf("%q, %s: abandoned = %v", label, state, got)
			}
		}
	}
}
