package sandbox

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/runner"
)

// timeouts says how long the host waits for a runner before it removes the container.
type timeouts struct {
	start, ping time.Duration
	// overrun is counted from a call's deadline, and cancel from its cancellation.
	overrun, cancel time.Duration
}

// container is an instance with a runner that has answered.
type container struct {
	*stream
	input    io.Writer
	info     engine.Info
	timeouts timeouts
	mounts   mounts
	calls    uint32
	scrubbed bool
	// filledAt is the sandbox's time at which Project.Folders were last equal to the image's.
	filledAt int64
	// kill may be called from any goroutine; it fails every read and write.
	kill func()
	// stderr is the end of the runner's own standard error.
	stderr func() string
	// whyDiscarded is the reason given to the jobs that end with the container.
	whyDiscarded atomic.Pointer[string]
}

func startContainer(ctx context.Context, isolation engine.Engine, settings runner.Settings) (*container, error) {
	instance, err := isolation.Start(ctx, runner.Command())
	if err != nil {
		return nil, err
	}
	c := &container{
		input: instance,
		info:  instance.Info(),
		timeouts: timeouts{
			start: time.Minute, ping: 10 * time.Second, overrun: 10 * time.Second, cancel: 3 * time.Second,
		},
		kill: sync.OnceFunc(func() { instance.Close() }), stderr: instance.Stderr,
	}
	c.stream = readStream(instance, c.kill)
	err = c.load(ctx, settings)
	if err == nil {
		return c, nil
	}
	c.kill()
	<-c.ended
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if said := strings.TrimSpace(instance.Stderr()); said != "" {
		return nil, fmt.Errorf("the runner did not start: %s", said)
	}
	return nil, fmt.Errorf("the runner did not start (%w); "+
		"it needs python3, version 3.9 or later, and about 32 MB of memory", err)
}

// load gives the runner to a Python that waits for it.
func (c *container) load(ctx context.Context, settings runner.Settings) error {
	settings.MemoryBytes, settings.Pids = c.info.MemoryBytes, c.info.Pids
	return c.await(ctx, c.timeouts.start, func() error {
		_, err := c.input.Write(runner.Program(settings))
		return err
	})
}

func (c *container) ping(ctx context.Context) error {
	// A cancellation gives the answer time to come, so that a healthy container is not killed for it.
	waiting, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(c.timeouts.cancel, cancel) })()
	send := func() error { return c.out.Send(runner.Frame{Kind: runner.Ping, Channel: c.calls}) }
	return c.await(waiting, c.timeouts.ping, send)
}

// await sends something and waits for the Pong that answers it.
func (c *container) await(ctx context.Context, limit time.Duration, send func() error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(ctx, c.kill)()
	// A runner that failed has closed both directions. Its error output arrives with the end of the stream.
	_ = send()
	select {
	case channel := <-c.pongs:
		if channel != c.calls {
			return fmt.Errorf("%w: an unexpected %q frame", runner.ErrProtocol, runner.Pong)
		}
		return nil
	case <-c.ended:
		return c.err
	}
}
