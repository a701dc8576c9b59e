package calls

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/ui/internal/widget"
)

// question is a prompt that is not a call. Keys answer it, or it is a list to pick from.
type question struct {
	base
	widget.Asked
	wanted    int
	postponed bool

	filter   *widget.Editor // nil when keys answer
	matching []int
	cursor   int
}

var questionKeys = widget.KeyTable[*question]{
	{Keys: []string{"esc"}, Hint: "close"},
	{
		Keys: scrollKeys, Hint: "scroll",
		Do: func(q *question, key string) tea.Msg { return widget.Scroll(&q.list, key) },
	},
	{Keys: []string{"v"}, Hint: "full view", Do: func(q *question, _ string) tea.Msg {
		return widget.NewPager(q.painter, q.Title, q.body(widget.AllDiffs))
	}},
	{Keys: []string{"tab"}, Hint: "panes"},
}

var (
	pickerAnswers = widget.KeyTable[*question]{
		{Keys: []string{"enter"}, Hint: "choose", Do: widget.RunKey((*question).choose)},
	}
	pickerKeys = widget.KeyTable[*question]{
		{Keys: []string{"esc"}, Hint: "close"},
		{
			Keys: []string{"up", "down", "ctrl+p", "ctrl+n"}, Hint: "move",
			Do: func(q *question, key string) tea.Msg { q.move(widget.Direction(key)); return nil },
		},
		{Keys: []string{"pgup", "pgdown"}, Do: (*question).page},
		{Keys: []string{"tab"}, Hint: "panes"},
	}
)

func newQuestion(p *widget.Painter, a widget.Asked) *question {
	q := &question{base: base{painter: p, reply: a.Reply}, Asked: a, wanted: min(widest(a.Title), 72)}
	q.list.Blocks = q.body(widget.PromptDiffs)
	for _, s := range a.Body {
		q.wanted = max(q.wanted, min(widest(s.Text), 52), min(widest(s.Code)+codeGutter, 84))
		for _, change := range s.Changes {
			q.wanted = max(q.wanted, widestChange(change.Diff), widest(change.Path)+diffGutter)
		}
	}
	if slices.ContainsFunc(a.Choices, func(c conversation.Choice) bool { return c.Key == 0 }) {
		q.filter = widget.NewEditor(p.Theme)
		q.filter.SetPlaceholder("Type to filter")
		q.narrow()
		for _, c := range a.Choices {
			q.wanted = max(q.wanted, widest(c.Label+c.Detail)+4)
		}
	}
	return q
}

func (q *question) body(diffs int) []widget.ListItem {
	// A title that the border has to cut is given whole at the top of the body.
	title := textutil.SafeLine(q.Title)
	blocks := []widget.ListItem{q.painter.Block("", func(width int) []string {
		if ansi.StringWidth(title) <= width {
			return nil
		}
		return append(q.painter.Wrap(q.painter.Title, "", title, width), "")
	})}
	blocks = append(blocks, widget.Sections(q.painter, q.Body, diffs)...)
	for _, c := range q.Choices {
		if c.Key != 0 && c.Detail != "" {
			blocks = append(blocks, q.painter.Words(&q.painter.Muted, "", textutil.SafeLine(c.Label+": "+c.Detail)))
		}
	}
	return blocks
}

func (q *question) width() int { return q.wanted }

// typing is false even for a list, so that Tab and the screen's other keys still work.
func (q *question) typing() bool { return false }

func (q *question) answer(choice int) {
	q.Reply <- choice
	q.done = true
}

// narrow keeps the choices that hold every word of the filter, in their given order.
func (q *question) narrow() {
	words := strings.Fields(strings.ToLower(q.filter.Value()))
	q.matching, q.cursor = nil, 0
	for i, c := range q.Choices {
		text := strings.ToLower(c.Label + " " + c.Detail)
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
			q.matching = append(q.matching, i)
		}
	}
}

func (q *question) keys() widget.KeySet {
	if q.filter != nil {
		return pickerKeys.For(q)
	}
	return questionKeys.For(q)
}

func (q *question) answers() (set widget.KeySet) {
	if q.filter != nil {
		set = pickerAnswers.For(q)
		set[0].Hint = cmp.Or(textutil.SafeLine(q.Verb), set[0].Hint)
		return set
	}
	for i, c := range q.Choices {
		answer := func(string) tea.Msg { q.answer(i); return nil }
		set = append(set, widget.Key{
			Names: []string{textutil.SafeLine(string(c.Key))}, Hint: textutil.SafeLine(c.Label), Do: answer,
		})
	}
	return set
}

func (q *question) write(k tea.KeyMsg) bool {
	if q.filter == nil {
		return false
	}
	before := q.filter.Value()
	q.filter.Update(k)
	if q.filter.Value() != before {
		q.narrow()
	}
	return true
}

func (q *question) choose() {
	if len(q.matching) > 0 {
		q.answer(q.matching[q.cursor])
	}
}

func (q *question) page(key string) tea.Msg {
	if q.list.AtStart() && q.list.AtEnd() {
		q.move(10 * widget.Direction(key))
	}
	return widget.Scroll(&q.list, key)
}

func (q *question) move(by int) { q.cursor = max(min(q.cursor+by, len(q.matching)-1), 0) }

func (q *question) scroll(lines int) {
	if q.filter != nil && q.list.AtStart() && q.list.AtEnd() {
		q.move(lines / widget.WheelLines)
	}
	q.base.scroll(lines)
}

// escape closes the question, unless the user is elsewhere and means to stop the turn.
// One that they asked for always closes.
func (q *question) escape(focused, armed, busy bool) bool {
	if !q.Urgent && (!armed || !focused && busy) {
		return false
	}
	q.answer(conversation.Dismissed)
	return true
}

func (q *question) view(width, height int, armed, _ bool) widget.Box {
	b := widget.Box{Title: q.painter.Warning.Bold(true).Render(textutil.SafeLine(q.Title))}
	var below []string
	if q.filter != nil {
		below = q.picker(width, height-min(q.length(width)+1, height/2), armed)
	} else {
		below = q.answerLines(q.answers(), width, armed)
	}
	below = below[:min(len(below), height-1)]
	if q.length(width) > 0 && height-len(below) > 2 {
		below = append([]string{""}, below...)
	}
	rows, footer := q.lines(width, height-len(below))
	for _, row := range rows {
		b.Lines = append(b.Lines, row.Text)
	}
	b.Lines, b.Footer = append(b.Lines, below...), footer
	return b
}

func (q *question) picker(width, height int, armed bool) []string {
	p := q.painter
	choose := q.answerLines(q.answers(), width, armed)[0]
	lines := q.filter.Field(width, 1, armed)
	// The list keeps its height while it is filtered, so that the box does not jump.
	rows := min(len(q.Choices), max(height-2, 1))
	first := max(min(q.cursor-rows/2, len(q.matching)-rows), 0)
	var items []string
	for i := first; i < min(first+rows, len(q.matching)); i++ {
		c := q.Choices[q.matching[i]]
		items = append(items,
			p.Item(textutil.SafeLine(c.Label), textutil.SafeLine(c.Detail), q.labelWidth(width), width, i == q.cursor))
	}
	position := fmt.Sprintf("%d of %d", q.cursor+1, len(q.matching))
	if items == nil {
		items, position = []string{p.Muted.Render("  Nothing matches")}, ""
	}
	return append(append(lines, widget.Exactly(items, rows)...), widget.Spread(choose, p.Muted.Render(position), width))
}

func (q *question) labelWidth(width int) (label int) {
	detail := 0
	for _, c := range q.Choices {
		label, detail = max(label, ansi.StringWidth(c.Label)), max(detail, ansi.StringWidth(c.Detail))
	}
	return min(label, width-4-min(detail, width/3))
}
