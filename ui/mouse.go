package ui

import (
	"image"

	tea "github.com/charmbracelet/bubbletea"
)

const wheelLines = 3

// click handles the wheel and the left button. Neither ever answers a prompt.
func (m *model) click(e tea.MouseMsg) tea.Cmd {
	if e.Action != tea.MouseActionPress {
		return nil
	}
	target, row := m.paneAt(image.Pt(e.X, e.Y))
	switch e.Button {
	case tea.MouseButtonWheelUp:
		m.wheel(target, -wheelLines)
	case tea.MouseButtonWheelDown:
		m.wheel(target, wheelLines)
	case tea.MouseButtonLeft:
		if m.pager != nil || m.search.typing || (target == inPrompt && m.prompts.front() == nil) {
			return nil
		}
		if tab, ok := m.tabAt(image.Pt(e.X, e.Y)); ok {
			m.setFocus(tab)
			return nil
		}
		m.setFocus(target)
		switch target {
		case inConversation, inCalls:
			if m.focusedList().Click(row) && m.selectedCall() != nil {
				return openCall(m.selectedCall())
			}
		case inTree:
			if row >= 0 {
				return m.files.Click(row)
			}
		}
	}
	return nil
}

func (m *model) wheel(target pane, lines int) {
	switch {
	case m.pager != nil:
		m.pager.list.Scroll(lines)
	case target == inPrompt:
		if front := m.prompts.front(); front != nil {
			front.scroll(lines)
		}
	case target == inCalls:
		m.calls.list.Scroll(lines)
	case target == inTree:
		m.files.Scroll(lines)
	default:
		m.conversation.list.Scroll(lines)
	}
}
