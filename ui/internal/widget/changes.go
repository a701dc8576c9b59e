package widget

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/render"
)

// ChangeList names every file before the first diff, so that a long one hides no name.
func ChangeList(p *Painter, changes []workspace.Change, limit int) []ListItem {
	if len(changes) == 1 && changes[0].Diff != nil {
		return ChangeDiffs(p, changes, limit)
	}
	return p.Paragraph(ChangeNames(p, changes), ChangeDiffs(p, changes, limit)...)
}

func ChangeNames(p *Painter, changes []workspace.Change) (blocks []ListItem) {
	for _, c := range changes {
		blocks = append(blocks, nameBlock(p, c))
	}
	return blocks
}

func nameBlock(p *Painter, c workspace.Change) ListItem {
	return p.Block(c.Path, func(width int) []string { return DescribeChange(p, c, width) })
}

// ChangeDiffs shows up to limit diffs, each under its file's name, and counts the rest.
func ChangeDiffs(p *Painter, changes []workspace.Change, limit int) (blocks []ListItem) {
	left := 0
	for _, c := range changes {
		switch {
		case c.Diff == nil:
		case limit == 0:
			left++
		default:
			limit--
			blocks = p.Paragraph(blocks, nameBlock(p, c), p.DiffBlock(c.Diff, c.Path))
		}
	}
	if left > 0 {
		blocks = p.Paragraph(blocks, p.Words(&p.Muted, "⋯ ", "v shows "+textutil.Count(left, "more diff")))
	}
	return blocks
}

// DescribeChange is all of a change but its diff. A long path wraps, since its end matters most.
func DescribeChange(p *Painter, c workspace.Change, width int) []string {
	style, letter := ChangeLetter(p, c.Kind)
	name := textutil.SafeLine(c.Path)
	if c.Dir {
		name += "/"
	}
	lines := p.Wrap(style, letter, name, width)
	if last, stat := len(lines)-1, ChangeStat(p, c.Added, c.Removed); stat != "" {
		lines = append(lines[:last], Flow([]string{lines[last], stat}, " ", width)...)
	}
	if c.Detail != "" {
		lines = append(lines, p.Wrap(p.Muted, "  ", textutil.SafeLine(c.Detail), width)...)
	}
	if c.Warning != "" {
		lines = append(lines, p.Wrap(p.Warning, "  ▲ ", textutil.SafeLine(c.Warning), width)...)
	}
	for _, limit := range c.UndoLimits() {
		lines = append(lines, p.Wrap(p.Warning, "  ▲ ", textutil.SafeLine(limit), width)...)
	}
	return lines
}

// ChangeLetter stands before a path, and says what happened to it.
func ChangeLetter(p *Painter, kind workspace.ChangeKind) (style lipgloss.Style, letter string) {
	switch kind {
	case workspace.Added:
		return p.Success, "A "
	case workspace.Deleted:
		return p.Error, "D "
	}
	return p.Warning, "M "
}

// ChangeStat counts the lines of a diff.
func ChangeStat(p *Painter, added, removed int) string {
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

// TallyChanges sums changes up in words, and counts those that need a second look.
func TallyChanges(changes []workspace.Change) (summary string, flagged int) {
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

// cached is the lowest rank of concern, for a change to a tool's cache.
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

func ChangesByConcern(changes []workspace.Change) []workspace.Change {
	return slices.SortedStableFunc(slices.Values(changes), func(a, b workspace.Change) int {
		return concern(a) - concern(b)
	})
}

const briefChanges, briefDiffRows, briefDeletedRows = 8, 14, 3

// BriefChanges is what a call's entry shows of its changes.
// Whatever is not named is counted, and a warning is always named.
func BriefChanges(p *Painter, all []workspace.Change, diffs, width int) (lines []string) {
	parents := map[string]bool{}
	for _, c := range all {
		parents[path.Dir(c.Path)] = true
	}
	// A new folder is not listed if a file in it is.
	changes := slices.DeleteFunc(ChangesByConcern(all), func(c workspace.Change) bool {
		return c.Dir && c.Kind == workspace.Added && concern(c) > 0 && parents[c.Path]
	})
	for i, change := range changes {
		if i >= briefChanges && change.Warning == "" || concern(change) == cached {
			rest, flagged := TallyChanges(changes[i:])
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
		lines = append(lines, Indent(DescribeChange(p, change, max(width-2, 1)))...)
		if change.Diff != nil && diffs > 0 {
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

func briefDiff(p *Painter, change workspace.Change, width int) []string {
	limit := briefDiffRows
	if change.Kind == workspace.Deleted { // its content must not push its name out of view
		limit = briefDeletedRows
	}
	head, cut := firstLines(change.Diff, 4*limit)
	diff, inner := p.BriefDiff(head, change.Path), width-2
	if width < 36 { // the code needs the room
		inner = width
	}
	rows := diff.Lines(inner, 0, limit)
	more := diff.Len(inner) > limit || cut
	if inner < width {
		rows = Indent(rows)
	}
	if more {
		rows = append(rows, p.Faint.Render("  ⋯ enter shows the rest"))
	}
	return rows
}

// A prompt counts all its lines; so it leaves diffs past PromptDiffs to the full view.
const AllDiffs, PromptDiffs = -1, 40

// Sections puts all diffs last, where they cannot push a later section out of view.
func Sections(p *Painter, sections []conversation.Section, diffs int) (blocks []ListItem) {
	var named []workspace.Change
	for i, s := range sections {
		if s.Heading != "" {
			blocks = p.Paragraph(blocks, p.Heading(textutil.SafeLine(s.Heading)))
		}
		if s.Text != "" {
			blocks = p.Paragraph(blocks, p.Words(&p.Text, "", textutil.Reveal(strings.TrimRight(s.Text, "\n"))))
		}
		if s.Code != "" {
			code := p.CodeBlock(s.Code, s.Language)
			code.Excerpt = (*render.Excerpt)(s.Excerpt)
			blocks = p.Paragraph(blocks, code)
		}
		changes := ChangesByConcern(s.Changes)
		if i == len(sections)-1 && named == nil {
			return p.Paragraph(blocks, ChangeList(p, changes, diffs)...)
		}
		blocks, named = p.Paragraph(blocks, ChangeNames(p, changes)...), append(named, changes...)
	}
	return p.Paragraph(blocks, ChangeDiffs(p, named, diffs)...)
}

// firstLines keeps a long diff from being laid out in full for the sake of a few rows.
func firstLines(diff workspace.Hunks, count int) (head workspace.Hunks, cut bool) {
	for _, hunk := range diff {
		if len(hunk.Lines) > count {
			hunk.Lines = hunk.Lines[:count]
			return append(head, hunk), true
		}
		head = append(head, hunk)
		count -= len(hunk.Lines)
	}
	return head, false
}
