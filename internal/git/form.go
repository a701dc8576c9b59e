package git

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// verb is the word before a file in the form: take, whole or skip.
type verb string

const (
	take  verb = "take"
	whole verb = "whole"
	skip  verb = "skip"
)

const (
	divider = "# ---- The message is above this line ----"
	legend  = `# A new name after "branch" starts that branch.
# take: what the conversation changed in the file
# whole: the file as it is, with your own edits
# skip, or no line: leave it out`
)

// form is a commit as the text that the user edits.
type form struct {
	message, branch string
	lines           []line
}

type line struct {
	verb verb
	path string
}

func (f form) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n%s\nbranch %s\n", f.message, divider, quoteName(f.branch))
	for _, l := range f.lines {
		fmt.Fprintf(&text, "%s %s\n", l.verb, quoteName(l.path))
	}
	return text.String() + "\n" + legend + "\n"
}

// quoteName quotes a name that would not come back from an editor as it is.
func quoteName(name string) string {
	if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name || strings.TrimSpace(name) != name {
		return quoted
	}
	return name
}

// parseForm goes by the last divider, so that a message cannot choose files.
func parseForm(text string) (f form, err error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	at := strings.LastIndex("\n"+text, "\n"+divider)
	if at < 0 {
		return f, fmt.Errorf("keep the line %q between the message and the files", divider)
	}
	f.message, err = cleanMessage(text[:at])
	if err != nil {
		return f, err
	}
	for row := range strings.Lines(text[at:]) {
		words := strings.Fields(row)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		name := strings.TrimSpace(strings.TrimSpace(row)[len(words[0]):])
		if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
			name = unquoted
		}
		switch v := verb(words[0]); {
		case v == "branch":
			f.branch = name
		case (v == take || v == whole || v == skip) && name != "":
			f.lines = append(f.lines, line{v, name})
		default:
			return f, fmt.Errorf("%q is not understood; write take, whole or skip and a file, or branch and a name",
				strings.TrimSpace(row))
		}
	}
	return f, nil
}

// cleanMessage tidies white space as git does. Lines that start with # stay.
func cleanMessage(text string) (string, error) {
	var lines []string
	for row := range strings.Lines(strings.TrimSpace(text)) {
		row = strings.TrimRight(row, " \t\r\n")
		if row != "" || lines[len(lines)-1] != "" {
			lines = append(lines, row)
		}
	}
	switch {
	case len(lines) == 0:
		return "", errors.New("the message is empty; say what the commit does")
	case strings.Contains(text, "\x00") || !utf8.ValidString(text):
		return "", errors.New("the message is not UTF-8 text; write it again")
	}
	return strings.Join(lines, "\n"), nil
}
