package widget

import (
	"image"
	"time"

	tea "github.com/charmbracelet/bubbletea"
)

// This file says what a pane is, and what it may ask of the screen.
// A pane does no I/O: it returns a message or a command.

// Pane is a column of the screen.
type Pane interface {
	// View takes the size of the whole box, border included.
	View(width, height int, focused bool) Box
	Keys() KeySet
	Scroll(lines int)
	// Click takes a row within the border.
	Click(row int) tea.Msg
}

// WheelLines is how far one notch of the wheel scrolls.
const WheelLines = 3

// Clock is a pane's only source of time.
type Clock interface {
	Now() time.Time
	After(time.Duration, tea.Msg) tea.Cmd
}

type (
	// Flash answers a key, in the bar.
	Flash string
	// Failure is an error to show as a notice.
	Failure struct{ Err error }
	// Copy puts text on the clipboard; What names it for the user.
	Copy struct{ Text, What string }
	// Edit opens the user's editor, and answers with Done's message.
	Edit struct {
		Text, Extension string
		Done            func(string) tea.Msg
	}
	// Show opens a picture in the system's viewer.
	Show struct{ Image image.Image }
	// Find starts a search, upwards (-1) or downwards (1).
	Find struct {
		List      *List
		Direction int
	}
	// Mention attaches a file to the draft.
	Mention string
	// PastePicture attaches the clipboard's picture to the draft.
	PastePicture struct{}
	// PageMsg scrolls the conversation up (-1) or down (1).
	PageMsg int
	// Help opens the help page.
	Help struct{}
)

// ListKeys move through a list of messages or calls.
var ListKeys = KeyTable[*List]{
	{Keys: []string{"up", "down", "k", "j"}, Hint: "select", Help: "select, or scroll a long entry",
		Do: func(l *List, key string) tea.Msg {
			l.Step(Direction(key))
			return nil
		}},
	{Keys: []string{"pgup", "pgdown", "g", "G"}, Help: "by pages, to the start, to the end", Do: Scroll},
	{Keys: []string{"space", "home", "end"}, Do: Scroll},
}

// FindKeys start a search of such a list.
var FindKeys = KeyTable[*List]{
	{
		Keys: []string{"/"}, Hint: "search", Help: "search upwards",
		Do: func(l *List, _ string) tea.Msg { return Find{l, -1} },
	},
}

// Direction is -1 for the keys that go up, and 1 for the others.
func Direction(key string) int {
	switch key {
	case "up", "k", "ctrl+p", "ctrl+r", "shift+tab", "pgup", "ctrl+u":
		return -1
	}
	return 1
}

// Scroll moves a list's view as a key says.
func Scroll(l *List, key string) tea.Msg {
	switch key {
	case "pgup", "pgdown", "space":
		l.Page(Direction(key))
	case "home", "g":
		l.Home()
	case "end", "G":
		l.End()
	default:
		l.Scroll(Direction(key))
	}
	return nil
}
