package project

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"sandpiper/internal/textutil"
)

var (
	escapeCode = textutil.Pattern(`\x1b\[[0-9;?]*[A-Za-z]`)
	// openCode is the start of an escape code at the end of a text.
	openCode = textutil.Pattern(`\x1b(?:\[[0-9;?]{0,30})?$`)
)

// plain removes colours, which some runners print although they have no terminal.
func plain(text string) string { return escapeCode().ReplaceAllString(text, "") }

// liveWriter hands on one stream of the check, without colours.
type liveWriter struct {
	show func(string)
	held string
}

func (w *liveWriter) Write(data []byte) (int, error) {
	text := w.held + string(data)
	w.held = openCode().FindString(text)
	w.show(plain(strings.TrimSuffix(text, w.held)))
	return len(data), nil
}

// shorten keeps the start of a text, in whole lines or else in whole words. The text is redacted later, and half a
// secret would no longer look like one.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	const mark = " …"
	head := text[:limit-len(mark)]
	end := strings.LastIndexByte(head, '\n')
	if end < len(head)/2 {
		end = max(0, strings.LastIndexAny(head, " \t\n"))
	}
	return head[:end] + mark
}

// shortName puts a digest in the place of a long name's end, which may be all that tells it from another.
func shortName(name string) string {
	if len(name) <= maxTestNameBytes {
		return name
	}
	digest := sha256.Sum256([]byte(name))
	// The parameters of a test follow a bracket, often with no space.
	head := name[:maxTestNameBytes/2]
	return fmt.Sprintf("%s …%x", head[:max(0, strings.LastIndexAny(head, " \t\n["))], digest[:6])
}
