package ui

import (
	"bytes"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/ui/internal/theme"
)

// keyboard is the terminal's input, less its reports of focus. Bubble Tea knows such a report only when nothing
// follows it in the same read, and the click that focuses a window does.
type keyboard struct {
	*theme.Input
	post func(tea.Msg)
}

func (k keyboard) Read(p []byte) (int, error) {
	n, err := k.Input.Read(p)
	for from := 0; ; {
		i := bytes.Index(p[from:n], []byte("\x1b["))
		if from += i; i < 0 || from+2 >= n {
			return n, err
		}
		switch p[from+2] {
		case 'I':
			k.post(tea.FocusMsg{})
		case 'O':
			k.post(tea.BlurMsg{})
		default:
			from += 2
			continue
		}
		n = from + copy(p[from:], p[from+3:n])
	}
}
