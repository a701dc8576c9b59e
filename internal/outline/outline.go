// Package outline finds the definitions in source code of any common language. Parse reads a whole file, whose name
// tells its language. Split and Definitions go by keywords and indentation alone, and so also suit a fragment.
package outline

import (
	"regexp"
	"strings"

	"sandpiper/internal/textutil"
)

// Piece is a statement with all that is indented below it. Lines count from 0.
type Piece struct {
	// Name is set for a function, class or type.
	Name string
	// Start is the first of its decorators and comments, Head its own first line, Body the first
	// line after a heading that may span several, and End the line after its last.
	Start, Head, Body, End int
}

var definitions = []func() *regexp.Regexp{
	textutil.Pattern(`^(?:(?:export|default|pub(?:\(\w+\))?|async|unsafe|const|` +
		`public|private|protected|static|final|abstract|local)\s+)*` +
		`(?:def|class|fn|fun|func(?:\s*\([^)]*\))?|function\*?|` +
		`struct|enum|trait|interface|type|module|impl)\s+([\pL_$][\pL\d_$]*)`),
	textutil.Pattern(`^(?:export\s+)?(?:const|let|var)\s+([\w$]+)\s*=\s*(?:async\s*)?` +
		`(?:function\b|(?:\(.*\)|[\w$]+)[^=]*=>)`),
	// C, Java and the methods of JavaScript have no keyword.
	textutil.Pattern(`^(?:[\w<>\[\],:]+[\s*&]+)*([\w$~]+)\s*\([^;"'=]*\)[\w\s,:<>\[\]]*(?:\{.*)?$`),
}

var notNames = textutil.Pattern(`^(?:if|elif|else|for|while|switch|catch|with|` +
	`return|assert|except|match|case|raise|await|new|yield|print)\b`)

// Name returns what a line defines, if it begins a definition. next is the line after it.
func Name(line, next string) string {
	line = strings.TrimSpace(line)
	for i, pattern := range definitions {
		if i == 2 && (notNames().MatchString(line) || !strings.Contains(line, "{") && strings.TrimSpace(next) != "{") {
			break // a call
		}
		if match := pattern().FindStringSubmatch(line); match != nil {
			return match[1]
		}
	}
	return ""
}

// Indent is the blanks that a line starts with.
func Indent(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

var (
	// continuesStatement matches a line that belongs to the statement above it, though it is not indented.
	continuesStatement = textutil.Pattern(`^(?:[)\]}{]|end\b|(?:else|elif|except|finally)\b)`)
	leadsIn            = textutil.Pattern(`^(?:@|//|/?\*|#(?:$|[^a-z]))`)
)

// Split cuts lines[from:to] into the statements at its outermost level. Blank lines between them belong to none.
func Split(lines []string, from, to int) (pieces []Piece) {
	depth, lead, quote := -1, -1, ""
	for i := from; i < to; i++ {
		text, inString := strings.TrimSpace(lines[i]), quote != ""
		quote = openString(quote, text)
		last := len(pieces) - 1
		switch indent := len(Indent(lines[i])); {
		case text == "" && !inString:
			lead = -1
		case !inString && indent < depth && continuesStatement().MatchString(text): // it closes what holds these lines
		case last >= 0 && (inString || indent > depth && lead < 0 || continuesStatement().MatchString(text)):
			pieces[last].End = i + 1
		case leadsIn().MatchString(text):
			if lead < 0 {
				lead = i
			}
		case last >= 0 && indent > depth: // after a comment in the margin
			pieces[last].End, lead = i+1, -1
		default:
			piece := Piece{
				Name: Name(text, lines[min(i+1, to-1)]), Start: i, Head: i, Body: bodyOf(lines, i, to), End: i + 1,
			}
			if lead >= 0 {
				piece.Start = lead
			}
			pieces, depth, lead = append(pieces, piece), indent, -1
		}
	}
	for i := range pieces {
		pieces[i].Body = min(pieces[i].Body, pieces[i].End)
	}
	return pieces
}

// maxHeadingLines keeps a bracket that never closes from making the search quadratic.
const maxHeadingLines = 40

func bodyOf(lines []string, head, to int) int {
	open := 0
	for i := head; i < min(to, head+maxHeadingLines); i++ {
		open += strings.Count(lines[i], "(") - strings.Count(lines[i], ")")
		if open <= 0 {
			return i + 1
		}
	}
	return head + 1
}

// openString returns the quotes of the many-lined string that is still open after a line.
func openString(quote, line string) string {
	if quote != "" {
		if strings.Count(line, quote)%2 == 1 {
			return ""
		}
		return quote
	}
	for _, quote := range []string{`"""`, `'''`, "`"} {
		if strings.Count(line, quote)%2 == 1 && !leadsIn().MatchString(line) &&
			(quote != "`" || !strings.ContainsAny(line, `"'#`)) {
			return quote
		}
	}
	return ""
}

// Definitions lists the functions, classes and types of lines[from:to], each before those within it.
func Definitions(lines []string, from, to int) (found []Piece) {
	for _, piece := range Split(lines, from, to) {
		if piece.Name != "" {
			found = append(append(found, piece), Definitions(lines, piece.Body, piece.End)...)
		}
	}
	return found
}
