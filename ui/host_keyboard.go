package ui

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/widget"
)

const pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

const maxPasteBytes = 16 << 20

var errLargePaste = errors.New("the paste was left out, as it is larger than 16 MiB; save it in the workspace, " +
	"and attach it with @")

// keyboard filters the terminal's input, to work around two faults of Bubble Tea.
//
// It misses a focus report if more input follows in the same read, as the click that focused the window does.
// And it copies all of a paste again for every 256 bytes, so it gets an empty one, which keeps the paste's place
// among the keys, and Fill puts the text back.
type keyboard struct {
	*render.ThemeInput
	Post func(tea.Msg)

	pasting, tooLarge bool
	paste             []byte

	mu     sync.Mutex
	pastes []string
}

func (k *keyboard) Read(p []byte) (int, error) {
	room := len(p)
	if k.pasting {
		room -= len(pasteStart + pasteEnd)
	}
	n, err := k.ThemeInput.Read(p[:room])
	var out []byte
	for data := p[:n]; len(data) > 0; {
		if !k.pasting {
			var typed []byte
			typed, data, k.pasting = bytes.Cut(data, []byte(pasteStart))
			out = append(out, k.withoutFocus(typed)...)
			continue
		}
		data = k.collect(data)
		if !k.pasting {
			out = append(out, pasteStart+pasteEnd...)
		}
	}
	return copy(p, out), err
}

// collect adds to the paste, and returns what follows its end.
func (k *keyboard) collect(data []byte) (rest []byte) {
	from := max(len(k.paste)-len(pasteEnd), 0)
	k.paste = append(k.paste, data...)
	last, rest, ended := bytes.Cut(k.paste[from:], []byte(pasteEnd))
	size := from + len(last)
	if !ended {
		size -= len(pasteEnd) // its last bytes may be the start of its end
	}
	k.tooLarge = k.tooLarge || size > maxPasteBytes
	switch {
	case ended && k.tooLarge:
		k.Post(widget.Failure{Err: errLargePaste})
		k.finish("")
	case ended:
		k.finish(strings.ToValidUTF8(string(k.paste[:size]), ""))
	case k.tooLarge:
		// The rest is still read to its end, or it would arrive as keys.
		k.paste = slices.Clone(k.paste[max(size, 0):])
	}
	return rest
}

func (k *keyboard) finish(text string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.pastes = append(k.pastes, text)
	k.pasting, k.tooLarge, k.paste = false, false, nil
}

// Fill gives an empty paste its text, and returns any other message as it is.
func (k *keyboard) Fill(msg tea.Msg) tea.Msg {
	k.mu.Lock()
	defer k.mu.Unlock()
	key, _ := msg.(tea.KeyMsg)
	if !key.Paste || len(key.Runes) > 0 || len(k.pastes) == 0 {
		return msg
	}
	key.Runes, k.pastes = []rune(k.pastes[0]), slices.Delete(k.pastes, 0, 1)
	return key
}

func (k *keyboard) withoutFocus(typed []byte) []byte {
	const focus, blur = "\x1b[I", "\x1b[O"
	switch in, out := bytes.LastIndex(typed, []byte(focus)), bytes.LastIndex(typed, []byte(blur)); {
	case in > out:
		k.Post(tea.FocusMsg{})
	case out > in:
		k.Post(tea.BlurMsg{})
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(typed, []byte(focus), nil), []byte(blur), nil)
}
