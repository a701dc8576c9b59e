package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/proxy"
)

// searchGrace is how long a start waits for the search for repositories. The first call finishes it.
const searchGrace = 25 * time.Millisecond

// ErrClosed is returned for a call on a sandbox that has been closed.
var ErrClosed = errors.New("the sandbox is closed")

// Sandbox runs calls, one at a time. It is safe for concurrent use.
type Sandbox struct {
	config Config
	engine engine.Engine
	// proxy is nil when no host is allowed.
	proxy *proxy.Proxy
	guard *guard
	// services is nil when there are none. servicesUsed is set once a call could have changed their data.
	services     engine.Sidecars
	servicesUsed atomic.Bool

	// life ends with Close.
	life      context.Context
	end       context.CancelFunc
	closeOnce func() error
	reset     atomic.Bool
	info      atomic.Pointer[Info]
	keepState atomic.Bool
	// latest is the stream of the newest container, and jobs counts those that run.
	latest atomic.Pointer[stream]
	jobs   atomic.Int32

	// busy is held by the one caller who may use the fields below it.
	busy        chan struct{}
	container   *container
	state       keptState
	mountPoints *mountPoints
}

// Open builds the image if needed and starts the first container. The context bounds only the opening.
func Open(ctx context.Context, config Config) (*Sandbox, error) {
	config, err := config.resolved()
	if err != nil {
		return nil, err
	}
	if err := makeWorkspace(config.Workspace); err != nil {
		return nil, err
	}
	guard, spec := newGuard(config), config.spec()
	spec.Guarded = func() engine.Guarded { return *guard.latest.Load() }
	searching, stopSearch := context.WithCancel(ctx)
	defer stopSearch()
	var paths engine.Guarded
	var searchErr error
	var search sync.WaitGroup
	guard.latest.Store(&engine.Guarded{})
	search.Go(func() { paths, searchErr = guard.find(searching) })
	isolation, err := openEngine(ctx, config.Engine, spec)
	defer time.AfterFunc(searchGrace, stopSearch).Stop()
	search.Wait()
	if err != nil {
		return nil, err
	}
	if searchErr != nil && !errors.Is(searchErr, context.Canceled) {
		return nil, errors.Join(searchErr, isolation.Close())
	}
	config.Workspace = guard.workspace // in a trial, the copy
	s := &Sandbox{config: config, engine: isolation, guard: guard, busy: make(chan struct{}, 1)}
	s.mountPoints = newMountPoints(config)
	if len(config.Services) > 0 {
		s.services = isolation.(engine.Sidecars) // other engines were refused above
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.keepState.Store(config.KeepState)
	s.closeOnce = sync.OnceValue(s.close)
	if len(config.AllowHosts) > 0 && (config.Trial == "" || config.TrialHosts) {
		s.proxy, err = proxy.New(config.AllowHosts)
	}
	if err == nil {
		paths.Folders, _ = s.mountPoints.claim(paths.Hidden)
		err = s.start(ctx, paths)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Info describes the container that ran the latest call, or that waits for the first.
func (s *Sandbox) Info() Info {
	info := *s.info.Load()
	info.Warnings = slices.Clone(info.Warnings)
	return info
}

// Reset drops kept state: the next call starts without it, and says so in a note.
func (s *Sandbox) Reset() error {
	if s.life.Err() != nil {
		return ErrClosed
	}
	s.reset.Store(true)
	return nil
}

// SetKeepState changes Config.KeepState for later calls. Switching it off drops the state, as Reset does.
func (s *Sandbox) SetKeepState(keep bool) error {
	if keep && s.config.Fresh {
		return errFreshState
	}
	if s.keepState.Swap(keep) && !keep {
		return s.Reset()
	}
	return nil
}

// Close cancels a running call, ends the jobs and removes the container.
func (s *Sandbox) Close() error { return s.closeOnce() }

func (s *Sandbox) close() error {
	s.end()
	s.busy <- struct{}{}
	s.discard()
	defer s.mountPoints.release()
	return s.engine.Close()
}

// acquire waits for the calls before this one. The context that it returns also ends with Close.
func (s *Sandbox) acquire(ctx context.Context) (context.Context, func(), error) {
	if s.life.Err() != nil {
		return nil, nil, ErrClosed
	}
	select {
	case s.busy <- struct{}{}:
	case <-s.life.Done():
		return nil, nil, ErrClosed
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.life, cancel)
	return ctx, func() { stop(); cancel(); <-s.busy }, nil
}

// ready makes sure that a container answers before any code is sent, since code that was sent is never sent again.
func (s *Sandbox) ready(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	paths, err := s.guard.find(ctx)
	if err != nil {
		return err
	}
	folders, foldersChanged := s.mountPoints.claim(paths.Hidden)
	paths.Folders = folders
	switch {
	case s.container == nil:
	case s.services != nil && s.services.SidecarsLost():
		s.restart("the sandbox was restarted, because its services were removed; they have lost their data")
	case foldersChanged:
		s.restart("the sandbox was restarted, because a dependency folder, such as node_modules, was moved or replaced")
	case len(s.guard.uncovered(s.container.mounts, paths)) > 0:
		s.restart("the sandbox was restarted to protect a new read-only or hidden path")
	case s.container.ping(ctx) != nil:
		s.restart("the sandbox had stopped and was restarted")
	default:
		return nil
	}
	return s.start(ctx, paths)
}

func (s *Sandbox) start(ctx context.Context, paths engine.Guarded) error {
	mounted := s.guard.prepare(paths)
	c, err := startContainer(ctx, s.engine, s.runnerSettings())
	if err != nil {
		mounted.release()
		return fmt.Errorf("start the sandbox: %w", err)
	}
	c.mounts = mounted
	s.container = c
	if err := checkLimits(s.config.Engine, c.info); err != nil {
		s.discard()
		return err
	}
	if _, err := (folderFiller{s}).fillFolders(ctx, false); err != nil {
		s.discard()
		return err
	}
	s.latest.Store(c.stream)
	var services []string
	for _, service := range s.config.Services {
		services = append(services, service.Name)
	}
	s.info.Store(&Info{
		Services: services,
		Engine:   c.info.Engine, ContainerID: c.info.ID, MemoryBytes: c.info.MemoryBytes, Network: c.info.Network,
		Root: c.info.Root, Writable: c.info.Writable, Warnings: slices.Concat(c.info.Warnings, s.mountPoints.warnings),
	})
	return nil
}

// restart makes the next call start a new container.
func (s *Sandbox) restart(because string) {
	s.state.lose(because)
	s.container.whyDiscarded.Store(&because)
	s.discard()
}

func (s *Sandbox) discard() {
	if s.container != nil {
		s.container.kill()
		<-s.container.ended
		s.container.mounts.release()
		s.container = nil
	}
}
