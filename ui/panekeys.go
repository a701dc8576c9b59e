package ui

import (
	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/ui/internal/scroll"
)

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
