package proxy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// target is a host in canonical form and a port. In an allow-list, port 0 stands for 80 and 443.
type target struct {
	name string
	// addr is valid when the host is an address rather than a name.
	addr netip.Addr
	port uint16
}

func (t target) String() string { return net.JoinHostPort(t.name, strconv.Itoa(int(t.port))) }

// parseTarget reads NAME[:PORT], where NAME may be an address.
func parseTarget(text string) (target, error) {
	var t target
	host := text
	if h, port, err := net.SplitHostPort(text); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return t, errors.New("the port must be a number from 1 to 65535")
		}
		host, t.port = h, uint16(n)
	} else if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		host = text[1 : len(text)-1]
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		t.addr = addr.Unmap()
		t.name = t.addr.String()
		return t, nil
	}
	host = strings.TrimSuffix(host, ".")
	if !validName(host) {
		return t, errors.New(
			"not a host name or an address (write international names as punycode; there are no wildcards)")
	}
	t.name = strings.ToLower(host)
	return t, nil
}

func validName(name string) bool {
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || len(label) > 63 || strings.ContainsFunc(label, notInLabel) {
			return false
		}
	}
	// Some resolvers read "127.1" as an address.
	numeric := strings.Trim(labels[len(labels)-1], "0123456789") == ""
	return len(name) <= 253 && !numeric
}

func notInLabel(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_", r)
}

type rules []target

func parseRules(allow []string) (rules, error) {
	var list rules
	for _, entry := range allow {
		if strings.Contains(entry, "/") {
			return nil, fmt.Errorf("allowed host %q: write NAME or NAME:PORT, with no scheme, path or network size",
				entry)
		}
		t, err := parseTarget(strings.TrimSpace(entry))
		if err != nil {
			return nil, fmt.Errorf("allowed host %q: %w", entry, err)
		}
		if t.addr.IsUnspecified() || t.addr.IsMulticast() {
			return nil, fmt.Errorf("allowed host %q: not the address of one host; name the host itself", entry)
		}
		list = append(list, t)
	}
	return list, nil
}

func (r rules) lists(t target) bool {
	return slices.ContainsFunc(r, func(rule target) bool {
		return rule.name == t.name && (rule.port == t.port || rule.port == 0 && (t.port == 80 || t.port == 443))
	})
}

// Special says why addr is not an ordinary internet address, or returns "" when it is one.
func Special(addr netip.Addr) string {
	addr = addr.Unmap().WithZone("")
	switch {
	case addr.IsLoopback():
		return "loopback"
	case addr.IsPrivate():
		return "private"
	case addr.IsLinkLocalUnicast():
		return "link-local"
	case addr.IsUnspecified():
		return "unspecified"
	case addr.IsMulticast():
		return "multicast"
	}
	b, table := addr.As16(), ranges()
	switch {
	// A gateway delivers these to the IPv4 address inside them.
	case table.nat64.Contains(addr):
		return Special(netip.AddrFrom4([4]byte(b[12:])))
	case table.sixToFour.Contains(addr):
		return Special(netip.AddrFrom4([4]byte(b[2:6])))
	case table.carrier.Contains(addr):
		return "private"
	case !addr.Is4() && !table.global6.Contains(addr),
		slices.ContainsFunc(table.reserved, func(p netip.Prefix) bool { return p.Contains(addr) }):
		return "reserved"
	}
	return ""
}

type rangeTable struct {
	nat64, sixToFour, carrier, global6 netip.Prefix
	reserved                           []netip.Prefix
}

var ranges = sync.OnceValue(func() rangeTable {
	p := netip.MustParsePrefix
	return rangeTable{
		nat64: p("64:ff9b::/96"), sixToFour: p("2002::/16"), carrier: p("100.64.0.0/10"), global6: p("2000::/3"),
		reserved: []netip.Prefix{
			p("0.0.0.0/8"), p("192.0.0.0/24"), p("198.18.0.0/15"), p("240.0.0.0/4"), p("2001::/23"),
		},
	}
})
