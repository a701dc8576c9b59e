package review

import (
	"fmt"
	"path"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/english"
	"sandpiper/internal/text/termtext"
	"sandpiper/ui/internal/changes"
	"sandpiper/ui/internal/draw"
	"sandpiper/ui/internal/picture"
	"sandpiper/ui/internal/search"
	"sandpiper/ui/internal/terminal"
)

const (
	// From filesWidth on, the files are listed beside the hunks.
	filesWidth = 110
	// commentRows bounds the field.
	commentRows = 4
)

// View draws the hunks, the files if there is room, and under them the comment or what the last key did.
func (v *Pane) View(width, height int, s *search.Search, _ picture.Protocol) (lines []string, _ terminal.Image) {
	p, side := v.painter, 0
	if width >= filesWidth && v.hasStops() {
		side = min(width/4, 44)
	}
	foot := v.foot(width, height)
	height -= len(foot)
	b := s.Rows(&v.list, width-side-draw.Chrome, height-2, true)
	b.Title, b.Note, b.Focused = p.Title.Render("Review")+p.Muted.Render(" · "+v.scope()), v.totals(), !v.Typing()
	if v.hasStops() {
		b.Footer = strings.TrimSuffix(p.Muted.Render(v.place(width-side))+" "+b.Footer, " ")
	} else {
		b.Lines = p.Wrap(p.Muted, "", "No change is left in "+v.scope()+".", width-draw.Chrome)
	}
	lines = p.Frame(b, width-side, height)
	if side > 0 {
		for y, line := range p.Frame(v.files(side-draw.Chrome, height-2), side, height) {
			lines[y] = line + lines[y]
		}
	}
	return append(lines, foot...), terminal.Image{}
}

func (v *Pane) scope() string {
	if v.review.All {
		return "this conversation"
	}
	return "this turn"
}

func (v *Pane) totals() string {
	added, removed := 0, 0
	for _, file := range v.review.Files {
		added, removed = added+file.Added, removed+file.Removed
	}
	text := strings.TrimSpace(v.painter.Muted.Render(english.Count(len(v.review.Files), "file")) + " " + changes.Stat(v.painter, added, removed))
	if v.review.Cached > 0 {
		text += v.painter.Faint.Render(" · caches left out")
	}
	return text
}

// place names the selected file, whose heading may have scrolled away.
func (v *Pane) place(width int) string {
	s := v.selected()
	where := fmt.Sprintf(" · file %d of %d", s.number+1, len(v.review.Files))
	if len(s.file.Hunks) > 1 {
		where = fmt.Sprintf(" · hunk %d of %d", s.hunk+1, len(s.file.Hunks)) + where
	}
	return tail(termtext.Line(s.file.Path), width-ansi.StringWidth(where)-16) + where
}

// tail keeps the end of a path, which matters most.
func tail(name string, width int) string {
	if over := ansi.StringWidth(name) - max(width, 4); over > 0 {
		return ansi.TruncateLeft(name, over+1, "…")
	}
	return name
}

func (v *Pane) files(width, height int) draw.Box {
	p, current := v.painter, v.selected().number
	b := draw.Box{Title: p.Muted.Render("Files")}
	first := max(min(current-height/2, len(v.review.Files)-height), 0)
	for i, file := range v.review.Files[first:min(first+height, len(v.review.Files))] {
		style, letter := changes.Letter(p, file.Kind)
		right := changes.Stat(p, file.Added, file.Removed)
		if file.Warning != "" || file.NotUndoable != "" {
			right = strings.TrimSpace(p.Warning.Render("▲") + " " + right)
		}
		dir, name := path.Split(tail(termtext.Line(file.Path), width-ansi.StringWidth(right)-4))
		if file.Dir {
			name += "/"
		}
		nameStyle, mark := p.Text, ""
		if first+i == current {
			nameStyle, mark = p.Title, p.Accent.Render("▌")
		}
		b.Lines = append(b.Lines, draw.Spread(style.Render(letter)+p.Muted.Render(dir)+nameStyle.Render(name), right, width))
		b.Marks = append(b.Marks, mark)
	}
	if first+height < len(v.review.Files) {
		b.Footer = p.Accent.Render("↓ more")
	}
	return b
}

func (v *Pane) foot(width, height int) (lines []string) {
	p := v.painter
	switch outcome := v.review.Outcome; {
	case v.Typing():
		s := v.selected()
		about := termtext.Line(s.file.Path)
		if len(s.file.Hunks) > 0 {
			about += fmt.Sprintf(":%d", s.file.Hunks[s.hunk].Line)
		}
		field := v.comment.View(width-draw.Chrome, min(commentRows, max(height-6, 1)), true)
		return p.Frame(draw.Box{Title: p.Title.Render("Comment") + p.Muted.Render(" on "+tail(about, width-18)), Lines: field, Focused: true}, width, len(field)+2)
	case outcome.Level == events.Error:
		lines = p.Wrap(p.Error, " ✗ ", termtext.Line(outcome.Text), width-1)
	case outcome.Text != "":
		lines = p.Wrap(p.Success, " ✓ ", termtext.Line(outcome.Text), width-1)
	}
	return lines[:min(len(lines), height/3)]
}
