package ui

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/agent"
	"sandpiper/internal/termtext"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/scroll"
)

// block renders itself when it first comes into view, and again after a change of width, theme or content.
type block struct {
	look   *look
	source string
	render func(width int) []string

	lines             []string
	width, generation int
}

func (l *look) block(source string, render func(width int) []string) *block {
	return &block{look: l, source: source, render: render}
}

func (b *block) all(width int) []string {
	if b.width != width || b.generation != b.look.generation {
		b.lines, b.width, b.generation = b.render(width), width, b.look.generation
	}
	return b.lines
}

func (b *block) spoil()                             { b.width = 0 }
func (b *block) Len(width int) int                  { return len(b.all(width)) }
func (b *block) Lines(width, from, to int) []string { return b.all(width)[from:to] }
func (b *block) Source() string                     { return b.source }

func (l *look) gap() scroll.Block { return l.block("", func(int) []string { return []string{""} }) }

// text takes its style by reference, to follow a change of theme.
func (l *look) text(style *lipgloss.Style, prefix, text string) scroll.Block {
	return l.block(text, func(width int) []string { return l.wrap(*style, prefix, text, width) })
}

func (l *look) heading(title string) scroll.Block {
	return l.block("", func(width int) []string {
		rule := strings.Repeat("─", max(width-ansi.StringWidth(title)-1, 0))
		return []string{l.Title.Render(title) + " " + l.Border.Render(rule)}
	})
}

// section appends a body under its heading, unless it is empty.
func (l *look) section(blocks []scroll.Block, title string, body ...scroll.Block) []scroll.Block {
	if len(body) == 0 {
		return blocks
	}
	if len(blocks) > 0 {
		blocks = append(blocks, l.gap())
	}
	return append(append(blocks, l.heading(title)), body...)
}

func (l *look) code(source, language string) scroll.Block {
	return l.block(source, func(width int) (lines []string) {
		for _, row := range l.Code(source, language, width) {
			lines = append(lines, row.Text)
		}
		return lines
	})
}

func (l *look) diff(hunks, language string) scroll.Block {
	return l.block(hunks, func(width int) []string { return l.Diff(hunks, language, width) })
}

// output is cut into blocks, so that only the part in view of a long one is wrapped.
func (l *look) output(text string) (blocks []scroll.Block) {
	const piece = 16 << 10
	for text = strings.TrimRight(text, "\n"); text != ""; {
		part := text
		if text = ""; len(part) > piece {
			if end := strings.IndexByte(part[piece:], '\n'); end >= 0 {
				part, text = part[:piece+end], part[piece+end+1:]
			}
		}
		blocks = append(blocks, l.block(part, func(width int) []string { return l.Plain(termtext.Collapse(part), width) }))
	}
	return blocks
}

// A prompt counts its lines, which means rendering them all; so it leaves diffs past promptDiffs to the full view.
const allDiffs, promptDiffs = -1, 40

func (l *look) sections(sections []agent.Section, diffs int) (blocks []scroll.Block) {
	add := func(more ...scroll.Block) {
		if len(blocks) > 0 {
			blocks = append(blocks, l.gap())
		}
		blocks = append(blocks, more...)
	}
	for _, s := range sections {
		if s.Text != "" {
			add(l.text(&l.Text, "", termtext.Reveal(strings.TrimRight(s.Text, "\n"))))
		}
		if s.Code != "" {
			add(l.code(s.Code, s.Language))
		}
		if len(s.Changes) > 0 {
			add(l.changes(s.Changes, diffs)...)
		}
	}
	return blocks
}

func (l *look) changes(changes []workspace.Change, diffs int) (blocks []scroll.Block) {
	for i, c := range changes {
		blocks = append(blocks, l.block(c.Path, func(width int) []string { return l.change(c, width) }))
		switch {
		case c.Diff == "":
		case diffs == 0:
			blocks = append(blocks, l.text(&l.Muted, "  ", "v shows this diff"))
		default:
			diffs--
			if blocks = append(blocks, l.diff(c.Diff, c.Path)); i < len(changes)-1 {
				blocks = append(blocks, l.gap())
			}
		}
	}
	return blocks
}

// change is all of a change but its diff. A long path wraps, since its end matters most.
func (l *look) change(c workspace.Change, width int) []string {
	style, letter := l.Warning, "M "
	switch c.Kind {
	case workspace.Added:
		style, letter = l.Success, "A "
	case workspace.Deleted:
		style, letter = l.Error, "D "
	}
	path := termtext.Line(c.Path)
	if c.Dir {
		path += "/"
	}
	lines := l.wrap(style, letter, path, width)
	if last, stat := len(lines)-1, l.stat(c.Added, c.Removed); stat != "" {
		lines = append(lines[:last], flow([]string{lines[last], stat}, " ", width)...)
	}
	if c.Detail != "" {
		lines = append(lines, l.wrap(l.Muted, "  ", termtext.Line(c.Detail), width)...)
	}
	if c.Warning != "" {
		lines = append(lines, l.wrap(l.Warning, "  ▲ ", termtext.Line(c.Warning), width)...)
	}
	if c.NotUndoable != "" {
		lines = append(lines, l.wrap(l.Warning, "  ▲ ", "not undoable: "+termtext.Line(c.NotUndoable), width)...)
	}
	return lines
}

func (l *look) stat(added, removed int) string {
	var parts []string
	if added > 0 {
		parts = append(parts, l.Success.Render(fmt.Sprintf("+%d", added)))
	}
	if removed > 0 {
		parts = append(parts, l.Error.Render(fmt.Sprintf("−%d", removed)))
	}
	return strings.Join(parts, " ")
}

// tally sums changes up in words, and counts those that need a second look.
func tally(changes []workspace.Change) (summary string, flagged int) {
	kinds := map[workspace.ChangeKind]int{}
	for _, c := range changes {
		kinds[c.Kind]++
		if c.Warning != "" || c.NotUndoable != "" {
			flagged++
		}
	}
	var parts []string
	for _, kind := range []workspace.ChangeKind{workspace.Deleted, workspace.Modified, workspace.Added} {
		if kinds[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", kinds[kind], kind))
		}
	}
	if parts == nil {
		return "no changes", 0
	}
	return strings.Join(parts, ", "), flagged
}

// rows fills a box from a list, with the selection in the margin and search hits marked.
func (l *look) rows(list *scroll.List, width, height int, selecting bool, s *search) box {
	var b box
	rows := list.View(width, height)
	selected := list.Selected()
	bar := l.Accent.Render("▌")
	hit, hasHit := list.Match()
	searching := s.list == list && s.query != ""
	for _, row := range rows {
		mark := ""
		switch {
		case searching && hasHit && row.Position == hit:
			mark = l.Accent.Render("▶")
		case selecting && row.Block == selected && (row.Line > 0 || row.Text != ""):
			mark = bar
		}
		if searching {
			row.Text = s.highlight(row.Text)
		}
		b.lines, b.marks = append(b.lines, row.Text), append(b.marks, mark)
	}
	if !list.AtEnd() {
		b.footer = l.Accent.Render("↓ more")
	}
	return b
}
