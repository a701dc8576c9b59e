package testkit

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
)

// Type sends text in one burst, as a very quick typist would.
func (t *Terminal) Type(text string) {
	t.test.Helper()
	t.send(text)
}

// Press sends keys one by one, named as Bubble Tea names them: "y", "enter", "esc", "shift+tab", "ctrl+c", "alt+enter".
func (t *Terminal) Press(keys ...string) {
	t.test.Helper()
	for _, key := range keys {
		sequence := encode(key)
		if sequence == "" {
			t.test.Fatalf("no such key: %q", key)
		}
		t.send(sequence)
	}
}

// Paste sends text as a terminal does: line ends become Enter, within brackets if the program asked for them.
func (t *Terminal) Paste(text string) {
	t.test.Helper()
	text = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text)
	if t.mode(ansi.ModeBracketedPaste) {
		text = ansi.BracketedPasteStart + text + ansi.BracketedPasteEnd
	}
	t.send(text)
}

// Focus gives or takes the window's focus.
func (t *Terminal) Focus(focused bool) {
	t.test.Helper()
	if t.mode(ansi.ModeFocusEvent) {
		t.send(map[bool]string{true: ansi.Focus, false: ansi.Blur}[focused])
	}
}

// Click clicks the left button on a cell, counted from 0.
func (t *Terminal) Click(col, row int) {
	t.test.Helper()
	t.mouse(0, col, row, 'M')
	t.mouse(0, col, row, 'm')
}

// Wheel turns the wheel over a cell: down for positive notches, up for negative ones.
func (t *Terminal) Wheel(col, row, notches int) {
	t.test.Helper()
	for range notches {
		t.mouse(65, col, row, 'M')
	}
	for range -notches {
		t.mouse(64, col, row, 'M')
	}
}

func (t *Terminal) mouse(button, col, row int, action byte) {
	t.test.Helper()
	t.mu.Lock()
	wanted := t.reportsMouse()
	t.mu.Unlock()
	if wanted {
		t.send(fmt.Sprintf("\x1b[<%d;%d;%d%c", button, col+1, row+1, action))
	}
}

func (t *Terminal) mode(mode ansi.Mode) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.modes[mode]
}

// send returns once the program has read the input, or plainly is not reading. Otherwise, on a busy machine,
// Esc and a following y would arrive together and be taken for Alt+y.
func (t *Terminal) send(input string) {
	t.test.Helper()
	if _, err := t.master.WriteString(input); err != nil {
		t.test.Fatalf("cannot type %q: %v:\n%s", input, err, t.Screen())
	}
	for deadline := time.Now().Add(5 * time.Second); t.running() && time.Now().Before(deadline); {
		unread := []unix.PollFd{{Fd: int32(t.slave.Fd()), Events: unix.POLLIN}}
		if _, err := unix.Poll(unread, 0); err == nil && unread[0].Revents&unix.POLLIN == 0 {
			return
		}
		time.Sleep(200 * time.Microsecond)
	}
}

// encode gives the bytes that xterm sends for a key, or "".
func encode(key string) string {
	if utf8.RuneCountInString(key) == 1 {
		return key
	}
	if sequence, ok := map[string]string{
		"enter": "\r", "esc": "\x1b", "tab": "\t", "shift+tab": "\x1b[Z", "space": " ", "backspace": "\x7f",
		"insert": "\x1b[2~", "delete": "\x1b[3~", "pgup": "\x1b[5~", "pgdown": "\x1b[6~",
		"f1": "\x1bOP", "f2": "\x1bOQ", "f3": "\x1bOR", "f4": "\x1bOS",
	}[key]; ok {
		return sequence
	}
	for name, final := range map[string]string{
		"up": "A", "down": "B", "right": "C", "left": "D", "home": "H", "end": "F",
	} {
		for modifier, code := range map[string]string{"": "", "shift+": "1;2", "alt+": "1;3", "ctrl+": "1;5"} {
			if key == modifier+name {
				return "\x1b[" + code + final
			}
		}
	}
	if letter, ok := strings.CutPrefix(key, "ctrl+"); ok && len(letter) == 1 && letter[0] >= '@' {
		return string(rune(letter[0] & 0x1f))
	}
	if rest, ok := strings.CutPrefix(key, "alt+"); ok && encode(rest) != "" {
		return "\x1b" + encode(rest)
	}
	return ""
}
