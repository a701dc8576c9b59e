package widget

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"sandpiper/ui/internal/render"
)

// This file edits the text of drafts, fields and the code of a waiting call.
//
// It holds text exactly, tabs and controls included, and does work only around the cursor, so a
// draft of megabytes stays quick.

// Editor is a multi-line editor.
type Editor struct {
	theme       *render.Theme
	code        bool
	placeholder string

	*buffer
	killed string

	history history

	width int // of the text in the last view, which up and down move by
	top   int // offset of the first row in view
	goal  int // the column that up and down aim for, or -1
}

// NewEditor returns an empty editor for messages.
func NewEditor(t *render.Theme) *Editor {
	return &Editor{theme: t, buffer: &buffer{}, width: 80, goal: -1}
}

// NewCodeEditor returns an editor for code: it numbers its lines, takes Enter and Tab, and has no history.
// The cursor starts at the end of the text.
func NewCodeEditor(t *render.Theme, text string) *Editor {
	c := NewEditor(t)
	c.code, c.text, c.cursor = true, text, len(text)
	return c
}

// SetPlaceholder sets the hint that shows while there is no text.
func (c *Editor) SetPlaceholder(hint string) { c.placeholder = hint }

// Value returns the text.
func (c *Editor) Value() string { return c.text }

// Empty reports whether there is no text at all.
func (c *Editor) Empty() bool { return c.text == "" }

// SetValue replaces the text, as one step that can be undone.
func (c *Editor) SetValue(text string) { c.replace(0, len(c.text), text, single) }

// Insert puts text at the cursor as a paste does, with every kind of line end made a newline.
func (c *Editor) Insert(text string) {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	c.replace(c.cursor, c.cursor, text, single)
}

// Word returns the text between the last blank and the cursor.
func (c *Editor) Word() string { return c.text[c.wordStart():c.cursor] }

// ReplaceWord replaces what Word returns.
func (c *Editor) ReplaceWord(text string) { c.replace(c.wordStart(), c.cursor, text, single) }

func (c *Editor) wordStart() int {
	return len(strings.TrimRightFunc(c.text[:c.cursor], func(r rune) bool { return !unicode.IsSpace(r) }))
}

// Take returns the text, adds it to the history and clears it. If the text came from the history,
// the draft that it stood in for is added first, so that it is not lost.
func (c *Editor) Take() string {
	text := c.text
	if !c.code {
		c.history.add(c.buffer)
	}
	c.buffer = &buffer{}
	return text
}

// SetHistory replaces the history, oldest first. The draft is kept.
func (c *Editor) SetHistory(entries []string) {
	c.buffer = cmp.Or(c.history.draft(), c.buffer)
	c.history = history{entries: slices.Clone(entries), place: len(entries)}
}

// recall moves through the history, and reports whether there was anywhere to go.
func (c *Editor) recall(step int) bool {
	if c.code {
		return false
	}
	next := c.history.step(c.buffer, step)
	if next == nil {
		return false
	}
	c.buffer = next
	c.cursor, c.goal = len(c.text), -1
	return true
}
