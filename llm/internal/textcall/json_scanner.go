package textcall

import "strings"

// Scanner is a position in a text.
type Scanner struct {
	Text string
	Pos  int
	// NeedsMore is set once any step has looked at the end of Text. Until then, every
	// answer that the Scanner gave holds for all longer texts too.
	NeedsMore bool
}

// Peek returns the next byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	if s.End() {
		return 0
	}
	return s.Text[s.Pos]
}

// End reports whether nothing is left.
func (s *Scanner) End() bool {
	if s.Pos < len(s.Text) {
		return false
	}
	s.NeedsMore = true
	return true
}

// Sees reports whether one of the literals comes next.
func (s *Scanner) Sees(literals ...string) bool {
	start := s.Pos
	found := s.Take(literals...)
	s.Pos = start
	return found
}

// Take skips the first of the literals that comes next.
func (s *Scanner) Take(literals ...string) bool {
	rest := s.Text[s.Pos:]
	for _, literal := range literals {
		if strings.HasPrefix(rest, literal) {
			s.Pos += len(literal)
			return true
		}
		if strings.HasPrefix(literal, rest) {
			s.NeedsMore = true
		}
	}
	return false
}

// Next is Take after any white space. It skips nothing when it fails.
func (s *Scanner) Next(literals ...string) bool {
	start := s.Pos
	s.Space()
	if s.Take(literals...) {
		return true
	}
	s.Pos = start
	return false
}

// While skips and returns the bytes that match.
func (s *Scanner) While(match func(byte) bool) string {
	start := s.Pos
	for !s.End() && match(s.Text[s.Pos]) {
		s.Pos++
	}
	return s.Text[start:s.Pos]
}

// Space skips and returns white space.
func (s *Scanner) Space() string { return s.While(IsSpace) }

// Word skips and returns a name or a number.
func (s *Scanner) Word() string {
	return s.While(func(c byte) bool {
		return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' ||
			strings.IndexByte("_-+.$", c) >= 0
	})
}

// Until skips past the next literal and returns what came before it. Without one it skips and returns the rest.
func (s *Scanner) Until(literal string) (string, bool) {
	before, _, found := strings.Cut(s.Text[s.Pos:], literal)
	s.Pos += len(before)
	if found {
		s.Pos += len(literal)
	} else {
		s.NeedsMore = true
	}
	return before, found
}

// IsSpace reports whether c is JSON white space.
func IsSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }
