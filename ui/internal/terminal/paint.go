package terminal

import (
	"bytes"
	"fmt"
	"image"
)

// Frame is the whole screen. Each line is self-contained in colour, and holds no other escape sequence.
type Frame struct {
	Lines []string
	Width int
	Image Image
	// Cursor is where the hidden cursor rests. Input methods open their windows there.
	Cursor image.Point
}

// Image is a picture laid over blank lines of a frame. The zero value is none.
type Image struct {
	Picture          image.Image
	Protocol         Protocol
	X, Y, Cols, Rows int
}

// canvas collects a frame. Through Fd, SharpPicture learns the size of the terminal's cells.
type canvas struct {
	bytes.Buffer
	fd uintptr
}

func (c *canvas) Fd() uintptr { return c.fd }

// Invalidate makes the next Paint write every line.
func (t *Terminal) Invalidate() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stale = true
}

// Paint writes the lines that differ from those on the screen, and nothing at all when none does.
func (t *Terminal) Paint(f Frame) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.saved == nil {
		return
	}
	b := canvas{fd: t.out.Fd()}
	all := t.stale || f.Width != t.shown.Width || len(f.Lines) != len(t.shown.Lines) || f.Image != t.shown.Image
	if all {
		b.WriteString(Eraser(t.shown.Image.Protocol) + "\x1b[0m\x1b[2J")
	}
	for y, line := range f.Lines {
		if all || line != t.shown.Lines[y] {
			fmt.Fprintf(&b, "\x1b[%d;1H\x1b[2K%s", y+1, line)
		}
	}
	if i := f.Image; all && i.Picture != nil {
		fmt.Fprintf(&b, "\x1b[%d;%dH", i.Y+1, i.X+1)
		if err := SharpPicture(&b, i.Picture, i.Protocol, i.Cols, i.Rows); err != nil {
			b.WriteString("The image could not be drawn.")
		}
	}
	if b.Len() > 0 || f.Cursor != t.shown.Cursor {
		fmt.Fprintf(&b, "\x1b[%d;%dH", f.Cursor.Y+1, f.Cursor.X+1)
	}
	t.shown, t.stale = f, false
	if b.Len() > 0 {
		// Synchronised output: terminals that know it show the frame whole.
		t.write("\x1b[?2026h" + b.String() + "\x1b[?2026l")
	}
}
