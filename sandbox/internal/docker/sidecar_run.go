package docker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"sandpiper/sandbox/internal/engine"
)

const (
	// listenTimeout allows for a first SQL file that takes a while, and healthTimeout counts from then.
	listenTimeout = 2 * time.Minute
	healthTimeout = time.Minute
	portInterval  = 40 * time.Millisecond
	diskInterval  = 5 * time.Second
	// stopSeconds is how long a server gets to save its data before a restart.
	stopSeconds = 10
)

// sidecarRun is one container of a sidecar, from its start until it is replaced.
type sidecarRun struct {
	*sidecar
	engine *Engine
	anchor *anchor
	number int
	after  []*sidecarRun

	cancel   context.CancelFunc
	keepData atomic.Bool
	log      engine.Tail
	// settled is closed when it is no longer starting.
	settled chan struct{}
	// stopped is closed when its ports are free. The next run may then read holder.
	stopped chan struct{}
	// holder is the container that keeps the data folders mounted between two runs, or "".
	holder string
	// id is its container, or "". exited is closed when that has ended, and status is then set.
	id     string
	exited chan struct{}
	status int64

	mu      sync.Mutex
	phase   engine.Phase
	problem string
	files   *sidecarFiles
}

func newSidecarRun(e *Engine, s *sidecar, a *anchor, number int) (*sidecarRun, context.Context) {
	ctx, cancel := context.WithCancel(context.Background())
	return &sidecarRun{
		sidecar: s, engine: e, anchor: a, number: number, cancel: cancel, phase: engine.Starting,
		settled: make(chan struct{}), stopped: make(chan struct{}), exited: make(chan struct{}),
	}, ctx
}

func (r *sidecarRun) stop(keepData bool) {
	r.keepData.Store(keepData)
	r.cancel()
}

func (r *sidecarRun) state() engine.SidecarState {
	r.mu.Lock()
	defer r.mu.Unlock()
	return engine.SidecarState{
		Name: r.Name, Image: r.Image, Ports: slices.Clone(r.Ports),
		Phase: r.phase, Problem: r.problem, Log: r.log.String(),
	}
}

// settle records a phase after Starting. An error makes it Failed.
func (r *sidecarRun) settle(phase engine.Phase, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.phase == engine.Starting {
		close(r.settled)
	}
	r.phase, r.problem = phase, ""
	if err != nil {
		r.phase, r.problem = engine.Failed, err.Error()
	}
}

func (r *sidecarRun) filesChanged() bool {
	r.mu.Lock()
	given := r.files
	r.mu.Unlock()
	if given == nil {
		return false // it has yet to read them
	}
	now, _ := r.readFiles(r.engine.spec.Workspace) // as at a start, an error gives no files
	return now.digest != given.digest
}

// live lasts until ctx ends and the run's containers are removed.
func (r *sidecarRun) live(ctx context.Context, previous *sidecarRun) {
	if previous != nil {
		<-previous.stopped
		r.holder = previous.holder
	}
	if err := r.start(ctx); err != nil {
		r.settle(engine.Failed, err)
	} else {
		r.settle(r.awaitReady(ctx))
		r.watch(ctx)
	}
	<-ctx.Done()
	r.end()
}

func (r *sidecarRun) start(ctx context.Context) (err error) {
	e := r.engine
	for _, other := range r.after {
		select {
		case <-other.settled:
		case <-ctx.Done():
			return ctx.Err()
		}
		if other.state().Phase == engine.Failed {
			return fmt.Errorf("it depends on %s, which failed", other.Name)
		}
	}
	files, err := r.readFiles(e.spec.Workspace)
	r.mu.Lock()
	r.files = &sidecarFiles{digest: files.digest}
	r.mu.Unlock()
	if err != nil {
		return err
	}
	host := r.joinAnchor(e.lockedDown(sidecarMemoryBytes))
	host.CapAdd, host.ShmSize = sidecarCapabilities, sidecarShmBytes
	// A copy's data is never kept, which spares it a container.
	if r.holder == "" && len(r.DataFolders) > 0 && (e.spec.CopyOf == "" || files.inData) {
		if err := r.startHolder(ctx); err != nil {
			return err
		}
	}
	if r.holder != "" {
		host.VolumesFrom = []string{r.holder}
	} else {
		host.Mounts = r.dataMounts()
	}
	r.id, err = e.createSideContainer(ctx, "service-"+r.Name, r.number, r.config(), host)
	if err != nil {
		return err
	}
	if files.archive != nil {
		err := e.api.CopyToContainer(ctx, r.id, "/", bytes.NewReader(files.archive), container.CopyToContainerOptions{})
		if err != nil {
			return fmt.Errorf("copy its files: %w", err)
		}
	}
	return r.follow(ctx)
}

func (r *sidecarRun) joinAnchor(host *container.HostConfig) *container.HostConfig {
	host.NetworkMode = container.NetworkMode("container:" + r.anchor.id)
	host.PidMode = container.PidMode("container:" + r.anchor.id)
	return host
}

func (r *sidecarRun) startHolder(ctx context.Context) error {
	e := r.engine
	host := r.joinAnchor(e.lockedDown(32 << 20))
	host.Mounts, host.ReadonlyRootfs = r.dataMounts(), true
	forever := []string{"sleep", "2147483647"}
	config := &container.Config{Image: e.image, Entrypoint: forever, User: nobody, WorkingDir: "/"}
	id, err := e.createSideContainer(ctx, "data-"+r.Name, r.number, config, host)
	if err != nil {
		return err
	}
	if err := e.api.ContainerStart(ctx, id, container.StartOptions{}); err != nil {
		e.remove(id)
		return fmt.Errorf("mount its data folders: %w", err)
	}
	r.holder = id
	return nil
}

// follow starts the container, and keeps its output and its status.
func (r *sidecarRun) follow(ctx context.Context) error {
	e := r.engine
	// Asked before the start, since the container removes itself.
	result, failure := e.api.ContainerWait(ctx, r.id, container.WaitConditionNextExit)
	stream, err := e.attachAndStart(ctx, r.id, false)
	e.sidecars.running.Go(func() {
		defer close(r.exited)
		if err == nil {
			defer stream.Close()
			defer context.AfterFunc(ctx, stream.Close)()
			_, _ = stdcopy.StdCopy(&r.log, &r.log, stream.Reader)
		}
		select {
		case ended := <-result:
			r.status = ended.StatusCode
		case <-failure:
			r.status = -1
		}
	})
	return err
}

// outcome is for a container that has exited.
func (r *sidecarRun) outcome() (engine.Phase, error) {
	switch {
	case r.status == 0 && (r.RunsOnce || len(r.Ports) == 0):
		return engine.Finished, nil
	case r.status == 137:
		return engine.Failed, fmt.Errorf("it was killed, perhaps for using over %d GB of memory",
			sidecarMemoryBytes>>30)
	}
	return engine.Failed, fmt.Errorf("it exited with status %d", r.status)
}

// awaitReady waits for a port before it tries the health check, which may pass on a server that is only there for the
// set-up. The file's own interval is ignored, as it would add seconds to each check.
func (r *sidecarRun) awaitReady(ctx context.Context) (engine.Phase, error) {
	listens := func(ctx context.Context) error {
		isOwn := func(port int) bool { return slices.Contains(r.Ports, port) }
		switch {
		case r.RunsOnce:
			return errors.New("it did not finish")
		case len(r.Ports) > 0 && !slices.ContainsFunc(r.anchor.listening(ctx), isOwn):
			return fmt.Errorf("it did not listen on port %d", r.Ports[0])
		}
		return nil
	}
	err := r.retry(ctx, listenTimeout, 0, listens)
	if err == nil && len(r.HealthCheck) > 0 {
		err = r.retry(ctx, healthTimeout, portInterval, r.checkHealth)
	}
	if isClosed(r.exited) {
		return r.outcome()
	}
	return engine.Healthy, err
}

// retry tries until it succeeds, the time is up or the container exits. Each pause is longer than the last by backoff.
func (r *sidecarRun) retry(ctx context.Context, limit, backoff time.Duration, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var last error
	for pause := portInterval; ; pause += backoff {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			last = err
		}
		select {
		case <-time.After(pause):
		case <-r.exited:
			return err
		case <-ctx.Done():
			return fmt.Errorf("after %.0f seconds, %w", limit.Seconds(), cmp.Or(last, err))
		}
	}
}

func (r *sidecarRun) checkHealth(ctx context.Context) error {
	api := r.engine.api
	options := container.ExecOptions{Cmd: r.HealthCheck, AttachStdout: true, AttachStderr: true}
	created, err := api.ContainerExecCreate(ctx, r.id, options)
	if err != nil {
		return fmt.Errorf("its health check cannot run: %w", err)
	}
	stream, err := api.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	if err != nil {
		return fmt.Errorf("its health check cannot run: %w", err)
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, stream.Close)()
	var output engine.Tail
	_, _ = stdcopy.StdCopy(&output, &output, stream.Reader)
	result, err := api.ContainerExecInspect(ctx, created.ID)
	if err != nil || result.Running || result.ExitCode != 0 {
		return fmt.Errorf("its health check still failed: %.300s", cmp.Or(output.String(), "no output"))
	}
	return nil
}

// watch notes the container's end, and ends one that fills the disk. Few storage drivers have a limit for that.
func (r *sidecarRun) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.exited:
			r.settle(r.outcome())
			return
		case <-time.After(diskInterval):
		}
		found, _, err := r.engine.api.ContainerInspectWithRaw(ctx, r.id, true)
		if err == nil && found.SizeRw != nil && *found.SizeRw > sidecarDiskBytes {
			r.settle(engine.Failed, fmt.Errorf("it wrote over %d GB outside its data folders", sidecarDiskBytes>>30))
			r.engine.remove(r.id)
			return
		}
	}
}

// end frees the ports first, so that the next run need not wait for the removal.
func (r *sidecarRun) end() {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	e, keepData := r.engine, r.keepData.Load()
	// Both fail for a container that has ended, and the removal is forced anyway.
	if r.id != "" && keepData {
		_ = e.api.ContainerStop(ctx, r.id, container.StopOptions{Timeout: new(stopSeconds)})
	} else if r.id != "" {
		_ = e.api.ContainerKill(ctx, r.id, "KILL")
	}
	unused := []string{r.id}
	if !keepData {
		unused, r.holder = append(unused, r.holder), ""
	}
	close(r.stopped)
	for _, id := range unused {
		if id != "" {
			e.remove(id)
		}
	}
}
