package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// world is a proxy whose every look-up is answered from names, and whose every dial ends at one loopback server.
type world struct {
	*Proxy
	t     *testing.T
	names map[string][]string

	mu             sync.Mutex
	asked, dialled []string
	reports        []Connection
}

const public, down = "203.0.113.7", "203.0.113.9"

func newWorld(t *testing.T, server *httptest.Server, allow ...string) *world {
	t.Helper()
	t.Cleanup(server.Close)
	p, err := New(allow)
	if err != nil {
		t.Fatal(err)
	}
	w := &world{Proxy: p, t: t, names: map[string][]string{"example.com": {public}, "other.test": {public}}}
	p.Resolve = func(_ context.Context, name string) (found []netip.Addr, _ error) {
		w.note(func() { w.asked = append(w.asked, name) })
		for _, addr := range w.names[name] {
			found = append(found, netip.MustParseAddr(addr))
		}
		return found, nil
	}
	p.Dial = func(_ context.Context, address netip.AddrPort) (net.Conn, error) {
		w.note(func() { w.dialled = append(w.dialled, address.String()) })
		if address.Addr().String() == down {
			return nil, errors.New("connection refused")
		}
		return net.Dial("tcp", server.Listener.Addr().String())
	}
	return w
}

func (w *world) note(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// connect returns a client's end; the test fails by its deadline if Serve outlives ctx.
func (w *world) connect(ctx context.Context) net.Conn {
	ours, theirs := net.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.Serve(ctx, theirs, func(c Connection) { w.note(func() { w.reports = append(w.reports, c) }) })
	}()
	w.t.Cleanup(func() { <-done })
	return ours
}

// exchange sends raw bytes and returns all that comes back until the proxy hangs up.
func (w *world) exchange(request string) string {
	conn := w.connect(w.t.Context())
	defer conn.Close()
	go io.WriteString(conn, request) //nolint:errcheck // a refusal cuts it short
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

func (w *world) get(host string) string {
	return w.exchange("GET http://" + host + "/ HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")
}

func (w *world) client(transport *http.Transport) *http.Client {
	transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: "proxy.test"})
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return w.connect(w.t.Context()), nil }
	return &http.Client{Transport: transport}
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s %s%s [%s] %s", r.Method, r.Host, r.RequestURI, r.Header.Get("Proxy-Authorization"), body)
}

func echoServer() *httptest.Server { return httptest.NewServer(http.HandlerFunc(echo)) }

func TestHTTPAndHTTPSReachAListedHost(t *testing.T) {
	body := strings.Repeat("x", 300_000)
	for scheme, server := range map[string]*httptest.Server{"http": echoServer(), "https": httptest.NewTLSServer(http.HandlerFunc(echo))} {
		w := newWorld(t, server, "Example.COM.")
		client := w.client(server.Client().Transport.(*http.Transport))
		for range 2 {
			resp, err := client.Post(scheme+"://example.com/a?b=1", "text/plain", io.MultiReader(strings.NewReader(body)))
			if err != nil {
				t.Fatal(err)
			}
			got, _ := io.ReadAll(resp.Body)
			resp.Body.Close()
			if string(got) != "POST example.com/a?b=1 [] "+body {
				t.Errorf("%s: got %.60q", scheme, got)
			}
		}
		port := map[string]string{"http": ":80", "https": ":443"}[scheme]
		if want := (Connection{Host: "example.com" + port, Address: public + port, Allowed: true}); w.reports[0] != want {
			t.Errorf("reported %+v", w.reports)
		}
	}
}

func TestOtherNamesAndPortsAreRefusedWithoutALookUp(t *testing.T) {
	w := newWorld(t, echoServer(), "example.com", "other.test:8080")
	hosts := []string{"a.example.com", "example.com.a.test", "example.com:22", "other.test", "example.com@a.test", public}
	for _, host := range hosts {
		if got := w.get(host); !strings.HasPrefix(got, "HTTP/1.1 403") || !strings.Contains(got, "--allow-host") {
			t.Errorf("%s: %q", host, got)
		}
	}
	if got := w.exchange("CONNECT a.test:443 HTTP/1.1\r\nHost: example.com:443\r\n\r\n"); !strings.HasPrefix(got, "HTTP/1.1 403") {
		t.Errorf("CONNECT: %q", got)
	}
	allowed := slices.ContainsFunc(w.reports, func(c Connection) bool { return c.Allowed || c.Reason == "" })
	if len(w.asked)+len(w.dialled) > 0 || len(w.reports) != len(hosts)+1 || allowed {
		t.Errorf("asked %v, dialled %v, reported %+v", w.asked, w.dialled, w.reports)
	}
}

func TestANameWithASpecialAddressIsRefused(t *testing.T) {
	w := newWorld(t, echoServer(), "example.com", "127.0.0.1:81")
	for _, addr := range strings.Fields(`127.0.0.1 127.9.9.9 ::1 10.1.2.3 172.16.5.5 192.168.5.5 169.254.7.7 fe80::7%eth0 fd12::7
		::ffff:10.1.2.3 ::10.1.2.3 64:ff9b::10.1.2.3 64:ff9b:1::7 2002:a01:203::7 2001::7 100.64.7.7 0.0.0.0 0.1.2.3 :: 224.0.7.7
		ff02::7 255.255.255.255 fec0::7`) {
		w.names["example.com"] = []string{addr}
		if got := w.get("example.com"); !strings.HasPrefix(got, "HTTP/1.1 403") || len(w.dialled) > 0 {
			t.Fatalf("%s: dialled %v: %q", addr, w.dialled, got)
		}
	}
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	w := newWorld(t, echoServer(), "example.com", "10.1.2.3", "[::1]:8080")
	for _, c := range []struct{ host, resolves, dialled string }{
		{"example.com", "127.0.0.1 " + down + " " + public, down + ":80 " + public + ":80"},
		{"example.com", "::ffff:10.1.2.3", "10.1.2.3:80"},
		{"example.com", "64:ff9b::" + public, "[64:ff9b::cb00:7107]:80"},
		{"[0::1]:8080", "", "[::1]:8080"},
	} {
		w.names["example.com"], w.dialled = strings.Fields(c.resolves), nil
		if got := w.get(c.host); !strings.HasPrefix(got, "HTTP/1.1 200") || strings.Join(w.dialled, " ") != c.dialled {
			t.Errorf("%+v: dialled %v: %q", c, w.dialled, got)
		}
	}
}

func TestEachRequestOnAConnectionIsChecked(t *testing.T) {
	w := newWorld(t, echoServer(), "example.com")
	got := w.exchange("POST http://example.com/1 HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: x\r\n" +
		"Expect: 100-continue\r\nContent-Length: 2\r\n\r\nhi" +
		"HEAD http://example.com/2 HTTP/1.1\r\n\r\n" + "GET http://other.test/3 HTTP/1.1\r\nHost: example.com\r\n\r\n")
	if !strings.HasPrefix(got, "HTTP/1.1 100") || !strings.Contains(got, "POST example.com/1 [] hi") || !strings.Contains(got, "HTTP/1.1 403") {
		t.Errorf("got %q", got)
	}
	if len(w.dialled) != 2 || len(w.reports) != 3 || w.reports[2].Allowed {
		t.Errorf("dialled %v, reported %+v", w.dialled, w.reports)
	}
}

func TestAHostThatIsDownIsNotCalledRefused(t *testing.T) {
	w := newWorld(t, echoServer(), down, "gone.test")
	for i, host := range []string{down, "gone.test"} {
		if got := w.get(host); !strings.HasPrefix(got, "HTTP/1.1 502") || !w.reports[i].Allowed || w.reports[i].Reason == "" {
			t.Errorf("%s: %q, %+v", host, got, w.reports)
		}
	}
}

func TestBadRequestsAreRefusedAndReported(t *testing.T) {
	w := newWorld(t, echoServer(), "example.com")
	for i, request := range []string{
		"\x16\x03\x01\x1b[2J\r\n\r\n", "GET / HTTP/1.1\r\nHost: example.com\r\n\r\n", "GET ftp://example.com/ HTTP/1.1\r\n\r\n",
		"CONNECT example.com HTTP/1.1\r\n\r\n", "GET http://127.1/ HTTP/1.1\r\n\r\n", "GET http://a\u202e.test/ HTTP/1.1\r\n\r\n",
		"GET http://example.com/ HTTP/1.1\r\nX: " + strings.Repeat("a", 2*maxHeaderBytes) + "\r\n\r\n",
	} {
		got := w.exchange(request)
		if !strings.HasPrefix(got, "HTTP/1.1 400") || len(w.reports) != i+1 || strings.ContainsAny(w.reports[i].Host, "\x1b\u202e") {
			t.Fatalf("%.40q: %q, %+v", request, got, w.reports)
		}
	}
}

func TestAStalledClientIsDropped(t *testing.T) {
	w := newWorld(t, echoServer(), "example.com")
	w.headerTimeout = time.Millisecond
	if got := w.exchange("GET http://example.com/ HTTP/1.1\r\nX: "); got != "" || len(w.dialled) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestOpenTunnelsAreBoundedAndEndWithTheCall(t *testing.T) {
	w := newWorld(t, echoServer(), "example.com")
	w.clients = make(chan struct{}, 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	conn := w.connect(ctx)
	fmt.Fprint(conn, "CONNECT example.com:443 HTTP/1.1\r\n\r\n")
	in := bufio.NewReader(conn)
	if status, _ := in.ReadString('\n'); !strings.HasPrefix(status, "HTTP/1.1 200") {
		t.Fatalf("got %q", status)
	}
	if got := w.get("example.com"); !strings.HasPrefix(got, "HTTP/1.1 503") {
		t.Errorf("a client too many got %q", got)
	}
	cancel()
	if rest, err := io.ReadAll(in); err != nil || string(rest) != "\r\n" {
		t.Errorf("got %q, %v", rest, err)
	}
}

func TestBadEntriesAreNamed(t *testing.T) {
	for _, entry := range []string{"", "https://a.test", "*.a.test", "a.test:0", "a.test:x", "a b", "10.0.0.0/8", "0.0.0.0", "127.1"} {
		if _, err := New([]string{entry}); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%q", entry)) {
			t.Errorf("%q: %v", entry, err)
		}
	}
}
