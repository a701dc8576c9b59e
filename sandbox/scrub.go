package sandbox

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sandpiper/sandbox/internal/runner"
)

// Scrub makes the container as good as new, in a fraction of the time that a new one takes. It ends every process,
// empties every folder that calls can write, and replaces the runner, whose memory held their code and output.
// Only the kernel's counters carry over, such as the CPU time used.
// It needs a private workspace, a read-only root and no job.
//
// A first Scrub must come before the container's first call, to record the container's clean state.
// If calls have changed anything else since then, or after any other error, the container is gone.
func (s *Sandbox) Scrub(ctx context.Context) error {
	ctx, release, err := s.acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	switch c := s.container; {
	case c == nil:
		err = errors.New("it has ended")
	case s.config.Workspace != "":
		err = errors.New("its workspace is the host's")
	case s.jobs.Load() > 0:
		err = errors.New("a job runs in it")
	case c.calls > 0 && !c.scrubbed:
		err = errors.New("calls ran before its clean state was recorded")
	default:
		err = c.scrub(ctx, s.runnerSettings())
	}
	s.state = keptState{}
	if err != nil {
		s.discard()
		return fmt.Errorf("the container cannot be reused: %w", err)
	}
	return nil
}

func (c *container) scrub(ctx context.Context, settings runner.Settings) error {
	err := c.await(ctx, c.timeouts.ping, func() error {
		return c.out.Send(runner.Frame{Kind: runner.Last, Channel: c.calls, Payload: runner.Scrub(c.calls)})
	})
	if err == nil {
		c.calls, c.scrubbed = 0, true
		err = c.load(ctx, settings)
	}
	if said := c.stderr(); err != nil && said != "" {
		return errors.New(safeLine(said[strings.LastIndex(said, "\n")+1:]))
	}
	return err
}
