package ui

import (
	"image"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/textutil"
	"sandpiper/ui/internal/calls"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/terminal"
	"sandpiper/ui/internal/widget"
)

const (
	sideBySideWidth = 80
	// Below this a card cannot be read, so it takes no decision either.
	minWidth, minHeight = 24, 10
	// What the other panes keep when a prompt widens its column.
	minConversation, minTree = 24, 16
	minPrompt                = 40
)

// layout divides the screen among the panes.
type layout struct {
	*panes
	width, height int
	graphics      terminal.Protocol
	areas         [inPrompt + 1]image.Rectangle // as of the last frame
}

func (l *layout) tooSmall() bool   { return l.width < minWidth || l.height < minHeight }
func (l *layout) sideBySide() bool { return l.width >= sideBySideWidth && !l.zoomed }

// widths returns each column's; 0 hides it. A prompt sits under the calls, and pushes the others aside only where
// that column is too narrow to read one in.
func (l *layout) widths(prompt int) (widths [inTree + 1]int) {
	tree := min(max(l.width/5, 18), 34)
	if l.treeHidden {
		tree = 0
	}
	callsWidth := (l.width - tree) * 48 / 100
	if prompt > 0 && callsWidth < minPrompt {
		callsWidth = min(max(prompt, minPrompt), calls.MaxCardWidth)
	}
	switch rest := l.width - callsWidth; {
	case rest < minConversation:
		callsWidth, tree = l.width, 0
	case rest < minConversation+minTree:
		tree = 0
	default:
		tree = min(tree, rest-minConversation)
	}
	widths[inConversation], widths[inCalls], widths[inTree] = l.width-callsWidth-tree, callsWidth, tree
	return widths
}

// View draws the whole screen: exactly height lines of exactly width cells.
func (l *layout) View() terminal.Frame {
	frame := terminal.Frame{Width: max(l.width, 0)}
	l.areas = [len(l.areas)]image.Rectangle{}
	if l.tooSmall() {
		frame.Lines = l.painter.Plain("Too small: make the window larger.", max(l.width, 1))
	} else {
		foot := l.foot()
		height := l.height - len(foot)
		if l.pager != nil {
			frame.Lines, frame.Image = l.pager.View(l.width, height, l.search, l.graphics)
		} else {
			frame.Lines = l.body(height)
			if l.focus == inComposer {
				menu := l.composer.MenuView(l.width, height)
				copy(frame.Lines[height-len(menu):], menu)
			}
		}
		frame.Lines = append(frame.Lines, foot...)
	}
	frame.Lines = widget.Exactly(frame.Lines, max(l.height, 0))
	for i, line := range frame.Lines {
		// Every pane cleans its own text; this is for the one that forgets.
		frame.Lines[i] = render.Fit(textutil.OnlyColour(line), frame.Width)
		if before, _, found := strings.Cut(frame.Lines[i], "\x1b["+string(render.Caret)); found {
			frame.Cursor = image.Pt(ansi.StringWidth(before), i)
		}
	}
	return frame
}

// foot is all that lies under the panes. It leaves them most of the screen, and a prompt more than that.
func (l *layout) foot() []string {
	bar := l.status.Bar(l.width, l.height, l.hints())
	room := l.height/2 - len(bar)
	if l.prompts.Any() {
		room = l.height/3 - len(bar)
	}
	var field []string
	switch {
	case l.search.Typing():
		field = l.search.View(l.width)
	case l.pager == nil:
		field = l.composer.View(l.width, min(max(room*2/3, 1), 10), l.focus == inComposer)
	case l.prompts.Pressing():
		field = []string{l.painter.Warning.Render(" ◆ Waiting for your decision: q closes this view")}
	}
	var banners []string
	if l.pager == nil {
		banners = l.status.Banners(l.width, room-len(field), l.turn.Queue, l.turn.Steered)
		banners = append(l.calls.Jobs.View(l.width, min(room-len(field)-len(banners), l.height/8)), banners...)
	}
	return append(append(banners, field...), bar...)
}

func (l *layout) body(height int) []string {
	if !l.sideBySide() {
		return l.column(l.shown, 0, l.width, height, true)
	}
	wanted := 0
	if l.prompts.Any() {
		wanted = minPrompt
		if l.prompts.Pressing() || l.focus == inPrompt {
			wanted = l.prompts.Width() + widget.Chrome
		}
	}
	widths := l.widths(wanted)
	if l.inColumn() && widths[l.focus] == 0 {
		widths = l.widths(minPrompt) // the user went to look at a pane that the prompt had pushed aside
	}
	lines, x := make([]string, height), 0
	for _, p := range l.visible() {
		if widths[p] == 0 {
			continue
		}
		for y, line := range l.column(p, x, widths[p], height, p == inCalls) {
			lines[y] += line
		}
		x += widths[p]
	}
	return lines
}

// column draws a pane, over the prompt if this column holds it.
func (l *layout) column(p place, x, width, height int, holdsPrompt bool) []string {
	var prompt []string
	if holdsPrompt && l.prompts.Any() {
		room := height
		if l.focus == p && height >= 16 || l.focus != inPrompt && !l.prompts.Pressing() && height >= 12 {
			room = height / 2
		}
		// Columns are drawn from the left, so the conversation has its area by now if it is beside the prompt.
		b := l.prompts.View(width-widget.Chrome, room-2, l.focus == inPrompt, l.areas[inConversation].Empty())
		if height-len(b.Lines)-2 < 3 {
			b.Lines = append(make([]string, height-2-len(b.Lines)), b.Lines...) // no room for a pane above
		}
		prompt = l.painter.Frame(b, width, len(b.Lines)+2)
		l.areas[inPrompt] = image.Rect(x, height-len(prompt), x+width, height)
		height -= len(prompt)
		if height == 0 {
			return prompt
		}
	}
	l.areas[p] = image.Rect(x, 0, x+width, height)
	focused := l.focus == p
	b := l.columns[p].View(width, height, focused)
	b.Title, b.Focused = l.title(p, width, focused), focused
	return append(l.painter.Frame(b, width, height), prompt...)
}

// title names a pane, among its fellows when they are tabs. The focus shows in shape as well as in colour.
func (l *layout) title(p place, width int, focused bool) string {
	own := l.painter.Muted.Render(l.columns[p].title)
	if focused {
		own = l.painter.Title.Render("● " + l.columns[p].title)
	}
	if l.sideBySide() {
		return own
	}
	var tabs []string
	for _, tab := range l.visible() {
		switch {
		case tab != p:
			tabs = append(tabs, l.painter.Faint.Render(l.columns[tab].title))
		case focused:
			tabs = append(tabs, own)
		default:
			tabs = append(tabs, l.painter.Text.Render("["+l.columns[p].title+"]"))
		}
	}
	if all := strings.Join(tabs, l.painter.Faint.Render(" · ")); ansi.StringWidth(all) <= width-widget.Chrome {
		return all
	}
	return own
}
