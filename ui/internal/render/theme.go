package render

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	_ "sandpiper/ui/internal/noquery" // every screen has a theme, so none can forget this
)

// Theme is a set of styles. Without colour (termenv.Ascii) they still use bold, dim and reverse.
// The border styles colour the characters of a border, and also a Lip Gloss border added to them.
type Theme struct {
	Text, Muted, Faint, Accent, Title       lipgloss.Style
	Success, Warning, Error, Added, Removed lipgloss.Style
	Border, FocusBorder, CardBorder         lipgloss.Style
	Selected, Key, Match, User              lipgloss.Style

	Dark    bool
	Profile termenv.Profile
	Palette Palette
	Ink     Inks
}

// Inks are the theme's styles for code that paints many small pieces.
type Inks struct {
	Muted, Faint, Border, Accent, Added, Modified, Removed, Selected Ink
	// Mark sets the mark for a hidden character apart from text that only looks like one.
	Mark Ink
}

// NewTheme returns the theme called name: "dark", "light", or else a guess from COLORFGBG.
func NewTheme(name string, profile termenv.Profile) *Theme {
	dark := name == "dark" || name != "light" && !lightBackground(os.Getenv("COLORFGBG"))
	p := palette(dark, profile)
	t := &Theme{Dark: dark, Profile: profile, Palette: p}

	r := lipgloss.NewRenderer(io.Discard)
	r.SetHasDarkBackground(dark)
	r.SetColorProfile(min(profile, termenv.ANSI)) // Ascii would drop bold and reverse too
	style := func(c Colour) lipgloss.Style {
		if c == "" {
			return r.NewStyle()
		}
		return r.NewStyle().Foreground(lipgloss.Color(c)).BorderForeground(lipgloss.Color(c))
	}
	// Bright black is the background itself in some 16-colour schemes, so quiet text is dimmed instead.
	quiet := func(c Colour) (lipgloss.Style, Ink) {
		if c == "" {
			return r.NewStyle().Faint(true), Dim
		}
		return style(c), c.Foreground()
	}

	t.Text = style("")
	t.Muted, t.Ink.Muted = quiet(p.Muted)
	t.Faint, t.Ink.Faint = quiet(p.Faint)
	t.Border, t.Ink.Border = quiet(p.Border)
	t.Accent, t.FocusBorder, t.Key = style(p.Sea), style(p.Sea), style(p.Sea).Bold(true)
	t.Title, t.User, t.CardBorder = style(p.Sand).Bold(true), style(p.Sand).Bold(true), style(p.Sand)
	t.Success, t.Warning, t.Error = style(p.Kelp), style(p.Amber), style(p.Coral)
	t.Added, t.Removed = style(p.Kelp), style(p.Coral)
	t.Match = style(p.Amber).Reverse(true)
	t.Selected, t.Ink.Selected = r.NewStyle().Reverse(true), Reverse
	if p.Selection != "" {
		t.Selected = style(p.Text).Background(lipgloss.Color(p.Selection))
		t.Ink.Selected = t.Tint(p.Selection)
	}
	if profile == termenv.Ascii {
		t.FocusBorder, t.Warning, t.Error = t.Text.Bold(true), t.Text.Bold(true), t.Text.Bold(true)
	}
	t.Ink.Accent, t.Ink.Mark = p.Sea.Foreground(), p.Amber.Foreground().With(Reverse)
	t.Ink.Added, t.Ink.Modified, t.Ink.Removed = p.Kelp.Foreground(), p.Amber.Foreground(), p.Coral.Foreground()
	return t
}

// DetectTheme is NewTheme at the colour depth that the environment names. It never talks to the terminal;
// see ThemeInput for that.
func DetectTheme(name string) *Theme { return NewTheme(name, detectProfile()) }

// Tint returns the ink for text on a background, or none if c is empty. It sets the text's colour
// too, so the line stays readable on a terminal whose background was guessed wrong.
func (t *Theme) Tint(c Colour) Ink {
	if c == "" {
		return ""
	}
	return t.Palette.Text.Foreground().With(c.Background())
}

// Foreground returns the ink that writes in c.
func (c Colour) Foreground() Ink { return c.ink(30) }

// Background returns the ink that writes on c.
func (c Colour) Background() Ink { return c.ink(40) }

func (c Colour) ink(base int) Ink {
	if c == "" {
		return ""
	}
	if c[0] == '#' {
		rgb, _ := strconv.ParseUint(string(c[1:]), 16, 32)
		return Ink(fmt.Sprintf("%d;2;%d;%d;%d", base+8, rgb>>16, rgb>>8&0xff, rgb&0xff))
	}
	switch n, _ := strconv.Atoi(string(c)); {
	case n < 8:
		return Ink(strconv.Itoa(base + n))
	case n < 16:
		return Ink(strconv.Itoa(base + 60 + n - 8))
	default:
		return Ink(fmt.Sprintf("%d;5;%d", base+8, n))
	}
}

func detectProfile() termenv.Profile {
	term, colorTerm := os.Getenv("TERM"), strings.ToLower(os.Getenv("COLORTERM"))
	has := func(names ...string) bool {
		for _, name := range names {
			if strings.Contains(term, name) {
				return true
			}
		}
		return false
	}
	switch {
	case os.Getenv("NO_COLOR") != "", term == "dumb", has("vt100", "vt220", "-mono"):
		return termenv.Ascii
	case strings.HasPrefix(term, "screen") && os.Getenv("TMUX") == "":
		// GNU screen passes on COLORTERM but not the colours.
	case colorTerm == "truecolor", colorTerm == "24bit", os.Getenv("WT_SESSION") != "",
		has("direct", "kitty", "ghostty", "wezterm", "alacritty", "foot", "contour"):
		return termenv.TrueColor
	}
	if has("256color") {
		return termenv.ANSI256
	}
	return termenv.ANSI
}

// lightBackground reads COLORFGBG, whose last field is the background's index among the 16 colours.
func lightBackground(colours string) bool {
	n, err := strconv.Atoi(colours[strings.LastIndexByte(colours, ';')+1:])
	return err == nil && (n == 7 || n >= 9 && n <= 15)
}
