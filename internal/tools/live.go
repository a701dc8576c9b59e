package tools

import (
	"strings"
	"unicode/utf8"
)

// liveBytes bounds the output of one stream that is shown as it comes; the result still has the tail.
const liveBytes = 4 << 20

// TextWriter turns a stream of bytes into valid text, holding back a character that is split between writes.
type TextWriter struct {
	Show func(string)
	// Limit, unless it is 0, is how many bytes are shown before a notice takes the place of the rest.
	Limit int

	partial []byte
	written int
}

func (w *TextWriter) full() bool { return w.Limit > 0 && w.written > w.Limit }

func (w *TextWriter) Write(p []byte) (int, error) {
	if w.full() {
		return len(p), nil
	}
	data := append(w.partial, p...)
	whole := len(data)
	for i := whole - 1; i >= max(0, whole-utf8.UTFMax); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				whole = i
			}
			break
		}
	}
	text := strings.ToValidUTF8(string(data[:whole]), "\uFFFD")
	w.partial = append([]byte(nil), data[whole:]...)
	w.written += len(p)
	if w.full() {
		text += "\n[too much output to show as it comes; its end follows when the call is over]\n"
	}
	if text != "" {
		w.Show(text)
	}
	return len(p), nil
}
