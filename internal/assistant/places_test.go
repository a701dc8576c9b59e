package assistant

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"sandpiper/internal/state"
	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// place is the folders of a world, with the real sandboxes that have them mounted. Starting a container costs as much
// as all else in most tests, so a test hands its place on to the next, emptied.
type place struct {
	top, workspace, checkpoints string

	mu    sync.Mutex
	boxes map[string]*sandbox.Sandbox
}

// freePlaces has room for more tests than run at once.
var freePlaces = make(chan *place, 256)

func TestMain(m *testing.M) {
	status := m.Run()
	close(freePlaces)
	for p := range freePlaces {
		if err := p.close(); err != nil {
			fmt.Println(err)
			status = 1
		}
	}
	os.Exit(status)
}

// takePlace returns an empty workspace, or a new place for dir if that is given.
func takePlace(t *testing.T, dir string) (p *place) {
	if dir == "" {
		select {
		case p = <-freePlaces:
		default:
		}
	}
	if p == nil {
		p = newPlace(dir)
	}
	t.Cleanup(func() {
		if dir == "" && !t.Failed() && p.empty(p.top) == nil {
			freePlaces <- p
		} else if err := p.close(); err != nil {
			t.Error(err)
		}
	})
	return p
}

func newPlace(dir string) *place {
	top := must(filepath.EvalSymlinks(must(os.MkdirTemp("", "sandpiper-assistant-"))))
	p := &place{top: top, workspace: dir, checkpoints: top + "/checkpoints", boxes: map[string]*sandbox.Sandbox{}}
	if dir == "" {
		p.workspace = top + "/workspace"
		must(0, os.Mkdir(p.workspace, 0o755))
	}
	return p
}

// empty removes all below dir but the folders that are mounted, and what the test left in the workspace's /tmp.
func (p *place) empty(dir string) error {
	for _, name := range workspace.Protected {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return errors.New(name + " may be mounted on its own")
		}
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		if p.holdsMount(name) {
			err = errors.Join(err, p.empty(name))
		} else {
			err = errors.Join(err, os.RemoveAll(name))
		}
	}
	if dir == p.workspace && p.boxes[dir] != nil && err == nil {
		_, err = p.boxes[dir].Run(context.Background(), sandbox.Call{Language: sandbox.Bash, Code: "rm -rf /tmp/*"})
	}
	return err
}

func (p *place) holdsMount(name string) bool {
	for dir := range p.boxes {
		if strings.HasPrefix(dir+"/", name+"/") {
			return true
		}
	}
	return name == p.workspace
}

func (p *place) close() (err error) {
	for _, box := range p.boxes {
		err = errors.Join(err, box.Close())
	}
	return errors.Join(err, os.RemoveAll(p.top))
}

// box is a real sandbox that only tests with code to run have to wait for.
type box func() *sandbox.Sandbox

func (p *place) box(t *testing.T, dir string) box {
	config := sandboxtest.FastConfig(t)
	config.Workspace = dir
	return func() *sandbox.Sandbox {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.boxes[dir] == nil {
			p.boxes[dir] = must(sandbox.Open(context.Background(), config))
		}
		return p.boxes[dir]
	}
}

// copyBoxes gives each copy one sandbox, which is emptied as a session does it.
func (p *place) copyBoxes(t *testing.T) func(context.Context, string) (tools.Sandbox, error) {
	return func(ctx context.Context, dir string) (_ tools.Sandbox, err error) {
		p.mu.Lock()
		used := p.boxes[dir]
		p.mu.Unlock()
		if used != nil {
			_, err = used.Run(ctx, sandbox.Call{Code: state.ResetCopyProgram, Isolated: true})
		}
		return p.box(t, dir), err
	}
}

func (b box) Run(ctx context.Context, call sandbox.Call) (sandbox.Result, error) {
	return b().Run(ctx, call)
}

func (b box) RunJob(ctx context.Context, call sandbox.Call, state func(sandbox.JobState)) (sandbox.Result, error) {
	return b().RunJob(ctx, call, state)
}

func (b box) Info() sandbox.Info { return b().Info() }

func (b box) Screen(ctx context.Context, call sandbox.Call) ([]sandbox.Finding, error) {
	return b().Screen(ctx, call)
}
