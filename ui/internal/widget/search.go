package widget

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
)

// Filtered is something that shows less while the user types. As a message, it opens the field.
type Filtered interface {
	Filter() string
	SetFilter(string) tea.Cmd
	Move(rows int)
}

// Search is the one search in progress.
type Search struct {
	painter *Painter
	field   *Editor // nil unless the user is typing

	filtered Filtered // nil when a list is searched
	find     Find
	query    string
	missing  bool
}

var fieldKeys = KeyTable[*Search]{
	{Keys: []string{"enter"}, Hint: "keep", Do: RunKey(func(s *Search) { s.field = nil })},
	{Keys: []string{"up", "down", "ctrl+r"}, Hint: "matches", Do: (*Search).step},
	{Keys: []string{"esc"}, Hint: "close"},
}

// SearchKeys apply once a query has been kept.
var SearchKeys = KeyTable[*Search]{
	{
		Keys: []string{"n"}, Hint: "next", Help: "the next match",
		Do: RunKey(func(s *Search) { s.find.List.Find(s.query, s.find.Direction) }),
	},
	{
		Keys: []string{"N"}, Hint: "previous", Help: "the previous match",
		Do: RunKey(func(s *Search) { s.find.List.Find(s.query, -s.find.Direction) }),
	},
	{Keys: []string{"esc"}, Hint: "close the search"},
}

// NewSearch returns a search that is closed.
func NewSearch(p *Painter) *Search { return &Search{painter: p} }

// Typing reports whether the field has the keys.
func (s *Search) Typing() bool { return s.field != nil }

// Active reports whether the field is open or matches are marked.
func (s *Search) Active() bool { return s.Typing() || s.query != "" }

// Find opens the field to search a list.
func (s *Search) Find(find Find) {
	*s = Search{painter: s.painter, field: NewEditor(s.painter.Theme), find: find}
}

// Filter opens the field on the present filter.
func (s *Search) Filter(filtered Filtered) {
	*s = Search{painter: s.painter, field: NewEditor(s.painter.Theme), filtered: filtered}
	s.field.SetValue(filtered.Filter())
}

// Close leaves a filter standing.
func (s *Search) Close() { s.field, s.query = nil, "" }

// Cancel also drops a filter that was being typed.
func (s *Search) Cancel() tea.Cmd {
	defer s.Close()
	if s.Typing() && s.filtered != nil {
		return s.filtered.SetFilter("")
	}
	return nil
}

// Keys are none while the search is closed.
func (s *Search) Keys() KeySet {
	switch {
	case s.Typing():
		return fieldKeys.For(s)
	case s.Active():
		return SearchKeys.For(s)
	}
	return nil
}

// Type takes a key for the field.
func (s *Search) Type(k tea.KeyMsg) tea.Cmd {
	if _, taken := s.Keys().Press(k); taken {
		return nil
	}
	s.field.Update(k)
	switch text := s.field.Value(); {
	case s.filtered != nil && text != s.filtered.Filter():
		return s.filtered.SetFilter(text)
	case s.filtered == nil && text != s.query:
		s.query = text
		s.find.List.ForgetMatch()
		s.missing = text != "" && !s.find.List.Find(text, s.find.Direction)
	}
	return nil
}

func (s *Search) step(key string) tea.Msg {
	if s.filtered == nil {
		s.find.List.Find(s.query, Direction(key))
	} else if key != "ctrl+r" {
		s.filtered.Move(Direction(key))
	}
	return nil
}

// View draws the field.
func (s *Search) View(width int) []string {
	label, verdict := " Find ", ""
	if s.filtered != nil {
		label = " Filter "
	} else if s.missing {
		verdict = s.painter.Warning.Render("no match ")
	}
	field := s.field.View(width-len(label)-ansi.StringWidth(verdict)-1, 1, true)
	return []string{Spread(s.painter.Accent.Render(label)+field[0], verdict, width)}
}

// Rows fills a box from a list, with the selection in the margin and search hits marked.
func (s *Search) Rows(list *List, width, height int, selecting bool) Box {
	p := s.painter
	var b Box
	rows := list.View(width, height)
	selected := list.Selected()
	bar := p.Accent.Render("▌")
	hit, hasHit := list.Match()
	searching := s.find.List == list && s.query != ""
	for _, row := range rows {
		mark := ""
		switch {
		case searching && hasHit && row.ListPosition == hit:
			mark = p.Accent.Render("▶")
		case selecting && row.Block == selected && (row.Line > 0 || row.Text != ""):
			mark = bar
		}
		if searching {
			row.Text = s.highlight(row.Text)
		}
		if r, is := list.Blocks[row.Block].(Ruled); is && r.IsRule(width, row.Line) {
			b.Rules = append(b.Rules, len(b.Lines))
		}
		b.Lines, b.Marks = append(b.Lines, row.Text), append(b.Marks, mark)
	}
	if !list.AtEnd() {
		b.Footer = p.Accent.Render("↓ more")
	}
	return b
}

// highlight marks the query in a styled line.
func (s *Search) highlight(line string) string {
	text, query := []rune(ansi.Strip(line)), []rune(s.query)
	var marked strings.Builder
	done := 0
	for i := 0; i+len(query) <= len(text); i++ {
		if hit := string(text[i : i+len(query)]); strings.EqualFold(hit, s.query) {
			from := ansi.StringWidth(string(text[:i]))
			marked.WriteString(ansi.Cut(line, done, from) + s.painter.Match.Render(hit))
			done, i = from+ansi.StringWidth(hit), i+len(query)-1
		}
	}
	if done == 0 {
		return line
	}
	return marked.String() + ansi.TruncateLeft(line, done, "")
}
