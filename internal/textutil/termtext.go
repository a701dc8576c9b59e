package textutil

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// This file makes untrusted text safe to print in a terminal.
//
// SafeText, Reveal and SafeLine return valid UTF-8 with no control character other than a newline.
// What would have been invisible is written as a mark: ‹ESC›, ‹U+202E›, ‹0xFF›.

// TabWidth is the distance between tab stops in code and drafts.
const TabWidth = 4

// Programs that print tables with tabs count on a terminal's own stops.
const outputTabWidth = 8

type rules struct {
	tab     int  // distance between stops; 0 marks tabs and newlines instead
	lenient bool // drop colour codes, take CRLF as a line end, keep odd blanks and scripts' joiners
}

// SafeText is for prose and output. It drops colour codes, turns CRLF into LF, expands tabs, and marks
// controls, bidi and zero-width characters. Emoji sequences and scripts that need joiners stay whole.
func SafeText(s string) string { return rewrite(s, rules{tab: outputTabWidth, lenient: true}) }

// Reveal is for text that the user must judge. It drops nothing: every control, escape, bidi,
// zero-width and odd blank character is marked. It keeps newlines and emoji, and expands tabs.
func Reveal(s string) string { return rewrite(s, rules{tab: TabWidth}) }

// SafeLine is Reveal on one line, for file names and titles: newlines and tabs are marked too.
func SafeLine(s string) string { return rewrite(s, rules{}) }

// HiddenMarks calls f with each part of s that Reveal marks, in order: its byte range and its mark.
func HiddenMarks(s string, f func(start, end int, mark string)) {
	scan(s, rules{tab: TabWidth}, func(start, end int, mark string) {
		if s[start] != '\t' {
			f(start, end, mark)
		}
	})
}

func rewrite(s string, r rules) string {
	var out strings.Builder
	done, column := 0, 0
	write := func(text string) {
		out.WriteString(text)
		if i := strings.LastIndexByte(text, '\n'); i >= 0 {
			column, text = 0, text[i+1:]
		}
		column += ansi.StringWidth(text)
	}
	scan(s, r, func(start, end int, mark string) {
		write(s[done:start])
		if s[start] == '\t' && r.tab > 0 {
			mark = strings.Repeat(" ", r.tab-column%r.tab)
		}
		write(mark)
		done = end
	})
	if done == 0 {
		return s
	}
	out.WriteString(s[done:])
	return out.String()
}

// scan reports each range of s that cannot be printed as it is, with what replaces it.
func scan(s string, r rules, replace func(start, end int, with string)) {
	var prev rune // the last rune printed as it is on this line, or 0
	stacked := 0
	for i := 0; i < len(s); {
		c := s[i]
		if c >= ' ' && c < 0x7f {
			prev, stacked = rune(c), 0
			i++
			continue
		}
		if r.lenient {
			n := sgrLen(s[i:])
			if strings.HasPrefix(s[i:], "\r\n") {
				n = 1
			}
			if n > 0 {
				replace(i, i+n, "")
				i += n
				continue
			}
		}
		if n := flagLen(s[i:]); n > 0 {
			prev = 0
			i += n
			continue
		}
		char, size := utf8.DecodeRuneInString(s[i:])
		next, _ := utf8.DecodeRuneInString(s[i+size:])
		if !combines(char) {
			stacked = 0
		} else {
			stacked++
		}
		switch {
		case char == '\n' && r.tab > 0:
			char = 0
		case char == utf8.RuneError && size == 1:
			replace(i, i+1, byteMark(c))
			char = 0
		case stacked > maxStacked, hidden(prev, char, next, r.lenient):
			replace(i, i+size, runeMark(char))
			char = 0
		}
		prev = char
		i += size
	}
}

// Collapse reduces each line that was redrawn with carriage returns, such as a progress bar, to its
// last state. Its result still needs SafeText.
func Collapse(s string) string {
	if !strings.Contains(s, "\r") {
		return s
	}
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		if !strings.Contains(line, "\r") {
			continue
		}
		lines[i] = ""
		for state := range strings.SplitSeq(line, "\r") {
			for _, erase := range []string{"\x1b[K", "\x1b[0K", "\x1b[2K"} {
				state = strings.ReplaceAll(state, erase, "")
			}
			if state != "" {
				lines[i] = state
			}
		}
	}
	return strings.Join(lines, "\n")
}

// OnlyColour is the last guard after rendering. It lets SGR sequences and newlines through, and
// marks every other control, bidi override and invalid byte.
func OnlyColour(s string) string {
	var out strings.Builder
	done := 0
	for i := 0; i < len(s); {
		if c := s[i]; c >= ' ' && c < 0x7f || c == '\n' {
			i++
			continue
		}
		if n := sgrLen(s[i:]); n > 0 {
			i += n
			continue
		}
		char, size := utf8.DecodeRuneInString(s[i:])
		mark := ""
		if char == utf8.RuneError && size == 1 {
			mark = byteMark(s[i])
		} else if control(char) {
			mark = runeMark(char)
		}
		if mark != "" {
			out.WriteString(s[done:i])
			out.WriteString(mark)
			done = i + size
		}
		i += size
	}
	if done == 0 {
		return s
	}
	return out.String() + s[done:]
}

// sgrLen returns the length of the colour sequence that s starts with, or 0.
func sgrLen(s string) int {
	if !strings.HasPrefix(s, "\x1b[") {
		return 0
	}
	for i := 2; i < min(len(s), 128); i++ {
		if c := s[i]; c == 'm' {
			return i + 1
		} else if c < '0' || c > ';' {
			break
		}
	}
	return 0
}
