package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sandpiper/sandbox/internal/docker"
	"sandpiper/sandbox/internal/engine"
)

type (
	// Service is a server beside the sandbox, such as a database. Calls reach it by its name and on localhost.
	// It has no other network and no folder of the host, and its data ends with the sandbox.
	Service = engine.Sidecar
	// ServiceFile is a file that a service gets a read-only copy of.
	ServiceFile = engine.SidecarFile
	// ServiceState is a service at one moment.
	ServiceState = engine.SidecarState
)

// The phases of a service.
const (
	ServiceStarting = engine.Starting
	ServiceHealthy  = engine.Healthy
	ServiceFinished = engine.Finished
	ServiceFailed   = engine.Failed
)

// HealthCommand turns the test of a compose file's health check into Service.HealthCheck.
func HealthCommand(test []string) []string { return engine.HealthCommand(test) }

// MissingImages returns those of the images that would have to be pulled.
func MissingImages(ctx context.Context, images []string) ([]string, error) {
	return docker.MissingImages(ctx, images)
}

// Pull fetches a public image from its registry. Nothing else pulls the image of a service.
func Pull(ctx context.Context, image string, progress func(line string)) error {
	if err := docker.Pull(ctx, image, progress); err != nil {
		return fmt.Errorf("the image %[1]s cannot be pulled (%[2]w); run `docker pull %[1]s`", image, err)
	}
	return nil
}

// CanRunServices returns an error for an engine that cannot.
func CanRunServices(engineName string) error {
	if engineName == "bubblewrap" || engineName == "kubernetes" {
		return fmt.Errorf("services need Docker or Podman, and the sandbox is %s; "+
			"give --sandbox docker, or start no service", engineName)
	}
	return nil
}

// Services returns the state of each of Config.Services. It does not wait for a running call.
func (s *Sandbox) Services() []ServiceState {
	if s.services == nil {
		return nil
	}
	return s.services.SidecarStates()
}

// AwaitServices returns when each service is ready or has failed. Calls and jobs wait for that by themselves.
func (s *Sandbox) AwaitServices(ctx context.Context) error {
	if s.services == nil {
		return nil
	}
	err := s.services.AwaitSidecars(ctx)
	if s.life.Err() != nil {
		return ErrClosed
	}
	return err
}

// RestartServices replaces the named services, or all for no names, and waits for them.
// Without keepData they start as they did the first time.
func (s *Sandbox) RestartServices(ctx context.Context, keepData bool, names ...string) error {
	if s.services == nil {
		return errors.New("no service runs")
	}
	known := s.Info().Services
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no service %q runs; there is %s", name, strings.Join(known, ", "))
		}
	}
	ctx, release, err := s.acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	if s.services.SidecarsLost() {
		err = s.ready(ctx)
	} else {
		s.services.RestartSidecars(keepData, names...)
	}
	return errors.Join(err, s.AwaitServices(ctx))
}

// FreshenServices makes sure that the next call finds no data from an earlier one. It does not wait for the services.
func (s *Sandbox) FreshenServices() {
	if s.services != nil && s.servicesUsed.Swap(false) {
		s.services.RestartSidecars(false)
	}
}

// readyWithServices is ready for code that may use the services.
func (s *Sandbox) readyWithServices(ctx context.Context) error {
	if s.services == nil {
		return s.ready(ctx)
	}
	if s.services.SidecarsLost() {
		if err := s.ready(ctx); err != nil {
			return err
		}
	}
	// A copy gets its versions of the files while its services start, or afterwards. Until a call has used them, a new
	// start loses nothing. The second look is for a start that was reading the files during the first.
	for range 2 {
		if !s.servicesUsed.Load() && s.services.SidecarFilesChanged() {
			s.services.RestartSidecars(false)
		}
		if err := s.AwaitServices(ctx); err != nil {
			return err
		}
	}
	s.servicesUsed.Store(true)
	// This comes last, since the paths to guard may change during the wait.
	return s.ready(ctx)
}

// noteServicesDown explains a failed call by the services that are down.
func (s *Sandbox) noteServicesDown(result *Result) {
	for _, state := range s.Services() {
		if state.Phase != ServiceFailed {
			continue
		}
		note := fmt.Sprintf("The service %s is down: %s. A failure to reach it is no fault of the code; "+
			"the user can see its log and restart it with /services.", state.Name, state.Problem)
		if lines := strings.Split(state.Log, "\n"); state.Log != "" {
			// A long line is left out whole, since half a secret no longer looks like one.
			last := slices.DeleteFunc(lines[max(0, len(lines)-4):], func(line string) bool { return len(line) > 400 })
			note += " Its last lines:\n" + strings.Join(last, "\n")
		}
		result.Notes, result.ServicesDown = append(result.Notes, note), append(result.ServicesDown, state.Name)
	}
}

// serviceHosts are the names that lead to the loopback.
func (c Config) serviceHosts() (names []string) {
	for _, service := range c.Services {
		names = append(append(names, service.Name), service.Aliases...)
	}
	return names
}
