package docker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"

	"sandpiper/sandbox/internal/engine"
)

// sidecars are the servers beside one Engine's containers.
type sidecars struct {
	// running counts the goroutines of the runs, which last until their containers are removed.
	running sync.WaitGroup
	// starting is held while an anchor starts, so that there is only one.
	starting sync.Mutex

	mu     sync.Mutex
	all    []*sidecar
	anchor *anchor
	// runs counts those that were started, to name their containers.
	runs   int
	closed bool
}

// prepareSidecars refuses what cannot work, before any container is made.
func (e *Engine) prepareSidecars(ctx context.Context) error {
	if len(e.spec.Sidecars) == 0 {
		return nil
	}
	if e.service.Network() {
		return errors.New("services run only beside a sandbox that has no network, since they share it; " +
			"set network_mode: none in the sandbox's compose file, or start no service")
	}
	if runtime := e.service.Config.Runtime; !slices.Contains([]string{"", "runc", "crun"}, runtime) {
		return fmt.Errorf("services cannot share a loopback with a sandbox on the runtime %q; "+
			"remove the key from the sandbox's compose file, or go without them (/services stop)", runtime)
	}
	for _, wanted := range e.spec.Sidecars {
		found, err := e.api.ImageInspect(ctx, wanted.Image)
		if cerrdefs.IsNotFound(err) {
			return fmt.Errorf("the image of the service %s is not on this machine; run `docker pull %s`",
				wanted.Name, wanted.Image)
		}
		if err != nil {
			return fmt.Errorf("look for the image of the service %s: %w", wanted.Name, err)
		}
		e.sidecars.all = append(e.sidecars.all, newSidecar(wanted, found))
	}
	return nil
}

// network returns the container whose network a sandbox joins, or "" if there are no sidecars.
// It starts them if they have no network yet, and does not wait for them.
func (e *Engine) network(ctx context.Context, number int) (id string, err error) {
	s := &e.sidecars
	if len(s.all) == 0 {
		return "", nil
	}
	s.starting.Lock()
	defer s.starting.Unlock()
	if old := s.currentAnchor(); old != nil && !old.hasEnded() {
		return old.id, nil
	}
	e.removeAnchor()
	started, err := e.startAnchor(ctx, number)
	if err != nil {
		return "", fmt.Errorf("make the services' network: %w", err)
	}
	s.mu.Lock()
	s.anchor = started
	s.mu.Unlock()
	e.RestartSidecars(false)
	return started.id, nil
}

func (s *sidecars) currentAnchor() *anchor {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.anchor
}

// currentRuns has the latest run of each sidecar.
func (s *sidecars) currentRuns() (runs []*sidecarRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, one := range s.all {
		if one.latest != nil {
			runs = append(runs, one.latest)
		}
	}
	return runs
}

// RestartSidecars implements engine.Sidecars.
func (e *Engine) RestartSidecars(keepData bool, names ...string) {
	s := &e.sidecars
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.anchor == nil {
		return
	}
	latest := map[string]*sidecarRun{}
	for _, one := range s.all {
		// A task that filled a server's data must fill it again.
		isRestarted := func(name string) bool { return slices.Contains(names, name) }
		if !keepData && one.RunsOnce && slices.ContainsFunc(one.After, isRestarted) {
			names = append(slices.Clip(names), one.Name)
		}
		if len(names) == 0 || isRestarted(one.Name) {
			s.runs++
			run, ctx := newSidecarRun(e, one, s.anchor, s.runs)
			for _, name := range one.After {
				if latest[name] != nil {
					run.after = append(run.after, latest[name])
				}
			}
			previous := one.latest
			if previous != nil {
				previous.stop(keepData)
			}
			one.latest = run
			s.running.Go(func() { run.live(ctx, previous) })
		}
		latest[one.Name] = one.latest
	}
}

// SidecarStates implements engine.Sidecars.
func (e *Engine) SidecarStates() (states []engine.SidecarState) {
	for _, run := range e.sidecars.currentRuns() {
		states = append(states, run.state())
	}
	return states
}

// AwaitSidecars implements engine.Sidecars.
func (e *Engine) AwaitSidecars(ctx context.Context) error {
	for {
		runs := e.sidecars.currentRuns()
		for _, run := range runs {
			select {
			case <-run.settled:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if slices.Equal(runs, e.sidecars.currentRuns()) {
			return nil
		}
	}
}

// SidecarFilesChanged implements engine.Sidecars.
func (e *Engine) SidecarFilesChanged() bool {
	return slices.ContainsFunc(e.sidecars.currentRuns(), (*sidecarRun).filesChanged)
}

// SidecarsLost implements engine.Sidecars.
func (e *Engine) SidecarsLost() bool {
	current := e.sidecars.currentAnchor()
	return current != nil && current.hasEnded()
}

// stopSidecars returns when their containers are gone.
func (e *Engine) stopSidecars() {
	e.sidecars.mu.Lock()
	e.sidecars.closed = true
	e.sidecars.mu.Unlock()
	for _, run := range e.sidecars.currentRuns() {
		run.stop(false)
	}
	e.sidecars.running.Wait()
}

func (e *Engine) removeAnchor() {
	if current := e.sidecars.currentAnchor(); current != nil {
		current.stream.Close()
		<-current.ended
		e.remove(current.id)
	}
}

// MissingImages returns those of the names that the engine does not have.
func MissingImages(ctx context.Context, names []string) (missing []string, err error) {
	d, err := connectToAny(ctx)
	if err != nil {
		return nil, err
	}
	defer d.api.Close()
	for _, name := range names {
		found, err := d.exists(ctx, name)
		if err != nil {
			return nil, err
		}
		if !found && !slices.Contains(missing, name) {
			missing = append(missing, name)
		}
	}
	return missing, nil
}

// Pull fetches an image, with none of the user's logins.
func Pull(ctx context.Context, name string, progress func(line string)) error {
	d, err := connectToAny(ctx)
	if err != nil {
		return err
	}
	defer d.api.Close()
	return d.pull(ctx, name, progress)
}

func (d *daemon) pull(ctx context.Context, name string, progress func(line string)) error {
	stream, err := d.api.ImagePull(ctx, name, image.PullOptions{})
	if err != nil {
		return err
	}
	defer stream.Close()
	return follow(stream, progress)
}

func connectToAny(ctx context.Context) (*daemon, error) {
	candidates, err := endpoints()
	if err != nil {
		return nil, err
	}
	return connect(ctx, candidates)
}
