package textutil

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

func TestWhatIsHiddenIsMarked(t *testing.T) {
	for _, c := range []struct{ name, in, clean, reveal string }{
		{"colour", "\x1b[1;31mred\x1b[0m", "red", "‹ESC›[1;31mred‹ESC›[0m"},
		{"clear screen", "a\x1b[2Jb", "a‹ESC›[2Jb", ""},
		{"clipboard", "\x1b]52;c;eA==\a", "‹ESC›]52;c;eA==‹BEL›", ""},
		{"key mode that ends in m", "\x1b[>4;2m", "‹ESC›[>4;2m", ""},
		{"colour inside an escape", "\x1b\x1b[0m[2J", "‹ESC›[2J", "‹ESC›‹ESC›[0m[2J"},
		{"C1", "\u009b2J", "‹U+009B›2J", ""},
		{"invalid bytes", "a\x9b\xffb", "a‹0x9B›‹0xFF›b", ""},
		{"overwriting", "rm -rf\rls\b", "rm -rf‹CR›ls‹BS›", ""},
		{"CRLF", "a\r\nb", "a\nb", "a‹CR›\nb"},
		{"tabs", "a\tb\n日\tc", "a       b\n日      c", "a   b\n日  c"},
		{"bidi", "a\u202eb\u2066", "a‹U+202E›b‹U+2066›", ""},
		{"zero width", "a\u200bb\u200dc\ufeff\u00ad", "a‹U+200B›b‹U+200D›c‹U+FEFF›‹U+00AD›", ""},
		{"blank letter", "x\u3164", "x‹U+3164›", ""},
		{"odd blanks", "a\u00a0b", "a\u00a0b", "a‹U+00A0›b"},
		{"tags", "🏴\U000e0068\U000e007f", "🏴‹U+E0068›‹U+E007F›", ""},
		{"stacked selectors", "❤\ufe0f\ufe0f\ufe01", "❤\ufe0f‹U+FE0F›‹U+FE01›", ""},
		{"Persian", "می\u200cخواهم", "می\u200cخواهم", "می‹U+200C›خواهم"},
		{"stray accent", "\u0301a", "‹U+0301›a", ""},
		{"tower of accents", "a" + strings.Repeat("\u0301", 9), "a" + strings.Repeat("\u0301", 8) + "‹U+0301›", ""},
	} {
		if c.reveal == "" {
			c.reveal = c.clean
		}
		if got := SafeText(c.in); got != c.clean {
			t.Errorf("%s: Clean gave %q, want %q", c.name, got, c.clean)
		}
		if got := Reveal(c.in); got != c.reveal {
			t.Errorf("%s: Reveal gave %q, want %q", c.name, got, c.reveal)
		}
	}
}

func TestHonestTextStaysWhole(t *testing.T) {
	scotland := "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
	for _, s := range []string{"日本語.txt", "e\u0301", "👩\u200d👩\u200d👧", "👩🏽\u200d💻", "🏳\ufe0f\u200d🌈", "⚠\ufe0f", "1\ufe0f\u20e3", "🇩🇪", scotland, "हिन्दी", "\ufffd"} {
		if SafeText(s) != s || Reveal(s) != s || SafeLine(s) != s || OnlyColour(s) != s {
			t.Errorf("%q became %q, %q, %q, %q", s, SafeText(s), Reveal(s), SafeLine(s), OnlyColour(s))
		}
	}
}

func TestLineMarksNewlinesAndTabs(t *testing.T) {
	if got := SafeLine("a\nb\tc"); got != "a‹LF›b‹TAB›c" {
		t.Error(got)
	}
}

func TestCollapseKeepsTheLastState(t *testing.T) {
	for in, want := range map[string]string{
		"10%\r50%\r100%\ndone":   "100%\ndone",
		"a\r\nb\r\n":             "a\nb\n",
		"\r1/2\r2/2\r":           "2/2",
		"1\r\x1b[K2\r\x1b[2K3\n": "3\n",
	} {
		if got := Collapse(in); got != want {
			t.Errorf("Collapse(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestOnlyColourPassesNothingElse(t *testing.T) {
	got := OnlyColour("\x1b[38;2;1;2;3ma\x1b[m\n\x1b]8;;x\x1b\\\x1b[H\u009d\xff")
	if want := "\x1b[38;2;1;2;3ma\x1b[m\n‹ESC›]8;;x‹ESC›\\‹ESC›[H‹U+009D›‹0xFF›"; got != want {
		t.Errorf("got %q", got)
	}
}

func FuzzNothingEscapes(f *testing.F) {
	for _, seed := range []string{"\x1b[31ma\x1b]0;x\a", "\xc2\x1b[m\x9b", "\x1b\x1b[mc", "👩\u200d👧\ufe0f\t\r\n", "\u202e\u0600a", "1\ufe0f\u20e3 \u0301"} {
		f.Add(seed)
	}
	colour := regexp.MustCompile("\x1b\\[[0-9;:]*m")
	f.Fuzz(func(t *testing.T, s string) {
		for name, out := range map[string]string{
			"Clean": SafeText(s), "Reveal": Reveal(s), "Line": SafeLine(s), "Collapse": SafeText(Collapse(s)),
			"OnlyColour": colour.ReplaceAllString(OnlyColour(s), " "),
		} {
			unsafe := strings.ContainsFunc(out, func(r rune) bool {
				return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && (r != '\n' || name == "Line")
			})
			if unsafe || !utf8.ValidString(out) {
				t.Fatalf("%s(%q) = %q", name, s, out)
			}
		}
		line, width := SafeLine(s), 0
		if again := SafeLine(line); again != line {
			t.Fatalf("Line changed its own result %q to %q", line, again)
		}
		for rest := line; rest != ""; {
			char, w := NextCluster(rest)
			rest, width = rest[len(char):], width+w
		}
		if want := ansi.StringWidth(line); width != want {
			t.Fatalf("the characters of %q add up to %d cells, want %d", line, width, want)
		}
	})
}
