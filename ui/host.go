package ui

import (
	"context"
	"image"
	"io"
	"path/filepath"
	"strings"
	"sync/atomic"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/state"
	"sandpiper/ui/internal/terminal"
	"sandpiper/ui/internal/widget"
)

// host is the terminal and the desktop. Each method returns a command, so that Update does no I/O.
type host interface {
	Copy(text string) tea.Cmd
	Alert(message string) tea.Cmd
	Mouse(on bool) tea.Cmd
	Redraw() tea.Cmd
	Suspend() tea.Cmd
	Edit(widget.Edit) tea.Cmd
	Show(image.Image) tea.Cmd
	PastePicture() tea.Cmd
}

// pasteSafe removes escapes and controls, which could end a shell's bracketed paste and run what follows.
func pasteSafe(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\r' {
			return -1
		}
		return r
	}, ansi.Strip(text))
}

func failed(err error) tea.Msg {
	if err == nil {
		return nil
	}
	return widget.Failure{Err: err}
}

// realHost is the user's terminal and desktop.
type realHost struct {
	ctx    context.Context
	term   *terminal.Terminal
	post   func(tea.Msg)
	notify string
	// HandedOver is set while another program has the terminal.
	HandedOver atomic.Bool
}

// newHost takes notify as ui.Options has it.
func newHost(ctx context.Context, term *terminal.Terminal, post func(tea.Msg), notify string) *realHost {
	return &realHost{ctx: ctx, term: term, post: post, notify: notify}
}

func do(f func()) tea.Cmd {
	return func() tea.Msg { f(); return nil }
}

func (h *realHost) Copy(text string) tea.Cmd {
	return do(func() {
		h.term.Copy(text)
		terminal.CopyToClipboard(h.ctx, text)
	})
}

func (h *realHost) Alert(message string) tea.Cmd {
	return do(func() {
		if h.notify != "off" {
			h.term.Bell()
		}
		if h.notify != "off" && h.notify != "bell" {
			h.term.Notify(message)
		}
	})
}

func (h *realHost) Mouse(on bool) tea.Cmd { return do(func() { h.term.SetMouse(on) }) }

func (h *realHost) Redraw() tea.Cmd { return h.Resized }

func (h *realHost) Resized() tea.Msg {
	h.term.Invalidate()
	width, height := h.term.Size()
	return tea.WindowSizeMsg{Width: width, Height: height}
}

func (h *realHost) Show(img image.Image) tea.Cmd {
	return func() tea.Msg {
		return failed(terminal.ShowInViewer(h.ctx, img, picturesFolder()))
	}
}

// PastePicture saves the clipboard's picture, and puts its path in the draft.
func (h *realHost) PastePicture() tea.Cmd {
	return func() tea.Msg {
		path, err := terminal.SaveClipboardPicture(h.ctx, picturesFolder())
		if err != nil {
			return widget.Flash("Nothing pasted: " + err.Error())
		}
		return widget.Mention(path)
	}
}

func picturesFolder() string { return filepath.Join(state.CacheDir(), "images") }

func (h *realHost) Suspend() tea.Cmd {
	return tea.Exec(handOver{h, terminal.Suspend}, failed)
}

func (h *realHost) Edit(e widget.Edit) tea.Cmd {
	edit := func() (err error) {
		e.Text, err = terminal.OpenEditor(h.ctx, e.Text, e.Extension)
		return err
	}
	return tea.Exec(handOver{h, edit}, func(err error) tea.Msg {
		if err != nil {
			return failed(err)
		}
		return e.Done(e.Text)
	})
}

// handOver gives the terminal back for the time of a function. Bubble Tea stops reading keys while it runs.
type handOver struct {
	host *realHost
	use  func() error
}

func (o handOver) Run() error {
	o.host.HandedOver.Store(true)
	defer o.host.HandedOver.Store(false)
	o.host.term.Leave()
	err := o.use()
	if err := o.host.term.Enter(); err != nil {
		return err
	}
	// The size may have changed while signals went to the other program.
	o.host.post(o.host.Resized())
	return err
}

func (handOver) SetStdin(io.Reader)  {}
func (handOver) SetStdout(io.Writer) {}
func (handOver) SetStderr(io.Writer) {}
