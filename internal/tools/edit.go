package tools

import (
	"bytes"
	"cmp"
	"errors"
	"strings"
	"unicode/utf8"

	"sandpiper/internal/textutil"
)

// ErrNoChange is returned for an edit that would leave the file as it is.
var ErrNoChange = errors.New("nothing changed: old and new come to the same text; put the changed text in new")

// DecodeForEdit returns a file's text with no BOM and with "\n" for every line ending.
// It keeps bytes that are not UTF-8.
// For a binary file ok is false.
func DecodeForEdit(file []byte) (text string, ok bool) {
	text, ok = textutil.DecodeRaw(file)
	return parseText(text).text, ok
}

// FileForm names what DecodeForEdit hides of a file: "UTF-8", "UTF-16LE with CRLF line ends".
func FileForm(file []byte) string {
	raw, ok := textutil.DecodeRaw(file)
	if !ok {
		return "binary"
	}
	form := textutil.Encoding(file)
	switch doc := parseText(raw); {
	case doc.crlf != nil:
		form += " with mixed line ends"
	case doc.ending == "\r":
		form += " with CR line ends"
	case doc.ending == "\r\n":
		form += " with CRLF line ends"
	}
	return form
}

// ReplaceText puts new in the one place where old is or, with all, in every place, and counts them. If old is
// nowhere exactly, it may differ in trailing blanks and by a uniform indentation, which new then gets too.
func ReplaceText(file []byte, old, new string, all bool) (edited []byte, places int, err error) {
	raw, ok := textutil.DecodeRaw(file)
	if !ok {
		return nil, 0, errors.New("this is a binary file; change it with a script")
	}
	doc := parseText(raw)
	old, new = doc.adopt(old), doc.adopt(new)
	foreign := !utf8.ValidString(raw)
	switch {
	case old == "" && doc.text != "":
		return nil, 0, errors.New("old is empty; quote the text to replace, or use write_file for the whole file")
	case old == new:
		return nil, 0, ErrNoChange
	case foreign && strings.ContainsFunc(old+new, func(r rune) bool { return r >= utf8.RuneSelf }):
		return nil, 0, errors.New("the file is not UTF-8, so old and new can hold only ASCII; " +
			"quote a shorter piece, or convert the file with iconv first")
	case textutil.Encoding(file) != "UTF-8" && !bytes.Equal(textutil.Encode(file, raw), file):
		return nil, 0, errors.New("the file is damaged UTF-16, and an edit would change other bytes too; " +
			"change it with a script")
	}
	found, err := find(doc.text, old, new, all)
	if err != nil {
		return nil, 0, err
	}
	var out strings.Builder
	at := 0
	for s := range found {
		if s.from < at {
			continue // it overlaps the place before
		}
		// In Shift-JIS, GBK and Big5, a character's second byte can look like a letter.
		if foreign && s.from > 0 && doc.text[s.from-1] >= utf8.RuneSelf && doc.text[s.from] >= '@' {
			return nil, 0, errors.New("the file is not UTF-8, and old may start inside one of its characters; " +
				"start old further on")
		}
		out.WriteString(doc.text[at:s.from])
		out.WriteString(s.with)
		at, places = s.to, places+1
		if out.Len() > len(raw)+maxGrowth {
			return nil, 0, errors.New("this edit would add over 16 MB to the file; " +
				"quote a longer old, which matches fewer places")
		}
	}
	out.WriteString(doc.text[at:])
	edited = textutil.Encode(file, doc.render(keepFinalNewline(doc.text, out.String())))
	if bytes.Equal(edited, file) {
		return nil, 0, ErrNoChange
	}
	return edited, places, nil
}

const maxGrowth = 16 << 20

// RewriteText returns content in the form of the file that it replaces.
// If the file is empty or binary, that is content itself.
func RewriteText(file []byte, content string) []byte {
	raw, ok := textutil.DecodeRaw(file)
	if !ok || len(file) == 0 {
		return []byte(content)
	}
	if doc := parseText(raw); doc.ending != "" {
		content = doc.render(doc.adopt(content))
	}
	return textutil.Encode(file, strings.TrimPrefix(content, "\ufeff"))
}

// document is text with its line endings set aside.
type document struct {
	text   string // every line ending is "\n"
	ending string // what they really were; empty if there are none
	crlf   []bool // where they are mixed, which of them were "\r\n"
}

func parseText(raw string) document {
	lf, crlf := strings.Count(raw, "\n"), strings.Count(raw, "\r\n")
	doc := document{text: strings.ReplaceAll(raw, "\r\n", "\n"), ending: "\n"}
	switch {
	case lf == 0 && strings.Contains(raw, "\r"): // a lone CR ends a line only in a file that has no other kind
		return document{text: strings.ReplaceAll(raw, "\r", "\n"), ending: "\r"}
	case lf == 0:
		doc.ending = ""
	case crlf == lf:
		doc.ending = "\r\n"
	case crlf > 0:
		for line := range strings.Lines(raw) {
			doc.crlf = append(doc.crlf, strings.HasSuffix(line, "\r\n"))
		}
		doc.crlf = doc.crlf[:lf]
	}
	return doc
}

// adopt gives the model's text the form of d.text.
func (d document) adopt(text string) string {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	if d.ending == "\r" {
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return text
}

// render gives text, an edited d.text, real line endings. A line that is still there keeps its own,
// and a new one takes that of the line whose place it has, so a file with mixed endings shows no false changes.
func (d document) render(text string) string {
	if d.crlf == nil {
		return strings.ReplaceAll(text, "\n", cmp.Or(d.ending, "\n"))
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
		same := between[line]
		if i >= len(after)-tail {
			source = i + len(before) - len(after)
		} else if i >= head && len(same) > 0 {
			source, between[line] = same[0], same[1:]
		}
		body, ended := strings.CutSuffix(line, "\n")
		out.WriteString(body)
		if ended && d.crlf[min(source, len(d.crlf)-1)] {
			out.WriteByte('\r')
		}
		if ended {
			out.WriteByte('\n')
		}
	}
	return out.String()
}
