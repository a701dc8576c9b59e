package ui

import (
	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/session"
	"sandpiper/ui/internal/widget"
)

// controls is what a Session may offer for use while it works. None of it blocks.
type controls interface {
	Steer(text string) bool
	StopCall() bool
	SwitchReads() (approve string)
	RunsAtOnce(command string) bool
}

var _ controls = (*session.Session)(nil)

// noControls stands in for a Session that has none: all that is sent then waits for the turn's end.
type noControls struct{}

func (noControls) Steer(string) bool      { return false }
func (noControls) StopCall() bool         { return false }
func (noControls) SwitchReads() string    { return "" }
func (noControls) RunsAtOnce(string) bool { return false }

func controlsOf(s Session) controls {
	if c, ok := s.(controls); ok {
		return c
	}
	return noControls{}
}

func stopCall(ps *panes, _ string) tea.Msg {
	if !ps.controls.StopCall() {
		return widget.Flash("No call is running; esc stops the turn")
	}
	return nil
}

func switchReads(ps *panes, _ string) tea.Msg {
	return widget.Flash(map[string]string{
		"reads": "Reads now run without asking",
		"ask":   "Asking for every call that no rule covers",
	}[ps.controls.SwitchReads()])
}

// steer passes queued messages to the running turn. It stops at a command, on which later messages may depend.
func (ps *panes) steer() {
	ps.turn.Steer(func(s widget.Send) bool { return isMessage(s) && ps.controls.Steer(s.Text) })
}
