package render

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
)

const (
	backgroundQuery = "\x1b]11;?\x1b\\"
	replyStart      = "\x1b]11;"
	maxReply        = 48
)

// ThemeInput is a terminal's input, without its answer about the background colour. It lets a screen learn
// the background without waiting: nothing depends on an answer, and every key passes through in order.
//
// Give it to tea.WithInput and call Ask from the model's first command. A child started with
// tea.ExecProcess must have its Stdin set to the real file, or it would get a pipe.
type ThemeInput struct {
	*os.File
	found func(dark bool)
	asked atomic.Bool
	held  []byte // the start of an answer whose end has not arrived
}

// NewThemeInput wraps a terminal. found is called from the goroutine that reads, so it may call Program.Send.
func NewThemeInput(terminal *os.File, found func(dark bool)) *ThemeInput {
	return &ThemeInput{File: terminal, found: found}
}

// Ask sends the query. The terminal must be in raw mode already, or it would echo the answer.
func (in *ThemeInput) Ask(terminal io.Writer) {
	if os.Getenv("TERM") == "linux" { // the console takes this for the start of a palette change
		return
	}
	in.asked.Store(true)
	_, _ = io.WriteString(terminal, backgroundQuery) // without an answer the guessed theme stays
}

// Read reads from the terminal once, so it returns no bytes when only an answer came.
func (in *ThemeInput) Read(p []byte) (int, error) {
	n := copy(p, in.held)
	in.held = in.held[n:]
	if n == len(p) {
		return n, nil
	}
	read, err := in.File.Read(p[n:])
	n += read
	if !in.asked.Load() {
		return n, err
	}
	for from := 0; ; {
		// A lone ESC is never held back: it is the key that stops a turn.
		i := bytes.Index(p[from:n], []byte(replyStart[:2]))
		if i < 0 {
			return n, err
		}
		from += i
		colour, size, partial := parseReply(string(p[from:n]))
		if partial && err == nil {
			in.held = bytes.Clone(p[from:n])
			return from, nil
		}
		if size > 0 {
			in.asked.Store(false)
			if dark, ok := isDark(colour); ok {
				in.found(dark)
			}
			return from + copy(p[from:], p[from+size:n]), err
		}
		from++
	}
}

// parseReply returns the answer that s starts with and its length, or whether more bytes could make one.
func parseReply(s string) (colour string, size int, partial bool) {
	body, ok := strings.CutPrefix(s, replyStart)
	if !ok {
		return "", 0, strings.HasPrefix(replyStart, s)
	}
	rest := strings.TrimLeft(body, "0123456789abcdefABCDEFrg:/")
	for _, end := range []string{"\a", "\x1b\\"} {
		if strings.HasPrefix(rest, end) {
			return body[:len(body)-len(rest)], len(s) - len(rest) + len(end), false
		}
	}
	return "", 0, (rest == "" || rest == "\x1b") && len(s) < maxReply
}

// isDark reads "rgb:RRRR/GGGG/BBBB", with one to four digits a channel.
func isDark(colour string) (dark, ok bool) {
	_, colour, _ = strings.Cut(colour, ":")
	channels := strings.Split(colour, "/")
	if len(channels) < 3 {
		return false, false
	}
	luma := 0.0
	for i, weight := range []float64{0.299, 0.587, 0.114} {
		value, err := strconv.ParseUint(channels[i], 16, 16)
		if err != nil || len(channels[i]) > 4 {
			return false, false
		}
		luma += weight * float64(value) / float64(int(1)<<(4*len(channels[i]))-1)
	}
	return luma < 0.5, true
}
