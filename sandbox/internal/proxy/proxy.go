// Package proxy is the host's end of allowed hosts: an HTTP proxy that reaches the listed hosts and no other.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"time"
)

const (
	maxHeaderBytes = 64 << 10
	// maxClients keeps sandbox code from using up the host's descriptors.
	maxClients = 128
	// maxAttempts bounds how many of a name's addresses are tried.
	maxAttempts   = 6
	dialTimeout   = 10 * time.Second
	headerTimeout = 30 * time.Second
)

// Connection is one attempt to reach a host. An allowed one has a Reason when the host could not be reached.
type Connection struct {
	Host    string
	Address string
	Allowed bool
	Reason  string
}

// Proxy serves any number of clients at once. Set its fields before the first Serve.
type Proxy struct {
	// Resolve and Dial default to the system's. Dial only ever gets an address that has been checked, never a name.
	Resolve func(ctx context.Context, name string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, address netip.AddrPort) (net.Conn, error)

	rules         rules
	clients       chan struct{}
	headerTimeout time.Duration
}

// New returns a proxy for a list of NAME[:PORT]. An entry with no port allows ports 80 and 443.
func New(allow []string) (*Proxy, error) {
	list, err := parseRules(allow)
	if err != nil {
		return nil, err
	}
	return &Proxy{
		Resolve: func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		},
		Dial: func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address.String())
		},
		rules:         list,
		clients:       make(chan struct{}, maxClients),
		headerTimeout: headerTimeout,
	}, nil
}

// Serve speaks HTTP or CONNECT with one client until it leaves or ctx ends, and closes conn.
// Close must unblock conn's Read and Write, and may be called more than once.
// Each request is reported from the calling goroutine, before the client has its answer.
func (p *Proxy) Serve(ctx context.Context, conn io.ReadWriteCloser, report func(Connection)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if report == nil {
		report = func(Connection) {}
	}
	c := &client{proxy: p, conn: conn, in: newBoundedReader(conn), report: report, hangUp: cancel}
	select {
	case p.clients <- struct{}{}:
		defer func() { <-p.clients }()
	default:
		c.overLimit = true
	}
	for c.serveRequest(ctx) {
	}
}

// reach checks t and dials it. The conn is nil when it was refused or could not be reached.
func (p *Proxy) reach(ctx context.Context, t target) (net.Conn, Connection) {
	attempt := Connection{Host: t.String()}
	// Checked before the look-up, which would itself carry data out.
	if !p.rules.lists(t) {
		attempt.Reason = fmt.Sprintf("not an allowed host; the user can allow it with --allow-host %s", t)
		return nil, attempt
	}
	found, err := p.addresses(ctx, t)
	if err != nil {
		attempt.Allowed, attempt.Reason = true, "could not be resolved: "+err.Error()
		return nil, attempt
	}
	var permitted []netip.AddrPort
	for _, addr := range found {
		own := target{name: addr.Unmap().String(), port: t.port}
		if kind := Special(addr); kind == "" || p.rules.lists(own) {
			permitted = append(permitted, netip.AddrPortFrom(addr.Unmap(), t.port))
		} else if attempt.Reason == "" {
			attempt.Reason = fmt.Sprintf("resolves to the %s address %s, which is not an allowed host itself", kind,
				own)
		}
	}
	for _, address := range permitted[:min(len(permitted), maxAttempts)] {
		dialCtx, cancel := context.WithTimeout(ctx, dialTimeout)
		conn, err := p.Dial(dialCtx, address)
		cancel()
		attempt = Connection{Host: attempt.Host, Address: address.String(), Allowed: true}
		if err == nil {
			return conn, attempt
		}
		attempt.Reason = "could not be reached: " + err.Error()
	}
	return nil, attempt
}

func (p *Proxy) addresses(ctx context.Context, t target) ([]netip.Addr, error) {
	if t.addr.IsValid() {
		return []netip.Addr{t.addr}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	found, err := p.Resolve(ctx, t.name)
	// The full text of a DNSError names the host's name server.
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return nil, errors.New(dns.Err)
	}
	if err == nil && len(found) == 0 {
		return nil, errors.New("it has no address")
	}
	return found, err
}

// printable makes a client's text fit to be shown and logged.
func printable(text string) string {
	quoted := strconv.QuoteToASCII(text[:min(len(text), 260)])
	return quoted[1 : len(quoted)-1]
}
