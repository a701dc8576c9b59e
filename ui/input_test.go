package ui

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/conversation"
	"sandpiper/ui/internal/render"
)

func TestMessagesQueueAndRunInOrder(t *testing.T) {
	a := start(t, 80, 24)
	first := a.Begin("one")
	a.Type("two")
	a.Press("enter")
	a.Type("!ls")
	a.Press("enter")
	a.Shows("queued two", "queued !ls")
	first.end <- nil
	a.Submitted("two").end <- nil
	a.Submitted("!ls")
	a.Lacks("queued")
}

func TestEscReturnsTheQueueToTheDraft(t *testing.T) {
	a := start(t, 80, 24)
	turn := a.Begin("one")
	a.Type("two")
	a.Press("enter")
	a.Type("three")
	a.Press("esc")
	<-turn.ctx.Done()
	a.Shows("enter send")
	a.Press("enter")
	a.Submitted("two\nthree")
}

func TestRefusedOrStoppedMessageComesBack(t *testing.T) {
	a := start(t, 80, 24)
	a.Type("my words")
	a.Press("enter")
	turn := a.Submitted("my words")
	a.Type("and more")
	a.Press("enter")
	turn.end <- errors.New("no model yet")
	a.Shows("✗ no model yet")
	a.Press("enter")
	a.Submitted("my words\nand more")
	a.Press("esc") // before the session has started the turn
	a.Shows("enter send")
	a.Press("enter")
	a.Submitted("my words\nand more")
}

func TestPasteStaysOneDraft(t *testing.T) {
	a := start(t, 80, 24)
	text := strings.Repeat("\tif x:\n", 500) + "@end"
	a.Press("tab")
	a.Paste(text)
	a.Press("enter")
	a.Submitted(text)
}

func TestCtrlCClearsThenStopsThenQuits(t *testing.T) {
	a := start(t, 80, 24)
	turn := a.Begin("go")
	a.Type("draft")
	a.Press("ctrl+d", "ctrl+c")
	a.Lacks("draft")
	equal(t, "the turn's error", turn.ctx.Err(), nil)
	a.Press("ctrl+_")
	a.Shows("› draft")
	a.Press("ctrl+c", "ctrl+c")
	<-turn.ctx.Done()
	a.Shows("enter send")
	equal(t, "quit", a.quit, false)
	a.Press("ctrl+c")
	a.Until("quitting", func() bool { return a.quit })
}

func TestCommandMenu(t *testing.T) {
	a := start(t, 80, 24)
	a.Type("/")
	a.Shows("/install NAME…", "Add packages", "/mouse")
	a.Type("ins")
	a.Press("enter") // it needs an argument, so it is not sent yet
	a.Type("numpy")
	a.Press("enter")
	a.Submitted("/install numpy").end <- nil
	a.Type("/di")
	a.Press("enter")
	turn := a.Submitted("/diff")

	a.Type("/")
	a.Press("esc")
	a.Lacks("Add packages")
	equal(t, "the turn's error", turn.ctx.Err(), nil)
	a.Type("theme light")
	a.Press("enter")
	a.Shows("Theme: light")
	a.Type("/help")
	a.Press("enter", "end")
	a.Shows("/install NAME…")
}

func TestFileCompletion(t *testing.T) {
	a := start(t, 80, 24)
	a.Type("see @tstcal")
	a.Shows("▸ tests/test_calc.py")
	a.Until("the last search", func() bool { return !strings.Contains(a.Screen(), "  src/calc.py") })
	a.Press("tab")
	a.Type("and @sales.csv")
	a.Press("enter")
	a.Submitted("see @tests/test_calc.py and @sales.csv")
}

func TestDraftFromEditorAndSession(t *testing.T) {
	a := start(t, 80, 24)
	a.editor = strings.ToUpper
	a.Type("quiet")
	a.Press("ctrl+g")
	a.Shows("› QUIET")
	a.Show(conversation.Draft{Text: "rewound"})
	a.Press("enter")
	a.Submitted("rewound\nQUIET")
}

func TestHistoryOutlivesTheRun(t *testing.T) {
	file := filepath.Join(t.TempDir(), "state", "composer.json")
	keep := func(o *Options, _ *render.Theme) { o.HistoryFile = file }
	a := start(t, 80, 24, keep)
	a.Begin("remember me")
	a.close()

	a = start(t, 80, 24, keep)
	a.Until("the history", func() bool { a.Press("up"); return strings.Contains(a.Screen(), "› remember me") })

	if err := os.WriteFile(file, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	start(t, 160, 45, keep).Shows("cannot be saved for the Up key")
}

func TestKeysPageAndTheTablesNameTheSameKeys(t *testing.T) {
	page, err := os.ReadFile("../docs/keys.md")
	if err != nil {
		t.Fatal(err)
	}
	// A single letter keeps its case.
	fold := func(key string) string {
		if len(key) > 1 {
			return strings.ToLower(key)
		}
		return key
	}
	for _, group := range keyGroups() {
		_, section, _ := strings.Cut(string(page), "## "+group.title+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		documented, bound := map[string]bool{}, map[string]bool{}
		for _, row := range regexp.MustCompile("(?m)^\\| (`.*?`) \\|").FindAllStringSubmatch(section, -1) {
			for _, key := range strings.Fields(row[1]) {
				documented[fold(strings.Trim(key, "`"))] = true
			}
		}
		for _, row := range group.rows {
			for _, key := range strings.Fields(row.Key) {
				bound[fold(key)] = true
			}
		}
		if !maps.Equal(documented, bound) {
			t.Errorf("under %q docs/keys.md has %q, and the tables %q", group.title, slices.Sorted(maps.Keys(documented)), slices.Sorted(maps.Keys(bound)))
		}
	}
}

func TestARefusedCommandDoesNotSwallowTheNextLine(t *testing.T) {
	for _, refused := range []string{"/diff", "/model absent", "!"} {
		a := start(t, 80, 24)
		a.Paste(refused)
		a.Press("enter")
		a.Submitted(refused).end <- errors.New("there is nothing")
		a.Shows("there is nothing", "› Ask")
		a.Type("/undo")
		a.Press("enter")
		a.Submitted("/undo")
		a.Press("up", "up")
		a.Shows("› " + refused)
	}
}

func TestEveryCommandIsSuggested(t *testing.T) {
	a := start(t, 160, 45)
	for typed, meant := range map[string]string{"/hlep": "/help", "/qiut": "/quit", "/thmee light": "/theme", "/muose": "/mouse", "/udno": "/undo"} {
		a.Type(typed)
		a.Press("enter")
		a.Shows("did you mean " + meant + "?")
	}
	a.Type("/usr/bin is full")
	a.Press("enter")
	a.Submitted("/usr/bin is full")
	a.Shows("│ › /usr/bin is full")
}

func TestTheTerminalsCursorIsAtTheCaretOfEveryField(t *testing.T) {
	picker := conversation.Question{Title: "Pick", Choices: []conversation.Choice{{Label: "one"}}}
	for name, open := range map[string]func(*app){
		"draft":  func(*app) {},
		"search": func(a *app) { a.Press("ctrl+r") },
		"reason": func(a *app) { a.Armed(runTests); a.Press("n") },
		"code":   func(a *app) { a.Armed(runTests); a.Press("e") },
		"picker": func(a *app) { a.Ask(picker); a.Wait(time.Second) },
	} {
		a := start(t, 120, 30)
		open(a)
		a.Type("日本語")
		a.Press("left")
		if before := ansi.Truncate(ansi.Strip(a.frame[a.cursor.Y]), a.cursor.X, ""); !strings.HasSuffix(before, "日本") {
			t.Errorf("%s: the cursor is at %v, after %q", name, a.cursor, before)
		}
	}
}
