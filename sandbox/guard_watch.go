package sandbox

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"sandpiper/sandbox/internal/engine"
)

const (
	// searchEvery is how often the workspace is searched for new guarded paths while a job runs.
	searchEvery = 500 * time.Millisecond
	// hiddenEvery is how often the hidden paths are looked at while a call or a job runs.
	hiddenEvery = 50 * time.Millisecond
)

// pathWatcher stops running code when a path appears that it must not reach.
type pathWatcher struct{ sandbox *Sandbox }

// guardJob returns an error when a path appears that the job must not reach, since only a new container can guard that.
func (w pathWatcher) guardJob(ctx context.Context, c *container) error {
	every := searchEvery
	if len(c.mounts.paths.Hidden) > 0 {
		every = hiddenEvery
	}
	nextSearch := time.Now()
	for tick := time.Tick(every); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		paths, err := c.mounts.paths, error(nil)
		if began := time.Now(); began.After(nextSearch) {
			paths, err = w.sandbox.guard.find(ctx)
			// A huge workspace must not keep a core busy.
			nextSearch = began.Add(max(searchEvery-every/2, 10*time.Since(began)))
		}
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return fmt.Errorf("Stopped because %w.", err) //nolint:staticcheck // it is a Result's Cause
		}
		if names := w.sandbox.guard.uncovered(c.mounts, paths); len(names) > 0 {
			//nolint:staticcheck // it is a Result's Cause
			return fmt.Errorf("Stopped because %s was created or replaced and must be read-only or hidden. "+
				"Check its content, then start the job again.", strings.Join(names, ", "))
		}
	}
}

// sendGuarded is send for a call that must not read hidden paths. Many editors save by replacing a file, and the
// kernel then drops the mount that hid it. The call is stopped in that case, and the paths are returned.
func (w pathWatcher) sendGuarded(ctx context.Context, x *exchange) (exposed []string) {
	mounted := w.sandbox.container.mounts
	hidden := engine.Guarded{Hidden: mounted.paths.Hidden}
	if len(hidden.Hidden) == 0 {
		w.sandbox.send(ctx, x)
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var watching sync.WaitGroup
	watching.Go(func() {
		for ended := false; !ended && len(exposed) == 0; {
			select {
			case <-ctx.Done():
				ended = true
			case <-time.After(hiddenEvery):
			}
			exposed = w.sandbox.guard.uncovered(mounted, hidden)
		}
		stop()
	})
	w.sandbox.send(ctx, x)
	stop()
	watching.Wait()
	return exposed
}

// withoutOutput is the result of a call that could have read hidden paths, without what it printed or returned.
func withoutOutput(result Result, exposed []string) Result {
	stopped := Result{
		ExitCode: exitKilled, WasKilled: true, KillReason: KilledLost,
		ExecutionTimeMS: result.ExecutionTimeMS, ResourceUsage: result.ResourceUsage, Connections: result.Connections,
	}
	return failure(stopped, fmt.Sprintf("Stopped because the hidden %s was replaced during this call. "+
		"The output is withheld; run the call again.", strings.Join(exposed, ", ")))
}
