// Package docker runs sandboxes on a Docker or Podman engine. It alone imports the Docker client.
package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"

	"sandpiper/sandbox/internal/engine"
)

// requestTimeout bounds a request that must outlive its caller's context.
const requestTimeout = 30 * time.Second

// Engine starts the containers of one Spec, as one Compose project.
type Engine struct {
	*daemon
	spec    engine.Spec
	service *engine.Service
	project string
	image   string
	// retag has the compose file's name for the image moved to this one. It is set by a build, even one with no work.
	retag bool
	// noCPULimit is set once the engine has refused to start a container that has a CPU limit.
	noCPULimit atomic.Bool

	sidecars sidecars

	stopSweep context.CancelFunc
	// pending counts the sweep, and each container from before its creation until it is removed.
	pending sync.WaitGroup

	mu      sync.Mutex
	started int
	live    map[*instance]bool
	closed  bool
}

// Open finds an engine, builds the image if it is missing, and sweeps up after crashed instances in the background.
func Open(ctx context.Context, spec engine.Spec) (engine.Engine, error) {
	e, err := prepare(ctx, spec)
	if err != nil {
		return nil, err
	}
	err = e.prepareSidecars(ctx)
	if err == nil {
		e.image, err = imageBuilder{e}.ensureImage(ctx, false)
	}
	if err != nil {
		e.api.Close()
		return nil, err
	}
	sweeping, stop := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	e.stopSweep = stop
	// A failed sweep is tried again at the next start.
	e.pending.Go(func() { _, _ = e.sweep(sweeping) })
	return e, nil
}

func prepare(ctx context.Context, spec engine.Spec) (*Engine, error) {
	user, err := engine.Owner(spec.Workspace)
	if err != nil {
		return nil, err
	}
	// The file first: a mistake in it must not pass for a missing engine.
	service, err := engine.LoadService(ctx, spec, user)
	if err != nil {
		return nil, err
	}
	d, err := connectToAny(ctx)
	if err != nil {
		return nil, err
	}
	if d.rootIsUser() && spec.Workspace != "" {
		service, err = engine.LoadService(ctx, spec, engine.User{})
		if err != nil {
			d.api.Close()
			return nil, err
		}
	}
	return &Engine{
		daemon: d, spec: spec, service: service,
		project: "sandpiper-" + strings.ToLower(rand.Text()[:10]),
		live:    map[*instance]bool{},
	}, nil
}

var errClosed = errors.New("the sandbox is closed")

// Start implements engine.Engine.
func (e *Engine) Start(ctx context.Context, command []string) (engine.Instance, error) {
	e.mu.Lock()
	if e.closed {
		e.mu.Unlock()
		return nil, errClosed
	}
	e.started++
	number := e.started
	e.pending.Add(1)
	e.mu.Unlock()
	defer e.pending.Done()

	started, err := e.createAndRun(ctx, command, number)
	if lacksCPUController(err) {
		// The new container names the limit in Info.Dropped, so it gets no call unless the user has accepted that.
		e.noCPULimit.Store(true)
		started, err = e.createAndRun(ctx, command, number)
	}
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	e.live[started] = true
	closed := e.closed
	e.pending.Add(1)
	e.mu.Unlock()
	if closed {
		started.Close()
		return nil, errClosed
	}
	return started, nil
}

func (e *Engine) createAndRun(ctx context.Context, command []string, number int) (*instance, error) {
	id, warnings, err := e.create(ctx, command, number)
	if err != nil {
		return nil, err
	}
	started, err := e.run(ctx, id, warnings)
	if err != nil {
		e.remove(id)
	}
	return started, err
}

// lacksCPUController recognises how crun and runc fail where systemd gives users no cpu controller, as on
// Ubuntu 22.04. Rootless Podman does not tell beforehand.
func lacksCPUController(err error) bool {
	return err != nil &&
		(strings.Contains(err.Error(), "controller `cpu` is not available") || strings.Contains(err.Error(), "cpu.max"))
}

func (e *Engine) run(ctx context.Context, id string, warnings []string) (*instance, error) {
	made, err := e.api.ContainerInspect(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("inspect the new container: %w", err)
	}
	if err := e.checkSeesWorkspace(ctx, id); err != nil {
		return nil, err
	}
	stream, err := e.attachAndStart(ctx, id, true)
	if err != nil {
		return nil, err
	}
	return &instance{engine: e, stream: stream, info: e.inspected(made, warnings)}, nil
}

// attachAndStart attaches first, so that no output is missed and no running container is ever without its stream.
func (d *daemon) attachAndStart(ctx context.Context, id string, withInput bool) (types.HijackedResponse, error) {
	options := container.AttachOptions{Stream: true, Stdin: withInput, Stdout: true, Stderr: true}
	stream, err := d.api.ContainerAttach(ctx, id, options)
	if err != nil {
		// Podman sets the container up at this point, and gives the reason for a failure only to a start.
		err = cmp.Or(d.api.ContainerStart(ctx, id, container.StartOptions{}), err)
		return stream, fmt.Errorf("attach to the container: %w", err)
	}
	if err := d.api.ContainerStart(ctx, id, container.StartOptions{}); err != nil {
		stream.Close()
		return stream, fmt.Errorf("start the container: %w", err)
	}
	return stream, nil
}

// remove returns when the container is gone, whether this request or an automatic removal took it.
func (d *daemon) remove(id string) {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	if d.api.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true}) == nil {
		return
	}
	for {
		if _, err := d.api.ContainerInspect(ctx, id); err != nil {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// Close implements engine.Engine.
func (e *Engine) Close() error {
	e.mu.Lock()
	e.closed = true
	var closing sync.WaitGroup
	for live := range e.live {
		closing.Go(func() { live.Close() })
	}
	e.mu.Unlock()
	closing.Go(e.stopSidecars)
	closing.Wait()
	e.pending.Wait()
	e.removeAnchor()
	e.stopSweep()
	return e.api.Close()
}
