package textcall

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const maxDepth = 200

// ParseJSON reads a text that is one value. Beyond JSON it accepts raw newlines in strings, unknown
// escapes, single and triple quotes, bare keys, trailing commas, tuples, Python's literals and
// Gemma's string delimiters. It never supplies a missing end.
func ParseJSON(text string) (Value, bool) {
	s := Scanner{Text: text}
	v, ok := s.Value()
	s.Space()
	return v, ok && s.End()
}

// Arguments returns the object that v stands for: itself, one encoded in a string, or an empty one for nothing.
func Arguments(v Value) (Value, bool) {
	for v.Kind == String && strings.TrimSpace(v.Text) != "" {
		inner, ok := ParseJSON(v.Text)
		if !ok {
			return Value{}, false
		}
		v = inner
	}
	if v.Kind == Object {
		return v, true
	}
	empty := v.Kind == Missing || v.Kind == String || v.Text == "null" || v.Kind == Array && len(v.Items) == 0
	return Value{Kind: Object}, empty
}

// Value reads one value, as ParseJSON does. When it fails, it returns the part that it understood.
func (s *Scanner) Value() (Value, bool) { return s.value(0) }

func (s *Scanner) value(depth int) (Value, bool) {
	s.Space()
	switch {
	case depth > maxDepth:
		return Value{}, false
	case s.Take("{"):
		return s.object(depth)
	case s.Take("["):
		return s.array(depth, "]")
	case s.Take("("):
		return s.array(depth, ")")
	case s.seesString():
		if text, ok := s.quoted(); ok {
			return Value{Kind: String, Text: text}, true
		}
		return Value{}, false
	}
	word := s.Word()
	switch word {
	case "True", "False":
		word = strings.ToLower(word)
	case "None":
		word = "null"
	}
	if !json.Valid([]byte(word)) {
		return Value{}, false
	}
	return Value{Kind: Literal, Text: word}, true
}

func (s *Scanner) object(depth int) (Value, bool) {
	v := Value{Kind: Object}
	for !s.Next("}") {
		s.Space()
		var key string
		var ok bool
		if s.seesString() {
			key, ok = s.quoted()
		} else {
			key = s.Word()
			ok = key != ""
		}
		if !ok || !s.Next(":") {
			return v, false
		}
		item, ok := s.value(depth + 1)
		v.Set(key, item)
		if !ok {
			return v, false
		}
		if !s.Next(",") {
			return v, s.Next("}")
		}
	}
	return v, true
}

func (s *Scanner) array(depth int, closer string) (Value, bool) {
	v := Value{Kind: Array}
	for !s.Next(closer) {
		item, ok := s.value(depth + 1)
		v.Items = append(v.Items, item)
		if !ok {
			return v, false
		}
		if !s.Next(",") {
			return v, s.Next(closer)
		}
	}
	return v, true
}

func (s *Scanner) seesString() bool { return s.Sees(`"`, `'`, `r"`, `r'`, `<|"|>`, "<escape>") }

func (s *Scanner) quoted() (string, bool) {
	for _, delimiter := range []string{`<|"|>`, "<escape>"} {
		if s.Take(delimiter) {
			return s.Until(delimiter)
		}
	}
	raw := s.Take("r")
	quote := s.Text[s.Pos : s.Pos+1]
	triple := strings.Repeat(quote, 3)
	if s.Sees(triple) {
		quote = triple
	}
	s.Pos += len(quote)
	var text []byte
	for {
		text = append(text, s.While(func(c byte) bool { return c != '\\' && c != quote[0] })...)
		switch {
		case s.End():
			return "", false
		case s.Take(quote):
			return strings.ToValidUTF8(string(text), "\uFFFD"), true
		case !s.Take(`\`):
			text = append(text, quote[0])
			s.Pos++
		case s.End():
			return "", false
		case raw:
			text = append(text, '\\', s.Text[s.Pos])
			s.Pos++
		default:
			text = s.unescape(text)
		}
	}
}

// unescape reads what follows a backslash. An unknown escape keeps its backslash, as in the regular expression \d.
func (s *Scanner) unescape(text []byte) []byte {
	i := strings.IndexByte(`"'\/nrtbf`, s.Peek())
	if i >= 0 {
		s.Pos++
		return append(text, "\"'\\/\n\r\t\b\f"[i])
	}
	r, ok := s.codeUnit("u")
	if !ok {
		return append(text, '\\')
	}
	start := s.Pos
	if utf16.IsSurrogate(r) {
		low, _ := s.codeUnit(`\u`)
		r = utf16.DecodeRune(r, low)
		if r == utf8.RuneError {
			s.Pos = start
		}
	}
	return utf8.AppendRune(text, r)
}

func (s *Scanner) codeUnit(prefix string) (rune, bool) {
	start := s.Pos
	if s.Take(prefix) {
		if s.Pos+4 > len(s.Text) {
			s.NeedsMore = true
		} else if n, err := strconv.ParseUint(s.Text[s.Pos:s.Pos+4], 16, 16); err == nil {
			s.Pos += 4
			return rune(n), true
		}
	}
	s.Pos = start
	return 0, false
}
