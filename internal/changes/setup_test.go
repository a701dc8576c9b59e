package changes_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// place is a workspace with its checkpoints and a real sandbox.
type place struct {
	t     *testing.T
	dir   string
	box   *sandbox.Sandbox
	store *checkpoint.Store
}

func newPlace(t *testing.T, mounts ...sandbox.Mount) place {
	config := sandboxtest.Config(t)
	config.Limits.Timeout, config.Mounts = time.Minute, mounts
	folder := must(workspace.Open(config.Workspace))
	store := must(checkpoint.Open(folder, t.TempDir(), checkpoint.StoreOptions{}))
	t.Cleanup(func() { store.Close(); folder.Close() })
	return place{t, config.Workspace, sandboxtest.Open(t, config), store}
}

// user runs a command on the host, with the rights of the workspace's owner.
func (p place) user(command string) {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", command+`
		[ "$(id -u)" != 0 ] || find . ! -user "$(stat -c %u .)" -exec chown -h --reference=. {} +`)
	cmd.Dir = p.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v\n%s", command, err, out)
	}
}

// pause is the line of a call at which the user's command runs.
const pause = "echo paused; until [ -e /workspace/.go-on ]; do sleep 0.01; done"

type onPause func()

func (f onPause) Write(text []byte) (int, error) {
	if strings.Contains(string(text), "paused") {
		f()
	}
	return len(text), nil
}

// call runs a command in the sandbox, and the user's where that pauses. It returns the changes and the output.
func (p place) call(ctx context.Context, command, user string) (changes, output string) {
	p.t.Helper()
	before := must(p.store.BeginObserved(ctx))
	result := must(p.box.Run(before.Observe(ctx), sandbox.Call{
		Language: sandbox.Bash, Code: "set -e\n" + command,
		Stdout: onPause(func() { p.user(user); p.user("touch .go-on") }),
	}))
	_ = os.Remove(filepath.Join(p.dir, ".go-on"))
	if !result.Success {
		p.t.Errorf("%s failed: %s", command, result.Error)
	}
	return list(must(before.End(ctx))), result.Output
}

// list has a word for each change: its kind as +, ~ or -, its path, and a ? if it is doubtful.
func list(changes []workspace.Change) string {
	signs := map[workspace.ChangeKind]string{workspace.Added: "+", workspace.Modified: "~", workspace.Deleted: "-"}
	var words []string
	for _, c := range changes {
		words = append(words, fmt.Sprint(signs[c.Kind], c.Path, map[bool]string{true: "?"}[c.Doubtful]))
	}
	return strings.Join(words, " ")
}
