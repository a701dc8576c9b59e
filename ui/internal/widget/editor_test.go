package widget

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"sandpiper/ui/internal/render"
)

var dark = render.NewTheme("dark", termenv.TrueColor)

var keyTypes = func() map[string]tea.KeyType {
	types := map[string]tea.KeyType{}
	for k := tea.KeyF20; k <= tea.KeyBackspace; k++ {
		types[k.String()] = k
	}
	return types
}()

// press takes keys by name; anything else is typed, a letter at a time.
func press(c *Editor, keys ...string) (handled bool) {
	for _, key := range keys {
		name, alt := strings.CutPrefix(key, "alt+")
		if k, ok := keyTypes[name]; ok {
			handled = c.Update(tea.KeyMsg{Type: k, Alt: alt})
			continue
		}
		for _, r := range name {
			handled = c.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}, Alt: alt})
		}
	}
	return handled
}

func paste(c *Editor, text string) {
	c.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text), Paste: true})
}

func holds(t *testing.T, c *Editor, want string) {
	t.Helper()
	if c.Value() != want {
		t.Errorf("holds %q, want %q", c.Value(), want)
	}
}

func shows(t *testing.T, c *Editor, width, height int, want string) {
	t.Helper()
	if got := ansi.Strip(strings.Join(c.View(width, height, false), "\n")); got != want {
		t.Errorf("shows\n%s\nwant\n%s", got, want)
	}
}

func TestEditingKeys(t *testing.T) {
	for want, keys := range map[string][]string{
		"a\nb\nc":        {"a", "ctrl+j", "b", "alt+enter", "c"},
		"<one two>":      {"one two", "ctrl+a", "<", "ctrl+e", ">"},
		"one, !two":      {"one, two", "alt+b", "!"},
		"one! two":       {"one two", "home", "ctrl+right", "!"},
		"cat ":           {"cat src/a.go", "ctrl+w"},
		"cat src/a.":     {"cat src/a.go", "alt+backspace"},
		" b":             {"a b", "home", "alt+d"},
		"two one ":       {"one two ", "ctrl+w", "ctrl+a", "ctrl+y"},
		"1\nb":           {"1", "ctrl+j", "ab", "left", "ctrl+u"},
		"12":             {"1x", "ctrl+j", "2", "ctrl+home", "right", "ctrl+k", "ctrl+k"},
		"abc":            {"acb", "ctrl+t"},
		"x":              {"x👩\u200d👩\u200d👧e\u0301🇩🇪", "backspace", "backspace", "backspace"},
		"本":              {"日本", "left", "left", "left", "delete"},
		"long!\na\nlong": {"long", "ctrl+j", "a", "ctrl+j", "long", "up", "up", "!"},
		"one ":           {"one two", "ctrl+_"},
		"one two":        {"one two", "alt+z", "alt+z", "alt+z", "alt+y", "alt+y"},
		"keep":           {"keep", "backspace", "backspace", "alt+z"},
	} {
		c := NewEditor(dark)
		press(c, keys...)
		holds(t, c, want)
	}
}

func TestOtherKeysAreLeftToTheScreen(t *testing.T) {
	c := NewEditor(dark)
	for _, key := range []string{"enter", "tab", "shift+tab", "esc", "ctrl+c", "ctrl+z", "ctrl+d", "pgup", "up", "alt+1"} {
		if press(c, key) || !c.Empty() {
			t.Errorf("%s was taken", key)
		}
	}
	c.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("home")})
	holds(t, c, "home")
}

func TestAPasteStaysOneIntactDraft(t *testing.T) {
	c := NewEditor(dark)
	paste(c, strings.Repeat("\tif x {\r\n\x1b[2J\r", 100_000))
	want := strings.Repeat("\tif x {\n\x1b[2J\n", 100_000)
	shows(t, c, 30, 3, "    if x {       ↑ 199998 more\n‹ESC›[2J\n")
	press(c, "ctrl+_")
	if !c.Empty() {
		t.Error("one undo did not take the paste back")
	}
	press(c, "alt+y")
	if c.Take() != want {
		t.Error("the paste changed")
	}
}

func TestHistoryNeverLosesTheDraft(t *testing.T) {
	c := NewEditor(dark)
	c.SetHistory([]string{"first", "second"})
	press(c, "draft", "up", "!", "up", "up")
	holds(t, c, "first")
	press(c, "down")
	holds(t, c, "second!")
	press(c, "down", "down")
	holds(t, c, "draft")

	press(c, "up", "up")
	if got := c.Take(); got != "first" || !c.Empty() {
		t.Errorf("took %q, leaving %q", got, c.Value())
	}
	press(c, "up", "up")
	holds(t, c, "draft")
	press(c, "up")
	holds(t, c, "second")
}

func TestClearingAndCompletingCanBeUndone(t *testing.T) {
	c := NewEditor(dark)
	press(c, "see\u3000@ca now", "alt+b", "left")
	if c.Word() != "@ca" {
		t.Errorf("the word is %q", c.Word())
	}
	c.ReplaceWord("@calc.py")
	c.SetValue("")
	press(c, "ctrl+_")
	holds(t, c, "see\u3000@calc.py now")
	press(c, "ctrl+_")
	holds(t, c, "see\u3000@ca now")
}

func TestTextWrapsAtWordsAndScrollsWithTheCursor(t *testing.T) {
	c := NewEditor(dark)
	c.SetPlaceholder("Ask something")
	shows(t, c, 8, 2, "Ask som…")
	press(c, "one two three four five")
	shows(t, c, 12, 5, "one two\nthree four\nfive")
	shows(t, c, 12, 2, "three four ↑\nfive")
	press(c, "up")
	shows(t, c, 12, 2, "three four ↑\nfive")
	press(c, "up", "!")
	shows(t, c, 12, 2, "one !two\nthree four ↓")
}

func TestTheEditorKeepsItsTextAndNumbersIt(t *testing.T) {
	c := NewCodeEditor(dark, "a\r\n\tb")
	press(c, "enter", "tab", "some more text")
	holds(t, c, "a\r\n\tb\n\tsome more text")
	shows(t, c, 16, 9, "1 a‹CR›\n2     b\n3     some more\n↪ text")
}

func TestAnyEditingStaysInBoundsAndCanBeUndone(t *testing.T) {
	keys := strings.Fields("a 日 \u0301 \u200d 👩 left right up down home end ctrl+home ctrl+j backspace delete ctrl+w ctrl+k ctrl+u ctrl+y ctrl+t alt+z alt+y alt+b alt+d")
	pastes := []string{" ", "\t", "\x1b[2J\u202e", "some words ", strings.Repeat("語x", maxStretch/4), strings.Repeat("é", maxStretch/2)}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 20 {
		c := NewEditor(dark)
		c.code = i%2 == 0
		for range 40 {
			if n := random.IntN(len(keys) + len(pastes)); n < len(keys) {
				press(c, keys[n])
			} else {
				paste(c, pastes[n-len(keys)])
			}
			width, height := 1+random.IntN(40), 1+random.IntN(5)
			lines := c.View(width, height, true)
			for _, line := range lines {
				if ansi.StringWidth(line) > width || strings.Contains(line, "\x1b[2J") || strings.ContainsFunc(ansi.Strip(line), unicode.IsControl) {
					t.Fatalf("at width %d: %q", width, line)
				}
			}
			if all := strings.Join(lines, ""); len(lines) > height || !strings.Contains(all, "\x1b[07m") && !strings.Contains(all, "\x1b[07;4m") {
				t.Fatalf("at %d×%d, too tall or no cursor: %q", width, height, lines)
			}
		}
		for range 40 {
			press(c, "alt+z")
		}
		holds(t, c, "")
	}
}
