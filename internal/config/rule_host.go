package config

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"
)

// Fetch is the tool whose rules name a host.
const Fetch = "fetch"

// HostOf spells a URL's host as a rule does: in lower case, and with its port unless that is 80 or 443.
func HostOf(address *url.URL) string {
	host := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if port := address.Port(); port != "" && port != "80" && port != "443" {
		host += ":" + port
	}
	return host
}

// ParseHost checks NAME or NAME:PORT, and returns it as HostOf spells it.
func ParseHost(text string) (string, error) {
	invalid := errors.New("write the host in ASCII, such as docs.python.org or localhost:3000")
	address, err := url.Parse("//" + text)
	if err != nil || address.Host != text {
		return "", invalid
	}
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	name := address.Hostname()
	_, err = netip.ParseAddr(name)
	if err != nil && (strings.Trim(name, ".") == "" || strings.Trim(name, letters) != "") {
		return "", invalid
	}
	return HostOf(address), nil
}
