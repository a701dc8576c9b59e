package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/config"
	"sandpiper/sandbox"
)

const (
	fetchTimeout = 30 * time.Second
	// connectTimeout is for each address of a host, so that one that does not answer leaves time for the next.
	connectTimeout = 8 * time.Second
	maxPageBytes   = 5 << 20
	maxRedirects   = 10
)

// Web is how fetch reaches the network. It uses no proxy, and sends no cookie or credential.
type Web struct {
	// Allows, if set, reports whether a rule names the host.
	Allows func(host string) bool
	// Typed, if set, reports whether the user typed such a rule, and did not just accept it on a card.
	Typed func(host string) bool
	// Resolve, if set, replaces the system's resolver.
	Resolve func(ctx context.Context, network, name string) ([]netip.Addr, error)
	// Timeout, if set, replaces fetchTimeout.
	Timeout time.Duration
}

func (w *Web) allows(host string) bool { return w.Allows != nil && w.Allows(host) }

// allowing returns a Web that takes one more host as named by the user.
func (w *Web) allowing(named string) *Web {
	with := *w
	with.Allows = func(host string) bool { return host == named || w.allows(host) }
	return &with
}

// read returns a page as text, with notes on how it got there.
func (w *Web) read(ctx context.Context, address *url.URL) (text string, notes []string, err error) {
	timeout := cmp.Or(w.Timeout, fetchTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the page took longer than %s", timeout))
	defer cancel()
	response, err := w.follow(ctx, address)
	if err != nil {
		return "", nil, cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	final := response.Request.URL
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", nil, fmt.Errorf("%s answered %d %s", final, response.StatusCode,
			http.StatusText(response.StatusCode))
	}
	if final.String() != address.String() {
		notes = append(notes, "Redirected to "+final.String())
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes+1))
	if err != nil {
		return "", nil, cmp.Or(context.Cause(ctx), fmt.Errorf("the page broke off: %w", err))
	}
	if len(body) > maxPageBytes {
		body = body[:maxPageBytes]
		notes = append(notes, fmt.Sprintf("Only the first %d MB of the page were read.", maxPageBytes>>20))
	}
	text, err = pageText(ctx, body, response.Header.Get("Content-Type"), final)
	return text, notes, cmp.Or(context.Cause(ctx), err)
}

// follow sends the request, and follows redirects as far as the decision on the card covers them.
func (w *Web) follow(ctx context.Context, first *url.URL) (*http.Response, error) {
	// A bare transport has no proxy and no cookies, and adds no Referer.
	transport := &http.Transport{DialContext: w.dial, DisableKeepAlives: true, MaxResponseHeaderBytes: 256 << 10}
	address := first
	for range maxRedirects + 1 {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
		if err != nil {
			return nil, err
		}
		request.Header.Set("User-Agent", "Sandpiper")
		request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.5")
		response, err := transport.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		location, err := response.Location()
		if err != nil || response.StatusCode/100 != 3 {
			return response, nil
		}
		response.Body.Close()
		next, err := parseURL(location.String())
		if err != nil {
			return nil, fmt.Errorf("the page redirects to a URL that cannot be read: %w", err)
		}
		// An open redirect on an allowed host would otherwise carry data to any other.
		host := config.HostOf(next)
		if host != config.HostOf(first) && !w.allows(host) || address.Scheme == "https" && next.Scheme == "http" {
			return nil, fmt.Errorf("the page redirects to %s, which needs a decision of its own; fetch that URL", next)
		}
		address = next
	}
	return nil, fmt.Errorf("the page redirects more than %d times", maxRedirects)
}

// dial connects to the very addresses that it checked. A second lookup could give others.
func (w *Web) dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	name, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	addresses, err := w.lookUp(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("cannot find %s: %w", name, err)
	}
	addresses, err = w.permitted(name, port, addresses)
	if err != nil {
		return nil, err
	}
	err = errors.New("it has no address")
	for _, address := range addresses {
		var conn net.Conn
		dialer := net.Dialer{Timeout: connectTimeout}
		conn, err = dialer.DialContext(ctx, network, net.JoinHostPort(address.Unmap().String(), port))
		if err == nil {
			return conn, nil
		}
	}
	return nil, fmt.Errorf("cannot connect to %s: %w", hostPort, err)
}

// permitted leaves out the private addresses that the user did not mean. The model chose the name on a card, and its
// owner decides where it leads, so a card's answer counts only if the name itself shows that it is private.
func (w *Web) permitted(name, port string, addresses []netip.Addr) (kept []netip.Addr, refusal error) {
	host := config.HostOf(&url.URL{Host: net.JoinHostPort(name, port)})
	if isPrivateName(name) && w.allows(host) || w.Typed != nil && w.Typed(host) {
		return addresses, nil
	}
	for _, address := range addresses {
		kind := sandbox.SpecialAddress(address)
		if kind == "" {
			kept = append(kept, address)
		} else if refusal == nil {
			refusal = fmt.Errorf("%s has a %s address, so it was refused; the user can allow it with --allow fetch:%s",
				name, kind, host)
		}
	}
	if kept == nil {
		return nil, refusal
	}
	return kept, nil
}

func (w *Web) lookUp(ctx context.Context, name string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{address}, nil
	}
	if w.Resolve != nil {
		return w.Resolve(ctx, "ip", name)
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

// privateDomains are not given out on the internet.
var privateDomains = []string{".localhost", ".local", ".internal", ".home.arpa", ".test", ".lan", ".home", ".corp"}

// isPrivateName reports whether a host's name alone shows that it is not on the internet.
func isPrivateName(name string) bool {
	if address, err := netip.ParseAddr(name); err == nil {
		return sandbox.SpecialAddress(address) != ""
	}
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	return !strings.Contains(name, ".") ||
		slices.ContainsFunc(privateDomains, func(domain string) bool { return strings.HasSuffix(name, domain) })
}
