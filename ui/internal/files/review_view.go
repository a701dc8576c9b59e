package files

import (
	"fmt"
	"path"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/ui/internal/terminal"
	"sandpiper/ui/internal/widget"
)

const (
	// From filesWidth on, the files are listed beside the hunks.
	filesWidth = 110
	// commentRows bounds the field.
	commentRows = 4
)

// View draws the hunks, the files if there is room, and under them the comment or what the last key did.
func (v *ReviewPane) View(width, height int, s *widget.Search, _ terminal.Protocol) (lines []string, _ terminal.Image) {
	p, side := v.painter, 0
	if width >= filesWidth && v.hasStops() {
		side = min(width/4, 44)
	}
	foot := v.foot(width, height)
	height -= len(foot)
	b := s.Rows(&v.list, width-side-widget.Chrome, height-2, true)
	b.Title, b.Note, b.Focused = p.Title.Render("Review")+p.Muted.Render(" · "+v.scope()), v.totals(), !v.Typing()
	if v.hasStops() {
		b.Footer = strings.TrimSuffix(p.Muted.Render(v.place(width-side))+" "+b.Footer, " ")
	} else {
		b.Lines = p.Wrap(p.Muted, "", "No change is left in "+v.scope()+".", width-widget.Chrome)
	}
	lines = p.Frame(b, width-side, height)
	if side > 0 {
		for y, line := range p.Frame(v.files(side-widget.Chrome, height-2), side, height) {
			lines[y] = line + lines[y]
		}
	}
	return append(lines, foot...), terminal.Image{}
}

func (v *ReviewPane) scope() string {
	if v.review.All {
		return "this conversation"
	}
	return "this turn"
}

func (v *ReviewPane) totals() string {
	added, removed := 0, 0
	for _, file := range v.review.Files {
		added, removed = added+file.Added, removed+file.Removed
	}
	text := strings.TrimSpace(v.painter.Muted.Render(textutil.Count(len(v.review.Files), "file")) +
		" " + widget.ChangeStat(v.painter, added, removed))
	if v.review.Cached > 0 {
		text += v.painter.Faint.Render(" · caches left out")
	}
	return text
}

// place names the selected file, whose heading may have scrolled away.
func (v *ReviewPane) place(width int) string {
	s := v.selected()
	where := fmt.Sprintf(" · file %d of %d", s.number+1, len(v.review.Files))
	if len(s.file.Hunks) > 1 {
		where = fmt.Sprintf(" · hunk %d of %d", s.hunk+1, len(s.file.Hunks)) + where
	}
	return tail(textutil.SafeLine(s.file.Path), width-ansi.StringWidth(where)-16) + where
}

// tail keeps the end of a path, which matters most.
func tail(name string, width int) string {
	if over := ansi.StringWidth(name) - max(width, 4); over > 0 {
		return ansi.TruncateLeft(name, over+1, "…")
	}
	return name
}

func (v *ReviewPane) files(width, height int) widget.Box {
	p, current := v.painter, v.selected().number
	b := widget.Box{Title: p.Muted.Render("Files")}
	first := max(min(current-height/2, len(v.review.Files)-height), 0)
	for i, file := range v.review.Files[first:min(first+height, len(v.review.Files))] {
		style, letter := widget.ChangeLetter(p, file.Kind)
		right := widget.ChangeStat(p, file.Added, file.Removed)
		if file.Warning != "" || file.NotUndoable != "" {
			right = strings.TrimSpace(p.Warning.Render("▲") + " " + right)
		}
		dir, name := path.Split(tail(textutil.SafeLine(file.Path), width-ansi.StringWidth(right)-4))
		if file.Dir {
			name += "/"
		}
		nameStyle, mark := p.Text, ""
		if first+i == current {
			nameStyle, mark = p.Title, p.Accent.Render("▌")
		}
		b.Lines = append(b.Lines,
			widget.Spread(style.Render(letter)+p.Muted.Render(dir)+nameStyle.Render(name), right, width))
		b.Marks = append(b.Marks, mark)
	}
	if first+height < len(v.review.Files) {
		b.Footer = p.Accent.Render("↓ more")
	}
	return b
}

func (v *ReviewPane) foot(width, height int) (lines []string) {
	p := v.painter
	switch outcome := v.review.Outcome; {
	case v.Typing():
		s := v.selected()
		about := textutil.SafeLine(s.file.Path)
		if len(s.file.Hunks) > 0 {
			about += fmt.Sprintf(":%d", s.file.Hunks[s.hunk].FirstChange())
		}
		field := v.comment.View(width-widget.Chrome, min(commentRows, max(height-6, 1)), true)
		return p.Frame(widget.Box{Title: p.Title.Render("Comment") + p.Muted.Render(" on "+tail(about, width-18)),
			Lines: field, Focused: true}, width, len(field)+2)
	case outcome.Level == conversation.Error:
		lines = p.Wrap(p.Error, " ✗ ", textutil.SafeLine(outcome.Text), width-1)
	case outcome.Text != "":
		lines = p.Wrap(p.Success, " ✓ ", textutil.SafeLine(outcome.Text), width-1)
	}
	return lines[:min(len(lines), height/3)]
}
