package redact

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// span is a secret's place in a text. It never holds a line break.
type span struct {
	start, end int
	kind       string
}

// scan is one pass over a text. Each rule finds a literal first and reads only around it,
// which is many times faster than a regular expression over the whole.
type scan struct {
	text, lower string
	strict      bool
	spans       []span
}

// find returns the secrets in text, in order and not overlapping.
func (r *Redactor) find(text string) []span {
	if r == nil || r.level == Off {
		return nil
	}
	s := r.scan(text)
	// Both readings count: colour can split a secret or part it from its name, and a link can hold one.
	if b := withoutEscapes(text); b.gaps != nil {
		for _, found := range r.scan(b.text).merged() {
			s.add(b.origin(found.start), b.origin(found.end-1)+1, found.kind)
		}
	}
	return s.merged()
}

func (r *Redactor) scan(text string) *scan {
	s := &scan{text: text, lower: lowerASCII(text), strict: r.level == Strict}
	s.privateKeys()
	s.tokens()
	s.authorization()
	s.urlPasswords()
	s.settings()
	s.knownSecrets(r.workspace.current())
	s.knownSecrets(r.learned.current())
	s.home(r.home)
	if s.strict {
		s.folders()
		s.addresses()
	}
	return s
}

func (s *scan) add(start, end int, kind string) {
	if start < end {
		s.spans = append(s.spans, span{start, end, kind})
	}
}

func (s *scan) merged() []span {
	slices.SortStableFunc(s.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out []span
	// Placeholders are left as they are, so that redacting twice does no harm.
	taken := placeholdersIn(s.text)
	for _, next := range s.spans {
		for len(taken) > 0 && taken[0][1] <= next.start {
			taken = taken[1:]
		}
		switch last := len(out) - 1; {
		case len(taken) > 0 && taken[0][0] < next.end:
		case last >= 0 && next.start < out[last].end:
			out[last].end = max(out[last].end, next.end)
		default:
			out = append(out, next)
		}
	}
	return out
}

// occurrences yields the start and end of each literal in text.
func occurrences(text, literal string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for at := 0; ; {
			i := strings.Index(text[at:], literal)
			if i < 0 {
				return
			}
			at += i + len(literal)
			if !yield(at-len(literal), at) {
				return
			}
		}
	}
}

// at returns 0 outside the text.
func (s *scan) at(i int) byte {
	if i < 0 || i >= len(s.text) {
		return 0
	}
	return s.text[i]
}

// forward and backward pass over at most limit bytes that fit; the limit keeps hostile text linear.
func (s *scan) forward(i, limit int, fits func(byte) bool) int {
	for end := min(len(s.text), i+limit); i < end && fits(s.text[i]); {
		i++
	}
	return i
}

func (s *scan) backward(i, limit int, fits func(byte) bool) int {
	for start := max(0, i-limit); i > start && fits(s.text[i-1]); {
		i--
	}
	return i
}

// startsWord also holds after an escape such as \n in a string literal, and after a colour code.
func (s *scan) startsWord(i int) bool {
	if s.at(i-1) == 'm' {
		j := s.backward(i-1, 24, func(c byte) bool { return isDigit(c) || c == ';' })
		return s.at(j-1) == '[' && s.at(j-2) == '\x1b'
	}
	return !isWord(s.at(i-1)) || s.at(i-2) == '\\' && in(s.at(i-1), "nrt")
}

// lowerASCII keeps every offset, which strings.ToLower does not.
func lowerASCII(text string) string {
	b := []byte(text)
	for i, c := range b {
		if isUpper(c) {
			b[i] = c + 'a' - 'A'
		}
	}
	return string(b)
}

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isUpper(c byte) bool  { return c >= 'A' && c <= 'Z' }
func isLower(c byte) bool  { return c >= 'a' && c <= 'z' }
func isAlnum(c byte) bool  { return isDigit(c) || isUpper(c) || isLower(c) }
func isWord(c byte) bool   { return isAlnum(c) || c == '_' }
func isName(c byte) bool   { return isWord(c) || c == '-' }
func isDotted(c byte) bool { return isName(c) || c == '.' }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
func isBase64(c byte) bool { return isAlnum(c) || in(c, "+/=") }

func in(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

func all(text string, fits func(byte) bool) bool {
	return !some(text, func(c byte) bool { return !fits(c) })
}

func some(text string, fits func(byte) bool) bool {
	for i := range len(text) {
		if fits(text[i]) {
			return true
		}
	}
	return false
}
