package ui

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
	"sandpiper/ui/internal/render"
)

var (
	update = flag.Bool("update", false, "write the golden screens again")
	seeds  = flag.Int("seeds", 12, "how many random runs check the frames")
)

func TestGoldenScreens(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {160, 45}} {
		a := start(t, size[0], size[1])
		golden := func(name string) {
			path := filepath.Join("testdata", fmt.Sprintf("%s-%dx%d.txt", name, size[0], size[1]))
			if *update {
				if err := os.WriteFile(path, []byte(a.Screen()), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want, err := os.ReadFile(path); err != nil || a.Screen() != string(want) {
				t.Errorf("%s differs (%v); if that is meant, run go test ./ui -update\n%s", path, err, a.Screen())
			}
		}
		a.Shows("README.md")
		golden("empty")
		a.Show(fixing()...)
		a.Until("the tree's mark", func() bool { return regexp.MustCompile(`calc\.py +M ?│`).MatchString(a.Screen()) })
		a.Armed(runTests)
		golden("card")
		a.Press("y")
		a.Show(ran(runTests, testsPassed)...)
		a.Show(conversation.Replied{Text: summing})
		golden("done")
		a.Armed(longScript("4"))
		golden("long-card")
	}
}

func TestEveryThemeTellsTheSameInText(t *testing.T) {
	screen := func(name string, profile termenv.Profile) (text, styled string) {
		a := start(t, 100, 30, func(_ *Options, th *render.Theme) { *th = *render.NewTheme(name, profile) })
		a.Press("ctrl+t")
		a.Show(fixing()...)
		a.Armed(longScript("4"))
		a.Press("tab")
		a.Shows("● Conversation", "▌", "▲ line 43")
		return strings.ReplaceAll(a.Screen(), "`", ""), strings.Join(a.frame, "")
	}
	dark, darkStyled := screen("dark", termenv.TrueColor)
	light, lightStyled := screen("light", termenv.TrueColor)
	equal(t, "the light screen", light, dark)
	if darkStyled == lightStyled {
		t.Error("the light theme has the dark one's colours")
	}
	_, plain := screen("dark", termenv.Ascii)
	if colour := regexp.MustCompile(`\x1b\[(\d+;)*(3|4|9|10)\d[;m]`).FindString(plain); colour != "" {
		t.Errorf("a colour under NO_COLOR: %q", colour)
	}
}

func TestWideCharactersShowWholeWithinBorders(t *testing.T) {
	a := start(t, 80, 24)
	if err := os.WriteFile(filepath.Join(a.dir, "数据🙂.txt"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	a.Show(conversation.Replied{Text: strings.Repeat("漢", 50) + " 👩‍💻 Vec<String>"})
	a.Shows("数据🙂.txt", "👩‍💻", "Vec<String>")
	equal(t, "the characters in view", strings.Count(a.Screen(), "漢"), 50)
	for _, line := range strings.Split(a.Screen(), "\n")[1:20] {
		equal(t, "the first border of "+line, ansi.Cut(line, 32, 34), "││")
		equal(t, "the last border of "+line, ansi.Cut(line, 79, 80), "│")
	}
}

// foreign is a colour that no theme uses, so it can only have come from untrusted text.
const foreign = "\x1b[38;5;201;5;8m"

var hostile = []string{
	foreign, "\x1b]52;c;aGk=\a", "\x1b[2J", "\x1b", "\u009b31m", "&#27;[2J", "&#x1b;]0;x&#7;", "\r", "\n", "\n\n", "\t", "\x00", "\xff", "\b",
	"\u202e", "\u200b", "\u0301", "漢字", "👩‍💻", "🇯🇵", "❤️", "```go\n", "| a | b |\n|-|-|\n", "# ", "- ", "> ", "**", "[a](b)", "word ", " ", "/",
	strings.Repeat("x", 200), "@@ -1 +1 @@\n", "\n+", "\n-",
}

type chaos struct {
	*rand.Rand
	*app
}

func pick[T any](c chaos, from ...T) T { return from[c.IntN(len(from))] }

func (c chaos) text() (s string) {
	for range c.IntN(8) {
		s += pick(c, hostile...)
	}
	return s
}

func (c chaos) changes() (changes []workspace.Change) {
	for range c.IntN(3) {
		changes = append(changes, workspace.Change{
			Path: "f" + strings.ReplaceAll(c.text(), "/", ""), Kind: pick(c, workspace.Added, workspace.Deleted),
			Detail: c.text(), Diff: workspace.ParseHunks(c.text()), Warning: c.text(), NotUndoable: c.text(), Added: c.IntN(3),
		})
	}
	return changes
}

func (c chaos) card() tools.Card {
	return tools.Card{
		ID: pick(c, "1", "2"), Tool: c.text(), Place: pick(c, tools.InSandbox, tools.HostWrites, tools.MCP), Summary: c.text(),
		Source: c.text(), Diff: workspace.ParseHunks(pick(c, "", c.text())), Language: pick(c, "python", ""), Notes: []string{c.text()},
		Findings: []sandbox.Finding{{Line: c.IntN(4), Kind: c.text(), Text: c.text()}},
	}
}

func (c chaos) result() *conversation.Result {
	return &conversation.Result{
		Outcome: pick(c, conversation.Succeeded, conversation.Outcome(c.text())), Output: c.text(), Notes: []string{c.text()}, Changes: c.changes(),
		Connections: []sandbox.Connection{{Host: c.text(), Reason: c.text()}}, KillReason: sandbox.KillReason(c.text()),
	}
}

func (c chaos) event() conversation.Event {
	id, body := pick(c, "1", "2"), []conversation.Section{{Text: c.text(), Code: c.text(), Changes: c.changes()}}
	return pick[conversation.Event](c,
		conversation.TurnStarted{Text: c.text()}, conversation.Streamed{Text: c.text(), Thinking: c.text()}, conversation.Streamed{Text: c.text()},
		conversation.Replied{Text: c.text(), Thinking: c.text(), Unfinished: true}, conversation.Waiting{For: c.text()}, conversation.Notice{Text: c.text()},
		conversation.CallProposed{Card: c.card()}, conversation.CallDecided{ID: id, By: c.text(), Reason: c.text()}, conversation.CallStarted{ID: id},
		conversation.CallOutput{ID: id, Text: c.text()}, conversation.CallFinished{ID: id, Result: *c.result()}, conversation.Undone{ID: id, Skipped: []string{c.text()}},
		conversation.Status{Part: pick(c, conversation.ModelPart, conversation.ModePart), Text: c.text(), Problem: c.text()},
		conversation.Progress{Job: pick(c, "a", foreign), Line: c.text(), Done: c.Int64N(20) - 5, Total: c.Int64N(10)},
		conversation.Document{Title: c.text(), Body: body}, conversation.Draft{Text: c.text()},
		pick[conversation.Event](c, conversation.Opened{}, conversation.TurnEnded{}))
}

func (c chaos) act() {
	switch n := c.IntN(20); {
	case n < 5:
		c.Show(c.event())
	case n == 5:
		c.Resize(pick(c, 1+c.IntN(30), 24+c.IntN(60), 80+c.IntN(100)), pick(c, 1+c.IntN(12), 10+c.IntN(40), 24))
	case n == 6 && !c.m.prompts.Any():
		c.Offer(conversation.Offer{Card: c.card(), Trial: pick(c, nil, c.result()), Problem: c.text()})
	case n == 7 && !c.m.prompts.Any():
		choices := make([]conversation.Choice, c.IntN(4))
		for i := range choices {
			choices[i] = conversation.Choice{Key: pick(c, 0, 'y', '\x1b'), Label: c.text(), Detail: c.text()}
		}
		c.Ask(conversation.Question{Title: c.text(), Body: []conversation.Section{{Text: c.text(), Changes: c.changes()}}, Choices: choices})
	case n < 10:
		c.Wait(time.Second)
	case n == 10:
		c.Paste(c.text())
	case n == 11:
		c.Mouse(pick(c, tea.MouseButtonLeft, tea.MouseButtonWheelUp, tea.MouseButtonWheelDown), c.IntN(100), c.IntN(30))
	default:
		c.Press(pick(c, strings.Fields(`tab tab tab shift+tab enter enter esc esc esc up down pgup pgdown home end backspace ctrl+u
			ctrl+c ctrl+o ctrl+r ctrl+t ctrl+x ctrl+s y n N e v u c b o z x / @ ?`)...))
	}
}

func TestNoFrameOverflowsOrHoldsAForeignEscape(t *testing.T) {
	colour := regexp.MustCompile(`\x1b\[[0-9;]*m`)
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := chaos{rand.New(rand.NewPCG(seed, 0)), start(t, 80, 24)}
			for range 250 {
				c.act()
				equal(t, "the height", len(c.frame), c.m.layout.height)
				for _, line := range c.frame {
					text := colour.ReplaceAllString(line, "")
					unsafe := strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) })
					if unsafe || !utf8.ValidString(text) || strings.Contains(line, foreign) || ansi.StringWidth(line) != c.m.layout.width {
						t.Fatalf("at %d columns, a line of %d: %q", c.m.layout.width, ansi.StringWidth(line), line)
					}
				}
			}
		})
	}
}
