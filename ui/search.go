package ui

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"sandpiper/ui/internal/composer"
	"sandpiper/ui/internal/scroll"
)

// search is the field that finds text in a list, or filters the tree.
type search struct {
	look   *look
	field  *composer.Composer
	typing bool

	list      *scroll.List // nil when the field filters the tree
	direction int
	query     string
	missing   bool
	filter    string
}

func newSearch(look *look) *search { return &search{look: look} }

func (s *search) active() bool { return s.typing || s.query != "" }

func (s *search) start(list *scroll.List, direction int) {
	s.list, s.direction, s.query, s.missing, s.typing = list, direction, "", false, true
	s.field = composer.New(s.look.Theme)
	if list == nil {
		s.field.SetValue(s.filter)
	}
}

func (m *model) closeSearch() { m.search.typing, m.search.query = false, "" }

// endSearch also drops a filter that was being typed.
func (m *model) endSearch() tea.Cmd {
	filtering := m.search.typing && m.search.list == nil
	m.closeSearch()
	if !filtering {
		return nil
	}
	m.search.filter = ""
	return m.files.SetFilter("")
}

func (m *model) searchKey(k tea.KeyMsg) tea.Cmd {
	s := m.search
	switch name := keyName(k); {
	case name == "enter":
		s.typing = false
	case name != "up" && name != "down" && name != "ctrl+r":
		s.field.Update(k)
		text := s.field.Value()
		if s.list == nil && text != s.filter {
			s.filter = text
			return m.files.SetFilter(text)
		}
		if s.list != nil && text != s.query {
			s.query = text
			s.list.ForgetMatch()
			s.missing = text != "" && !s.list.Find(text, s.direction)
		}
	case s.list == nil:
		return m.files.Update(k)
	case name == "down":
		s.list.Find(s.query, 1)
	default:
		s.list.Find(s.query, -1)
	}
	return nil
}

func (m *model) findAgain(key string) {
	s := m.search
	switch {
	case s.query == "":
	case key == "n":
		s.list.Find(s.query, s.direction)
	default:
		s.list.Find(s.query, -s.direction)
	}
}

func (s *search) view(width int) []string {
	label, verdict := " Find ", ""
	if s.list == nil {
		label = " Filter "
	} else if s.missing {
		verdict = s.look.Warning.Render("no match ")
	}
	field := s.field.View(width-len(label)-ansi.StringWidth(verdict)-1, 1, true)
	return []string{spread(s.look.Accent.Render(label)+field[0], verdict, width)}
}

// highlight marks the query in a styled line.
func (s *search) highlight(line string) string {
	text, query := []rune(ansi.Strip(line)), []rune(s.query)
	var marked strings.Builder
	done := 0
	for i := 0; i+len(query) <= len(text); i++ {
		if hit := string(text[i : i+len(query)]); strings.EqualFold(hit, s.query) {
			from := ansi.StringWidth(string(text[:i]))
			marked.WriteString(ansi.Cut(line, done, from) + s.look.Match.Render(hit))
			done, i = from+ansi.StringWidth(hit), i+len(query)-1
		}
	}
	if done == 0 {
		return line
	}
	return marked.String() + ansi.TruncateLeft(line, done, "")
}
