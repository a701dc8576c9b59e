package redact

import "strings"

// maxKeyLine allows for a whole key on one line.
const maxKeyLine = 16 << 10

// privateKeys hides each line of a key's body on its own, so that line numbers hold and any part can be restored.
// A line may be numbered, quoted or ended by a written \n, and either marker may have been cut off.
func (s *scan) privateKeys() {
	done := 0
	for _, marker := range []string{"PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"} {
		for start, end := range occurrences(s.text, marker) {
			label := s.backward(start, 40, func(c byte) bool { return isUpper(c) || isDigit(c) || c == ' ' })
			if strings.HasPrefix(s.text[label:], "BEGIN ") && (end > done || marker != "PRIVATE KEY-----") {
				done = s.keyAfter(end)
			} else if strings.HasPrefix(s.text[label:], "END ") {
				s.keyBefore(label)
			}
		}
	}
}

// keyLine returns the end of the line at start and the start of the next; last is set at a marker or the text's end.
func (s *scan) keyLine(start int) (end, next int, last bool) {
	for end = start; end < min(len(s.text), start+maxKeyLine); end++ {
		switch rest := s.text[end:]; {
		case rest[0] == '\n':
			return end, end + 1, false
		case strings.HasPrefix(rest, `\n`):
			return end, end + 2, false
		case strings.HasPrefix(rest, "-----"):
			return end, end, true
		}
	}
	return end, end, true
}

func (s *scan) keyAfter(start int) int {
	for others, inBody := 0, false; others < 6; {
		end, next, last := s.keyLine(start)
		switch {
		case s.keyRuns(start, end, 32):
			others, inBody = 0, true
		case all(strings.TrimSpace(s.text[start:end]), isBase64) && s.keyRuns(start, end, 16):
			others, inBody = 0, true
		default:
			others++
		}
		// The body's last line may be of any length.
		if s.endMarkerNear(next) && (inBody || all(strings.TrimSpace(s.text[start:end]), isBase64)) {
			tail := s.backward(end, 8, func(c byte) bool { return !isBase64(c) })
			if strings.HasSuffix(s.text[:tail], `\r`) {
				tail -= 2
			}
			from := max(start, s.backward(tail, 100, isBase64))
			if tail-from >= 3 && !all(s.text[from:tail], isDigit) && (!last || s.at(tail) == ' ' || tail == end) {
				s.add(from, tail, "private-key")
			}
		}
		start = next
		if last {
			break
		}
	}
	return start
}

// endMarkerNear says whether an END marker is on this line, or follows the checksum line of a PGP key.
func (s *scan) endMarkerNear(start int) bool {
	end, next, last := s.keyLine(start)
	if !last && s.at(start) == '=' {
		end, _, _ = s.keyLine(next)
	}
	return strings.HasPrefix(s.text[end:], "-----END")
}

// keyRuns hides the long runs of base64 in a line, and says whether it had one.
func (s *scan) keyRuns(start, end, least int) (found bool) {
	for start < end {
		stop := s.forward(start, end-start, isBase64)
		if stop-start >= least {
			s.add(start, stop, "private-key")
			found = true
		}
		start = stop + 1
	}
	return found
}

// keyBefore hides the bare lines of base64 above an END marker, as `tail` prints them.
func (s *scan) keyBefore(marker int) {
	end := s.backward(marker, 5, func(c byte) bool { return c == '-' })
	for least := 4; ; least = 32 {
		end = s.backward(end, 40, func(c byte) bool { return in(c, " \t\r\n") })
		start := s.backward(end, 100, isBase64)
		if end-start < least || !in(s.at(s.backward(start, 40, isBlank)-1), "\x00\n") {
			return
		}
		s.add(start, end, "private-key")
		end = start
	}
}
