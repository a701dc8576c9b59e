package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
)

const (
	// window is how many bytes either side may send on a connection before the other has acknowledged them.
	window = 256 << 10
	// maxLinks is well above the runner's own bound, which does not count connections that are still winding down here.
	maxLinks = 256
	// inward marks the channels of connections that the host opens.
	inward = 1 << 31
)

// ErrRefused says that nothing in the sandbox took a connection.
var ErrRefused = errors.New("nothing listens there")

// Tunnel turns frames back into connections: those that one call or job opens, or those that the host dials.
type Tunnel struct {
	out   *FrameWriter
	serve func(io.ReadWriteCloser)
	group sync.WaitGroup

	mu    sync.Mutex
	links map[uint32]*link
	// dialled counts the connections that the host has opened.
	dialled uint32
	closed  bool
}

// NewTunnel returns a Tunnel that runs serve, in a goroutine of its own, for each connection.
func NewTunnel(out *FrameWriter, serve func(io.ReadWriteCloser)) *Tunnel {
	return &Tunnel{out: out, serve: serve, links: map[uint32]*link{}}
}

// Handle takes a tunnel frame. It never waits for a connection, so a slow one cannot hold up the others.
func (t *Tunnel) Handle(f Frame) error {
	t.mu.Lock()
	l, count := t.links[f.Channel], len(t.links)
	t.mu.Unlock()
	switch {
	case f.Kind != Open && l == nil:
		return nil // it crossed our Close, or is another Tunnel's
	case f.Kind != Open:
		return l.handle(f)
	case l != nil || f.Channel >= inward:
		return fmt.Errorf("%w: connection %d opened twice", ErrProtocol, f.Channel)
	case count >= maxLinks:
		return t.out.Send(Frame{Kind: Close, Channel: f.Channel})
	}
	t.mu.Lock()
	l = t.add(f.Channel, window)
	t.mu.Unlock()
	t.group.Go(func() {
		t.serve(l)
		l.Close()
	})
	return nil
}

// add needs t.mu.
func (t *Tunnel) add(channel uint32, credit int) *link {
	l := &link{out: t.out, channel: channel, credit: credit, ended: t.closed, gone: t.closed, forget: func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.links, channel)
	}}
	l.changed.L, t.links[channel] = &l.mu, l
	return l
}

// Dial connects to a port on the sandbox's loopback.
func (t *Tunnel) Dial(ctx context.Context, port uint16) (io.ReadWriteCloser, error) {
	t.mu.Lock()
	t.dialled++
	l := t.add(t.dialled|inward, 0)
	t.mu.Unlock()
	err := t.out.Send(Frame{Open, l.channel, binary.BigEndian.AppendUint16(nil, port)})
	defer context.AfterFunc(ctx, func() { l.Close() })()
	l.mu.Lock()
	for err == nil && l.credit == 0 && !l.gone && !l.closed {
		l.changed.Wait()
	}
	if err == nil && l.credit == 0 {
		err = cmp.Or(ctx.Err(), ErrRefused)
	}
	l.mu.Unlock()
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Close ends every connection and waits until each has been served.
func (t *Tunnel) Close() {
	t.mu.Lock()
	t.closed = true
	for _, l := range t.links {
		_ = l.handle(Frame{Kind: Close})
	}
	t.mu.Unlock()
	t.group.Wait()
}

// link is the host's end of one connection.
type link struct {
	out     *FrameWriter
	channel uint32
	forget  func()

	mu      sync.Mutex
	changed sync.Cond
	inbox   bytes.Buffer
	credit  int
	// ended: nothing more will arrive. gone: the other end has closed. closed: this end has.
	ended, gone, closed bool
}

func (l *link) handle(f Frame) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.changed.Broadcast()
	switch {
	case f.Kind == Bytes && l.inbox.Len()+len(f.Payload) <= window:
		l.inbox.Write(f.Payload)
	case f.Kind == Ack && len(f.Payload) == 4:
		l.credit = min(l.credit+int(binary.BigEndian.Uint32(f.Payload)), window)
	case f.Kind == Shut:
		l.ended = true
	case f.Kind == Close:
		l.ended, l.gone = true, true
	default:
		return fmt.Errorf("%w: a bad %q frame on connection %d", ErrProtocol, f.Kind, f.Channel)
	}
	return nil
}

func (l *link) Read(p []byte) (int, error) {
	l.mu.Lock()
	for l.inbox.Len() == 0 && !l.ended && !l.closed {
		l.changed.Wait()
	}
	if l.closed {
		l.mu.Unlock()
		return 0, net.ErrClosed
	}
	n, err := l.inbox.Read(p)
	ended := l.ended
	l.mu.Unlock()
	if n > 0 && !ended {
		err = l.out.Send(Frame{Ack, l.channel, binary.BigEndian.AppendUint32(nil, uint32(n))})
	}
	return n, err
}

func (l *link) Write(p []byte) (int, error) {
	sent := 0
	for sent < len(p) {
		l.mu.Lock()
		for l.credit == 0 && !l.gone && !l.closed {
			l.changed.Wait()
		}
		n, over := min(l.credit, len(p)-sent), l.gone || l.closed
		l.credit -= n
		l.mu.Unlock()
		if over {
			return sent, net.ErrClosed
		}
		if err := l.out.Send(Frame{Bytes, l.channel, p[sent : sent+n]}); err != nil {
			return sent, err
		}
		sent += n
	}
	return sent, nil
}

// CloseWrite tells the client that no more bytes will come, and leaves its direction open.
func (l *link) CloseWrite() error { return l.out.Send(Frame{Kind: Shut, Channel: l.channel}) }

func (l *link) Close() error {
	l.mu.Lock()
	quiet := l.closed || l.gone
	l.closed = true
	l.changed.Broadcast()
	l.mu.Unlock()
	l.forget()
	if quiet {
		return nil
	}
	return l.out.Send(Frame{Kind: Close, Channel: l.channel})
}
