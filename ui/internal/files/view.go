package files

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/render"
)

const matchInk = render.Bold + ";" + render.Underline

// View returns at most height lines of at most width cells.
func (t *Tree) View(width, height int, focused bool) []string {
	if width < 1 || height < 1 {
		return nil
	}
	footer := t.footer()
	t.height, t.focused = height, focused
	if footer != "" && height > 1 {
		t.height--
	}
	if t.len() == 0 {
		lines := strings.Split(ansi.Wrap(t.emptyState(), width, ""), "\n")
		for i, line := range lines {
			lines[i] = t.theme.Ink.Muted.Paint(textutil.CutToWidth(line, width, ""))
		}
		return lines[:min(len(lines), height)]
	}
	p := t.position()
	p.clamp(t.len(), t.height)
	var lines []string
	for i := p.top; i < min(p.top+t.height, t.len()); i++ {
		lines = append(lines, t.draw(t.at(i), width, focused && i == p.selected))
	}
	if t.height < height {
		lines = append(lines, t.theme.Ink.Faint.Paint(textutil.CutToWidth(footer, width, "…")))
	}
	return lines
}

func (t *Tree) emptyState() string {
	switch top := t.snapshot.folders[root]; {
	case t.filter != nil && t.filter.query == "":
		return "Searching…"
	case t.filter != nil:
		return strings.TrimSpace("No file matches “" + textutil.SafeLine(t.filter.query) +
			"”. Try fewer letters. " + t.footer())
	case top == nil:
		return "Reading…"
	case top.err != nil:
		return textutil.SafeLine(top.err.Error())
	}
	return "No files yet.\n\nAsk for a script, or copy files into this folder. They appear here at once."
}

func (t *Tree) footer() string {
	switch f := t.filter; {
	case f == nil:
	case f.moreFiles:
		return fmt.Sprintf("Only %d files were searched.", len(f.files))
	case f.matches > len(f.rows):
		return fmt.Sprintf("%d more; keep typing", f.matches-len(f.rows))
	}
	return ""
}

func (t *Tree) draw(r row, width int, selected bool) string {
	inks := t.theme.Ink
	var base, ink, markInk render.Ink
	if selected {
		base = inks.Selected
	}
	fold, mark, name := "  ", "", textutil.SafeLine(r.name)
	if r.dir {
		fold, ink = "▸ ", t.theme.Palette.Sky.Foreground()
		if t.open[r.path()] {
			fold = "▾ "
		}
		if f := t.snapshot.folders[r.path()]; f != nil && f.err != nil {
			name += " (unreadable)"
		}
	} else if r.link {
		name += " →"
	}
	switch {
	case r.change == workspace.Added:
		mark, ink, markInk = " A", inks.Added, inks.Added
	case r.change == workspace.Modified:
		mark, ink, markInk = " M", inks.Modified, inks.Modified
	case r.change == workspace.Deleted:
		mark, ink, markInk = " D", inks.Removed.With(render.Struck), inks.Removed
	case r.inside:
		mark, markInk = " •", inks.Modified
	}
	paint := func(ink render.Ink, s string) string {
		if base == render.Reverse && ink != matchInk { // reversed, colours would be patches
			ink = ""
		}
		return base.With(ink).Paint(s)
	}

	// Deep folders give up their indentation before their names.
	step := 2
	if width < 20 {
		step = 1
	}
	lead := strings.Repeat(" ", max(min(step*r.depth, width-max(width/2, 11)), 0)) + fold
	if t.filter != nil {
		lead = ""
	}
	room := max(width-ansi.StringWidth(lead+mark), 1)
	var label string
	if t.filter != nil {
		label = drawMatch(r, room, ink, paint)
	} else {
		label = paint(ink, shorten(name, room))
	}
	gap := strings.Repeat(" ", max(room-ansi.StringWidth(label), 0))
	return textutil.CutToWidth(paint(inks.Faint, lead)+label+paint("", gap)+paint(markInk, mark), width, "")
}

// shorten cuts the middle out of a name, since its end tells what kind of file it is.
func shorten(name string, width int) string {
	if ansi.StringWidth(name) <= width {
		return name
	}
	end := lastCells(name, min(width/2, 6))
	return textutil.CutToWidth(name, width-ansi.StringWidth(end), "…") + end
}

func lastCells(s string, width int) string {
	for left := ansi.StringWidth(s); left > width && s != ""; {
		char, w := textutil.NextCluster(s)
		s, left = s[len(char):], left-w
	}
	return s
}

// drawMatch draws the end of a path, with the letters that matched picked out.
func drawMatch(r row, width int, ink render.Ink, paint func(render.Ink, string) string) string {
	name := textutil.SafeLine(r.name)
	if name != r.name {
		r.matched = nil // marks have moved the offsets
	}
	var b strings.Builder
	at := 0
	if ansi.StringWidth(name) > width {
		at = len(name) - len(lastCells(name, width-1))
		b.WriteString(paint(ink, "…"))
	}
	for at < len(name) {
		char, _ := textutil.NextCluster(name[at:])
		if slices.Contains(r.matched, at) {
			b.WriteString(paint(matchInk, char))
		} else {
			b.WriteString(paint(ink, char))
		}
		at += len(char)
	}
	return b.String()
}
