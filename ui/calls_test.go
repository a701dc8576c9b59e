package ui

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
	"sandpiper/ui/internal/render"
)

func TestEveryOutcomeHasItsWord(t *testing.T) {
	a := start(t, 160, 45)
	for _, outcome := range []conversation.Outcome{conversation.Failed, conversation.Killed, conversation.Cancelled, conversation.Denied, conversation.Invalid, conversation.Blocked, conversation.Interrupted} {
		a.Show(ran(python(string(outcome), "f()"), conversation.Result{Outcome: outcome})...)
	}
	for _, word := range []string{"failed", "killed", "cancelled", "denied", "invalid", "blocked", "interrupted"} {
		equal(t, "the places that say "+word, strings.Count(a.Screen(), word), 2)
	}
}

func TestLiveOutputIsBoundedAndThenReplaced(t *testing.T) {
	a := start(t, 160, 45)
	a.Begin("go")
	a.Show(conversation.CallProposed{Card: runTests}, conversation.CallStarted{ID: "3"})
	chunk := strings.Repeat("noise\n", 1<<20/6)
	for i := range 200 {
		a.inbox.Show(conversation.CallOutput{ID: "3", Text: chunk})
		if i%50 == 0 {
			a.drain()
		}
	}
	a.Show(conversation.CallOutput{ID: "3", Text: "step 1\rstep 2"})
	a.Wait(3 * time.Second)
	a.Shows("step 2", "running · 3 s", "end of 200 MB")
	a.Lacks("step 1")
	a.Show(conversation.CallFinished{ID: "3", Result: testsPassed})
	a.Shows("3 passed", "done · exit 0 · 310 ms · CPU 0.21 s · peak 38 MB")
	a.Lacks("noise")
}

func TestOnlyARerunOfTheCheckThatPassedHidesItsOutput(t *testing.T) {
	a := start(t, 160, 45)
	show := func(purpose tools.Purpose, outcome conversation.Outcome, output string) {
		card := python(output, "f()")
		card.Purpose = purpose
		a.Show(ran(card, conversation.Result{Outcome: outcome, Output: output})...)
	}
	show(tools.Confirm, conversation.Succeeded, "2 passed")
	show(tools.OldTests, conversation.Failed, "1 failed")
	show(tools.Trace, conversation.Succeeded, "Suspects")
	a.Shows("1 failed", "Suspects")
	a.Lacks("2 passed")
}

func TestEntryShowsChangesWarningsAndConnections(t *testing.T) {
	a := start(t, 160, 45)
	result := conversation.Result{Outcome: conversation.Succeeded, Changes: []workspace.Change{calcChange}, Connections: []sandbox.Connection{
		{Host: "a.test:443", Allowed: true, Address: "192.0.2.1:443"}, {Host: "b.test:80", Reason: "not listed"},
	}}
	for i := range 30 {
		result.Changes = append(result.Changes, workspace.Change{Path: fmt.Sprintf("out/%d.txt", i), Kind: workspace.Added})
	}
	result.Changes = append(result.Changes,
		workspace.Change{Path: "z/.envrc", Kind: workspace.Added, Warning: "direnv runs it"},
		workspace.Change{Path: "z/big.bin", Kind: workspace.Deleted, NotUndoable: "over 50 MB"})
	a.Show(ran(runTests, result)...)
	a.Shows("M src/calc.py +1 −1", "(len(xs) - 1)", "▲ direnv runs it", "D z/big.bin", "not undoable: over 50 MB", "also 25 added",
		"connected to a.test:443", "connection to b.test:80 refused: not")
}

func TestUndoKeyAndMarks(t *testing.T) {
	a := start(t, 160, 45)
	marked := func() bool { return regexp.MustCompile(`calc\.py +M │`).MatchString(a.Screen()) }
	a.Show(conversation.Opened{Events: fixing()})
	a.Until("the mark", marked)
	a.Press("tab", "tab", "up", "u")
	a.Shows("No undo: this call changed nothing")
	a.Press("down", "u")
	a.Submitted("Undo 2").end <- nil
	a.Show(conversation.Undone{ID: "2", Changes: []workspace.Change{calcChange}})
	a.Shows("↶ edit ", "undone")
	a.Until("the mark to go", func() bool { return !marked() })
	a.Show(conversation.Undone{ID: "2", Redo: true})
	a.Lacks("undone")
	a.Until("the mark again", marked)
}

func TestEnterOpensTheWholeOutput(t *testing.T) {
	a := start(t, 80, 24)
	file := filepath.Join(t.TempDir(), "output")
	if err := os.WriteFile(file, []byte(strings.Repeat("head\n", 20000)+"the middle\n"+strings.Repeat("tail\n", 20000)), 0o600); err != nil {
		t.Fatal(err)
	}
	a.Show(ran(runTests, conversation.Result{Outcome: conversation.Succeeded, Output: "head\n[cut]\ntail", OutputFile: file})...)
	turn := a.Begin("go")
	a.Press("tab", "tab", "enter")
	a.Shows("Output ─", "2 pytest.main")
	a.Press("/")
	a.Type("middle")
	a.Shows("the middle")
	a.Press("esc", "esc")
	a.Shows("Tool calls")
	equal(t, "the turn's error", turn.ctx.Err(), nil)
}

func TestFiguresAreDrawnAndOpenOutside(t *testing.T) {
	a := start(t, 160, 45)
	figure := filepath.Join(t.TempDir(), "figure.png")
	if err := writePlot(figure); err != nil {
		t.Fatal(err)
	}
	a.Show(ran(runTests, conversation.Result{Outcome: conversation.Succeeded, Figures: []string{figure}})...)
	a.Until("half blocks", func() bool { return strings.ContainsAny(a.Screen(), "▀▄") })
	a.Press("tab", "tab", "o")
	a.Until("the viewer", func() bool { return len(a.shown) == 1 })
	a.Press("v")
	a.Shows("160×90")
}

func TestPreviews(t *testing.T) {
	a := start(t, 100, 30)
	secret := filepath.Join(t.TempDir(), "secret")
	for _, err := range []error{
		os.WriteFile(secret, []byte("private words"), 0o600),
		os.Symlink(secret, filepath.Join(a.dir, "link")),
		syscall.Mkfifo(filepath.Join(a.dir, "fifo"), 0o600),
		os.WriteFile(filepath.Join(a.dir, "blob"), []byte("\x00\x01\x02\xff\x00"), 0o600),
		writePlot(filepath.Join(a.dir, "plot.png")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{
		"README.md": "1 # Calc", "sales.csv": "north ", "plot.png": "160×90", "blob": "A binary file", "link": "▲", "fifo": "▲",
	} {
		a.Click(name)
		a.Shows("╭ "+name, want)
		a.Lacks("private words", "north,12")
		a.Press("q")
	}
}

func TestFilterHideAndZoom(t *testing.T) {
	a := start(t, 100, 30)
	a.Shows("README.md")
	a.Press("shift+tab", "/")
	a.Type("test_c")
	a.Shows("test_calc.py")
	a.Hides("README.md")
	a.Press("enter", "@")
	a.Shows("› @tests/test_calc.py")
	a.Press("shift+tab", "esc")
	a.Shows("README.md")

	a.Press("ctrl+t")
	a.Lacks("Workspace")
	a.Press("tab", "z")
	a.Lacks("No calls yet")
	a.Press("z")
	a.Shows("No calls yet")
}

func TestTabsBelowEightyColumns(t *testing.T) {
	a := start(t, 79, 24)
	a.Shows("[Conversation] · Tool calls · Workspace")
	a.Lacks("No calls yet")
	a.Click("Tool calls")
	a.Shows("No calls yet")
	a.Press("tab")
	a.Shows("README.md")
	a.Armed(runTests)
	a.Shows("pytest.main", "y run")
}

func TestTreePollsWhenNoWatcherIsLeft(t *testing.T) {
	var limit syscall.Rlimit
	set := func(l syscall.Rlimit) {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &l); err != nil {
			t.Fatal(err)
		}
	}
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	defer set(limit)
	// With no descriptors, this process alone gets the error that it would get with no inotify instances.
	a := start(t, 100, 30, func(*Options, *render.Theme) { set(syscall.Rlimit{Max: limit.Max}) })
	a.Shows("polling")
	set(limit)
	if err := os.WriteFile(filepath.Join(a.dir, "fresh.txt"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	a.Shows("fresh.txt", "polling")
}

func TestCachesAndDeletedContentDoNotBuryWhatACallDid(t *testing.T) {
	a := start(t, 160, 45)
	a.Show(conversation.CallProposed{Card: tools.Card{ID: "1", Tool: "bash", Summary: "pytest"}}, conversation.CallFinished{ID: "1", Result: conversation.Result{
		Outcome: conversation.Succeeded, Output: "2 passed", Changes: []workspace.Change{
			{Path: ".pytest_cache", Kind: workspace.Added, Dir: true},
			{Path: ".pytest_cache/nodeids", Kind: workspace.Added, Diff: workspace.ParseHunks("@@ -0,0 +1 @@\n+cached ids\n")},
			{Path: ".pytest_cache/run", Kind: workspace.Added, Warning: "setuid"},
			{Path: "long.txt", Kind: workspace.Deleted, Diff: workspace.ParseHunks("@@ -1,90 +0,0 @@\n" + strings.Repeat("-gone\n", 90))},
			{Path: "src/calc.py", Kind: workspace.Modified, Diff: workspace.ParseHunks("@@ -1,3 +1,3 @@\n far\n near\n-old\n+new\n")},
		},
	}})
	a.Shows("2 passed", "A .pytest_cache/run", "setuid", "D long.txt", "enter shows the rest", "near", "+ new",
		"also 1 added in .pytest_cache", "▸ .pytest_cache")
	a.Lacks("cached ids", "4 − gone", " far")
	a.Press("tab", "tab", "enter")
	a.Shows("20    − gone")
	a.Press("G")
	a.Shows(" far", "cached ids")
}
