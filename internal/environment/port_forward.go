package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// maxClients is for each address of a port. Further ones wait in the kernel's queue.
const maxClients = 64

// PortMapping is a port of the sandbox, and the host's port for it.
// A Host of 0 means the same number if that is free, or else any.
type PortMapping struct{ Host, Port int }

// ParsePortMapping reads PORT or HOST:PORT.
func ParsePortMapping(text string) (PortMapping, error) {
	var ports []int
	for part := range strings.SplitSeq(text, ":") {
		port, err := strconv.ParseUint(part, 10, 16)
		ports = append(ports, int(port))
		if err != nil || port == 0 || len(ports) > 2 {
			return PortMapping{}, fmt.Errorf("cannot publish %q: give a port from 1 to 65535, such as 5173, "+
				"or 8080:5173 for another on this machine",
				text)
		}
	}
	if len(ports) == 1 {
		return PortMapping{Port: ports[0]}, nil
	}
	return PortMapping{ports[0], ports[1]}, nil
}

// PublishedPort is a published port.
type PublishedPort struct {
	// Host is the port on the host. Moved, when set, says why that is not the sandbox's own.
	Host  int
	Moved error

	dial        func(context.Context) (io.ReadWriteCloser, error)
	unreachable func(error)
	failing     atomic.Bool
	stop        context.CancelFunc
	serving     sync.WaitGroup
}

// PublishPort listens on the loopback only. Each client gets a connection from dial.
// When dial starts to fail, unreachable gets the first error.
func PublishPort(
	m PortMapping, dial func(context.Context) (io.ReadWriteCloser, error), unreachable func(error),
) (*PublishedPort, error) {
	p := &PublishedPort{dial: dial, unreachable: unreachable}
	listeners, err := listen(cmp.Or(m.Host, m.Port))
	if err != nil && m.Host == 0 {
		p.Moved = err
		listeners, err = listen(0)
	}
	if err != nil {
		return nil, fmt.Errorf(
			"cannot publish port %d: %w; name another, or give just %[1]d to have a free one picked", m.Port, err)
	}
	var ctx context.Context
	ctx, p.stop = context.WithCancel(context.Background())
	p.Host = listeners[0].Addr().(*net.TCPAddr).Port
	for _, listener := range listeners {
		p.serving.Go(func() { <-ctx.Done(); listener.Close() })
		p.serving.Go(func() { p.accept(ctx, listener) })
	}
	return p, nil
}

// listen takes the port on both addresses of "localhost", or a browser might reach another program under that name.
func listen(port int) ([]net.Listener, error) {
	// Linux refuses by itself. macOS would let the narrower address take that server's local clients.
	if runtime.GOOS != "linux" && port != 0 && takenOnAllAddresses(port) {
		return nil, fmt.Errorf("port %d is taken on this machine", port)
	}
	first, err := net.Listen("tcp4", fmt.Sprintf("127.0.0.1:%d", port))
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("port %d is taken on this machine", port)
	case errors.Is(err, syscall.EACCES):
		return nil, fmt.Errorf("port %d needs root on this machine", port)
	case err != nil:
		return nil, err
	}
	port = first.Addr().(*net.TCPAddr).Port
	second, err := net.Listen("tcp6", fmt.Sprintf("[::1]:%d", port))
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		first.Close()
		return nil, fmt.Errorf("port %d is taken on this machine", port)
	case err != nil:
		return []net.Listener{first}, nil // the host has no IPv6
	}
	return []net.Listener{first, second}, nil
}

// takenOnAllAddresses finds a server on 0.0.0.0 or ::. It binds but never listens, so nothing can connect meanwhile.
func takenOnAllAddresses(port int) bool {
	syscall.ForkLock.RLock() // no child may inherit the socket
	defer syscall.ForkLock.RUnlock()
	taken := func(family int, address syscall.Sockaddr) bool {
		socket, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
		if err != nil {
			return false
		}
		defer syscall.Close(socket)
		_ = syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR,
			1) // or connections that have just closed count
		return errors.Is(syscall.Bind(socket, address), syscall.EADDRINUSE)
	}
	return taken(syscall.AF_INET, &syscall.SockaddrInet4{Port: port}) ||
		taken(syscall.AF_INET6, &syscall.SockaddrInet6{Port: port})
}

// URL is what to open in a browser.
func (p *PublishedPort) URL() string { return fmt.Sprintf("http://localhost:%d", p.Host) }

// Close ends every connection too.
func (p *PublishedPort) Close() {
	p.stop()
	p.serving.Wait()
}

func (p *PublishedPort) accept(ctx context.Context, listener net.Listener) {
	slots := make(chan struct{}, maxClients)
	for ctx.Err() == nil {
		slots <- struct{}{}
		client, err := listener.Accept()
		if err != nil {
			<-slots
			if !errors.Is(err, net.ErrClosed) {
				time.Sleep(100 * time.Millisecond) // out of descriptors, for now
			}
			continue
		}
		p.serving.Go(func() {
			p.carry(ctx, client)
			<-slots
		})
	}
}

func (p *PublishedPort) carry(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := p.dial(ctx)
	if failed := p.failing.Swap(err != nil); err != nil {
		if !failed && ctx.Err() == nil {
			p.unreachable(err)
		}
		return
	}
	hangUp := func() { client.Close(); server.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	// The end of one direction leaves the other open, as a client that has said all still waits for its answer.
	pass := func(to io.Writer, from io.Reader) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			hangUp()
		}
	}
	var sending sync.WaitGroup
	sending.Go(func() { pass(server, client) })
	pass(client, server)
	sending.Wait()
}
