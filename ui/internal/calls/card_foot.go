package calls

import (
	"slices"
	"strings"

	"sandpiper/internal/textutil"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/widget"
)

// foot draws the keys that answer, then the offered rule in full with the keys that accept it.
func (c *card) foot(width int, armed bool) []string {
	lines := c.answerLines(c.answers(), width, armed)
	if c.typing() || !c.hasRule() {
		return lines
	}
	p := c.painter
	rule := p.Wrap(p.Text, "", "always allow "+textutil.SafeLine(c.Rule)+":", width)
	last := len(rule) - 1
	keys := strings.Join(p.Hints(ruleVerdicts.For(c).Hints(), p.Key, p.Text), "  ")
	rule = append(rule[:last], widget.Flow([]string{rule[last], keys}, "  ", width)...)
	if !armed {
		rule = make([]string, len(rule))
	}
	return slices.Concat(lines, rule)
}

// why draws the end of what the model said before the call.
// It has its own style, so that it cannot be mistaken for a statement of Sandpiper's.
func (c *card) why(width, rows int) []string {
	const most = 2 << 10
	text := strings.ToValidUTF8(c.Why[max(len(c.Why)-most, 0):], "")
	text = strings.Join(strings.Fields(text), " ")
	if text == "" || rows < 1 {
		return nil
	}
	p := c.painter
	lines := p.Plain(textutil.SafeLine(text), max(width-2, 1))
	cut := len(lines) > rows
	lines = lines[max(len(lines)-rows, 0):]
	for i, line := range lines {
		mark := "│ "
		if cut && i == 0 {
			mark = "⋯ "
		}
		lines[i] = p.Accent.Render(mark) + p.Muted.Italic(true).Render(render.Fit(line, max(width-2, 1)))
	}
	return lines
}
