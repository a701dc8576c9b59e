package calls

import (
	"fmt"
	"strings"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/widget"
)

// maxCardWidth is the most columns that a prompt asks for.
const maxCardWidth = 200

// base is what cards and questions share: a scrolling middle, and one answer.
type base struct {
	painter *widget.Painter
	list    widget.List
	reply   any // the channel of the answer
	done    bool
}

func (s *base) id() any        { return s.reply }
func (s *base) answered() bool { return s.done }

func (s *base) scroll(lines int) { s.list.Scroll(lines) }

// scrollKeys has no letters, since on a prompt a letter is an answer or part of the draft.
var scrollKeys = []string{"up", "down", "pgup", "pgdown", "home", "end"}

func (s *base) length(width int) (total int) {
	for _, b := range s.list.Blocks {
		total += b.Len(width)
	}
	return total
}

// lines returns what is in view, and a footer that counts what is not.
func (s *base) lines(width, height int) (rows []widget.ListRow, footer string) {
	rows = s.list.View(width, height)
	above := s.list.Top().Line
	for _, b := range s.list.Blocks[:min(s.list.Top().Block, len(s.list.Blocks))] {
		above += b.Len(width)
	}
	switch below := s.length(width) - above - len(rows); {
	case above > 0 && below > 0:
		footer = fmt.Sprintf("↑ %d · ↓ %s", above, textutil.Count(below, "more line"))
	case above > 0:
		footer = "↑ " + textutil.Count(above, "more line")
	case below > 0:
		footer = "↓ " + textutil.Count(below, "more line")
	default:
		return rows, ""
	}
	return rows, s.painter.Warning.Render(footer)
}

// answerLines draws the keys that answer. Until the prompt is armed, it shows "tab to answer" at the same height.
func (s *base) answerLines(answers widget.KeySet, width int, armed bool) []string {
	lines := widget.Flow(s.painter.Hints(answers.Hints(), s.painter.Key, s.painter.Text), "  ", width)
	if !armed {
		lines = widget.Exactly([]string{s.painter.Key.Render("tab") + s.painter.Muted.Render(" to answer")},
			max(len(lines), 1))
	}
	return lines
}

// widest measures the longest line of a text, roughly and cheaply.
func widest(text string) (width int) {
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		width = max(width, len(line)+3*strings.Count(line, "\t"))
		if width > maxCardWidth {
			return maxCardWidth
		}
	}
	return width
}

// widestChange is the width that a diff needs.
func widestChange(diff workspace.Hunks) (width int) {
	for _, hunk := range diff {
		for _, line := range hunk.Lines {
			width = max(width, widest(string(line.Mark)+line.Text))
		}
	}
	return width + diffGutter
}
