package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/ui/internal/scroll"
)

func (m *model) key(k tea.KeyMsg) tea.Cmd {
	m.status.flash = ""
	if k.Type == tea.KeyEsc {
		k.Alt = false // two in quick succession arrive as one, with Alt
	}
	if m.prompts.repeatsDecision(k) && (m.turn.busy() || m.prompts.front() != nil) {
		return m.prompts.stir()
	}
	return tea.Batch(m.dispatch(k), m.prompts.stir())
}

// dispatch offers a key to each layer of the screen, from the top one down.
func (m *model) dispatch(k tea.KeyMsg) tea.Cmd {
	switch keyName(k) {
	case "ctrl+c":
		return m.interrupt()
	case "esc":
		return m.escape()
	case "ctrl+z":
		return m.host.suspend()
	case "ctrl+l":
		return m.host.redraw()
	}
	switch {
	case m.search.typing:
		return m.searchKey(k)
	case m.pager != nil:
		return m.eachRune(k, m.pagerKey)
	case m.focus == inPrompt && m.prompts.typing():
		cmd, _ := m.prompts.key(k)
		return cmd
	case m.focus == inComposer && m.input.menu.takes(k):
		if m.input.menuKey(k) {
			return m.sendDraft()
		}
		return nil
	}
	if cmd, ok := m.screenKey(k); ok {
		return cmd
	}
	if m.focus == inPrompt {
		if cmd, used := m.prompts.key(k); used || !isText(k) {
			return cmd
		}
		if keyName(k) == "?" {
			return m.help()
		}
		// The user is writing, not answering: the letters that follow must not land on the card.
		m.setFocus(inComposer)
		m.prompts.invited = false
	}
	if k.Paste {
		m.setFocus(inComposer)
	}
	if m.focus == inComposer {
		return m.composerKey(k)
	}
	return m.eachRune(k, m.paneKey)
}

// keyName is empty for a paste and for letters that came together: "enter", typed fast, is not the Enter key.
func keyName(k tea.KeyMsg) string {
	if k.Paste || len(k.Runes) > 1 {
		return ""
	}
	return k.String()
}

func isText(k tea.KeyMsg) bool {
	return k.Paste || (!k.Alt && (k.Type == tea.KeyRunes || k.Type == tea.KeySpace))
}

// eachRune undoes Bubble Tea's joining of letters that arrive together, as from a key held down.
func (m *model) eachRune(k tea.KeyMsg, handle func(tea.KeyMsg) tea.Cmd) tea.Cmd {
	if k.Type != tea.KeyRunes || k.Paste || len(k.Runes) < 2 {
		return handle(k)
	}
	first, rest := k, k
	first.Runes, rest.Runes = k.Runes[:1], k.Runes[1:]
	cmd := handle(first)
	if m.focus == inPrompt && m.pager == nil {
		return cmd // what is left of a burst never reaches a card
	}
	return tea.Batch(cmd, m.dispatch(rest))
}

func (m *model) interrupt() tea.Cmd {
	switch {
	case m.search.active() || m.pager != nil:
		return m.escape()
	case !m.input.Empty():
		m.input.clear()
	case m.turn.busy() && !m.turn.stopping:
		m.stop()
	default:
		return tea.Quit
	}
	return nil
}

func (m *model) escape() tea.Cmd {
	switch {
	case m.search.active():
		return m.endSearch()
	case m.pager != nil:
		m.pager = nil
	case m.focus == inComposer && m.input.menu.open():
		m.input.menu.close()
	case m.prompts.escape(m.focus == inPrompt, m.turn.busy()):
	case m.focus == inTree && m.search.filter != "":
		m.search.filter = ""
		return m.files.SetFilter("")
	case m.turn.busy():
		m.stop()
	default:
		m.zoomed = false
		m.setFocus(inComposer)
	}
	return nil
}

// screenKey handles the keys that mean the same in every pane.
func (m *model) screenKey(k tea.KeyMsg) (cmd tea.Cmd, ok bool) {
	switch keyName(k) {
	case "tab":
		m.cycleFocus(1)
	case "shift+tab":
		m.cycleFocus(-1)
	case "f1":
		cmd = m.help()
	case "ctrl+o":
		m.conversation.toggleThinking()
	case "ctrl+x":
		m.zoomed = !m.zoomed
	case "ctrl+t":
		if m.treeHidden = !m.treeHidden; m.shown == inTree {
			m.shown = inConversation
		}
		if m.focus == inTree {
			m.setFocus(inComposer)
		}
	case "ctrl+r":
		m.setFocus(inConversation)
		m.search.start(&m.conversation.list, -1)
	case "ctrl+d":
		if !m.input.Empty() {
			return nil, false
		}
		cmd = tea.Quit
	default:
		return nil, false
	}
	return cmd, true
}

func (m *model) cycleFocus(direction int) {
	order := []pane{inComposer}
	if m.prompts.front() != nil {
		order = append(order, inPrompt)
	}
	order = append(order, m.panes()...)
	m.setFocus(order[(slices.Index(order, m.focus)+direction+len(order))%len(order)])
}

func (m *model) composerKey(k tea.KeyMsg) tea.Cmd {
	switch name := keyName(k); {
	case name == "enter":
		return m.sendDraft()
	case name == "?" && m.input.Empty():
		return m.help()
	case name == "ctrl+g":
		return m.host.edit(m.input.Value(), ".md", func(text string) tea.Msg { return editedDraft(text) })
	case name == "pgup" || name == "pgdown":
		if m.shown == inCalls && !m.sideBySide() {
			scrollKey(&m.calls.list, name)
		} else {
			scrollKey(&m.conversation.list, name)
		}
		return nil
	}
	m.prompts.disarm() // a Tab in the middle of typing must not put the next letter on a card
	return m.input.key(k)
}

func (m *model) sendDraft() tea.Cmd {
	text, save := m.input.take()
	if text == "" {
		return nil
	}
	return tea.Batch(save, m.send(text, true))
}

func (m *model) paneKey(k tea.KeyMsg) tea.Cmd {
	name := keyName(k)
	switch name {
	case "?":
		return m.help()
	case "z":
		m.zoomed = !m.zoomed
		return nil
	case "i":
		m.setFocus(inComposer)
		return nil
	}
	if m.focus == inTree {
		return m.treeKey(k)
	}
	list := m.focusedList()
	switch name {
	case "up", "k":
		list.Step(-1)
	case "down", "j":
		list.Step(1)
	case "/":
		m.search.start(list, -1)
	case "n", "N":
		m.findAgain(name)
	case "c":
		return m.copy(m.selection().whole())
	case "b":
		return m.copy(m.selection().code())
	default:
		if !scrollKey(list, name) {
			return m.selectionKey(name)
		}
	}
	return nil
}

func (m *model) focusedList() *scroll.List {
	if m.focus == inCalls {
		return &m.calls.list
	}
	return &m.conversation.list
}

func (m *model) selection() copyable {
	if c := m.selectedCall(); c != nil {
		return c
	}
	if m.focus == inCalls {
		return nothing{}
	}
	return m.conversation.selected()
}

func (m *model) selectedCall() *call {
	if m.focus == inCalls {
		return m.calls.selected()
	}
	c, _ := m.conversation.selected().(*call)
	return c
}

func (m *model) selectionKey(name string) tea.Cmd {
	c := m.selectedCall()
	switch {
	case m.focus == inConversation && (name == "t" || (name == "enter" && c == nil)):
		m.conversation.toggleThinking()
	case c == nil:
	case name == "enter":
		return openCall(c)
	case name == "u":
		if why := c.whyNoUndo(); why != "" {
			m.status.flash = why
			return nil
		}
		return m.send("/undo "+c.card.ID, false)
	case (name == "o" || name == "v") && len(c.result.Figures) == 0:
		m.status.flash = "This call drew no figure"
	case name == "o":
		return showFigures(m.host, c.result.Figures)
	case name == "v":
		return previewFigure(m.look, c.nextFigure())
	}
	return nil
}

func (m *model) treeKey(k tea.KeyMsg) tea.Cmd {
	switch path := m.files.Selected(); {
	case keyName(k) == "/":
		m.search.start(nil, 0)
	case keyName(k) == "c":
		return m.copy(path, "the path")
	case keyName(k) == "o" && path != "":
		return showFile(m.host, m.workspace, path)
	case keyName(k) == "@" && path != "":
		m.input.mention(path)
		m.setFocus(inComposer)
	default:
		return m.files.Update(k)
	}
	return nil
}

func (m *model) pagerKey(k tea.KeyMsg) tea.Cmd {
	switch name := keyName(k); name {
	case "q", "enter", "tab":
		m.closeSearch()
		m.pager = nil
	case "?", "f1":
		return m.help()
	case "/":
		m.search.start(&m.pager.list, 1)
	case "n", "N":
		m.findAgain(name)
	case "c":
		return m.copy(m.pager.source(), "the text")
	case "o":
		if m.pager.image != nil {
			return m.host.show(m.pager.image)
		}
		return showFigures(m.host, m.pager.figures)
	default:
		scrollKey(&m.pager.list, name)
	}
	return nil
}

func scrollKey(list *scroll.List, name string) bool {
	switch name {
	case "up", "k":
		list.Scroll(-1)
	case "down", "j":
		list.Scroll(1)
	case "pgup":
		list.Page(-1)
	case "pgdown", " ":
		list.Page(1)
	case "home", "g":
		list.Home()
	case "end", "G":
		list.End()
	default:
		return false
	}
	return true
}

func (m *model) copy(text, what string) tea.Cmd {
	if text == "" {
		m.status.flash = "Nothing to copy here"
		return nil
	}
	m.status.flash = "Copied " + what
	return m.host.copy(pasteSafe(text))
}
