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
	"sandpiper/sandbox/internal/wire"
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
	task           wire.Task
	code, input    []byte
	stdout, stderr io.Writer
	proxy          *proxy.Proxy

	output, errput, transcript capture
	data                       []byte
	figures                    [][]byte
	report                     wire.Report
	elapsed                    time.Duration
	// broken says why no report came. The container is then of no more use.
	broken    error
	lastWords string
	// overran is set when the host's own deadline ended the call.
	overran bool
	// unwritable is the error of Call.Stdout or Call.Stderr, which stops the call.
	unwritable error

	mu              sync.Mutex
	connections     []Connection
	moreConnections int
}

func (x *exchange) run(ctx context.Context, c *container) {
	began := time.Now()
	c.calls++
	id := c.calls
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// The timer must not point to x: a stopped one lingers in the runtime, and would keep the call's output alive.
	var overran atomic.Bool
	deadline := time.AfterFunc(time.Duration(x.task.Timeout*float64(time.Second))+c.patience.overrun, func() {
		overran.Store(true)
		c.kill()
	})
	defer deadline.Stop()
	over := make(chan struct{})
	var watchers sync.WaitGroup
	watchers.Go(func() {
		select {
		case <-over:
		case <-ctx.Done():
			defer time.AfterFunc(c.patience.cancel, c.kill).Stop()
			_ = c.out.Send(wire.Frame{Kind: wire.Cancel, Channel: id}) // a dead stream fails the read as well
			<-over
		}
	})
	connected, disconnect := context.WithCancel(ctx)
	tunnel := wire.NewTunnel(c.out, func(conn io.ReadWriteCloser) { x.proxy.Serve(connected, conn, x.record) })

	x.task.CodeSize = len(x.code)
	task, err := json.Marshal(x.task)
	if err == nil {
		err = c.out.Send(wire.Frame{Kind: wire.Part, Channel: id, Payload: slices.Concat(x.code, x.input)},
			wire.Frame{Kind: wire.Run, Channel: id, Payload: task})
	}
	for done := false; err == nil && !done; {
		var frame wire.Frame
		if frame, err = c.in.Next(); err == nil {
			done, err = x.take(frame, id, tunnel)
		}
		if x.unwritable != nil {
			cancel()
		}
	}
	x.elapsed, x.overran = time.Since(began), overran.Load()
	if x.broken = err; err != nil {
		x.report = wire.Report{}
		c.kill()
		said := strings.TrimSpace(c.stderr())
		x.lastWords = said[strings.LastIndex(said, "\n")+1:]
	}
	disconnect()
	tunnel.Close()
	close(over)
	watchers.Wait()
}

func (x *exchange) take(f wire.Frame, id uint32, tunnel *wire.Tunnel) (done bool, err error) {
	switch f.Kind {
	case wire.Open, wire.Bytes, wire.Ack, wire.Shut, wire.Close:
		if x.proxy != nil {
			return false, tunnel.Handle(f)
		}
	case wire.Figure:
		if int(f.Channel) == len(x.figures) && len(x.figures) < maxFigures {
			x.figures = append(x.figures, nil)
		}
		if last := len(x.figures) - 1; last >= 0 && int(f.Channel) == last && len(x.figures[last])+len(f.Payload) <= maxFigureBytes {
			x.figures[last] = append(x.figures[last], f.Payload...)
			return false, nil
		}
	}
	switch {
	case f.Channel != id:
	case f.Kind == wire.Stdout:
		x.print(&x.output, x.stdout, f.Payload)
		return false, nil
	case f.Kind == wire.Stderr:
		x.print(&x.errput, x.stderr, f.Payload)
		return false, nil
	case f.Kind == wire.Data && x.task.WantData && len(x.data)+len(f.Payload) <= maxDataBytes:
		x.data = append(x.data, f.Payload...)
		return false, nil
	case f.Kind == wire.Done && json.Unmarshal(f.Payload, &x.report) == nil:
		return true, nil
	}
	return false, fmt.Errorf("%w: an unexpected %q frame", wire.ErrProtocol, f.Kind)
}

func (x *exchange) print(kept *capture, live io.Writer, text []byte) {
	kept.add(text)
	x.transcript.add(text)
	if live != nil && x.unwritable == nil {
		_, x.unwritable = live.Write(text)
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
