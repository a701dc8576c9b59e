package widget

import (
	"strings"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/textutil"
)

// Update applies a key, and reports whether it was the editor's. It leaves alone Esc, keys that it
// has no use for, Ctrl+D with no text, and, unless it edits code, plain Enter and Tab.
func (c *Editor) Update(key tea.KeyMsg) (handled bool) {
	goal := c.goal
	c.goal = -1
	switch {
	case key.Paste:
		c.Insert(string(key.Runes))
		return true
	case key.Type == tea.KeySpace && !key.Alt:
		c.replace(c.cursor, c.cursor, " ", typing)
		return true
	case key.Type == tea.KeyRunes && !key.Alt: // before names: the letters "up", typed fast, are no arrow
		c.replace(c.cursor, c.cursor, string(key.Runes), typing)
		return true
	}
	switch name := key.String(); name {
	case "up", "ctrl+p":
		return c.moveRow(-1, goal) || c.recall(-1)
	case "down", "ctrl+n":
		return c.moveRow(1, goal) || c.recall(1)
	default:
		return c.move(name) || c.change(name)
	}
}

func (c *Editor) move(key string) bool {
	switch key {
	case "left", "ctrl+b":
		c.cursor = c.before(c.cursor)
	case "right", "ctrl+f":
		c.cursor = c.after(c.cursor)
	case "alt+b", "alt+left", "ctrl+left":
		c.cursor = c.wordBefore(inWord)
	case "alt+f", "alt+right", "ctrl+right":
		c.cursor = c.wordAfter()
	case "home", "ctrl+a":
		c.cursor = c.lineStart(c.cursor)
	case "end", "ctrl+e":
		c.cursor = c.lineEnd(c.cursor)
	case "ctrl+home", "alt+<":
		c.cursor = 0
	case "ctrl+end", "alt+>":
		c.cursor = len(c.text)
	default:
		return false
	}
	return true
}

func (c *Editor) change(key string) bool {
	at := c.cursor
	if !c.code && (key == "enter" || key == "tab") || key == "ctrl+d" && c.text == "" {
		return false
	}
	switch key {
	case "enter", "ctrl+j", "alt+enter":
		c.replace(at, at, "\n", single)
	case "tab":
		c.replace(at, at, indentation(c.text), typing)
	case "backspace", "ctrl+h":
		c.replace(c.before(at), at, "", erasing)
	case "delete", "ctrl+d":
		c.replace(at, c.after(at), "", erasing)
	case "ctrl+w":
		c.kill(c.wordBefore(func(r rune) bool { return !unicode.IsSpace(r) }), at)
	case "alt+backspace", "alt+ctrl+h":
		c.kill(c.wordBefore(inWord), at)
	case "alt+d", "alt+delete":
		c.kill(at, c.wordAfter())
	case "ctrl+u":
		c.kill(min(c.lineStart(at), c.before(at)), at)
	case "ctrl+k":
		c.kill(at, max(c.lineEnd(at), c.after(at)))
	case "ctrl+y":
		c.replace(at, at, c.killed, single)
	case "ctrl+t":
		c.transpose()
	case "ctrl+_", "alt+z":
		c.undo()
	case "alt+y", "alt+Z":
		c.redo()
	default:
		return false
	}
	return true
}

// indentation follows the text's own habit.
func indentation(text string) string {
	if strings.HasPrefix(text, "\t") || strings.Contains(text, "\n\t") {
		return "\t"
	}
	return strings.Repeat(" ", textutil.TabWidth)
}

func (c *Editor) kill(from, to int) {
	if from < to {
		c.killed = strings.Clone(c.text[from:to])
		c.replace(from, to, "", single)
	}
}

func (c *Editor) transpose() {
	middle := c.cursor
	if middle == c.lineEnd(middle) {
		middle = c.before(middle)
	}
	if from, to := c.before(middle), c.after(middle); from < middle {
		c.replace(from, to, c.text[middle:to]+c.text[from:middle], single)
	}
}

func inWord(r rune) bool { return r == '_' || unicode.In(r, unicode.L, unicode.N, unicode.M) }

func (c *Editor) wordBefore(in func(rune) bool) int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(c.text[:c.cursor], func(r rune) bool { return !in(r) }), in))
}

func (c *Editor) wordAfter() int {
	rest := strings.TrimLeftFunc(c.text[c.cursor:], func(r rune) bool { return !inWord(r) })
	return len(c.text) - len(strings.TrimLeftFunc(rest, inWord))
}

// moveRow moves to the row above or below as drawn, and reports whether there is one.
func (c *Editor) moveRow(step, goal int) bool {
	rows, at := c.rowsAround(1)
	if at+step < 0 || at+step >= len(rows) {
		return false
	}
	if goal < 0 {
		goal = 0
		for _, cell := range rows[at] {
			if cell.end <= c.cursor {
				goal += cell.width
			}
		}
	}
	column := 0
	for _, cell := range rows[at+step] {
		if column > goal {
			break
		}
		c.cursor, column = cell.start, column+cell.width
	}
	c.goal = goal
	return true
}
