package textcall

import "strings"

// JSONScanner is a position in a text.
type JSONScanner struct {
	Text string
	Pos  int
	// Starved is set once any step has looked at the end of Text. Until then, every
	// answer that the Scanner gave holds for all longer texts too.
	Starved bool
}

// Peek returns the next byte, or 0 at the end.
func (s *JSONScanner) Peek() byte {
	if s.End() {
		return 0
	}
	return s.Text[s.Pos]
}

// End reports whether nothing is left.
func (s *JSONScanner) End() bool {
	if s.Pos < len(s.Text) {
		return false
	}
	s.Starved = true
	return true
}

// Sees reports whether one of the literals comes next.
func (s *JSONScanner) Sees(literals ...string) bool {
	start := s.Pos
	found := s.Take(literals...)
	s.Pos = start
	return found
}

// Take passes the first of the literals that comes next.
func (s *JSONScanner) Take(literals ...string) bool {
	rest := s.Text[s.Pos:]
	for _, literal := range literals {
		if strings.HasPrefix(rest, literal) {
			s.Pos += len(literal)
			return true
		}
		if strings.HasPrefix(literal, rest) {
			s.Starved = true
		}
	}
	return false
}

// Next is Take after any white space. It passes nothing when it fails.
func (s *JSONScanner) Next(literals ...string) bool {
	start := s.Pos
	s.Space()
	if s.Take(literals...) {
		return true
	}
	s.Pos = start
	return false
}

// While passes and returns the bytes that match.
func (s *JSONScanner) While(match func(byte) bool) string {
	start := s.Pos
	for !s.End() && match(s.Text[s.Pos]) {
		s.Pos++
	}
	return s.Text[start:s.Pos]
}

// Space passes and returns white space.
func (s *JSONScanner) Space() string { return s.While(IsSpace) }

// Word passes and returns a name or a number.
func (s *JSONScanner) Word() string {
	return s.While(func(c byte) bool {
		return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' ||
			strings.IndexByte("_-+.$", c) >= 0
	})
}

// Until passes the next literal and returns what came before it. Without one it passes and returns the rest.
func (s *JSONScanner) Until(literal string) (string, bool) {
	before, _, found := strings.Cut(s.Text[s.Pos:], literal)
	s.Pos += len(before)
	if found {
		s.Pos += len(literal)
	} else {
		s.Starved = true
	}
	return before, found
}

// IsSpace reports whether c is JSON white space.
func IsSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }
