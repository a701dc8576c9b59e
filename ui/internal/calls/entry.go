package calls

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/widget"
)

// How much of a call its entry shows. The rest is counted, and Enter shows it.
const (
	entryOutputLines = 8
	entryDiffs       = 3
	entryConnections = 5
	entryFigures     = 3
)

// Entry is one call in the list.
type Entry struct {
	*conversation.Call
	*widget.Block
	pane  *Pane
	first bool

	waiting  bool // its card is on the screen
	started  time.Time
	live     widget.Tail
	drawnAt  time.Duration           // the clock's reading in the cached lines
	figure   int                     // the next to view
	changes  conversation.JobChanges // kept, so that a frame need not gather them
	jobEnded bool                    // which is known before its result is
}

// Keys are those of a list in which this call is selected.
func (c *Entry) Keys(list *widget.List) widget.KeySet {
	return slices.Concat(Keys.For(c), widget.ListKeys.For(list), widget.FindKeys.For(list).Quiet())
}

func (c *Entry) result() conversation.Result { return c.ResultWithJob(c.changes) }

func (c *Entry) runsAsJob() bool { return c.Job != nil && c.Job.Result == nil && !c.jobEnded }

func (c *Entry) active() bool { return c.Running != nil && !c.waiting }

func (c *Entry) elapsed() time.Duration {
	return c.pane.clock.Now().Sub(c.started).Truncate(widget.Tick)
}

func (c *Entry) Len(width int) int {
	if c.active() && c.drawnAt != c.elapsed() {
		c.drawnAt = c.elapsed()
		c.Invalidate()
	}
	return c.Block.Len(width)
}

func (c *Entry) Source() string {
	text := c.Card.Words() + "\n" + c.output()
	for _, change := range c.result().Changes[:min(len(c.result().Changes), 1000)] {
		text += "\n" + change.Path
	}
	return text
}

func (c *Entry) output() string {
	if c.Result != nil && (c.Job == nil || c.live.Size() == 0) {
		return cmp.Or(c.result().Output, c.Result.Output)
	}
	return c.live.String()
}

// state gives a glyph and a word, so that the state can be read without colour.
func (c *Entry) state() (style lipgloss.Style, glyph, word string) {
	p := c.pane.painter
	state := c.State()
	word = string(state)
	switch {
	case c.waiting:
		return p.Warning, "◆", "waiting"
	case c.active():
		return p.Accent, widget.Spinner(c.elapsed()), word
	case state == conversation.StatePending:
		return p.Muted, "○", word
	case c.runsAsJob():
		return p.Accent, "●", word
	case state == conversation.StateRunning: // a job that has ended, and whose result is still to come
		return p.Muted, "○", "ended"
	case state == conversation.StatePartlyUndone:
		return p.Warning, "↶", word
	case state == conversation.StateUndone:
		return p.Muted, "↶", word
	}
	return Outcome(p, c.result().Outcome)
}

func (c *Entry) headline(name lipgloss.Style) string {
	style, glyph, _ := c.state()
	// A summary is cut to a line anyway, and may be a megabyte of minified code.
	verb, summary := c.Card.Phrase()
	summary = strings.ToValidUTF8(summary[:min(len(summary), 1000)], "")
	return style.Render(glyph) + " " + name.Render(textutil.SafeLine(verb)) + " " +
		c.pane.painter.Muted.Render(textutil.SafeLine(summary))
}

// TraceLine is the call in one line, for the conversation.
func (c *Entry) TraceLine(width int) string {
	style, _, word := c.state()
	if word == "done" {
		return widget.Spread(c.headline(c.pane.painter.Muted), "", width)
	}
	return widget.Spread(c.headline(c.pane.painter.Muted), style.Render(word), width)
}

// head is the headline and the facts: on one line where they fit.
func (c *Entry) head(width int) []string {
	p := c.pane.painter
	style, _, word := c.state()
	var facts []string
	switch {
	case c.active():
		facts = append(facts, widget.WholeSeconds(c.elapsed()))
	case c.Result != nil:
		facts = Measures(c.result())
	}
	if c.Job != nil {
		facts = append(c.JobTags(c.changes), facts...)
	}
	by := conversation.Describe(c.Call).DecidedBy
	if by != "" {
		facts = append(facts, textutil.SafeLine(by))
	}
	items := []string{style.Render(word)}
	for _, fact := range facts {
		items = append(items, p.Muted.Render(fact))
	}
	dot, headline := p.Faint.Render(" · "), c.headline(p.Text.Bold(true))
	if all := strings.Join(items, dot); ansi.StringWidth(headline)+2+ansi.StringWidth(all) <= width {
		return []string{widget.Spread(headline, all, width)}
	}
	return append([]string{widget.Spread(headline, "", width)}, widget.Indent(widget.Flow(items, dot, width-2))...)
}

func (c *Entry) lines(width int) []string {
	var lines []string
	if !c.first {
		lines = append(lines, "")
	}
	inner, diffs := max(width-2, 1), entryDiffs
	if c.Undone || c.changes.Undone {
		diffs = 0
	}
	// The changes come last, where a tall figure cannot push them out of view.
	return slices.Concat(lines, c.head(width), widget.Indent(c.outputEnd(inner)), widget.Indent(c.pictures(inner)),
		widget.Indent(c.remarks(inner, entryConnections)),
		widget.BriefChanges(c.pane.painter, c.result().Changes, diffs, width))
}

// outputEnd wraps only the last few lines, however much was printed.
func (c *Entry) outputEnd(width int) []string {
	p := c.pane.painter
	text := strings.TrimRight(c.output(), "\n")
	if text == "" {
		return nil
	}
	// What the model read, and a further run of the check that passed, are no news. Enter shows them.
	isRerun := c.Card.Purpose != "" && c.Card.Purpose != tools.Trace
	isRoutine := c.Card.IsPlainRead() || c.Card.Place == tools.OnWeb || isRerun
	if isRoutine && c.result().Outcome == conversation.Succeeded {
		return nil
	}
	end := widget.FromRuneStart(text[max(len(text)-4*entryOutputLines*width, 0):])
	lines := p.Plain(textutil.Collapse(end), max(width-2, 1))
	cut := len(lines) > entryOutputLines || len(end) < len(text) || c.live.Dropped > 0
	lines = lines[max(len(lines)-entryOutputLines, 0):]
	if cut {
		size := textutil.Count(strings.Count(text, "\n")+1, "line")
		if c.live.Dropped > 0 {
			size = workspace.Size(c.live.Size())
		}
		lines = append([]string{p.Faint.Render("⋯ end of " + size)}, lines...)
	}
	bar := p.Border.Render("│ ")
	for i := range lines {
		lines[i] = bar + lines[i]
	}
	return lines
}

// remarks are the notes, the user's reason and the connections.
func (c *Entry) remarks(width, connections int) (lines []string) {
	p := c.pane.painter
	remarks, outcome := conversation.CardWarnings(c.Card), conversation.DescribeWithJob(c.Call, c.changes).Remarks
	for _, note := range c.Card.Notes {
		if remark := (conversation.Remark{Text: note}); !slices.Contains(outcome, remark) {
			remarks = append(remarks, remark)
		}
	}
	for _, remark := range append(remarks, outcome...) {
		style, glyph := p.Muted, "· "
		if remark.Warning {
			style, glyph = p.Warning, "▲ "
		}
		lines = append(lines, p.Wrap(style, glyph, remark.Text, width)...)
	}
	return append(lines, Connections(p, c.result().Connections, width, connections)...)
}

func (c *Entry) pictures(width int) (lines []string) {
	for i, path := range c.result().Figures {
		if i == entryFigures {
			return append(lines,
				c.pane.painter.Faint.Render("⋯ "+textutil.Count(len(c.result().Figures)-i, "more figure")))
		}
		lines = append(lines, c.pane.figures.draw(c.pane.painter, path, min(width, 64), c.Invalidate)...)
		title := c.pane.painter.Muted.Render(fmt.Sprintf("figure %d", i+1))
		lines = append(lines, title+c.pane.painter.Faint.Render(" · v view · o open"))
	}
	return lines
}

func (c *Entry) nextFigure() string {
	c.figure++
	return c.result().Figures[(c.figure-1)%len(c.result().Figures)]
}
