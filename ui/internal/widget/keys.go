package widget

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
)

// KeyBinding is one row of a pane's table. With neither Do nor Sends it only tells of a key that is handled elsewhere.
type KeyBinding[T any] struct {
	// Keys are Bubble Tea's names.
	Keys []string
	// Hint is for the bar, and Help for the help page. Either may be empty.
	Hint, Help string
	When       func(T) bool
	// Do may return a message, which is routed before the next key; a tea.Cmd among them is run.
	Do    func(state T, key string) tea.Msg
	Sends tea.Msg
}

// KeyTable lists bindings, the most useful first: the bar shows as many as fit.
type KeyTable[T any] []KeyBinding[T]

// RunKey turns a method into a key handler that returns no message.
func RunKey[T any](f func(T)) func(T, string) tea.Msg {
	return func(state T, _ string) tea.Msg { f(state); return nil }
}

// KeyHint is a key and what it does.
type KeyHint struct{ Key, Does string }

// Key is a binding that applies now.
type Key struct {
	Names []string
	Hint  string
	Do    func(key string) tea.Msg
}

// KeySet is the keys that apply now. Of two with one name, the first counts.
type KeySet []Key

// For returns the bindings that apply in a state.
func (t KeyTable[T]) For(state T) (set KeySet) {
	for _, b := range t {
		if b.When != nil && !b.When(state) {
			continue
		}
		key := Key{Names: b.Keys, Hint: b.Hint}
		if b.Do != nil {
			key.Do = func(name string) tea.Msg { return b.Do(state, name) }
		} else if b.Sends != nil {
			key.Do = func(string) tea.Msg { return b.Sends }
		}
		set = append(set, key)
	}
	return set
}

// Help returns the table's rows of the help page.
func (t KeyTable[T]) Help() (rows []KeyHint) {
	labels := strings.NewReplacer("pgup", "pgup", "pgdown", "pgdn", "up", "↑", "down", "↓", "left", "←", "right", "→")
	for _, b := range t {
		if b.Help != "" {
			rows = append(rows, KeyHint{labels.Replace(strings.Join(b.Keys, " ")), b.Help})
		}
	}
	return rows
}

func (s KeySet) index(k tea.KeyMsg) int {
	name := KeyName(k)
	return slices.IndexFunc(s, func(key Key) bool { return key.Do != nil && slices.Contains(key.Names, name) })
}

// Has reports whether Press would take a key.
func (s KeySet) Has(k tea.KeyMsg) bool { return s.index(k) >= 0 }

// Press runs a key's handler, if it has one.
func (s KeySet) Press(k tea.KeyMsg) (msg tea.Msg, taken bool) {
	if i := s.index(k); i >= 0 {
		return s[i].Do(KeyName(k)), true
	}
	return nil, false
}

// Hints returns what the bar shows.
func (s KeySet) Hints() (hints []KeyHint) {
	for _, key := range s {
		switch {
		case key.Hint == "":
		case key.Names[0] == "up":
			hints = append(hints, KeyHint{"↑↓", key.Hint})
		default:
			hints = append(hints, KeyHint{key.Names[0], key.Hint})
		}
	}
	return hints
}

// Quiet takes the keys out of the bar.
func (s KeySet) Quiet() KeySet {
	for i := range s {
		s[i].Hint = ""
	}
	return s
}

// KeyName is empty for a paste and for letters that came together: "enter", typed fast, is not the Enter key.
func KeyName(k tea.KeyMsg) string {
	switch {
	case k.Paste || len(k.Runes) > 1:
		return ""
	case k.String() == " ":
		return "space"
	}
	return k.String()
}

// IsTextKey reports whether a key would write something.
func IsTextKey(k tea.KeyMsg) bool {
	return k.Paste || (!k.Alt && (k.Type == tea.KeyRunes || k.Type == tea.KeySpace))
}
