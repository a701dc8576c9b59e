package ui

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/ui/internal/render"
)

// readAll reads as Bubble Tea does, and returns what that would have seen.
func readAll(t testing.TB, input string) (k *keyboard, text string, posted []tea.Msg) {
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(input), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	k = &keyboard{ThemeInput: render.NewThemeInput(file, nil), Post: func(msg tea.Msg) { posted = append(posted, msg) }}
	var seen []byte
	for buffer := make([]byte, 256); err == nil; {
		var n int
		n, err = k.Read(buffer)
		seen = append(seen, buffer[:n]...)
	}
	return k, string(seen), posted
}

func TestAPasteNeverReachesBubbleTeaWhereverItsEndFalls(t *testing.T) {
	after := strings.Repeat("b", 300)
	for size := range 520 {
		text := strings.Repeat("x", size) + "語\x1b[I"
		k, seen, posted := readAll(t, "a"+pasteStart+text+pasteEnd+after)
		filled := k.Fill(tea.KeyMsg{Paste: true}).(tea.KeyMsg)
		if seen != "a"+pasteStart+pasteEnd+after || string(filled.Runes) != text || posted != nil {
			t.Fatalf("with %d bytes, Bubble Tea saw %q and the paste is %q", size, seen, string(filled.Runes))
		}
	}
}

func TestAPasteOverTheLimitIsRefusedAndNeverBecomesKeys(t *testing.T) {
	for size, kept := range map[int]int{maxPasteBytes: maxPasteBytes, maxPasteBytes + 1: 0, maxPasteBytes + 1000: 0} {
		k, seen, posted := readAll(t, pasteStart+strings.Repeat("y", size)+pasteEnd+"a"+pasteStart+"next"+pasteEnd)
		if seen != pasteStart+pasteEnd+"a"+pasteStart+pasteEnd || len(k.pastes[0]) != kept || k.pastes[1] != "next" || (posted == nil) != (kept > 0) {
			t.Errorf("with %d bytes, Bubble Tea saw %.40q, %d were kept, and %v was posted", size, seen, len(k.pastes[0]), posted)
		}
	}
}
