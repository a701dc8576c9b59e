package calls

import (
	"slices"
	"strings"

	"sandpiper/internal/textutil"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/widget"
)

// foot sets out the keys that answer, and under them the rule in full, with its own.
func (c *card) foot(width int, armed bool) []string {
	lines := c.answerLines(c.answers(), width, armed)
	if c.typing() || !c.hasRule() {
		return lines
	}
	p := c.painter
	rule := p.Wrap(p.Text, "", "always allow "+textutil.SafeLine(c.Rule)+":", width)
	last := len(rule) - 1
	rule = append(rule[:last], widget.Flow([]string{rule[last], strings.Join(p.Hints(ruleVerdicts.For(c).Hints(), p.Key, p.Text), "  ")}, "  ", width)...)
	if !armed {
		rule = make([]string, len(rule))
	}
	return slices.Concat(lines, rule)
}

// why is the end of what the model said before the call, in so many rows. It is set off, lest it pass for a fact of ours.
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
