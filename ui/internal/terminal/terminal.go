// Package terminal owns the terminal's modes and paints frames on it.
//
// Bubble Tea's own renderer wakes 60 times a second for as long as it lives. This one writes only when a frame differs.
package terminal

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/term"
)

const (
	// Alternate screen, no cursor, no wrapping, bracketed paste, focus reports. Without wrapping, a terminal
	// that disagrees with us about an emoji's width spoils one line and not the whole screen.
	modesOn  = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h\x1b[?1004h"
	modesOff = mouseOff + "\x1b[?2026l\x1b[0m\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l"
	mouseOn  = "\x1b[?1000h\x1b[?1006h"
	mouseOff = "\x1b[?1000l\x1b[?1006l"
)

// Terminal is safe for use by several goroutines.
type Terminal struct {
	in, out *os.File

	mu    sync.Mutex
	saved *term.State // nil while the terminal is not ours
	mouse bool
	shown Frame
	stale bool // the screen may hold anything
}

// New checks that both files are terminals, and changes nothing yet.
func New(in, out *os.File, mouse bool) (*Terminal, error) {
	if !term.IsTerminal(in.Fd()) || !term.IsTerminal(out.Fd()) {
		return nil,
			errors.New("the screen needs a terminal for input and output; in a script, use `sandpiper run PROMPT`")
	}
	if os.Getenv("TERM") == "dumb" {
		return nil, errors.New("this terminal cannot draw a screen (TERM=dumb); use another, or `sandpiper run PROMPT`")
	}
	return &Terminal{in: in, out: out, mouse: mouse}, nil
}

// Size falls back to 80×24 on a terminal that does not know its own.
func (t *Terminal) Size() (width, height int) {
	width, height, err := term.GetSize(t.out.Fd())
	if err != nil || width <= 0 || height <= 0 {
		return 80, 24
	}
	return width, height
}

// Enter takes the terminal over.
func (t *Terminal) Enter() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	saved, err := term.MakeRaw(t.in.Fd())
	if err != nil {
		return fmt.Errorf("put the terminal in raw mode: %w", err)
	}
	t.saved, t.stale = saved, true
	t.write(modesOn)
	if t.mouse {
		t.write(mouseOn)
	}
	return nil
}

// Leave puts the terminal back as Enter found it. Until the next Enter nothing more is written.
func (t *Terminal) Leave() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.saved == nil {
		return
	}
	t.write(Eraser(t.shown.Image.Protocol) + modesOff)
	_ = term.Restore(t.in.Fd(), t.saved) // fails only when the terminal is gone
	t.saved = nil
}

// SetMouse switches between mouse reports and the terminal's own selection.
func (t *Terminal) SetMouse(on bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.mouse = on
	if on {
		t.write(mouseOn)
	} else {
		t.write(mouseOff)
	}
}

// Copy asks the terminal to put text on the clipboard, which works over SSH too.
func (t *Terminal) Copy(text string) {
	t.send("\x1b]52;c;" + base64.StdEncoding.EncodeToString([]byte(text)) + "\a")
}

// Bell rings the bell.
func (t *Terminal) Bell() { t.send("\a") }

// Notify asks for a desktop notification. The message must be our own text.
func (t *Terminal) Notify(message string) {
	if os.Getenv("VTE_VERSION") != "" || os.Getenv("TERM") == "foot" {
		t.send("\x1b]777;notify;Sandpiper;" + message + "\a")
		return
	}
	t.send("\x1b]9;Sandpiper: " + message + "\a")
}

func (t *Terminal) send(sequence string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.write(sequence)
}

// write ignores errors: a terminal that is gone ends the program through SIGHUP.
func (t *Terminal) write(s string) {
	if t.saved != nil {
		_, _ = io.WriteString(t.out, s)
	}
}

// Suspend stops the process group, as Ctrl+Z does outside raw mode, and returns once it goes on.
func Suspend() error {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	if err := syscall.Kill(0, syscall.SIGTSTP); err != nil {
		return err
	}
	select {
	case <-resumed:
	case <-time.After(time.Second): // with no shell above us the kernel discards the signal
	}
	return nil
}
