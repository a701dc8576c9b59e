package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strings"
	"time"
)

// boundedReader caps how much a message's head may take, and leaves its body unbounded.
type boundedReader struct {
	*bufio.Reader
	limit *io.LimitedReader
}

func newBoundedReader(r io.Reader) boundedReader {
	limit := &io.LimitedReader{R: r}
	return boundedReader{bufio.NewReader(limit), limit}
}

func (b boundedReader) startHead() { b.limit.N = maxHeaderBytes }
func (b boundedReader) startBody() { b.limit.N = math.MaxInt64 }

// client is one connection from the sandbox.
type client struct {
	proxy     *Proxy
	conn      io.ReadWriteCloser
	in        boundedReader
	report    func(Connection)
	hangUp    func()
	overLimit bool
}

// serveRequest answers one request and says whether another may follow.
func (c *client) serveRequest(ctx context.Context) bool {
	req, err := c.readRequest(ctx)
	if errors.Is(err, errDisconnected) {
		return false
	}
	if err != nil {
		return c.refuse(http.StatusBadRequest, Connection{Host: "unknown", Reason: err.Error()})
	}
	t, err := requestTarget(req)
	if err != nil {
		return c.refuse(http.StatusBadRequest, Connection{Host: printable(req.Host), Reason: err.Error()})
	}
	if c.overLimit {
		reason := fmt.Sprintf("more than %d connections are open; close some", maxClients)
		return c.refuse(http.StatusServiceUnavailable, Connection{Host: t.String(), Reason: reason})
	}
	upstream, attempt := c.proxy.reach(ctx, t)
	switch {
	case !attempt.Allowed:
		return c.refuse(http.StatusForbidden, attempt)
	case upstream == nil:
		return c.refuse(http.StatusBadGateway, attempt)
	}
	defer upstream.Close()
	defer context.AfterFunc(ctx, func() { upstream.Close() })()
	c.report(attempt)
	if req.Method == http.MethodConnect {
		c.tunnel(upstream)
		return false
	}
	return c.forward(req, upstream)
}

var errDisconnected = errors.New("the client disconnected between requests")

func (c *client) readRequest(ctx context.Context) (*http.Request, error) {
	defer time.AfterFunc(c.proxy.headerTimeout, c.hangUp).Stop()
	c.in.startHead()
	if _, err := c.in.Peek(1); err != nil {
		return nil, errDisconnected
	}
	req, err := http.ReadRequest(c.in.Reader)
	switch {
	case err == nil:
		c.in.startBody()
		return req, nil
	case c.in.limit.N == 0:
		return nil, fmt.Errorf("the request's headers exceed %d KiB", maxHeaderBytes>>10)
	case ctx.Err() != nil:
		return nil, errors.New("the request's headers did not arrive in time")
	}
	return nil, errors.New("not an HTTP request; only HTTP and CONNECT pass the proxy")
}

func requestTarget(req *http.Request) (target, error) {
	connect := req.Method == http.MethodConnect
	if !connect && req.URL.Scheme != "http" {
		return target{}, errors.New("the proxy takes a full http:// address, or CONNECT for anything else")
	}
	t, err := parseTarget(req.URL.Host)
	if err == nil && t.port == 0 {
		if connect {
			return t, errors.New("CONNECT needs NAME:PORT")
		}
		t.port = 80
	}
	return t, err
}

// refuse always returns false: an unread body may follow the request, so the connection cannot go on.
func (c *client) refuse(status int, attempt Connection) bool {
	c.report(attempt)
	c.fail(status, attempt.Host+": "+attempt.Reason)
	return false
}

// fail puts the reason in the status line too, which is all that a client shows of a refused CONNECT.
func (c *client) fail(status int, reason string) {
	defer time.AfterFunc(c.proxy.headerTimeout, c.hangUp).Stop()
	text := "Sandpiper proxy: " + printable(reason)
	fmt.Fprintf(c.conn, "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\n"+
		"Content-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		status, text, len(text)+1, text)
}

func (c *client) tunnel(upstream net.Conn) {
	if _, err := io.WriteString(c.conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, err := io.Copy(upstream, c.in.Reader)
		// A client that has finished sending may still await its answer.
		if half, ok := upstream.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			upstream.Close()
		}
	}()
	_, _ = io.Copy(c.conn, upstream) // however it ends, the tunnel closes
	c.hangUp()
	<-sent
}

// forward gives each request a connection of its own, so that each host is checked.
func (c *client) forward(req *http.Request, upstream net.Conn) bool {
	keep := !req.Close && req.ProtoAtLeast(1, 1)
	if strings.EqualFold(req.Header.Get("Expect"), "100-continue") {
		req.Header.Del("Expect")
		if _, err := io.WriteString(c.conn, "HTTP/1.1 100 Continue\r\n\r\n"); err != nil {
			return false
		}
	}
	dropHopHeaders(req.Header)
	req.Close = true
	if _, ok := req.Header["User-Agent"]; !ok {
		req.Header.Set("User-Agent", "") // or Write would add Go's
	}
	// Concurrent, because a server may answer before it has read the body.
	sent := make(chan error, 1)
	go func() {
		err := req.Write(upstream)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			upstream.Close()
		}
		sent <- err
	}()
	keep = c.relayResponse(req, upstream, keep)
	upstream.Close()
	if !keep {
		c.hangUp()
	}
	defer time.AfterFunc(c.proxy.headerTimeout, c.hangUp).Stop()
	return <-sent == nil && keep
}

func (c *client) relayResponse(req *http.Request, upstream net.Conn, keep bool) bool {
	in := newBoundedReader(upstream)
	in.startHead()
	resp, err := http.ReadResponse(in.Reader, req) //nolint:bodyclose // it ends with upstream; Close would drain it
	for err == nil && resp.StatusCode < http.StatusOK {
		resp, err = http.ReadResponse(in.Reader, req) //nolint:bodyclose // as above
	}
	if err != nil {
		c.fail(http.StatusBadGateway, req.Host+" gave no valid HTTP answer")
		return false
	}
	in.startBody()
	resp.Body = io.NopCloser(resp.Body)
	dropHopHeaders(resp.Header)
	resp.ProtoMajor, resp.ProtoMinor, resp.Close, resp.TransferEncoding = 1, 1, !keep, nil
	if resp.ContentLength < 0 && req.ProtoAtLeast(1, 1) {
		resp.TransferEncoding = []string{"chunked"}
	}
	return resp.Write(c.conn) == nil && keep
}

func dropHopHeaders(h http.Header) {
	for _, value := range h.Values("Connection") {
		for name := range strings.SplitSeq(value, ",") {
			h.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range []string{
		"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection", "Te", "Upgrade",
	} {
		h.Del(name)
	}
}
