package terminal

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/png"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/iterm2"
	"github.com/charmbracelet/x/ansi/kitty"
	"github.com/charmbracelet/x/ansi/sixel"
	"golang.org/x/sys/unix"
)

// Protocol is a way to send a terminal real pixels.
type Protocol int

// The protocols.
const (
	None Protocol = iota
	Kitty
	ITerm
	Sixel
)

// DetectProtocol returns the protocol that setting names ("kitty", "iterm", "sixel"), or for "auto" and ""
// the one that the environment points to. It never talks to the terminal.
func DetectProtocol(setting string) Protocol {
	switch strings.ToLower(setting) {
	case "kitty":
		return Kitty
	case "iterm", "iterm2":
		return ITerm
	case "sixel":
		return Sixel
	case "", "auto":
	default:
		return None
	}
	term, program := os.Getenv("TERM"), os.Getenv("TERM_PROGRAM")
	is := func(name string) bool { return strings.Contains(term, name) || strings.EqualFold(program, name) }
	switch {
	case is("tmux"), is("screen"), os.Getenv("TMUX") != "", os.Getenv("ZELLIJ") != "":
		return None // a multiplexer inherits the outer terminal's variables, but not its pictures
	case is("kitty"), is("ghostty"):
		return Kitty
	case is("iTerm.app"), is("wezterm"), is("mintty"), os.Getenv("LC_TERMINAL") == "iTerm2":
		return ITerm
	case is("foot"), is("mlterm"), is("contour"), is("sixel"), os.Getenv("KONSOLE_VERSION") >= "220400":
		return Sixel
	}
	return None
}

// SharpPicture draws img at the cursor, within cols by rows cells. Write Eraser when it should go.
// The picture is encoded afresh: the terminal never sees the bytes of an untrusted file.
func SharpPicture(w io.Writer, img image.Image, p Protocol, cols, rows int) error {
	if cols < 1 || rows < 1 || img.Bounds().Empty() {
		return errors.New("no room to draw the image; make the terminal larger")
	}
	cell := cellSize(w)
	height := rows * cell.Y
	if p == Sixel { // sixels come in bands of six, and a band that spills over would scroll the screen
		height = max(height/6*6, 1)
	}
	size := fit(img, cols*cell.X, height)
	img, cols, rows = scale(img, size), (size.X+cell.X-1)/cell.X, (size.Y+cell.Y-1)/cell.Y
	var data bytes.Buffer
	var sequence string
	var err error
	switch p {
	case Kitty:
		return kitty.EncodeGraphics(w, img, &kitty.Options{
			Action: kitty.TransmitAndPut, Transmission: kitty.Direct, Format: kitty.PNG, Chunk: true,
			Quite: noAnswer, DoNotMoveCursor: true, Columns: cols, Rows: rows,
		})
	case ITerm:
		err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&data, img)
		sequence = ansi.ITerm2(iterm2.File{
			Inline: true, Size: int64(data.Len()), Width: iterm2.Cells(cols), Height: iterm2.Cells(rows),
			Content: base64.StdEncoding.AppendEncode(nil, data.Bytes()),
		})
	case Sixel:
		err = new(sixel.Encoder).Encode(&data, img)
		sequence = ansi.SixelGraphics(0, 1, 0, data.Bytes())
	default:
		return errors.New("this terminal has no known way to show images")
	}
	if err == nil {
		_, err = io.WriteString(w, sequence)
	}
	return err
}

// noAnswer keeps Kitty quiet, since its answer would arrive as keys.
const noAnswer = 2

// Eraser removes what SharpPicture drew, where clearing the screen would not free it.
func Eraser(p Protocol) string {
	if p != Kitty {
		return ""
	}
	options := kitty.Options{Action: kitty.Delete, DeleteResources: true, Quite: noAnswer}
	return ansi.KittyGraphics(nil, options.Options()...)
}

// cellSize returns a cell's size in pixels, or a small usual one if the terminal does not say.
func cellSize(w io.Writer) image.Point {
	if f, ok := w.(interface{ Fd() uintptr }); ok {
		s, err := unix.IoctlGetWinsize(int(f.Fd()), unix.TIOCGWINSZ)
		if err == nil && s.Col > 0 && s.Row > 0 && s.Xpixel >= s.Col && s.Ypixel >= s.Row {
			return image.Pt(int(s.Xpixel/s.Col), int(s.Ypixel/s.Row))
		}
	}
	return image.Pt(8, 16)
}
