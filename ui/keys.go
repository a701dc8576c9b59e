package ui

import (
	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/ui/internal/chat"
	"sandpiper/ui/internal/files"
	"sandpiper/ui/internal/widget"
)

// topKeys come before whatever has the focus.
var topKeys = widget.KeyTable[*model]{
	{Keys: []string{"esc"}, Help: "close what is open, else stop the turn", Do: escape},
	{Keys: []string{"ctrl+c"}, Help: "clear the draft, else stop the turn, else quit", Do: interrupt},
	{Keys: []string{"ctrl+l"}, Help: "redraw", Do: func(m *model, _ string) tea.Msg { return m.host.Redraw() }},
	{Keys: []string{"ctrl+z"}, Help: "suspend", Do: func(m *model, _ string) tea.Msg { return m.host.Suspend() }},
}

// screenKeys mean the same in every pane, but yield to a pager, a menu and a field.
var screenKeys = widget.KeyTable[*panes]{
	{Keys: []string{"esc"}, Hint: "stop", When: func(ps *panes) bool { return ps.turn.Busy() }},
	{
		Keys: []string{"ctrl+s"}, Hint: "stop call",
		When: func(ps *panes) bool { return ps.turn.Running() && !ps.prompts.Blocking() },
	},
	{Keys: []string{"ctrl+s"}, Help: "stop just the running call; the turn goes on", Do: stopCall},
	{Keys: []string{"f2", "alt+r"}, Help: "switch between asking for every call and allowing reads", Do: switchReads},
	{Keys: []string{"tab", "shift+tab"}, Help: "move the focus", Do: (*panes).cycleFocus},
	{Keys: []string{"ctrl+r"}, Help: "search the conversation", Do: func(ps *panes, _ string) tea.Msg {
		ps.setFocus(inConversation)
		return widget.Find{List: &ps.conversation.List, Direction: -1}
	}},
	{
		Keys: []string{"ctrl+o"}, Help: "unfold or fold thinking and logs",
		Do: widget.RunKey(func(ps *panes) { ps.conversation.ToggleFolds() }),
	},
	{Keys: []string{"ctrl+x"}, Help: "zoom", Do: widget.RunKey((*panes).zoom)},
	{Keys: []string{"ctrl+t"}, Help: "hide or show the tree", Do: widget.RunKey((*panes).toggleTree)},
	{
		Keys: []string{"ctrl+d"}, Help: "quit, when the draft is empty",
		When: func(ps *panes) bool { return ps.composer.Empty() }, Sends: tea.Cmd(tea.Quit),
	},
	{Keys: []string{"f1"}, Sends: widget.Help{}},
	{Keys: []string{"?", "f1"}, Help: "this help"},
}

// columnKeys follow a column's own.
var columnKeys = widget.KeyTable[*panes]{
	{Keys: []string{"z"}, Hint: "zoom", Help: "zoom", Do: widget.RunKey((*panes).zoom)},
	{Keys: []string{"i"}, Help: "back to the composer", Do: widget.RunKey(func(ps *panes) { ps.setFocus(inComposer) })},
	{Keys: []string{"?"}, Sends: widget.Help{}},
	{Keys: []string{"ctrl+t"}, Hint: "hide", When: func(ps *panes) bool { return ps.focus == inTree }},
}

// focusedKeys are those of the pager, else of the pane with the focus.
func (ps *panes) focusedKeys() widget.KeySet {
	switch {
	case ps.pager != nil:
		return ps.pager.Keys()
	case ps.focus == inPrompt:
		return ps.prompts.Keys()
	case ps.focus == inComposer:
		return chat.ComposerKeys.For(ps.composer)
	}
	return append(ps.columns[ps.focus].Keys(), columnKeys.For(ps)...)
}

func (ps *panes) inMenu() bool { return ps.focus == inComposer && ps.composer.MenuKeys() != nil }

// hints are for the bar.
func (ps *panes) hints() []widget.KeyHint {
	switch {
	case ps.search.Active():
		return ps.search.Keys().Hints()
	case ps.pager != nil || ps.focus == inPrompt:
		return ps.focusedKeys().Hints()
	case ps.inMenu():
		return ps.composer.MenuKeys().Hints()
	}
	return append(screenKeys.For(ps), ps.focusedKeys()...).Hints()
}

func (m *model) key(k tea.KeyMsg) tea.Cmd {
	m.status.Flash = ""
	if k.Type == tea.KeyEsc {
		k.Alt = false // two in quick succession arrive as one, with Alt
	}
	if m.prompts.RepeatsDecision(k) && (m.turn.Busy() || m.prompts.Any()) {
		return m.prompts.AwaitPause()
	}
	return tea.Batch(m.route(m.dispatch(k)), m.prompts.AwaitPause())
}

// dispatch offers a key to each layer of the screen, from the top one down.
func (m *model) dispatch(k tea.KeyMsg) tea.Msg {
	if open, ok := m.pager.(*files.ReviewPane); ok && open.Typing() && !m.layout.tooSmall() {
		return open.Type(k)
	}
	if msg, taken := topKeys.For(m).Press(k); taken {
		return msg
	}
	switch {
	case m.search.Typing():
		return m.search.Type(k)
	case m.pager != nil:
		return m.pressEach(k)
	case m.focus == inPrompt && m.prompts.Typing():
		msg, _ := m.prompts.Key(k)
		return msg
	case m.inMenu():
		if msg, taken := m.composer.MenuKeys().Press(k); taken {
			return msg
		}
	}
	if msg, taken := screenKeys.For(m.panes).Press(k); taken {
		return msg
	}
	if m.focus == inPrompt {
		if msg, used := m.prompts.Key(k); used || !widget.IsTextKey(k) {
			return msg
		}
		if widget.KeyName(k) == "?" {
			return widget.Help{}
		}
		// The user is writing, not answering: the letters that follow must not land on the card.
		m.setFocus(inComposer)
		m.prompts.HadFocus = false
	}
	if m.inColumn() && !k.Paste {
		return m.pressEach(k)
	}
	m.setFocus(inComposer)
	if msg, taken := m.focusedKeys().Press(k); taken {
		return msg
	}
	m.prompts.Disarm() // a Tab in the middle of typing must not put the next letter on a card
	return m.composer.Type(k)
}

// pressEach undoes Bubble Tea's joining of letters that arrive together, as from a key held down.
func (m *model) pressEach(k tea.KeyMsg) tea.Cmd {
	rest := k
	rest.Runes = nil
	if k.Type == tea.KeyRunes && !k.Paste && len(k.Runes) > 1 {
		k.Runes, rest.Runes = k.Runes[:1], k.Runes[1:]
	}
	msg, _ := append(m.search.Keys(), m.focusedKeys()...).Press(k)
	cmd := m.route(msg)
	if rest.Runes == nil || m.focus == inPrompt && m.pager == nil {
		return cmd // what is left of a burst never reaches a card
	}
	return tea.Batch(cmd, m.route(m.dispatch(rest)))
}

func interrupt(m *model, key string) tea.Msg {
	switch {
	case m.search.Active() || m.pager != nil:
		return escape(m, key)
	case !m.composer.Empty():
		m.composer.Clear()
	case m.turn.Busy() && !m.turn.Stopping:
		m.stop()
	default:
		return tea.Cmd(tea.Quit)
	}
	return nil
}

func escape(m *model, _ string) tea.Msg {
	switch {
	case m.search.Active():
		return m.search.Cancel()
	case m.pager != nil:
		m.setPager(nil)
	case m.inMenu():
		m.composer.CloseMenu()
	case m.prompts.Escape(m.focus == inPrompt, m.turn.Busy()):
	case m.focus == inTree && m.tree.Filter() != "":
		return m.tree.SetFilter("")
	case m.turn.Busy():
		m.stop()
	default:
		m.zoomed = false
		m.setFocus(inComposer)
	}
	return nil
}
