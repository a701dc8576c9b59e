package widget

import "strings"

const maxUndo = 500

// A gesture is a kind of edit. Neighbouring edits of one kind, other than single, are undone together.
type gesture int

const (
	single gesture = iota
	typing
	erasing
)

// An edit keeps only what changed, so undo costs little however long the text is.
type edit struct {
	at             int
	removed, added string
	cursor         int // before the edit
}

type buffer struct {
	text         string
	cursor       int
	done, undone []edit
	last         gesture
}

func (b *buffer) replace(from, to int, text string, g gesture) {
	e := edit{from, strings.Clone(b.text[from:to]), text, b.cursor}
	if e.removed == e.added {
		b.cursor = to
		return
	}
	b.text, b.cursor, b.undone = b.text[:from]+text+b.text[to:], from+len(text), nil
	if g == single || g != b.last || !b.done[len(b.done)-1].absorb(e) {
		if len(b.done) == maxUndo {
			b.done = b.done[:copy(b.done, b.done[1:])]
		}
		b.done = append(b.done, e)
	}
	b.last = g
}

// absorb makes next part of e, if it goes on with the same word or the same run of erasing.
func (e *edit) absorb(next edit) bool {
	switch {
	case next.added != "":
		if next.at != e.at+len(e.added) || strings.HasSuffix(e.added, " ") && next.added != " " {
			return false
		}
		e.added += next.added
	case next.at+len(next.removed) == e.at:
		e.at, e.removed = next.at, next.removed+e.removed
	case next.at == e.at:
		e.removed += next.removed
	default:
		return false
	}
	return true
}

func (b *buffer) undo() {
	if n := len(b.done) - 1; n >= 0 {
		e := b.done[n]
		b.text, b.cursor = b.text[:e.at]+e.removed+b.text[e.at+len(e.added):], e.cursor
		b.done, b.undone, b.last = b.done[:n], append(b.undone, e), single
	}
}

func (b *buffer) redo() {
	if n := len(b.undone) - 1; n >= 0 {
		e := b.undone[n]
		b.text, b.cursor = b.text[:e.at]+e.added+b.text[e.at+len(e.removed):], e.at+len(e.added)
		b.undone, b.done, b.last = b.undone[:n], append(b.done, e), single
	}
}

func (b *buffer) lineStart(at int) int {
	// Searching forwards is vectorised and backwards is not, which matters in a line of megabytes.
	for end := at; end > 0; end -= maxStretch {
		from := max(end-maxStretch, 0)
		if part := b.text[from:end]; strings.Contains(part, "\n") {
			return from + strings.LastIndexByte(part, '\n') + 1
		}
	}
	return 0
}

func (b *buffer) lineEnd(at int) int {
	if i := strings.IndexByte(b.text[at:], '\n'); i >= 0 {
		return at + i
	}
	return len(b.text)
}
