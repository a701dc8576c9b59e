package git

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"sandpiper/internal/textutil"
)

// The style is read from the latest styleSubjects of the log, if it has at least minSubjects.
const styleSubjects, minSubjects = 30, 2

var (
	// prefix is a type or an area before the words: "fix(parser)!: ", "net/http: ".
	prefix = textutil.Pattern(`^[\w./-]+(\([^)]*\))?!?: `)
	// conventional is the prefix of Conventional Commits.
	conventional = textutil.Pattern(`^(?i:build|chore|ci|docs|feat|fix|perf|refactor|revert|style|` +
		`test)(\([^)]*\))?!?: `)
)

// style is what most subjects of a log have in common. A small model ignores examples, so this much is enforced.
// The zero value changes nothing.
type style struct {
	typed, unprefixed bool
	lower, upper      bool
	period, noPeriod  bool
}

func styleOf(subjects []string) style {
	most := func(has func(subject string) bool) bool {
		n := 0
		for _, subject := range subjects {
			if has(subject) {
				n++
			}
		}
		return len(subjects) >= minSubjects && 3*n >= 2*len(subjects)
	}
	initial := func(subject string) rune {
		r, _ := utf8.DecodeRuneInString(subject[len(prefix().FindString(subject)):])
		return r
	}
	return style{
		typed:      most(conventional().MatchString),
		unprefixed: most(func(s string) bool { return !prefix().MatchString(s) }),
		lower:      most(func(s string) bool { return unicode.IsLower(initial(s)) }),
		upper:      most(func(s string) bool { return unicode.IsUpper(initial(s)) }),
		period:     most(func(s string) bool { return strings.HasSuffix(s, ".") }),
		noPeriod:   most(func(s string) bool { return !strings.HasSuffix(s, ".") }),
	}
}

// apply gives a message's subject the style.
func (s style) apply(message string) string {
	subject, _, _ := strings.Cut(message, "\n")
	lead := prefix().FindString(subject)
	words, body := subject[len(lead):], message[len(subject):]
	verb, _, _ := strings.Cut(words, " ")
	switch {
	case s.typed && lead == "":
		lead = typeOf(verb) + ": "
	case s.unprefixed && conventional().MatchString(lead):
		lead = ""
	}
	initial, size := utf8.DecodeRuneInString(verb)
	// A name such as README or parse_args keeps its case.
	isWord := verb != "" && !strings.ContainsFunc(verb[size:], func(r rune) bool { return !unicode.IsLower(r) })
	switch {
	case isWord && s.lower:
		words = string(unicode.ToLower(initial)) + words[size:]
	case isWord && s.upper:
		words = string(unicode.ToUpper(initial)) + words[size:]
	}
	if s.period || s.noPeriod {
		words = strings.TrimSuffix(words, ".")
	}
	if s.period {
		words += "."
	}
	return lead + words + body
}

// typeOf picks a type of Conventional Commits for a subject that starts with this verb.
func typeOf(verb string) string {
	switch strings.ToLower(verb) {
	case "fix", "correct", "handle", "prevent", "avoid":
		return "fix"
	case "add", "support", "implement", "allow", "accept":
		return "feat"
	case "refactor", "rename", "move", "extract", "simplify":
		return "refactor"
	case "document":
		return "docs"
	}
	return "chore"
}
