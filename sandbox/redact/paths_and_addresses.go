package redact

import (
	"net/netip"
	"strings"
)

// startsPath tells /home/x from src/pages/home/x and from a web address.
func (s *scan) startsPath(i int) bool {
	if strings.HasSuffix(s.text[:i], "://") || s.at(i-2) == '-' && in(s.at(i-1), "IL") {
		return true
	}
	return s.startsWord(i) && !in(s.at(i-1), "./~})]*<") && s.at(i-1) < 0x80
}

func isFileName(c byte) bool { return isDotted(c) || c >= 0x80 }

// nameEnd leaves out the full stop of a sentence.
func (s *scan) nameEnd(start int) int {
	return start + len(strings.TrimRight(s.text[start:s.forward(start, 255, isFileName)], "."))
}

func (s *scan) home(home string) {
	if home == "" || strings.ContainsAny(home, "\r\n") {
		return
	}
	for start, end := range occurrences(s.text, home) {
		if s.startsPath(start) && s.nameEnd(end) == end {
			s.add(start, end, "home")
		}
	}
}

func (s *scan) folders() {
	for _, folder := range []struct {
		kind    string
		parents []string
	}{
		{"home", []string{"/home/", "/Users/", "/var/home/"}},
		{"temp", []string{"/tmp/", "/var/tmp/", "/private/tmp/", "/var/folders/", "/private/var/folders/"}},
	} {
		for _, parent := range folder.parents {
			for start, name := range occurrences(s.text, parent) {
				end := s.nameEnd(name)
				// On macOS the user's own folder is one level further down.
				if strings.HasSuffix(parent, "/folders/") && s.at(end) == '/' {
					end = s.nameEnd(end + 1)
				}
				if end > name && s.startsPath(start) {
					s.add(start, end, folder.kind)
				}
			}
		}
	}
}

func (s *scan) addresses() {
	for i := 0; i < len(s.text); i++ {
		if !isHex(s.text[i]) || !s.startsWord(i) || s.at(i-1) == '.' && isAlnum(s.at(i-2)) {
			continue
		}
		// Four digits first, so that the slice x[1::2] is no IPv6 address.
		group := s.forward(i, 5, isHex)
		var end int
		switch {
		case group-i == 4 && s.at(group) == ':':
			end = s.forward(i, 46, func(c byte) bool { return isHex(c) || in(c, ":.") })
		case group-i <= 3 && s.at(group) == '.':
			end = s.forward(i, 18, func(c byte) bool { return isDigit(c) || c == '.' })
		default:
			continue
		}
		candidate := strings.TrimRight(s.text[i:end], ".")
		if !strings.HasSuffix(candidate, "::") {
			candidate = strings.TrimSuffix(candidate, ":")
		}
		if len(candidate) < 6 || isWord(s.at(i+len(candidate))) || !some(candidate, isDigit) {
			continue
		}
		if _, err := netip.ParseAddr(candidate); err == nil {
			s.add(i, i+len(candidate), "ip")
			i += len(candidate)
		}
	}
}

func isHex(c byte) bool { return isDigit(c) || c >= 'a' && c <= 'f' || c >= 'A' && c <= 'F' }
