package widget

import (
	"cmp"
	"slices"
)

// This file is a list of blocks of any height that renders only those in view.
//
// Its position is a block and a line in it, never a distance from either end. So nothing above the view is ever
// measured, and blocks that grow below it do not move it.

// ListItem is one item of a list.
type ListItem interface {
	Len(width int) int
	Lines(width, from, to int) []string
	// Source is the text that searching looks at. It must be cheap next to rendering.
	Source() string
}

// LongItem is a block whose own lines are followed by those of some parts, each rendered only when it is in view.
type LongItem interface {
	ListItem
	Parts() int
	Part(i, width int) []string
}

// Searchable is a block that finds its matching lines without rendering them.
type Searchable interface {
	Find(width int, match func(text string) bool) (lines []int)
}

// ListPosition is a line of a block. Part is 0 for the block's own lines, and counts a LongItem's parts from 1.
type ListPosition struct{ Block, Part, Line int }

func (p ListPosition) compare(q ListPosition) int {
	return cmp.Or(cmp.Compare(p.Block, q.Block), cmp.Compare(p.Part, q.Part), cmp.Compare(p.Line, q.Line))
}

func (p ListPosition) before(q ListPosition) bool { return p.compare(q) < 0 }

// ListRow is a line in view.
type ListRow struct {
	ListPosition
	Text string
}

// List is ready as its zero value, showing its start.
type List struct {
	Blocks []ListItem
	// Sticky makes the view follow the end whenever it has been scrolled there.
	Sticky bool

	width, height int
	top           ListPosition
	detached      bool // a sticky list that was scrolled away from its end
	chosen        bool // whether cursor counts
	cursor        int
	match         *ListPosition
	rows          []ListRow
	seen          map[seenRow]bool // nil unless Track was called
}

// View returns the rows in view, which may be fewer than height.
func (l *List) View(width, height int) []ListRow {
	l.width, l.height = max(width, 1), max(height, 0)
	l.clamp()
	l.rows = l.rows[:0]
	for at := l.top; at.Block < len(l.Blocks) && len(l.rows) < l.height; at = l.next(at) {
		to := min(l.length(at), at.Line+l.height-len(l.rows))
		if to <= at.Line {
			continue
		}
		for i, text := range l.lines(at, at.Line, to) {
			l.rows = append(l.rows, ListRow{ListPosition{at.Block, at.Part, at.Line + i}, text})
		}
	}
	if l.seen != nil {
		for _, row := range l.rows {
			l.seen[seenRow{l.width, row.ListPosition}] = true
		}
	}
	return l.rows
}

func (l *List) parts(block int) int {
	if long, ok := l.Blocks[block].(LongItem); ok {
		return long.Parts()
	}
	return 0
}

// length is that of the part that p is in.
func (l *List) length(p ListPosition) int {
	if p.Part == 0 {
		return l.Blocks[p.Block].Len(max(l.width, 1))
	}
	return len(l.Blocks[p.Block].(LongItem).Part(p.Part-1, max(l.width, 1)))
}

func (l *List) lines(p ListPosition, from, to int) []string {
	if p.Part == 0 {
		return l.Blocks[p.Block].Lines(max(l.width, 1), from, to)
	}
	return l.Blocks[p.Block].(LongItem).Part(p.Part-1, max(l.width, 1))[from:to]
}

// next is the start of the part after p's.
func (l *List) next(p ListPosition) ListPosition {
	if p.Part < l.parts(p.Block) {
		return ListPosition{Block: p.Block, Part: p.Part + 1}
	}
	return ListPosition{Block: p.Block + 1}
}

func (l *List) end() ListPosition { return ListPosition{Block: len(l.Blocks)} }

// clamp keeps the top on a line that exists, and the view full.
func (l *List) clamp() {
	if !l.Following() && l.top.Block < len(l.Blocks) {
		l.top.Part = min(l.top.Part, l.parts(l.top.Block))
		l.top.Line = max(0, min(l.top.Line, l.length(l.top)-1))
		if !l.AtEnd() {
			return
		}
	}
	l.top, l.detached = l.shift(l.end(), -l.height), false
}

// shift returns the position n lines on, stopping at either end.
func (l *List) shift(p ListPosition, n int) ListPosition {
	if p.Block < len(l.Blocks) {
		p.Part = min(p.Part, l.parts(p.Block)) // the block may have shrunk
	}
	p.Line += n
	for p.Line < 0 && (p.Block > 0 || p.Part > 0) {
		p.Part--
		if p.Part < 0 {
			p.Block--
			p.Part = l.parts(p.Block)
		}
		p.Line += l.length(p)
	}
	p.Line = max(p.Line, 0)
	for p.Block < len(l.Blocks) && p.Line >= l.length(p) {
		rest := p.Line - l.length(p)
		p = l.next(p)
		p.Line = rest
	}
	if p.Block >= len(l.Blocks) {
		return l.end()
	}
	return p
}

// Following reports whether the view moves with the end.
func (l *List) Following() bool { return l.Sticky && !l.detached }

// AtStart reports whether the first line is in view.
func (l *List) AtStart() bool { return l.shift(l.top, -1) == l.shift(l.top, 0) }

// AtEnd reports whether the last line is in view.
func (l *List) AtEnd() bool { return l.shift(l.top, l.height) == l.end() }

// Top is the first line in view.
func (l *List) Top() ListPosition { return l.top }

// Scroll moves the view, and takes the selection along when that would leave it.
func (l *List) Scroll(lines int) {
	l.clamp()
	l.show(l.shift(l.top, lines))
	if l.Following() && lines > 0 {
		l.chosen = false
	} else if l.chosen {
		l.cursor = l.inView(l.cursor)
	}
}

func (l *List) show(top ListPosition) {
	l.top, l.detached = top, true
	l.clamp()
}

func (l *List) inView(block int) int {
	last := min(l.shift(l.top, l.height-1).Block, len(l.Blocks)-1)
	return min(max(block, l.top.Block), last)
}

// Page scrolls by whole views, less a line of overlap.
func (l *List) Page(pages int) { l.Scroll(pages * max(l.height-1, 1)) }

// Home shows and selects the first block.
func (l *List) Home() {
	l.show(ListPosition{})
	l.cursor, l.chosen = 0, true
}

// End shows the last line, and lets the selection follow the last block.
func (l *List) End() { l.top, l.detached, l.chosen = l.end(), false, false }

// Selected is the chosen block, else the last in view, or -1 in an empty list.
func (l *List) Selected() int {
	switch {
	case l.chosen:
		return min(l.cursor, len(l.Blocks)-1)
	case l.Following():
		return len(l.Blocks) - 1
	}
	return l.inView(len(l.Blocks))
}

// Step moves the selection one block up (-1) or down (1), after scrolling through what is left of a tall block.
func (l *List) Step(direction int) {
	if len(l.Blocks) == 0 {
		return
	}
	l.clamp()
	cursor := l.Selected()
	hidden := func() bool {
		if direction < 0 {
			return cursor < l.top.Block || l.shift(ListPosition{Block: cursor}, 0).before(l.top)
		}
		return l.shift(l.top, l.height).Block <= cursor
	}
	if !hidden() {
		cursor = max(0, min(cursor+direction, len(l.Blocks)-1))
	}
	for range min(3, l.height) {
		if hidden() {
			l.show(l.shift(l.top, direction))
		}
	}
	l.cursor, l.chosen = cursor, cursor < len(l.Blocks)-1 || !l.Following()
}

// Click selects the block on a row of the last view, and reports whether it was selected already.
func (l *List) Click(row int) (again bool) {
	if row < 0 || row >= len(l.rows) {
		return false
	}
	again = l.chosen && l.cursor == l.rows[row].Block
	l.cursor, l.chosen = l.rows[row].Block, true
	return again
}

// Remove takes a block out, without moving the view.
func (l *List) Remove(b ListItem) {
	for i := len(l.Blocks) - 1; i >= 0; i-- {
		if l.Blocks[i] != b {
			continue
		}
		l.Blocks, l.match = slices.Delete(l.Blocks, i, i+1), nil
		if l.top.Block > i {
			l.top.Block--
		}
		return
	}
}
