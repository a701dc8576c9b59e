package render

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/creack/pty"
)

// read passes each chunk through an Input that has asked, and returns what each read gave.
func read(t *testing.T, chunks ...string) (keys []string, dark []bool) {
	t.Setenv("TERM", "xterm")
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	in := NewThemeInput(r, func(d bool) { dark = append(dark, d) })
	in.Ask(io.Discard)
	for _, chunk := range chunks {
		fmt.Fprint(w, chunk)
		buf := make([]byte, 256)
		n, _ := in.Read(buf)
		keys = append(keys, string(buf[:n]))
	}
	return keys, dark
}

func TestTheAnswerIsTakenOutWhereverItIsSplit(t *testing.T) {
	for answer, want := range map[string]bool{"\x1b]11;rgb:ffff/fafa/f0f0\x1b\\": false, "\x1b]11;rgb:1e/1e/2e\a": true} {
		for cut := 2; cut <= len(answer); cut++ {
			keys, dark := read(t, "a\x1b[A"+answer[:cut], answer[cut:]+"b")
			if strings.Join(keys, "") != "a\x1b[Ab" || !slices.Equal(dark, []bool{want}) {
				t.Errorf("%q cut at %d: keys %q, dark %v", answer, cut, keys, dark)
			}
		}
	}
}

func TestKeysPassWhenNoAnswerComes(t *testing.T) {
	keys, dark := read(t, "\x1b", "\x1b]", "x")
	if !slices.Equal(keys, []string{"\x1b", "", "\x1b]x"}) || dark != nil {
		t.Errorf("keys %q, dark %v", keys, dark)
	}
}

type listener struct {
	ask   func()
	heard string
}

func (l *listener) Init() tea.Cmd { return func() tea.Msg { l.ask(); return nil } }
func (l *listener) View() string  { return "" }
func (l *listener) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if key, ok := msg.(tea.KeyMsg); ok {
		if key.Type == tea.KeyEnter {
			return l, tea.Quit
		}
		l.heard += key.String()
	}
	return l, nil
}

func TestAProgramLearnsTheBackgroundAndLosesNoKey(t *testing.T) {
	t.Setenv("TERM", "xterm")
	terminal, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	defer tty.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	found := make(chan bool, 1)
	in := NewThemeInput(tty, func(dark bool) { found <- dark })
	l := &listener{ask: func() {
		in.Ask(tty)
		query := make([]byte, len(backgroundQuery))
		if _, err := io.ReadFull(terminal, query); err == nil && string(query) == backgroundQuery {
			fmt.Fprint(terminal, "he\x1b]11;rgb:ffff/ffff/ffff\x1b\\llo\r")
		}
	}}
	if _, err := tea.NewProgram(l, tea.WithInput(in), tea.WithOutput(io.Discard), tea.WithContext(ctx)).Run(); err != nil {
		t.Fatal(err)
	}
	if l.heard != "hello" || len(found) != 1 || <-found {
		t.Errorf("heard %q, and should have found a light background", l.heard)
	}
}
