package sandbox

import (
	"net/netip"

	"sandpiper/sandbox/internal/proxy"
)

// SpecialAddress says why an address is not an ordinary one on the internet, such as "loopback", "private" or
// "link-local". It returns "" for an ordinary address.
func SpecialAddress(address netip.Addr) string { return proxy.Special(address) }
