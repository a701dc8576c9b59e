package sandbox

import (
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"sandpiper/sandbox/internal/runner"
)

// stream is the one reader of a runner's frames, for as long as the runner lives. It hands each to the call, job or
// connection that it is for, and waits for none of them but a Call's own writers.
type stream struct {
	out *runner.FrameWriter
	// incoming has the connections that the host opens.
	incoming *runner.Tunnel
	pongs    chan uint32
	// ended is closed once nothing more is read, and err says why.
	ended chan struct{}
	err   error

	// mu is held while a frame is handed over, so an exchange that has left gets no more.
	mu sync.Mutex
	// open has the jobs by their numbers, and the present call under 0.
	open map[uint32]*exchange
}

// readStream calls kill when the stream fails or the runner breaks the rules.
func readStream(conn io.ReadWriter, kill func()) *stream {
	s := &stream{
		out: runner.NewFrameWriter(conn), pongs: make(chan uint32, 1), ended: make(chan struct{}),
		open: map[uint32]*exchange{},
	}
	s.incoming = runner.NewTunnel(s.out, nil)
	go func() {
		defer close(s.ended)
		for in := runner.NewFrameReader(conn); s.err == nil; {
			var frame runner.Frame
			frame, s.err = in.Next()
			if s.err == nil {
				s.err = s.route(frame)
			}
		}
		kill()
		s.incoming.Close()
	}()
	return s
}

func (s *stream) add(x *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[x.slot()] = x
}

func (s *stream) route(f runner.Frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	x := s.open[0]
	switch f.Kind {
	case runner.Pong:
		select {
		case s.pongs <- f.Channel:
			return nil
		default:
			x = nil
		}
	case runner.Bytes, runner.Ack, runner.Shut, runner.Close:
		for _, x := range s.open {
			if err := x.tunnel.Handle(f); err != nil {
				return err
			}
		}
		return s.incoming.Handle(f)
	case runner.Open:
		x = nil
		if len(f.Payload) == 4 {
			x = s.open[binary.BigEndian.Uint32(f.Payload)]
		}
	case runner.Figure: // its channel is the figure's number
	default:
		if job := s.open[f.Channel]; job != nil {
			x = job
		}
	}
	if x == nil {
		return fmt.Errorf("%w: an unexpected %q frame", runner.ErrProtocol, f.Kind)
	}
	done, err := x.take(f)
	if done {
		delete(s.open, x.slot())
		close(x.done)
	}
	return err
}
