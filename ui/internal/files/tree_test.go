package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/render"
)

// A pane runs a tree as Bubble Tea would.
type driver struct {
	*Tree
	t        *testing.T
	dir      string
	messages chan tea.Msg
	opened   string
	focus    bool
}

func newDriver(t *testing.T, files ...string) *driver {
	p := &driver{t: t, dir: t.TempDir(), messages: make(chan tea.Msg), focus: true}
	p.write(files...)
	w, err := workspace.Open(p.dir)
	p.must(err)
	p.Tree = NewTree(w, render.NewTheme("dark", termenv.TrueColor), p.deliver)
	t.Cleanup(func() { p.Close(); w.Close() })
	return p
}

func start(t *testing.T, files ...string) *driver {
	p := newDriver(t, files...)
	p.run(p.Init())
	p.await("a listing", func() bool { return p.snapshot.serial > 0 })
	return p
}

func (p *driver) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// write adds a line to each file.
func (p *driver) write(files ...string) {
	for _, name := range files {
		name = filepath.Join(p.dir, name)
		p.must(os.MkdirAll(filepath.Dir(name), 0o755))
		old, _ := os.ReadFile(name)
		p.must(os.WriteFile(name, append(old, "x\n"...), 0o644))
	}
}

func (p *driver) remove(name string) { p.must(os.RemoveAll(filepath.Join(p.dir, name))) }

func (p *driver) deliver(msg tea.Msg) {
	select {
	case p.messages <- msg:
	case <-p.t.Context().Done():
	}
}

func (p *driver) run(cmd tea.Cmd) {
	if cmd != nil {
		go func() { p.deliver(cmd()) }()
	}
}

func (p *driver) handle(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.BatchMsg:
		for _, cmd := range msg {
			p.run(cmd)
		}
	case OpenMsg:
		p.opened = msg.Path
	case TreeMsg:
		p.run(p.Update(msg))
	}
}

func (p *driver) press(keys ...tea.KeyType) {
	for _, key := range keys {
		if p.len() > 0 {
			msg, _ := browseKeys.For(p.Tree).Press(tea.KeyMsg{Type: key})
			cmd, _ := msg.(tea.Cmd)
			p.run(cmd)
		}
	}
}

// rows returns the view as "▾ src •, a.go M".
func (p *driver) rows() string {
	var rows []string
	for _, line := range p.View(40, 8, p.focus) {
		rows = append(rows, strings.Join(strings.Fields(ansi.Strip(line)), " "))
	}
	return strings.Join(rows, ", ")
}

func (p *driver) await(what string, done func() bool) {
	p.t.Helper()
	for timeout := time.After(time.Minute); !done(); {
		select {
		case msg := <-p.messages:
			p.handle(msg)
		case <-timeout:
			p.t.Fatalf("waited for %s, but the tree shows %s", what, p.rows())
		}
	}
}

func (p *driver) shows(want string) {
	p.t.Helper()
	p.await(want, func() bool { return p.rows() == want })
}

func (p *driver) selects(want string) {
	p.t.Helper()
	if got := p.Selected(); got != want {
		p.t.Errorf("%s is selected, want %s", got, want)
	}
}

func TestFoldersOpenAndClose(t *testing.T) {
	p := start(t, "src/deep/b.go", "src/a.go", "README.md")
	p.shows("▸ src, README.md")
	p.press(tea.KeyRight)
	p.shows("▾ src, ▸ deep, a.go, README.md")
	p.press(tea.KeyDown, tea.KeyDown, tea.KeyEnter)
	p.await("a.go to open", func() bool { return p.opened == "src/a.go" })
	p.press(tea.KeyLeft, tea.KeyLeft)
	p.shows("▸ src, README.md")
	p.run(p.Click(1))
	p.await("README.md to open", func() bool { return p.opened == "README.md" })
}

func TestAChangeInAClosedFolderIsMarked(t *testing.T) {
	p := start(t, "src/deep/b.go", "docs/a.md")
	p.await("the survey", func() bool { return len(p.snapshot.near) == 4 })
	p.write("src/deep/b.go")
	p.shows("▸ docs, ▸ src •")
	p.press(tea.KeyDown, tea.KeyRight, tea.KeyDown, tea.KeyRight)
	p.shows("▸ docs, ▾ src •, ▾ deep •, b.go M")
}

func TestOnlySoManyClosedFoldersAreRead(t *testing.T) {
	var files []string
	for i := range maxNearFolders + 20 {
		files = append(files, fmt.Sprintf("d%03d/f", i))
	}
	p := start(t, files...)
	p.await("the survey", func() bool { return len(p.snapshot.near) > 1 })
	if n := len(p.snapshot.folders); n != maxNearFolders {
		t.Fatalf("%d folders were read", n)
	}
	p.press(tea.KeyEnd, tea.KeyRight, tea.KeyDown)
	p.await("the last folder to open", func() bool { return p.len() == len(files)+1 })
}

func TestTheWatcherMarksChangesAndTheSelectionStays(t *testing.T) {
	p := start(t, "edit", "gone", "same")
	p.press(tea.KeyEnd)
	p.write("added", "edit", "swap")
	p.remove("gone")
	p.shows("added A, edit M, gone D, same, swap A")
	p.selects("same")
	if line := p.View(40, 8, false)[2]; !strings.Contains(line, ";9mgone") {
		t.Errorf("not struck through: %q", line)
	}
	p.remove("swap")
	p.shows("added A, edit M, gone D, same")
	p.ClearMarks()
	p.shows("added, edit, same")
	p.selects("same")
}

func TestADeletedFolderKeepsItsRows(t *testing.T) {
	p := start(t, "old/a")
	p.press(tea.KeyEnter)
	p.shows("▾ old, a")
	p.remove("old")
	p.shows("▾ old D, a D")
}

func TestMarkRevealsWhatACallChanged(t *testing.T) {
	p := start(t, "a/b/new", "a/b/other", "z/x", ".env")
	p.must(os.WriteFile(filepath.Join(p.dir, ".gitignore"), []byte(".*\n"), 0o644))
	p.shows("▸ a, ▸ z")
	p.press(tea.KeyDown)
	p.run(p.Mark([]workspace.Change{
		{Path: "a/b/new", Kind: workspace.Added}, {Path: "gone/f", Kind: workspace.Deleted}, {Path: ".env", Kind: workspace.Modified},
	}))
	p.shows("▾ a •, ▾ b •, new A, other, ▾ gone D, f D, ▸ z, .env M")
	p.selects("z")
	p.press(tea.KeyHome, tea.KeyLeft)
	p.shows("▸ a •, ▾ gone D, f D, ▸ z, .env M")
}

func TestMarksAreTheNetChangeOfAllCalls(t *testing.T) {
	p := start(t, "again", "new")
	p.shows("again, new")
	p.run(p.Mark([]workspace.Change{
		{Path: "again", Kind: workspace.Deleted}, {Path: "new", Kind: workspace.Added}, {Path: "tmp", Kind: workspace.Added},
	}))
	p.run(p.Mark([]workspace.Change{
		{Path: "again", Kind: workspace.Added}, {Path: "new", Kind: workspace.Modified}, {Path: "tmp", Kind: workspace.Deleted},
	}))
	p.shows("again M, new A")
}

func TestMarkScrollsToTheChangeButOpensFewFolders(t *testing.T) {
	var files []string
	var changes []workspace.Change
	for i := range 50 {
		files = append(files, fmt.Sprintf("a%02d/f", i), fmt.Sprintf("z%02d/f", i))
		changes = append(changes, workspace.Change{Path: files[len(files)-1], Kind: workspace.Modified})
	}
	p := start(t, files...)
	p.focus = false
	p.rows()
	p.run(p.Mark(changes))
	p.await("the first change", func() bool { return strings.Contains(p.rows(), "▾ z00 •, f M") })
	p.Scroll(1000)
	if rows := p.rows(); !strings.HasSuffix(rows, "▸ z49 •") {
		t.Error(rows)
	}
	p.selects("a00")
}

func TestTheFilterLooksInEveryFolder(t *testing.T) {
	p := start(t, "src/deep/calc.py", "cache/all/c.txt", "notes.md")
	for _, query := range []string{"c", "ca", "calc"} {
		p.run(p.SetFilter(query))
	}
	p.shows("src/deep/calc.py, cache/all/c.txt")
	p.write("calc.go")
	p.shows("calc.go A, src/deep/calc.py, cache/all/c.txt")
	p.selects("src/deep/calc.py")
	p.run(p.SetFilter("qq"))
	p.await("no match", func() bool { return strings.HasPrefix(p.rows(), "No file matches “qq”") })
	p.run(p.SetFilter(""))
	p.shows("▸ cache, ▸ src, calc.go A, notes.md")
}

func TestAnEmptyWorkspaceSaysWhatToDo(t *testing.T) {
	p := start(t)
	p.press(tea.KeyDown, tea.KeyEnter)
	if rows := p.rows(); !strings.Contains(rows, "Ask for a script") || p.Selected() != "" || p.Click(0) != nil {
		t.Error(rows)
	}
}

func TestAnyNameFitsAnyWidth(t *testing.T) {
	p := start(t, "\x1b[2J\n.txt", "日本語のファイル名👩\u200d💻.md", strings.Repeat("long", 20)+".py")
	p.shows("‹ESC›[2J‹LF›.txt, longlonglonglonglonglonglonglon…ong.py, 日本語のファイル名👩\u200d💻.md")
	for _, query := range []string{"", "."} {
		p.run(p.SetFilter(query))
		p.await("three rows", func() bool { return p.len() == 3 })
		for width := 1; width < 50; width++ {
			for _, line := range p.View(width, 3, true) {
				if ansi.StringWidth(line) > width || strings.Contains(line, "\x1b[2J") {
					t.Fatalf("at width %d: %q", width, line)
				}
			}
		}
	}
}

func TestClearMarksCoversChangesThatTheWatcherHasYetToReport(t *testing.T) {
	p := start(t, "dir/kept", "made")
	p.press(tea.KeyEnter)
	p.shows("▾ dir, kept, made")
	// Held, so that the marks are cleared before the watcher's news is read.
	p.index.mu.Lock()
	p.ClearMarks(workspace.Change{Path: "dir/restored"}, workspace.Change{Path: "made"})
	p.write("dir/restored")
	p.remove("made")
	p.index.mu.Unlock()
	p.shows("▾ dir, kept, restored")
}
