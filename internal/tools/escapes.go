package tools

import (
	"encoding/json"
	"strings"
)

// The notes for text in which a backslash and an n stand where line breaks were meant.
const (
	breaksRepaired    = `repaired: \n read as line breaks`
	suspectBreaksNote = `this is one line, with a backslash and an n in it; if line breaks were meant, send real ones`
)

// unescapeBreaks turns \n outside strings into line breaks, in text that has no real one, and counts them.
// An escape inside a string is kept. comment is what starts a comment, in which quotes mean nothing.
func unescapeBreaks(text, comment string) (string, int) {
	if strings.Contains(strings.TrimSpace(text), "\n") || !strings.Contains(text, `\n`) {
		return text, 0
	}
	var out strings.Builder
	var quote string
	breaks, commented := 0, false
	for rest := text; rest != ""; {
		size, with := 1, ""
		switch {
		case rest[0] == '\\' && len(rest) > 1:
			size = 2
			switch c := rest[1]; {
			case quote != "":
			case c == '"' && !commented: // the whole text was escaped once more
				var inner string
				if json.Unmarshal([]byte(`"`+strings.TrimSpace(text)+`"`), &inner) == nil {
					return inner, strings.Count(inner, "\n")
				}
			case commented && strings.ContainsAny(text[len(text)-len(rest)-1:][:1], " '\"`"):
			// The comment is about the escape.
			case c == 'n':
				with, breaks, commented = "\n", breaks+1, false
			case c == 'r' && strings.HasPrefix(rest[2:], `\n`):
				with = "\r"
			case c == 't' && !commented:
				with = "\t"
			}
		case commented:
		case quote != "" && strings.HasPrefix(rest, quote):
			size, quote = len(quote), ""
		case quote != "":
		case strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, `'''`):
			size, quote = 3, rest[:3]
		case strings.ContainsAny(rest[:1], "'\"`"):
			quote = rest[:1]
		default:
			commented = strings.HasPrefix(rest, comment)
		}
		if with == "" {
			with = rest[:size]
		}
		out.WriteString(with)
		rest = rest[size:]
	}
	return out.String(), breaks
}

// repairLineBreaks repairs an argument in a language where \n outside a string is surely a mistake, and returns the
// note for the card.
func repairLineBreaks(s *Set, args arguments, name, comment string) (notes []string) {
	text, breaks := unescapeBreaks(args.text(name), comment)
	if breaks == 0 || s.Exact {
		return nil
	}
	args[name] = text
	return []string{breaksRepaired}
}
