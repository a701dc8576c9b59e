package chat

import (
	"context"
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/agent"
	"sandpiper/internal/conversation"
	"sandpiper/internal/session"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/widget"
)

// Composer is the draft, with its history and its menu.
type Composer struct {
	editor      *widget.Editor
	menu        *menu
	historyFile string // empty when nothing is kept
	// Busy reports whether a message would be queued, and CardWaits whether Tab leads to a prompt.
	Busy, CardWaits func() bool
}

type (
	editedDraft   string
	loadedHistory struct {
		entries []string
		err     error
	}
)

// ComposerKeys are the composer's, beside those of its editor.
var ComposerKeys = widget.KeyTable[*Composer]{
	{Keys: []string{"enter"}, Hint: "queue", When: func(c *Composer) bool { return c.Busy() }, Do: (*Composer).send},
	{
		Keys: []string{"enter"}, Hint: "send", Help: "send; during a turn, the model gets it at its next step",
		When: func(c *Composer) bool { return !c.Busy() },
		Do:   (*Composer).send,
	},
	{Keys: []string{"tab"}, Hint: "to the card", When: func(c *Composer) bool { return c.CardWaits() }},
	{Keys: []string{"ctrl+j", "alt+enter"}, Hint: "new line", Help: "new line", When: (*Composer).noCard},
	{Keys: []string{"tab"}, Hint: "panes", When: (*Composer).noCard},
	{Keys: []string{"up", "down"}, Help: "earlier messages"},
	{Keys: []string{"@", "/", "!"}, Help: "attach a file, pick a command, run a shell line in the sandbox"},
	{Keys: []string{"ctrl+v"}, Help: "attach the clipboard's picture", Sends: widget.PastePicture{}},
	{Keys: []string{"ctrl+g"}, Hint: "editor", When: (*Composer).noCard},
	{Keys: []string{"ctrl+g"}, Help: "write in $EDITOR", Do: (*Composer).editOutside},
	{Keys: []string{"ctrl+_"}, Help: "undo an edit, or bring back a cleared draft"},
	{
		Keys: []string{"pgup", "pgdown"}, Help: "scroll the conversation",
		Do: func(_ *Composer, key string) tea.Msg { return widget.PageMsg(widget.Direction(key)) },
	},
	{Keys: []string{"?"}, When: (*Composer).Empty, Sends: widget.Help{}},
}

var menuKeys = widget.KeyTable[*Composer]{
	{Keys: []string{"tab", "enter"}, Hint: "complete", Do: (*Composer).complete},
	{
		Keys: []string{"up", "down", "ctrl+p", "ctrl+n", "shift+tab"}, Hint: "move",
		Do: func(c *Composer, key string) tea.Msg { c.menu.move(widget.Direction(key)); return nil },
	},
	{Keys: []string{"esc"}, Hint: "close"},
}

// NewComposer returns an empty composer. commands lists the / menu, and must be cheap.
func NewComposer(
	ctx context.Context, p *widget.Painter, w *workspace.Workspace, commands func() []session.Command,
	historyFile string,
) *Composer {
	c := &Composer{
		editor: widget.NewEditor(p.Theme), menu: &menu{ctx: ctx, painter: p, workspace: w, commands: commands},
		historyFile: historyFile,
	}
	c.editor.SetPlaceholder("Ask, @file, /command or !shell")
	return c
}

func (c *Composer) noCard() bool { return !c.CardWaits() }

// MenuKeys are none while the menu is closed.
func (c *Composer) MenuKeys() widget.KeySet {
	if !c.menu.open() {
		return nil
	}
	return menuKeys.For(c)
}

// Empty reports whether there is no draft.
func (c *Composer) Empty() bool { return c.editor.Empty() }

// CloseMenu leaves the draft as it is.
func (c *Composer) CloseMenu() { c.menu.close() }

// MenuView returns whole lines, to lie over the bottom of the panes.
func (c *Composer) MenuView(width, height int) []string { return c.menu.view(width, height) }

func (c *Composer) editOutside(string) tea.Msg {
	return widget.Edit{Text: c.editor.Value(), Extension: ".md", Done: func(text string) tea.Msg {
		return editedDraft(text)
	}}
}

func (c *Composer) LoadHistory() tea.Cmd {
	path := c.historyFile
	if path == "" {
		return nil
	}
	return func() tea.Msg {
		entries, err := LoadHistory(path)
		return loadedHistory{entries, err}
	}
}

// Receive takes the answers to the composer's own commands.
func (c *Composer) Receive(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case editedDraft:
		c.editor.SetValue(string(msg))
		c.menu.close()
	case loadedHistory:
		if msg.err == nil {
			c.editor.SetHistory(msg.entries)
		} else if c.historyFile != "" {
			c.historyFile = "" // said once, and not tried again
			return func() tea.Msg {
				return conversation.Notice{
					Level: conversation.Warning,
					Text:  "Your messages cannot be saved for the Up key to recall: " + msg.err.Error(),
				}
			}
		}
	case foundFiles:
		return c.menu.found(msg)
	}
	return nil
}

func (c *Composer) Type(k tea.KeyMsg) tea.Cmd {
	c.editor.Update(k)
	// A menu that opened on a line from the history would capture the next Up.
	if widget.IsTextKey(k) && !k.Paste || k.Type == tea.KeyBackspace || c.menu.open() {
		return c.menu.follow(c.editor.Value(), c.editor.Word())
	}
	return nil
}

// complete takes the menu's choice. Enter also sends the draft, unless more must be typed.
func (c *Composer) complete(key string) tea.Msg {
	send := key == "enter"
	if item, ok := c.menu.chosen(); ok && (!send || item.text != c.editor.Word()) {
		c.menu.close()
		c.editor.ReplaceWord(item.text + " ")
		send = send && item.complete
	}
	if !send {
		return nil
	}
	return c.send(key)
}

// send empties the draft into a message, and stores it.
func (c *Composer) send(string) tea.Msg {
	if strings.TrimSpace(c.editor.Value()) == "" {
		return nil
	}
	c.menu.close()
	// The first line's indentation stays: it may be pasted code.
	text, path := strings.TrimLeft(strings.TrimRight(c.editor.Take(), " \n"), "\n"), c.historyFile
	if path == "" {
		return widget.Send{Text: text}
	}
	store := func() tea.Msg {
		if err := AddToHistory(path, text); err != nil {
			return loadedHistory{err: fmt.Errorf("store the composer's history: %w", err)}
		}
		return nil
	}
	return []tea.Msg{tea.Cmd(store), widget.Send{Text: text}}
}

func (c *Composer) Clear() {
	c.editor.SetValue("")
	c.menu.close()
}

// Restore puts text back, ahead of whatever the user has typed since.
func (c *Composer) Restore(text string) {
	switch {
	case text == "":
	case c.Empty():
		c.editor.SetValue(text)
	default:
		c.editor.SetValue(text + "\n" + c.editor.Value())
	}
}

func (c *Composer) Mention(path string) {
	if c.editor.Word() != "" {
		c.editor.Insert(" ")
	}
	c.editor.Insert(agent.Mention(path) + " ")
}

func (c *Composer) View(width, height int, focused bool) []string {
	lines := c.editor.Field(width-2, height, focused)
	for i := range lines {
		lines[i] = " " + lines[i]
	}
	return lines
}
