package files

import (
	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/widget"
)

// TreePane is the tree as a column of the screen.
type TreePane struct {
	*Tree
	painter   *widget.Painter
	workspace *workspace.Workspace
	typed     string // the filter
}

// browseKeys need a row to act on.
var browseKeys = widget.KeyTable[*Tree]{
	{
		Keys: []string{"enter", "space"}, Hint: "open", Help: "preview a file, fold a folder",
		Do: func(t *Tree, _ string) tea.Msg {
			defer t.Move(0)
			return t.activate(t.at(t.position().selected))
		},
	},
	{Keys: []string{"up", "down", "left", "right"}, Help: "move, fold and unfold", Do: browse},
	{
		Keys: []string{
			"k", "j", "h", "l", "ctrl+p", "ctrl+n", "pgup", "pgdown", "ctrl+u", "ctrl+d", "home", "end", "g", "G",
		},
		Do: browse,
	},
}

var paneKeys = widget.KeyTable[*TreePane]{
	{
		Keys: []string{"/"}, Hint: "filter", Help: "filter",
		Do: func(p *TreePane, _ string) tea.Msg { return widget.Filtered(p) },
	},
	{
		Keys: []string{"@"}, Hint: "attach", Help: "attach the file to the draft", When: (*TreePane).hasRows,
		Do: func(p *TreePane, _ string) tea.Msg { return widget.Mention(p.Selected()) },
	},
	{
		Keys: []string{"c"}, Help: "copy the path",
		Do: func(p *TreePane, _ string) tea.Msg { return widget.Copy{Text: p.Selected(), What: "the path"} },
	},
	{
		Keys: []string{"o"}, Help: "open an image outside", When: (*TreePane).hasRows,
		Do: func(p *TreePane, _ string) tea.Msg { return widget.ShowFile(p.workspace, p.Selected()) },
	},
}

// TreeHelp returns the tree's rows of the help page.
func TreeHelp() []widget.KeyHint { return append(browseKeys.Help(), paneKeys.Help()...) }

func browse(t *Tree, key string) tea.Msg {
	selected := t.position().selected
	r, rows := t.at(selected), 0
	defer func() { t.Move(rows) }()
	switch open := r.dir && t.open[r.path()]; key {
	case "pgup", "ctrl+u", "pgdown", "ctrl+d":
		rows = widget.Direction(key) * max(t.height-1, 1)
	case "home", "g":
		rows = -t.len()
	case "end", "G":
		rows = t.len()
	case "right", "l":
		if open {
			rows = 1
		} else if r.dir {
			return t.activate(r)
		}
	case "left", "h":
		if open {
			return t.activate(r)
		}
		if parent, ok := t.outline.find(r.parent); ok && t.filter == nil {
			rows = parent - selected
		}
	default:
		rows = widget.Direction(key)
	}
	return nil
}

// NewTreePane returns a pane that holds a new Tree.
func NewTreePane(p *widget.Painter, w *workspace.Workspace, send func(tea.Msg)) *TreePane {
	return &TreePane{Tree: NewTree(w, p.Theme, send), painter: p, workspace: w}
}

func (p *TreePane) hasRows() bool { return p.len() > 0 }

// Filter is what the user typed.
func (p *TreePane) Filter() string { return p.typed }

func (p *TreePane) SetFilter(text string) tea.Cmd {
	p.typed = text
	return p.Tree.SetFilter(text)
}

// Preview opens a file in a pager.
func (p *TreePane) Preview(path string) tea.Cmd {
	return widget.PreviewFile(p.painter, p.workspace, path)
}

func (p *TreePane) Keys() widget.KeySet {
	if !p.hasRows() {
		return paneKeys.For(p)
	}
	return append(browseKeys.For(p.Tree), paneKeys.For(p)...)
}

func (p *TreePane) Click(row int) tea.Msg { return p.Tree.Click(row) }

func (p *TreePane) View(width, height int, focused bool) widget.Box {
	b, inner := widget.Box{Bare: width < 20}, width-widget.Chrome
	if b.Bare { // the names need the room
		inner = width - 2
	}
	b.Lines = p.Tree.View(inner, height-2, focused)
	if p.typed != "" {
		b.Footer = "/" + textutil.SafeLine(p.typed)
	} else if p.Polling() {
		b.Footer = p.painter.Faint.Render("polling")
	}
	return b
}
