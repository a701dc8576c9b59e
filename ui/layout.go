package ui

import (
	"image"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/textutil"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/terminal"
	"sandpiper/ui/internal/widget"
)

const (
	sideBySideWidth = 80
	// Below this a card cannot be read, so it takes no decision either.
	minWidth, minHeight = 24, 10
	// A prompt's column has at least minPrompt columns, and leaves the conversation minConversation.
	minPrompt, minConversation = 40, 24
	// readableHeight is the fewest rows in which the conversation shows why the model made a call.
	readableHeight = 8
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

// widths returns each column's; 0 hides it. They do not depend on a prompt's content, so the panes keep their places.
func (l *layout) widths() (widths [inTree + 1]int) {
	tree := min(max(l.width/5, 18), 34)
	if l.treeHidden {
		tree = 0
	}
	calls := (l.width - tree) * 48 / 100
	if l.prompts.Any() {
		calls = max(calls, minPrompt)
	}
	tree = min(tree, l.width-calls-minConversation)
	widths[inConversation], widths[inCalls], widths[inTree] = l.width-calls-tree, calls, tree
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
		// Each pane strips escape codes from its own text. This is the second line of defence.
		frame.Lines[i] = render.Fit(textutil.OnlyColour(line), frame.Width)
		if before, _, found := strings.Cut(frame.Lines[i], "\x1b["+string(render.Caret)); found {
			frame.Cursor = image.Pt(ansi.StringWidth(before), i)
		}
	}
	return frame
}

// foot draws all that is under the panes. It takes at most half the screen, or a third while a prompt waits.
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
	case l.prompts.Blocking():
		field = []string{l.painter.Warning.Render(" ◆ Waiting for your decision: q closes this view")}
	}
	var banners []string
	if l.pager == nil {
		banners = l.status.Banners(l.width, room-len(field), l.turn.Queue, l.turn.Steered)
		banners = append(l.calls.Jobs.View(l.width, min(room-len(field)-len(banners), l.height/8)), banners...)
	}
	return append(append(banners, field...), bar...)
}

// body draws the panes, and the prompt: under the calls, or under all the panes if it needs the width.
func (l *layout) body(height int) []string {
	if !l.sideBySide() {
		prompt := l.prompt(image.Rect(0, 0, l.width, height), height, l.focus == l.shown, true)
		return append(l.column(l.shown, 0, l.width, height-len(prompt)), prompt...)
	}
	widths := l.widths()
	attended := l.prompts.Blocking() || l.prompts.Any() && l.focus == inPrompt
	isWide := attended && l.prompts.Width()+widget.Chrome > widths[inCalls]
	var below []string
	if isWide {
		above := height / 4
		below = l.prompt(image.Rect(0, 0, l.width, height), height-above, l.inColumn(), above < readableHeight)
		height -= len(below)
	}
	lines, x := make([]string, height), 0
	for _, p := range l.visible() {
		var prompt []string
		if p == inCalls && !isWide {
			prompt = l.prompt(image.Rect(x, 0, x+widths[p], height), height, l.focus == p, false)
		}
		for y, line := range append(l.column(p, x, widths[p], height-len(prompt)), prompt...) {
			lines[y] += line
		}
		x += widths[p]
	}
	return append(lines, below...)
}

// prompt draws what waits for the user, if anything does, in at most room rows at the bottom of an area. It takes only
// half the area when the user has gone to the pane above it. alone says that the conversation may be out of view.
func (l *layout) prompt(area image.Rectangle, room int, paneFocused, alone bool) []string {
	if !l.prompts.Any() {
		return nil
	}
	x, width, height := area.Min.X, area.Dx(), area.Dy()
	if paneFocused && height >= 16 || l.focus != inPrompt && !l.prompts.Blocking() && height >= 12 {
		room = height / 2
	}
	b := l.prompts.View(width-widget.Chrome, room-2, l.focus == inPrompt, alone)
	if height-len(b.Lines)-2 < 3 {
		b.Lines = append(make([]string, height-2-len(b.Lines)), b.Lines...) // no room for a pane above
	}
	lines := l.painter.Frame(b, width, len(b.Lines)+2)
	l.areas[inPrompt] = image.Rect(x, height-len(lines), x+width, height)
	return lines
}

func (l *layout) column(p place, x, width, height int) []string {
	if height == 0 {
		return nil
	}
	l.areas[p] = image.Rect(x, 0, x+width, height)
	focused := l.focus == p
	b := l.columns[p].View(width, height, focused)
	b.Title, b.Focused = l.title(p, width, focused), focused
	return l.painter.Frame(b, width, height)
}

// title names a pane, beside the other panes' names when they are tabs. The focus shows in shape as well as in colour.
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
