package widget

import (
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"sandpiper/ui/internal/render"
)

// Chrome is the columns that a box spends on its borders and margins.
const Chrome = 4

// Painter is the theme and its renderer, shared by every pane.
type Painter struct {
	*render.Theme
	*render.Renderer
	// Generation changes with the theme, which puts every cached line out of date.
	Generation int
}

// NewPainter returns a painter.
func NewPainter(t *render.Theme) *Painter { return &Painter{Theme: t, Renderer: render.New(t)} }

// SwitchTheme changes the theme in place, for the widgets that hold it too. No name means the other one.
func (p *Painter) SwitchTheme(name string) string {
	if name == "" {
		name = "dark"
		if p.Dark {
			name = "light"
		}
	}
	*p.Theme = *render.NewTheme(name, p.Profile)
	p.Renderer = render.New(p.Theme)
	p.Generation++
	return name
}

// Box is a pane's content. Its title, footer and lines are safe and styled already.
type Box struct {
	Title, Note, Footer string // top left, top right, bottom right
	Lines               []string
	Marks               []string // what stands in the left margin of each line, if anything
	Rules               []int    // the lines that are labels of a rule from border to border
	Bare                bool     // no margins
	Focused, Heavy      bool
}

// Frame returns a box within its border.
func (p *Painter) Frame(b Box, width, height int) []string {
	style, shape := p.Border, lipgloss.RoundedBorder()
	switch {
	case b.Heavy && b.Focused:
		style, shape = p.CardBorder, lipgloss.ThickBorder()
	case b.Heavy:
		style = p.CardBorder
	case b.Focused:
		style = p.FocusBorder
	}
	edge := func(first, left, right, last string) string {
		if left != "" {
			left = " " + ansi.Truncate(left, width-Chrome, "…") + " "
		}
		room := width - 2 - ansi.StringWidth(left)
		if right != "" && (left == "" || ansi.StringWidth(right)+3 <= room) {
			right = " " + ansi.Truncate(right, room-3, "…") + " "
			last, room = shape.Top+last, room-1-ansi.StringWidth(right)
		} else {
			right = ""
		}
		return style.Render(first) + left + style.Render(strings.Repeat(shape.Top, max(room, 0))) +
			right + style.Render(last)
	}
	side := style.Render(shape.Left)
	lines := append(make([]string, 0, height), edge(shape.TopLeft, b.Title, b.Note, shape.TopRight))
	for i, line := range Exactly(b.Lines, height-2) {
		switch {
		case slices.Contains(b.Rules, i):
			lines = append(lines, edge(shape.MiddleLeft, line, "", shape.MiddleRight))
			continue
		case b.Bare:
			line = render.Fit(line, width-2)
		case i < len(b.Marks) && b.Marks[i] != "":
			line = b.Marks[i] + render.Fit(line, width-Chrome) + " "
		default:
			line = " " + render.Fit(line, width-Chrome) + " "
		}
		lines = append(lines, side+line+side)
	}
	return append(lines, edge(shape.BottomLeft, "", b.Footer, shape.BottomRight))
}

// Wrap returns untrusted text as one or more safe lines in one style, hanging from a prefix such as a glyph.
func (p *Painter) Wrap(style lipgloss.Style, prefix, text string, width int) []string {
	indent := ansi.StringWidth(prefix)
	lines := p.Plain(text, max(width-indent, 1))
	if len(lines) == 0 {
		lines = []string{""}
	}
	for i, line := range lines {
		if i > 0 {
			prefix = strings.Repeat(" ", indent)
		}
		lines[i] = style.Render(prefix + ansi.Strip(line))
	}
	return lines
}

// Spread puts left and right at the two ends of a line, and cuts left to make room.
func Spread(left, right string, width int) string {
	room := width - ansi.StringWidth(right) - 1
	if right == "" || room < 4 {
		return render.Fit(left, width)
	}
	return render.Fit(left, room) + " " + right
}

// Flow sets items in as few lines as fit, never breaking one.
func Flow(items []string, gap string, width int) (lines []string) {
	for _, item := range items {
		if n := len(lines) - 1; n >= 0 && ansi.StringWidth(lines[n]+gap+item) <= width {
			lines[n] += gap + item
		} else {
			lines = append(lines, item)
		}
	}
	return lines
}

// Hints styles keys and their words.
func (p *Painter) Hints(hints []KeyHint, key, does lipgloss.Style) []string {
	items := make([]string, len(hints))
	for i, h := range hints {
		items[i] = key.Render(h.Key) + " " + does.Render(h.Does)
	}
	return items
}

// Item is a line of a menu or a list.
func (p *Painter) Item(label, detail string, labelWidth, width int, selected bool) string {
	if detail != "" {
		label = render.Fit(label, max(labelWidth, 1)) + "  "
	}
	if selected {
		return p.Selected.Render(render.Fit("▸ "+label+detail, width))
	}
	return "  " + p.Text.Render(label) + p.Muted.Render(detail)
}

// Indent moves lines two cells to the right, in place.
func Indent(lines []string) []string {
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	return lines
}

// Exactly cuts or pads lines to a height.
func Exactly(lines []string, height int) []string {
	fitted := make([]string, height)
	copy(fitted, lines)
	return fitted
}
