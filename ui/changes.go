package ui

import (
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/termtext"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/scroll"
)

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

// concern orders changes so that a short list holds those that matter most.
func concern(c workspace.Change) int {
	switch {
	case c.Warning != "" || c.NotUndoable != "":
		return 0
	case c.Kind == workspace.Deleted:
		return 1
	}
	return 2
}

func byConcern(changes []workspace.Change) []workspace.Change {
	return slices.SortedStableFunc(slices.Values(changes), func(a, b workspace.Change) int { return concern(a) - concern(b) })
}
