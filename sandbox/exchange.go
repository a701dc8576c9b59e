package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sandpiper/sandbox/internal/proxy"
	"sandpiper/sandbox/internal/runner"
)

// Bounds on what one call can make the host hold, besides its output.
const (
	maxDataBytes   = 16 << 20
	maxFigures     = 16
	maxFigureBytes = 4 << 20
	maxConnections = 1000
)

// exchange is one task and everything that the runner sends back for it.
type exchange struct {
	task           runner.Task
	code, input    []byte
	stdout, stderr io.Writer
	proxy          *proxy.Proxy
	state          func(JobState)
	// observed is nil unless someone wants to know which paths the task writes.
	observed *observed

	id    uint32
	began time.Time
	// done is closed with the report, and writeFailed with the first error of a writer.
	done, writeFailed chan struct{}
	tunnel            *runner.Tunnel
	disconnect        context.CancelFunc

	output, errorOutput, transcript capture
	data                            []byte
	figures                         [][]byte
	report                          runner.Report
	elapsed                         time.Duration
	// broken says why no report came. The container is then of no more use.
	broken     error
	lastStderr string
	// overran is set when the host's own deadline ended the call.
	overran bool
	// writeErr is the error of Call.Stdout or Call.Stderr, which stops the call.
	writeErr error
	// cause, when set, says why the task was stopped, in place of the default message.
	cause string

	mu              sync.Mutex
	connections     []Connection
	moreConnections int
}

func (x *exchange) run(ctx context.Context, c *container) {
	// The timer must not point to x: a stopped one lingers in the runtime, and would keep the call's output alive.
	var overran atomic.Bool
	defer time.AfterFunc(time.Duration(x.task.Timeout*float64(time.Second))+c.timeouts.overrun, func() {
		overran.Store(true)
		c.kill()
	}).Stop()
	x.begin(c)
	x.wait(ctx, c)
	x.overran = overran.Load()
}

// slot is the exchange's place among those that are open.
func (x *exchange) slot() uint32 {
	if x.task.Job {
		return x.id
	}
	return 0
}

// begin sends the task. From then until wait returns, x belongs to the stream's reader.
func (x *exchange) begin(c *container) {
	c.calls++
	x.id, x.began, x.done, x.writeFailed = c.calls, time.Now(), make(chan struct{}), make(chan struct{})
	var connected context.Context
	connected, x.disconnect = context.WithCancel(context.Background())
	x.tunnel = runner.NewTunnel(c.out, func(conn io.ReadWriteCloser) { x.proxy.Serve(connected, conn, x.record) })
	x.task.CodeSize, x.task.Observe = len(x.code), x.observed != nil
	x.observed.begin(x, c)
	task, _ := json.Marshal(x.task) // plain fields cannot fail
	c.add(x)
	// A runner that stops reading must not block the host, which cannot cancel a task while it is still sending it.
	defer time.AfterFunc(c.timeouts.start, c.kill).Stop()
	code := runner.Frame{Kind: runner.Part, Channel: x.id, Payload: slices.Concat(x.code, x.input)}
	if c.out.Send(code, runner.Frame{Kind: runner.Run, Channel: x.id, Payload: task}) != nil {
		c.kill()
	}
}

func (x *exchange) wait(ctx context.Context, c *container) {
	select {
	case <-x.done:
	case <-c.ended:
	case <-ctx.Done():
		x.cancel(c)
	case <-x.writeFailed:
		x.cancel(c)
	}
	x.elapsed = time.Since(x.began)
	select {
	case <-x.done:
	default:
		x.broken, x.report = c.err, runner.Report{}
		said := strings.TrimSpace(c.stderr())
		x.lastStderr = said[strings.LastIndex(said, "\n")+1:]
	}
	x.observed.end(x.broken == nil)
	x.disconnect()
	x.tunnel.Close()
}

// cancel returns once the task has ended, by the container's removal if need be.
func (x *exchange) cancel(c *container) {
	grace := c.timeouts.cancel
	if x.task.Job {
		grace = c.timeouts.overrun // it gets time to end by itself
	}
	defer time.AfterFunc(grace, c.kill).Stop()
	_ = c.out.Send(runner.Frame{Kind: runner.Cancel, Channel: x.id}) // a dead stream fails the read as well
	select {
	case <-x.done:
	case <-c.ended:
	}
}

// setKillReason says why a task was stopped, where the host knows better than the report.
func (x *exchange) setKillReason(reason KillReason, cause string) {
	x.report.Reason, x.cause = string(reason), cause
}

func (x *exchange) take(f runner.Frame) (done bool, err error) {
	switch f.Kind {
	case runner.Open:
		if x.proxy != nil {
			return false, x.tunnel.Handle(f)
		}
	case runner.Figure:
		if int(f.Channel) == len(x.figures) && len(x.figures) < maxFigures {
			x.figures = append(x.figures, nil)
		}
		last := len(x.figures) - 1
		if last >= 0 && int(f.Channel) == last && len(x.figures[last])+len(f.Payload) <= maxFigureBytes {
			x.figures[last] = append(x.figures[last], f.Payload...)
			return false, nil
		}
	}
	switch {
	case f.Channel != x.id:
	case f.Kind == runner.State && x.task.Job && x.takeState(f.Payload):
		return false, nil
	case f.Kind == runner.Writes && x.observed.take(f.Payload):
		return false, nil
	case f.Kind == runner.Stdout:
		x.print(&x.output, x.stdout, f.Payload)
		return false, nil
	case f.Kind == runner.Stderr:
		x.print(&x.errorOutput, x.stderr, f.Payload)
		return false, nil
	case f.Kind == runner.Data && x.task.WantData && len(x.data)+len(f.Payload) <= maxDataBytes:
		x.data = append(x.data, f.Payload...)
		return false, nil
	case f.Kind == runner.Done && json.Unmarshal(f.Payload, &x.report) == nil:
		return true, nil
	}
	return false, fmt.Errorf("%w: an unexpected %q frame", runner.ErrProtocol, f.Kind)
}

func (x *exchange) print(kept *capture, live io.Writer, text []byte) {
	kept.add(text)
	x.transcript.add(text)
	if live != nil && x.writeErr == nil {
		_, x.writeErr = live.Write(text)
		if x.writeErr != nil {
			close(x.writeFailed)
		}
	}
}

func (x *exchange) record(connection proxy.Connection) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.connections) < maxConnections {
		x.connections = append(x.connections, Connection(connection))
	} else {
		x.moreConnections++
	}
}
