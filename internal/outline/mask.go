package outline

import (
	"strings"
	"unicode/utf8"
)

// inString stands for each byte of a string after its first quote.
const inString = '\x01'

// mask returns text with comments turned to blanks and strings to inString. Every offset and line end stays.
func (l *language) mask(text string) string {
	code := []byte(text)
	fill := func(from, to int, with byte) {
		for i := from; i < to; i++ {
			if code[i] != '\n' {
				code[i] = with
			}
		}
	}
	// Each quote that is never closed costs a search. Without a limit, a file of them would take quadratic time.
	patience := 32 * len(text)
	for i := 0; i < len(text) && patience > 0; i++ {
		if c := text[i]; c != '#' && c != '/' && c != '-' && c != '"' && c != '\'' && c != '`' {
			continue
		}
		if n := l.commentLength(text, i); n > 0 {
			fill(i, i+n, ' ')
			i += n - 1
			continue
		}
		n := l.stringLength(text, i)
		if n <= 0 {
			patience += n
			continue
		}
		code[i] = '"'
		fill(i+1, i+n, inString)
		i += n - 1
	}
	return string(code)
}

// through returns the length of text up to the end of the first mark after skip bytes, or all of it.
func through(text string, skip int, mark string) int {
	at := strings.Index(text[skip:], mark)
	if at < 0 {
		return len(text)
	}
	return skip + at + len(mark)
}

func (l *language) commentLength(text string, at int) int {
	switch rest := text[at:]; {
	case l.block[0] != "" && strings.HasPrefix(rest, l.block[0]):
		return through(rest, len(l.block[0]), l.block[1])
	case l == likeShell && at > 0 && text[at-1] > ' ': // $# and ${name#prefix}
	case l.comment != "" && strings.HasPrefix(rest, l.comment):
		return through(rest, 0, "\n")
	}
	return 0
}

// stringLength returns the length of the literal at an offset, or 0 if none begins there. For one that never
// ends, such as an apostrophe in markup, it returns the negative of how far it looked. So do the functions below.
func (l *language) stringLength(text string, at int) int {
	before, rest, quote := text[:at], text[at:], text[at:at+1]
	isQuote := strings.Contains(l.quotes, quote)
	switch {
	case quote == "/" && l.script && expectsValue(before):
		return patternLength(rest)
	case quote == "'" && !isQuote:
		return characterLength(rest)
	case !isQuote:
		return 0
	case l.tripleQuotes && len(rest) >= 3 && rest[1] == rest[0] && rest[2] == rest[0]:
		return quotedLength(rest, rest[:3], true)
	case quote == "`" && l.script:
		return templateLength(rest)
	case quote == "`":
		return through(rest, 1, quote)
	case l == rust && strings.HasSuffix(strings.TrimRight(before, "#"), "r"):
		return through(rest, 1, quote+before[len(strings.TrimRight(before, "#")):])
	}
	return quotedLength(rest, quote, strings.Contains(l.longQuotes, quote))
}

func quotedLength(text, quote string, manyLines bool) int {
	for i := len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '\n' && !manyLines:
			return -i
		case text[i] == quote[0] && strings.HasPrefix(text[i:], quote):
			return i + len(quote)
		}
	}
	return -len(text)
}

// characterLength tells 'x' and '\n' from Rust's lifetimes.
func characterLength(text string) int {
	const longest = len(`'\u{10FFFF}'`)
	if strings.HasPrefix(text, `'\`) {
		return quotedLength(text[:min(len(text), longest)], "'", false)
	}
	_, size := utf8.DecodeRuneInString(text[1:])
	if strings.HasPrefix(text[1+size:], "'") {
		return size + 2
	}
	return 0
}

// templateLength follows the templates within a template's ${…}.
func templateLength(text string) int {
	open := []byte{'`'}
	for i := 1; i < len(text); i++ {
		inText := open[len(open)-1] == '`'
		switch c := text[i]; {
		case c == '\\':
			i++
		case inText && c == '`', !inText && c == '}':
			open = open[:len(open)-1]
			if len(open) == 0 {
				return i + 1
			}
		case c == '{' && (!inText || text[i-1] == '$'), c == '`':
			open = append(open, c)
		case !inText && (c == '"' || c == '\''):
			i += max(quotedLength(text[i:min(len(text), i+maxLineBytes)], text[i:i+1], false)-1, 0)
		}
	}
	return -len(text)
}

// expectsValue tells the slash of a regular expression from a division.
func expectsValue(before string) bool {
	before = strings.TrimRight(before, " \t\r\n")
	return before == "" || strings.Contains("(,=:[!&|?{;", before[len(before)-1:]) ||
		strings.HasSuffix(before, "return") || strings.HasSuffix(before, "=>")
}

func patternLength(text string) int {
	inClass := false
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\n':
			return -i
		case '\\':
			i++
		case '[', ']':
			inClass = text[i] == '['
		case '/':
			if !inClass {
				return i + 1
			}
		}
	}
	return -len(text)
}
