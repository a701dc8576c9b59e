// Package edit changes the text of a file and leaves the rest as it was: line endings, BOM, encoding and final newline.
package edit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"sandpiper/internal/workspace/charset"
)

// ErrNoChange is returned for an edit that would leave the file as it is.
var ErrNoChange = errors.New("nothing changed: old and new come to the same text; put the changed text in new")

// Decode returns a file's text as UTF-8, with no BOM and with "\n" for every line ending.
// For a binary file ok is false.
func Decode(file []byte) (text string, ok bool) {
	text, _, ok = charset.Decode(file)
	return strings.ToValidUTF8(parse(text).text, "\ufffd"), ok
}

// Form names what Decode hides of a file: "UTF-8", "Latin-1 with CRLF line ends".
func Form(file []byte) string {
	raw, encoding, ok := charset.Decode(file)
	if !ok {
		return "binary"
	}
	form := encoding.String()
	if !utf8.ValidString(raw) {
		form += " and stray bytes"
	}
	switch endings := parse(raw).endings; {
	case slices.Contains(endings, "\r"):
		form += " with CR line ends"
	case slices.Contains(endings, "\r\n") && slices.Contains(endings, "\n"):
		form += " with mixed line ends"
	case slices.Contains(endings, "\r\n"):
		form += " with CRLF line ends"
	}
	return form
}

// Replace puts new in the one place where old is. If old is nowhere exactly, it may differ
// in trailing blanks and by a uniform indentation, which new then gets too.
func Replace(file []byte, old, new string) ([]byte, error) {
	raw, encoding, ok := charset.Decode(file)
	if !ok {
		return nil, errors.New("this is a binary file; change it with python")
	}
	doc := parse(raw)
	old, new = doc.adopt(old), doc.adopt(new)
	switch {
	case old == "" && doc.text != "":
		return nil, errors.New("old is empty; quote the text to replace, or use write_file for the whole file")
	case old == new:
		return nil, ErrNoChange
	}
	at, err := find(doc.text, old, new)
	if err != nil {
		return nil, err
	}
	edited, err := encoding.Encode(doc.render(at.keepingFinalNewline(doc.text)))
	if err != nil {
		return nil, fmt.Errorf("%w; write that character as an escape, or convert the file with python", err)
	}
	if bytes.Equal(edited, file) {
		return nil, ErrNoChange
	}
	return edited, nil
}

// Rewrite returns content in the form of the file that it replaces. If the file is empty or binary,
// that is content itself. If the file's encoding cannot hold content, the result is UTF-8.
func Rewrite(file []byte, content string) []byte {
	raw, encoding, ok := charset.Decode(file)
	if !ok || len(file) == 0 {
		return []byte(content)
	}
	if doc := parse(raw); len(doc.endings) > 0 {
		content = doc.render(doc.adopt(content))
	}
	if encoded, err := encoding.Encode(strings.TrimPrefix(content, "\ufeff")); err == nil {
		return encoded
	}
	return []byte(content)
}

// document is text with its line endings set aside.
type document struct {
	text    string   // every line ending is "\n"
	endings []string // what each really was
}

func parse(raw string) document {
	// A lone CR ends a line only in a file that has no other kind; elsewhere it is content.
	if !strings.Contains(raw, "\n") {
		return document{strings.ReplaceAll(raw, "\r", "\n"), slices.Repeat([]string{"\r"}, strings.Count(raw, "\r"))}
	}
	doc := document{text: strings.ReplaceAll(raw, "\r\n", "\n")}
	for line := range strings.Lines(raw) {
		if strings.HasSuffix(line, "\r\n") {
			doc.endings = append(doc.endings, "\r\n")
		} else if strings.HasSuffix(line, "\n") {
			doc.endings = append(doc.endings, "\n")
		}
	}
	return doc
}

// adopt gives the model's text the form of d.text.
func (d document) adopt(text string) string {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	if len(d.endings) > 0 && d.endings[0] == "\r" {
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return text
}

// render gives text, an edited d.text, real line endings. A line that is still there keeps its own,
// and a new one takes that of the line whose place it has, so a file with mixed endings shows no false changes.
func (d document) render(text string) string {
	if len(d.endings) == 0 {
		return text
	}
	if !slices.ContainsFunc(d.endings, func(e string) bool { return e != d.endings[0] }) {
		return strings.ReplaceAll(text, "\n", d.endings[0])
	}
	before, after := strings.SplitAfter(d.text, "\n"), strings.SplitAfter(text, "\n")
	head, tail := 0, 0
	for head < min(len(before), len(after)) && before[head] == after[head] {
		head++
	}
	for head+tail < min(len(before), len(after)) && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	between := map[string][]int{}
	for i := head; i < len(before)-tail; i++ {
		between[before[i]] = append(between[before[i]], i)
	}
	var out strings.Builder
	for i, line := range after {
		source := max(0, min(i, len(before)-tail-1))
		if i >= len(after)-tail {
			source = i + len(before) - len(after)
		} else if same := between[line]; i >= head && len(same) > 0 {
			source, between[line] = same[0], same[1:]
		}
		body, ended := strings.CutSuffix(line, "\n")
		out.WriteString(body)
		if ended {
			out.WriteString(d.endings[min(source, len(d.endings)-1)])
		}
	}
	return out.String()
}
