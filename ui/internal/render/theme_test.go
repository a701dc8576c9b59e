package render

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
)

func TestDetectReadsTheEnvironment(t *testing.T) {
	for _, c := range []struct {
		name, env string
		profile   termenv.Profile
		dark      bool
	}{
		{"auto", "TERM=xterm", termenv.ANSI, true},
		{"auto", "TERM=tmux-256color COLORFGBG=0;15", termenv.ANSI256, false},
		{"auto", "TERM=xterm COLORTERM=truecolor COLORFGBG=15;default;0", termenv.TrueColor, true},
		{"dark", "TERM=xterm-kitty COLORFGBG=0;15", termenv.TrueColor, true},
		{"light", "TERM=screen-256color COLORTERM=truecolor", termenv.ANSI256, false},
		{"auto", "TERM=xterm-256color COLORTERM=truecolor NO_COLOR=1", termenv.Ascii, true},
	} {
		for _, setting := range strings.Fields("TERM= COLORTERM= COLORFGBG= NO_COLOR= TMUX= WT_SESSION= " + c.env) {
			key, value, _ := strings.Cut(setting, "=")
			t.Setenv(key, value)
		}
		if got := DetectTheme(c.name); got.Profile != c.profile || got.Dark != c.dark {
			t.Errorf("%s with %s: %s, dark %v", c.name, c.env, got.Profile.Name(), got.Dark)
		}
	}
}

func TestStylesKeepToTheColourDepth(t *testing.T) {
	for profile, beyond := range map[termenv.Profile]string{termenv.ANSI256: `[34]8;2;`, termenv.ANSI: `[34]8;`, termenv.Ascii: `\d\d`} {
		for _, name := range []string{"dark", "light"} {
			th := NewTheme(name, profile)
			for _, style := range []lipgloss.Style{th.Muted, th.Faint, th.Accent, th.Title, th.Success, th.Warning, th.Error, th.Border, th.Selected, th.Match} {
				if got := style.Render("x"); regexp.MustCompile(beyond).MatchString(got) {
					t.Errorf("%s %s: %q", name, profile.Name(), got)
				}
			}
			if th.Selected.Render("x") == "x" || th.Match.Render("x") == "x" || th.FocusBorder.Render("x") == th.Border.Render("x") {
				t.Errorf("%s %s: the selection, a match or the focus cannot be seen", name, profile.Name())
			}
		}
	}
}

func TestTextHasContrast(t *testing.T) {
	luminance := func(c Colour) (sum float64) {
		for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
			v, _ := strconv.ParseUint(string(c[1+2*i:3+2*i]), 16, 8)
			sum += weight * math.Pow((float64(v)/255+0.055)/1.055, 2.4)
		}
		return sum + 0.05
	}
	for name, paper := range map[string]Colour{"dark": "#1e1e1e", "light": "#ffffff"} {
		p := NewTheme(name, termenv.TrueColor).Palette
		for _, ink := range []Colour{p.Text, p.Muted, p.Sand, p.Sea, p.Sky, p.Kelp, p.Amber, p.Coral, p.Shell} {
			for _, ground := range []Colour{paper, p.Surface, p.AddedLine, p.RemovedLine} {
				a, b := luminance(ink), luminance(ground)
				if ratio := max(a, b) / min(a, b); ratio < 4.5 {
					t.Errorf("%s: %s on %s has a contrast of %.1f", name, ink, ground, ratio)
				}
			}
		}
	}
}
