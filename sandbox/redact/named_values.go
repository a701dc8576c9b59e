package redact

import (
	"slices"
	"strings"
)

const maxValue = 4 << 10

// settings finds values by the name that they are given: NAME=value, name: value, "name": "value".
func (s *scan) settings() {
	for _, word := range []string{"pass", "pwd", "secret", "token", "key", "credential"} {
		done := 0
		for start := range occurrences(s.lower, word) {
			if start < done {
				continue
			}
			start, done = s.backward(start, 80, isName), s.forward(start, 80, isName)
			name := s.text[start:done]
			kind, strictKind := secretKind(name, s.strict), secretKind(name, true)
			if kind != "" {
				done = s.setting(start, done, kind)
			} else if strictKind != "" {
				done = s.randomSetting(start, done, strictKind)
			}
		}
	}
}

// randomSetting is setting for a name such as token, which is as common in code as in config.
func (s *scan) randomSetting(start, end int, kind string) int {
	before := len(s.spans)
	read := s.setting(start, end, kind)
	if len(s.spans) > before && !isRandom(s.text[s.spans[before].start:s.spans[before].end]) {
		s.spans = s.spans[:before]
	}
	return read
}

// secretKind says what a setting of this name holds, or "" when it is no secret.
// Only the last word counts: DB_PASSWORD is one, and password_file is not.
func secretKind(name string, strict bool) string {
	plain := strings.ReplaceAll(strings.ReplaceAll(lowerASCII(name), "_", ""), "-", "")
	endsIn := func(words ...string) bool { return endsInAny(plain, words...) }
	switch {
	case endsIn("password", "passwd", "passphrase", "dbpass", "dbpwd", "mysqlpwd", "requirepass"),
		strings.HasSuffix(name, "_PASS"), name == "Pwd", strict && (name == "pwd" || name == "pass"):
		return "password"
	case endsIn("awssecretaccesskey"), name == "SecretAccessKey", name == "_authToken",
		strict && endsIn("secret", "token", "credential", "credentials", "apikey", "accesskey", "secretkey",
			"privatekey", "signingkey", "encryptionkey", "licensekey", "authkey", "accountkey", "masterkey"):
		return "secret"
	}
	return ""
}

// setting reads what follows the name at [start, end), and returns how far it read.
func (s *scan) setting(start, end int, kind string) int {
	name := s.text[start:end]
	if s.at(start-1) == '<' && s.at(end) == '>' {
		stop := s.forward(end+1, maxValue, func(c byte) bool { return !in(c, "<\r\n") })
		if strings.HasPrefix(s.text[stop:], "</"+name) && isLiteral(name, s.text[end+1:stop]) {
			s.add(end+1, stop, kind)
		}
		return stop
	}
	closed := s.forward(end, 3, func(c byte) bool { return in(c, `\"']`) })
	operator := s.forward(closed, 40, isBlank)
	after := s.forward(operator, 3, func(c byte) bool { return in(c, ":=>") })
	sign := s.text[operator:after]
	if !slices.Contains([]string{"=", ":", ":=", "=>"}, sign) {
		return end
	}
	value := s.forward(after, 40, isBlank)
	// A type may come first, as in password: str = "…".
	typed := s.forward(value, 20, isWord)
	if sign == ":" && typed > value && strings.HasPrefix(s.text[typed:], " = ") {
		value, sign = typed+len(" = "), ":="
	}
	if in(s.at(value), "bfru") && in(s.at(value+1), `"'`) {
		value++
	}
	// In "Password: " the quote ends a prompt; it opens no value.
	prompt := closed == end && s.insideQuotes(start, s.at(value))
	if from, to, ok := s.quoted(value); ok && !prompt {
		if isLiteral(name, s.text[from:to]) {
			s.add(from, to, kind)
		}
		return to
	}
	if digits := s.forward(value, 40, isDigit); closed > end && digits-value >= 4 && in(s.at(digits), "\x00\r\n ,}") {
		s.add(value, digits, kind)
		return digits
	}
	if closed > end && !s.strict || sign == ":=" || sign == "=>" {
		return end
	}
	return s.bare(start, end, value, kind)
}

func (s *scan) insideQuotes(i int, quote byte) bool {
	line := s.backward(i, 200, func(c byte) bool { return c != '\n' })
	return strings.Count(s.text[line:i], string(rune(quote)))%2 == 1
}

// quoted returns the inside of the string that starts at i and ends on its line. Its quotes may be escaped.
func (s *scan) quoted(i int) (from, to int, ok bool) {
	from = i + 1
	if s.at(i) == '\\' {
		from++
	}
	if !in(s.at(from-1), `"'`) {
		return 0, 0, false
	}
	for to = from; to < min(len(s.text), from+maxValue) && !in(s.text[to], "\r\n"); to++ {
		if strings.HasPrefix(s.text[to:], s.text[i:from]) {
			return from, to, true
		}
		if s.text[to] == '\\' && !in(s.at(to+1), "\r\n") {
			to++
		}
	}
	return 0, 0, false
}

// bare decides on a value without quotes, which is where config looks most like code.
func (s *scan) bare(start, end, from int, kind string) int {
	name, colon, noSpaces := s.text[start:end], s.at(end) == ':', s.at(end) == '=' && from == end+1
	// A query, a connection string or an option.
	listed := noSpaces && (in(s.at(start-1), "?&;") || name[0] == '-')
	to := s.forward(from, maxValue, func(c byte) bool {
		return c > ' ' && !in(c, "\"'`\\") && (!listed || !in(c, "&;"))
	})
	value, constant := s.text[from:to], !some(name, isLower)
	if s.strict && !noSpaces {
		value = strings.TrimRight(value, ",;)}")
	}
	if !isLiteral(name, value) || isKeyword(value) || !noSpaces && strings.HasPrefix(value, "0x") {
		return to
	}
	endsLine := in(s.at(s.forward(to, 40, isBlank)), "\x00\r\n#")
	indent := s.backward(start, 80, func(c byte) bool { return isBlank(c) || c == '-' })
	// Numbered and grepped lines start after a digit or a colon.
	startsLine := in(s.at(indent-1), "\x00\n") || isDigit(s.at(indent-1)) ||
		s.at(indent-1) == ':' && isDigit(s.at(indent-2))
	unindented := in(s.at(s.backward(start, 80, isDotted)-1), "\x00\n:")
	var secret bool
	switch {
	case noSpaces && constant:
		secret = !isExpression(value) ||
			!in(s.at(to), `"'`) && !namesPassword(value) && !in(value[len(value)-1], ",;(") &&
				!strings.HasSuffix(value, "()")
	case isExpression(value):
	case s.strict && colon && startsLine:
		rest := s.text[from:s.forward(from, maxValue, func(c byte) bool { return !in(c, "\r\n") })]
		value, _, _ = strings.Cut(rest, " #")
		value, secret = strings.TrimRight(value, " \t,;"), true
	case s.strict, listed:
		secret = true
	case isVariable(value):
		yaml := colon && startsLine && (constant || !isUpper(name[0]) && all(value, isLower) && name != "passwd")
		secret = endsLine && (yaml || noSpaces && unindented && !namesPassword(value))
	default:
		secret = noSpaces || endsLine && (startsLine || !colon || from > end+1)
	}
	if secret {
		s.add(from, from+len(value), kind)
	}
	return to
}

// namesPassword says whether a value reads like the name of a variable that holds one.
func namesPassword(value string) bool {
	lower := lowerASCII(value)
	return strings.Contains(lower, "pass") || strings.Contains(lower, "pw")
}

// isLiteral says whether a value may be a secret itself, rather than a template or a label for one.
func isLiteral(name, value string) bool {
	lower := lowerASCII(value)
	label := strings.Contains(lower, "password") &&
		(strings.Contains(value, " ") || !some(value, isDigit) && len(value) <= 9)
	hasLetters := some(value, func(c byte) bool { return isAlnum(c) || c >= 0x80 })
	return hasLetters && !label && value != name && !isTemplate(value)
}

// isTemplate says whether a value is to be filled in, or has been masked already.
func isTemplate(value string) bool {
	if strings.Trim(value, "*xX.") == "" || strings.HasPrefix(lowerASCII(value), "your") {
		return true
	}
	first, last := value[0], value[len(value)-1]
	variable := first == '$' && (all(value[1:], func(c byte) bool { return isWord(c) && !isLower(c) }) ||
		all(value[1:], func(c byte) bool { return isWord(c) && !isDigit(c) }))
	substitutes := strings.Contains(value, "${") || strings.Contains(value, "$(") || strings.Contains(value, "{{")
	isFormat := first == '%' &&
		(len(value) == 2 || strings.HasPrefix(value, "%(") || last == '%' || strings.HasSuffix(value, "%s"))
	return variable || substitutes || isFormat || first == '{' && last == '}' || first == '<' && last == '>'
}

var keywords = []string{
	"true", "false", "yes", "no", "on", "off", "none", "null", "nil", "undefined", "required", "optional", "0", "1",
	"str", "string", "bytes", "int", "bool", "boolean", "any", "number", "text", "object", "secretstr", "pass",
	"return", "break", "continue", "raise", "await", "new",
}

func isKeyword(value string) bool { return slices.Contains(keywords, lowerASCII(value)) }

// isExpression says whether a bare value reads as code: a call, a subscript, a member, or one item of several.
func isExpression(value string) bool {
	head := strings.TrimLeft(value, "*&!")
	rest := strings.TrimLeftFunc(head, func(r rune) bool { return r < 0x80 && isWord(byte(r)) })
	member := len(rest) > 1 && rest[0] == '.' && !isDigit(head[0]) && !isDigit(rest[1]) &&
		!some(head[:len(head)-len(rest)], isDigit)
	minified := strings.HasPrefix(rest, ",") && strings.Contains(rest, "=")
	return member || minified || rest != "" && in(rest[0], "([{<") || in(value[len(value)-1], ",;:)]}") ||
		head != value && isVariable(head)
}

// isVariable says whether a bare value could well be a name in code. Digits make it unlikely, except as in pw2.
func isVariable(value string) bool {
	stem := strings.TrimRight(lowerASCII(value), "0123456789")
	if len(value)-len(stem) == 1 && (len(stem) <= 3 || strings.Contains(stem, "pass")) {
		value = stem
	}
	return all(value, func(c byte) bool { return isWord(c) && !isDigit(c) })
}
