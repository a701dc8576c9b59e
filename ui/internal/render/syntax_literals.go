package render

import (
	"strings"
	"time"
	"unicode"

	"github.com/alecthomas/chroma/v2"
)

// literals are the marks that open and close a string or comment of several lines.
var literals = [][2]string{{`"""`, `"""`}, {"'''", "'''"}, {"`", "`"}, {"/*", "*/"}, {"<!--", "-->"}}

// insideLiteral guesses whether lines of code end within a string or comment of several lines.
func insideLiteral(lines []string) bool {
	code := strings.Join(lines, "\n")
	for _, marks := range literals {
		open, end := marks[0], marks[1]
		if open == end && strings.Count(code, open)%2 == 1 ||
			open != end && strings.LastIndex(code, open) > strings.LastIndex(code, end) {
			return true
		}
	}
	return false
}

// colourExcerpt colours lines from the middle of a file, which may start inside a string or comment. A diff does not
// say whether they do, so both readings are lexed, and the one that makes more sense as code is taken.
func (r *Renderer) colourExcerpt(lines []string, language string, left *time.Duration) []spans {
	best, score := r.lex(lines, language, left)
	for _, marks := range literals {
		if !mayClose(lines, marks) {
			continue
		}
		other, otherScore := r.lex(append([]string{marks[0] + "x"}, lines...), language, left)
		if otherScore > score && isLiteral(other[0]) {
			best, score = other[1:], otherScore
		}
	}
	return best
}

func isLiteral(line spans) bool { return line[0].ink != "" && len(line.merged()) == 1 }

// mayClose reports whether the first closing mark among the lines could end something that began before them.
func mayClose(lines []string, marks [2]string) bool {
	for _, line := range lines {
		before, after, found := strings.Cut(line, marks[1])
		switch {
		case strings.Contains(before, marks[0]):
			return false
		case found:
			return !strings.Contains(after, marks[1]) && strings.IndexFunc(after, unicode.IsLetter) != 0
		}
	}
	return false
}

// A codeScore says how much tokens look like code. Prose that is lexed as code has names in a row, and errors.
type codeScore struct {
	points    int
	afterName bool
}

func (s *codeScore) add(token chroma.Token) {
	kind := token.Type.Category()
	switch {
	case token.Type == chroma.Error, kind == chroma.Name && s.afterName:
		s.points -= 2
	case kind == chroma.Keyword, kind == chroma.Operator, kind == chroma.Punctuation:
		s.points++
	}
	if strings.Trim(token.Value, " \t") != "" {
		s.afterName = kind == chroma.Name
	}
}
