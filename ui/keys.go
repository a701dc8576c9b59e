package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"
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
