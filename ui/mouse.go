package ui

import (
	"image"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/ui/internal/widget"
)

// mouse handles the wheel and the left button. Neither ever answers a prompt.
func (l *layout) mouse(e tea.MouseMsg) tea.Msg {
	if e.Action != tea.MouseActionPress {
		return nil
	}
	at := image.Pt(e.X, e.Y)
	target, row := l.placeAt(at)
	switch e.Button {
	case tea.MouseButtonWheelUp:
		l.wheel(target, -widget.WheelLines)
	case tea.MouseButtonWheelDown:
		l.wheel(target, widget.WheelLines)
	case tea.MouseButtonLeft:
		if l.pager != nil || l.search.Typing() || (target == inPrompt && !l.prompts.Any()) {
			return nil
		}
		if tab, ok := l.tabAt(at); ok {
			l.setFocus(tab)
		} else if l.setFocus(target); l.inColumn() {
			return l.columns[target].Click(row)
		}
	}
	return nil
}

func (l *layout) wheel(target place, lines int) {
	switch {
	case l.pager != nil:
		l.pager.Scroll(lines)
	case target == inPrompt:
		l.prompts.Scroll(lines)
	case target == inComposer:
		l.conversation.Scroll(lines)
	default:
		l.columns[target].Scroll(lines)
	}
}

// placeAt returns the place at a point, and the row within its border. All else counts as the composer.
func (l *layout) placeAt(at image.Point) (place, int) {
	for i, area := range l.areas {
		if at.In(area) {
			return place(i), at.Y - area.Min.Y - 1
		}
	}
	return inComposer, 0
}

func (l *layout) tabAt(at image.Point) (place, bool) {
	if l.sideBySide() || at.Y != 0 || l.areas[l.shown].Empty() {
		return 0, false
	}
	x := 2
	for _, tab := range l.visible() {
		x += len(l.columns[tab].title) + 3
		if at.X < x {
			return tab, true
		}
	}
	return 0, false
}
