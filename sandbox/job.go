package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"sandpiper/sandbox/internal/runner"
)

const (
	maxJobs  = 8
	maxPorts = 16
	// signalled is the runner's reason for a job that was ended from inside the sandbox.
	signalled = "signalled"
)

// JobState is what is known of a running job.
type JobState struct {
	// PID is a process in the sandbox. Sending it SIGTERM, as `kill PID` in a call does, stops the whole job.
	PID int
	// Ports are the TCP ports on which the job listens.
	Ports []int
}

// RunJob runs a shell command beside later calls, until its last process ends or ctx does. Only the limits on
// memory, processes, disk and kept output apply. The error and the Result are as for Run.
//
// state is called when the job has started, and whenever its ports change. It and the call's writers must not block.
func (s *Sandbox) RunJob(ctx context.Context, call Call, state func(JobState)) (Result, error) {
	switch err := call.check(); {
	case err != nil:
		return Result{}, err
	case call.Language != Bash:
		return Result{}, errors.New("a job is a shell command")
	case s.config.Fresh:
		return Result{}, errors.New("no job can run with --fresh, which ends the container with each call")
	case s.config.Trial != "":
		return Result{}, errors.New("no job can run on a copy of the workspace")
	}
	// A context of its own lets the guard stop the job with a cause.
	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(nil) })()
	x := s.exchangeFor(call)
	x.task.Job, x.state, x.observed = true, state, s.observe(ctx)
	c, refusal, err := s.startJob(ctx, call, x)
	if err != nil && ctx.Err() != nil {
		return cancelledEarly(), nil
	}
	if err != nil || refusal != "" {
		return failure(Result{ExitCode: 1}, refusal), err
	}
	defer s.jobs.Add(-1)
	var guard sync.WaitGroup
	// Keep guarding after a stop, since the job still runs during its grace period.
	guarding, over := context.WithCancel(context.WithoutCancel(ctx))
	guard.Go(func() {
		if cause := (pathWatcher{s}).guardJob(guarding, c); cause != nil {
			stop(cause)
			// A dead stream ends the wait too.
			_ = c.out.Send(runner.Frame{Kind: runner.Cancel, Channel: x.id, Payload: []byte("now")})
		}
	})
	x.wait(running, c)
	stop(nil)
	over()
	guard.Wait()

	switch cause := context.Cause(running); {
	case x.broken != nil && s.life.Err() != nil:
		x.setKillReason(KilledCancelled, "Stopped because the sandbox was closed or restarted.")
	case x.broken != nil && c.whyDiscarded.Load() != nil:
		x.setKillReason(KilledLost, "Ended because "+*c.whyDiscarded.Load()+".")
	case x.broken != nil && !errors.Is(x.broken, runner.ErrProtocol):
		x.setKillReason(KilledLost,
			"Ended because the sandbox stopped. The next call gets a new one, with an empty /tmp.")
	case x.report.Reason == signalled:
		x.setKillReason(KilledCancelled, "Stopped by a signal from inside the sandbox.")
	case x.report.Reason == string(KilledCancelled) && !errors.Is(cause, context.Canceled):
		x.setKillReason(KilledLost, cause.Error())
	}
	return x.result(ctx.Err() != nil, c.info), nil
}

func (s *Sandbox) startJob(ctx context.Context, call Call, x *exchange) (_ *container, refusal string, err error) {
	ctx, release, err := s.acquire(ctx)
	if err != nil {
		return nil, "", err
	}
	defer release()
	if s.jobs.Load() >= maxJobs {
		return nil, "", fmt.Errorf("%d jobs are running, which is the limit; stop one first", maxJobs)
	}
	refusal, err = screener{s}.refusal(ctx, call)
	if err == nil && refusal == "" {
		err = s.readyWithServices(ctx)
	}
	if err != nil || refusal != "" {
		return nil, refusal, err
	}
	s.jobs.Add(1)
	x.begin(s.container)
	return s.container, "", nil
}

// takeState passes on what the runner says of a job, within bounds.
func (x *exchange) takeState(payload []byte) bool {
	var state runner.JobState
	isInvalid := func(port int) bool { return !isPort(port) }
	if json.Unmarshal(payload, &state) != nil || state.PID < 2 || slices.ContainsFunc(state.Ports, isInvalid) {
		return false
	}
	if x.state != nil {
		x.state(JobState{state.PID, slices.Clone(state.Ports[:min(len(state.Ports), maxPorts)])})
	}
	return true
}

func isPort(port int) bool { return port > 0 && port < 1<<16 }

// Dial connects to a TCP port on the sandbox's loopback, IPv4 or IPv6, through the runner's stream. It does not wait
// for a running call. The connection also has the method CloseWrite, and ends with the container.
func (s *Sandbox) Dial(ctx context.Context, port int) (io.ReadWriteCloser, error) {
	if !isPort(port) {
		return nil, fmt.Errorf("%d is not a valid port", port)
	}
	if s.life.Err() != nil {
		return nil, ErrClosed
	}
	conn, err := s.latest.Load().incoming.Dial(ctx, uint16(port))
	if err != nil {
		return nil, fmt.Errorf("port %d of the sandbox: %w", port, err)
	}
	return conn, nil
}
