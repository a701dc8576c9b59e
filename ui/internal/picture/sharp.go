package picture

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"strings"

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

// Detect returns the protocol that setting names ("kitty", "iterm", "sixel"), or for "auto" and ""
// the one that the environment points to. It never talks to the terminal.
func Detect(setting string) Protocol {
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

// Sharp draws img at the cursor, within cols by rows cells. Call Erase when it should go.
func Sharp(w io.Writer, img image.Image, p Protocol, cols, rows int) error {
	if cols < 1 || rows < 1 || img.Bounds().Empty() {
		return errors.New("no room to draw the image; make the terminal larger")
	}
	cell := cellSize(w)
	size := fit(img, cols*cell.X, rows*cell.Y)
	out := new(bytes.Buffer)
	switch p {
	case Sixel:
		// Sixels come in bands of six, and a band that spills over would scroll the screen.
		writeSixel(out, scale(img, fit(img, cols*cell.X, max(rows*cell.Y/6*6, 1))))
	case Kitty, ITerm:
		// Encoded afresh: the terminal never sees the bytes of an untrusted file.
		var file bytes.Buffer
		encoder := png.Encoder{CompressionLevel: png.BestSpeed}
		if err := encoder.Encode(&file, scale(img, size)); err != nil {
			return fmt.Errorf("encode the image: %w", err)
		}
		data := base64.StdEncoding.EncodeToString(file.Bytes())
		cols, rows = (size.X+cell.X-1)/cell.X, (size.Y+cell.Y-1)/cell.Y
		if p == Kitty {
			writeKitty(out, data, cols, rows)
		} else {
			fmt.Fprintf(out, "\x1b]1337;File=inline=1;size=%d;width=%d;height=%d;preserveAspectRatio=1:%s\a", file.Len(), cols, rows, data)
		}
	default:
		return errors.New("this terminal has no known way to show images")
	}
	_, err := out.WriteTo(w)
	return err
}

// Erase removes what Sharp drew, where clearing the screen would not free it.
func Erase(w io.Writer, p Protocol) error {
	if p != Kitty {
		return nil
	}
	_, err := io.WriteString(w, "\x1b_Ga=d,d=A,q=2\x1b\\")
	return err
}

func writeKitty(w io.Writer, data string, cols, rows int) {
	const chunk = 4096
	keys := fmt.Sprintf("a=T,f=100,q=2,C=1,c=%d,r=%d,", cols, rows) // q=2: no answer, which would arrive as keys
	for ; len(data) > chunk; data, keys = data[chunk:], "" {
		fmt.Fprintf(w, "\x1b_G%sm=1;%s\x1b\\", keys, data[:chunk])
	}
	fmt.Fprintf(w, "\x1b_G%sm=0;%s\x1b\\", keys, data)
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
