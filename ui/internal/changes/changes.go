// Package changes shows what happened to files: their names, their diffs, and a count of what is left out.
package changes

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/english"
	"sandpiper/internal/text/termtext"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/draw"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/scroll"
)

// List names every file before the first diff, so that a long one hides no name.
func List(p *draw.Painter, changes []workspace.Change, limit int) []scroll.Block {
	if len(changes) == 1 && changes[0].Diff != "" {
		return Diffs(p, changes, limit)
	}
	return p.Paragraph(Names(p, changes), Diffs(p, changes, limit)...)
}

func Names(p *draw.Painter, changes []workspace.Change) (blocks []scroll.Block) {
	for _, c := range changes {
		blocks = append(blocks, nameBlock(p, c))
	}
	return blocks
}

func nameBlock(p *draw.Painter, c workspace.Change) scroll.Block {
	return p.Block(c.Path, func(width int) []string { return Describe(p, c, width) })
}

// Diffs shows up to limit diffs, each under its file's name, and counts the rest.
func Diffs(p *draw.Painter, changes []workspace.Change, limit int) (blocks []scroll.Block) {
	left := 0
	for _, c := range changes {
		switch {
		case c.Diff == "":
		case limit == 0:
			left++
		default:
			limit--
			blocks = p.Paragraph(blocks, nameBlock(p, c), p.DiffBlock(c.Diff, c.Path))
		}
	}
	if left > 0 {
		blocks = p.Paragraph(blocks, p.Words(&p.Muted, "⋯ ", "v shows "+english.Count(left, "more diff")))
	}
	return blocks
}

// Describe is all of a change but its diff. A long path wraps, since its end matters most.
func Describe(p *draw.Painter, c workspace.Change, width int) []string {
	style, letter := Letter(p, c.Kind)
	name := termtext.Line(c.Path)
	if c.Dir {
		name += "/"
	}
	lines := p.Wrap(style, letter, name, width)
	if last, stat := len(lines)-1, Stat(p, c.Added, c.Removed); stat != "" {
		lines = append(lines[:last], draw.Flow([]string{lines[last], stat}, " ", width)...)
	}
	if c.Detail != "" {
		lines = append(lines, p.Wrap(p.Muted, "  ", termtext.Line(c.Detail), width)...)
	}
	if c.Warning != "" {
		lines = append(lines, p.Wrap(p.Warning, "  ▲ ", termtext.Line(c.Warning), width)...)
	}
	if c.Doubtful {
		lines = append(lines, p.Wrap(p.Warning, "  ▲ ", "may be your own change, so undo asks", width)...)
	}
	if c.NotUndoable != "" {
		lines = append(lines, p.Wrap(p.Warning, "  ▲ ", "not undoable: "+termtext.Line(c.NotUndoable), width)...)
	}
	return lines
}

// Letter stands before a path, and says what happened to it.
func Letter(p *draw.Painter, kind workspace.ChangeKind) (style lipgloss.Style, letter string) {
	switch kind {
	case workspace.Added:
		return p.Success, "A "
	case workspace.Deleted:
		return p.Error, "D "
	}
	return p.Warning, "M "
}

// Stat counts the lines of a diff.
func Stat(p *draw.Painter, added, removed int) string {
	var parts []string
	if added > 0 {
		parts = append(parts, p.Success.Render(fmt.Sprintf("+%d", added)))
	}
	if removed > 0 {
		parts = append(parts, p.Error.Render(fmt.Sprintf("−%d", removed)))
	}
	return strings.Join(parts, " ")
}

func isFlagged(c workspace.Change) bool { return c.Warning != "" || c.NotUndoable != "" }

// Tally sums changes up in words, and counts those that need a second look.
func Tally(changes []workspace.Change) (summary string, flagged int) {
	kinds := map[workspace.ChangeKind]int{}
	for _, c := range changes {
		kinds[c.Kind]++
		if isFlagged(c) {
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

// cached is the concern of a change to a tool's cache, which is the least.
const cached = 3

// concern orders changes so that a short list holds those that matter most.
func concern(c workspace.Change) int {
	switch {
	case c.Warning != "":
		return -1
	case isFlagged(c):
		return 0
	case workspace.Cache(c.Path) != "":
		return cached
	case c.Kind == workspace.Deleted:
		return 1
	}
	return 2
}

func ByConcern(changes []workspace.Change) []workspace.Change {
	return slices.SortedStableFunc(slices.Values(changes), func(a, b workspace.Change) int { return concern(a) - concern(b) })
}

const briefChanges, briefDiffRows, briefDeletedRows = 8, 14, 3

// Brief is what a call's entry shows of its changes. Whatever is not named is counted, and a warning is always named.
func Brief(p *draw.Painter, all []workspace.Change, diffs, width int) (lines []string) {
	parents := map[string]bool{}
	for _, c := range all {
		parents[path.Dir(c.Path)] = true
	}
	// A new folder goes without saying when a file in it is named.
	changes := slices.DeleteFunc(ByConcern(all), func(c workspace.Change) bool {
		return c.Dir && c.Kind == workspace.Added && concern(c) > 0 && parents[c.Path]
	})
	for i, change := range changes {
		if i >= briefChanges && change.Warning == "" || concern(change) == cached {
			rest, flagged := Tally(changes[i:])
			if flagged > 0 {
				rest += fmt.Sprintf("; %d flagged", flagged)
			}
			if i > 0 {
				rest = "also " + rest
			}
			if concern(change) == cached {
				rest += " in " + cacheNames(changes[i:])
			}
			return append(lines, p.Wrap(p.Muted, "  ⋯ ", rest, width)...)
		}
		lines = append(lines, draw.Indent(Describe(p, change, max(width-2, 1)))...)
		if change.Diff != "" && diffs > 0 {
			diffs--
			lines = append(lines, briefDiff(p, change, width)...)
		}
	}
	return lines
}

func cacheNames(changes []workspace.Change) string {
	var names []string
	for _, c := range changes {
		if name := workspace.Cache(c.Path); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

func briefDiff(p *draw.Painter, change workspace.Change, width int) []string {
	limit := briefDiffRows
	if change.Kind == workspace.Deleted { // its content must not push its name out of view
		limit = briefDeletedRows
	}
	source := strings.SplitAfterN(change.Diff, "\n", 4*limit+1)
	diff, inner := p.BriefDiff(strings.Join(source[:min(len(source), 4*limit)], ""), change.Path), width-2
	if width < 36 { // the code needs the room
		inner = width
	}
	rows := diff.Lines(inner, 0, limit)
	more := diff.Len(inner) > limit || len(source) > 4*limit && source[4*limit] != ""
	if inner < width {
		rows = draw.Indent(rows)
	}
	if more {
		rows = append(rows, p.Faint.Render("  ⋯ enter shows the rest"))
	}
	return rows
}

// A prompt counts all its lines; so it leaves diffs past PromptDiffs to the full view.
const AllDiffs, PromptDiffs = -1, 40

// Sections puts all diffs last, where they cannot push a later section out of view.
func Sections(p *draw.Painter, sections []events.Section, diffs int) (blocks []scroll.Block) {
	var named []workspace.Change
	for i, s := range sections {
		if s.Heading != "" {
			blocks = p.Paragraph(blocks, p.Heading(termtext.Line(s.Heading)))
		}
		if s.Text != "" {
			blocks = p.Paragraph(blocks, p.Words(&p.Text, "", termtext.Reveal(strings.TrimRight(s.Text, "\n"))))
		}
		if s.Code != "" {
			code := p.CodeBlock(s.Code, s.Language)
			code.Excerpt = (*render.Excerpt)(s.Excerpt)
			blocks = p.Paragraph(blocks, code)
		}
		changes := ByConcern(s.Changes)
		if i == len(sections)-1 && named == nil {
			return p.Paragraph(blocks, List(p, changes, diffs)...)
		}
		blocks, named = p.Paragraph(blocks, Names(p, changes)...), append(named, changes...)
	}
	return p.Paragraph(blocks, Diffs(p, named, diffs)...)
}
