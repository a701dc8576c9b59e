package chat

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/sahilm/fuzzy"

	"sandpiper/internal/agent"
	"sandpiper/internal/session"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/widget"
)

const (
	menuRows    = 8
	menuFiles   = 200_000
	menuMatches = 100
)

// menu completes a /command or an @file.
type menu struct {
	ctx       context.Context
	painter   *widget.Painter
	workspace *workspace.Workspace
	commands  func() []session.Command

	word   string // what is being completed; empty when closed
	items  []menuItem
	cursor int

	// Files are listed once each time the menu opens, and matched off the loop, one search at a time.
	files     []string
	more      bool
	searching bool
	itemsFor  string
}

type menuItem struct {
	text, label, detail string
	complete            bool // needs no argument
}

type foundFiles struct {
	word  string
	files []string
	more  bool
	items []menuItem
}

func (m *menu) open() bool { return m.word != "" && (len(m.items) > 0 || m.word[0] == '@') }

func (m *menu) close() { m.word, m.items, m.files, m.itemsFor = "", nil, nil, "" }

// follow opens, updates or closes the menu for the word before the cursor.
func (m *menu) follow(draft, word string) tea.Cmd {
	switch {
	case word == m.word:
	case strings.HasPrefix(word, "/") && word == draft:
		m.word, m.itemsFor, m.items, m.cursor = word, word, matchCommands(m.commands(), word[1:]), 0
	case strings.HasPrefix(word, "@"):
		m.word = word
		return m.search()
	default:
		m.close()
	}
	return nil
}

// matchCommands puts the command that is typed in full first, then those that start so, then those that hold it.
func matchCommands(commands []session.Command, typed string) (items []menuItem) {
	for _, fits := range []func(name string) bool{
		func(name string) bool { return name == typed },
		func(name string) bool { return name != typed && strings.HasPrefix(name, typed) },
		func(name string) bool { return strings.Index(name, typed) > 0 },
	} {
		for _, c := range commands {
			if fits(c.Name) {
				items = append(items, menuItem{
					text: "/" + c.Name, label: strings.TrimSpace("/" + c.Name + " " + c.Args), detail: c.Description,
					complete: c.Args == "" || strings.HasPrefix(c.Args, "["),
				})
			}
		}
	}
	return items
}

func (m *menu) search() tea.Cmd {
	if m.searching {
		return nil
	}
	m.searching = true
	found := foundFiles{word: m.word, files: m.files, more: m.more}
	return func() tea.Msg {
		if found.files == nil {
			found.files, found.more = m.workspace.Files(m.ctx, menuFiles)
		}
		for _, path := range matchFiles(found.files, strings.Trim(found.word[1:], `"`)) {
			found.items = append(found.items, menuItem{text: agent.Mention(path), label: path})
		}
		return found
	}
}

func matchFiles(files []string, typed string) (paths []string) {
	if typed == "" {
		return files[:min(len(files), menuMatches)]
	}
	if slices.Contains(files, typed) {
		paths = append(paths, typed)
	}
	for _, match := range fuzzy.Find(typed, files) {
		if len(paths) < menuMatches && match.Str != typed {
			paths = append(paths, match.Str)
		}
	}
	return paths
}

func (m *menu) found(f foundFiles) tea.Cmd {
	m.searching = false
	if !strings.HasPrefix(m.word, "@") {
		return nil
	}
	m.files, m.more, m.items, m.itemsFor, m.cursor = f.files, f.more, f.items, f.word, 0
	if f.word != m.word {
		return m.search()
	}
	return nil
}

func (m *menu) move(by int) {
	if n := len(m.items); n > 0 {
		m.cursor = (m.cursor + by + n) % n
	}
}

// chosen gives nothing while the items answer an older word.
func (m *menu) chosen() (menuItem, bool) {
	if len(m.items) == 0 || m.itemsFor != m.word {
		return menuItem{}, false
	}
	return m.items[m.cursor], true
}

func (m *menu) view(width, height int) []string {
	if !m.open() {
		return nil
	}
	p := m.painter
	b := widget.Box{Title: p.Title.Render("Commands"), Focused: true}
	if m.word[0] == '@' {
		b.Title = p.Title.Render("Files")
		if m.more {
			b.Note = p.Muted.Render(fmt.Sprintf("among the first %d", menuFiles))
		}
	}
	label := 0
	for _, item := range m.items {
		label = max(label, ansi.StringWidth(textutil.SafeLine(item.label)))
	}
	rows := min(len(m.items), menuRows, height-2)
	first := max(min(m.cursor-rows/2, len(m.items)-rows), 0)
	for i, item := range m.items[first : first+rows] {
		b.Lines = append(b.Lines, p.Item(textutil.SafeLine(item.label),
			textutil.SafeLine(item.detail), label, width-widget.Chrome, first+i == m.cursor))
	}
	switch {
	case rows < len(m.items):
		b.Footer = p.Muted.Render(fmt.Sprintf("%d of %d", m.cursor+1, len(m.items)))
	case rows == 0 && m.searching:
		b.Lines = []string{p.Muted.Render("Looking…")}
	case rows == 0:
		b.Lines = []string{p.Muted.Render("No file matches")}
	}
	return p.Frame(b, width, len(b.Lines)+2)
}
