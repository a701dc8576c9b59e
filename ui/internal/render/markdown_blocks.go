package render

import (
	"slices"
	"strings"
	"time"

	"sandpiper/internal/textutil"
)

type blockKind int

const (
	proseBlock blockKind = iota
	codeBlock
	tableBlock
	ruleBlock
	gapBlock
)

const (
	// Text freezes once it is this long, so that a frame redoes little.
	freezeBytes = 512
	// Code waits for a string or comment to end, since the next part is lexed afresh, but not for ever.
	maxWaitingCode = 4 << 10
	// The size that a line counts for beside its text, so that empty lines count too.
	lineCost = 8
)

// A block is text that can be wrapped at any width. It is styled when it first comes into view.
type block struct {
	kind        blockKind
	first, rest spans // the margin of its first row and of the others
	lines       func() []spans
	table       func() table
	texts       []string // its source, without the marks of its containers
	continues   bool     // it continues the block before it
	open        bool     // its last line goes on in the next block
}

// A documentEnd is the part of a document that can still change, which is all that Goldmark is given: parsing the
// whole for each frame would make every frame cost more than the last. Earlier text is frozen into blocks, and
// replaced here by a few lines that open the same quotes and lists.
type documentEnd struct {
	r         *Renderer
	colouring *time.Duration // the time for colouring that is left in this frame

	lines   []string
	context int // how many of the lines stand for what has frozen
	added   int // bytes since the last try at freezing
	started bool

	last       leaf         // the latest that became a block
	tableStart func() table // the first block of the latest table, which sizes its columns
	// The last piece did not end its line, and whether it ended a word.
	midLine, endsInBlank bool
	out                  []block
}

func (w documentEnd) clone() documentEnd {
	w.lines, w.out = slices.Clip(w.lines), nil
	return w
}

// feed takes a line, or with more set, a piece of one.
func (w *documentEnd) feed(line string, more bool) {
	w.endsInBlank = strings.HasSuffix(line, " ")
	if w.midLine {
		rest := leaf{containers: w.last.containers, first: -1, texts: []string{strings.TrimSuffix(line, "\r")}}
		if w.last.kind == codeBlock {
			rest.kind, rest.language = codeBlock, w.last.language
		}
		w.emit(rest, 0, 1, more)
		w.midLine = more
		return
	}
	w.lines, w.added = append(w.lines, line+"\n"), w.added+len(line)+lineCost
	w.midLine = more
	if more || w.added >= freezeBytes {
		w.freeze(more)
	}
}

// freeze makes blocks of the leaves that later lines cannot change, or else all of them.
func (w *documentEnd) freeze(all bool) {
	leaves, n := parseLeaves(w.lines), len(w.lines)
	w.added = 0
	if len(leaves) == 0 {
		w.lines, w.context, w.last = []string{"\n"}, 0, leaf{}
		return
	}
	var context []string
	keep := n // the first line that stays
	for i, l := range leaves {
		fresh, from, to := l.first >= w.context, max(w.context-l.body, 0), len(l.texts)
		gap := fresh && w.started && (isBlank(w.lines[max(l.first-1, 0)]) && l.first > 0 ||
			i > 0 && leaves[i-1].fenced || (l.fenced || l.level > 0) && l.old == len(l.containers))
		switch {
		case i < len(leaves)-1:
		case l.end() < n && (all || isBlank(w.lines[n-1])): // it has ended
			context = reopen(l.containers, false)
			if !all {
				keep = n - 1
			}
		case all:
			context = append(reopen(l.containers[:l.old], false), w.lines[l.first:l.opened]...)
		case fresh && !l.canFreeze(0):
			w.keep(reopen(l.containers[:l.old], gap), l.first)
			return
		case !l.canFreeze(from): // only context comes before it
			return
		default: // its last line stays, which may yet become a table's heading
			context = append(reopen(l.containers[:l.old], false), w.lines[l.first:l.opened]...)
			to, keep = to-1, l.end()-1
		}
		if gap {
			_, margin := w.margins(l.containers[:l.old], l.old)
			w.out = append(w.out, block{kind: gapBlock, first: margin})
		}
		if fresh || from < to {
			w.emit(l, from, to, w.midLine && l.end() == n)
		}
	}
	if all && leaves[len(leaves)-1].end() < n {
		w.last.kind = proseBlock
	}
	w.keep(context, keep)
}

func (w *documentEnd) keep(context []string, from int) {
	w.lines, w.context = append(context, w.lines[from:]...), len(context)
}

func isBlank(line string) bool { return strings.Trim(line, " >\t\r\n") == "" }

// reopen returns lines that leave these containers open and nothing else, with a blank line last if asked.
func reopen(containers []container, blank bool) (lines []string) {
	inside := ""
	for _, c := range containers {
		lines, inside = append(lines, inside+c.opens+"___\n"), inside+c.continues
	}
	if blank {
		lines = append(lines, inside+"\n")
	}
	return lines
}

// canFreeze reports whether enough of a leaf's texts wait, from one of them on, for all but the last to freeze.
func (l *leaf) canFreeze(from int) bool {
	if from >= len(l.texts)-1 {
		return false
	}
	texts := l.texts[from : len(l.texts)-1]
	switch size := sizeOf(texts); l.kind {
	case tableBlock:
		return from > 0 || len(texts) >= measuredRows || size >= measuredBytes
	case codeBlock:
		return size >= maxWaitingCode || size >= freezeBytes/2 && !insideLiteral(texts)
	default:
		return size >= freezeBytes/2
	}
}

func sizeOf(texts []string) (size int) {
	for _, text := range texts {
		size += len(text) + lineCost
	}
	return size
}

// emit makes a block of some of a leaf's texts.
func (w *documentEnd) emit(l leaf, from, to int, open bool) {
	r, left, texts := w.r, w.colouring, l.texts[from:to]
	b := block{
		kind: l.kind, texts: texts, continues: l.first < w.context,
		open: open && l.kind != tableBlock && l.kind != ruleBlock,
	}
	if b.continues {
		l.old = len(l.containers)
	} else {
		w.tableStart = nil
	}
	b.first, b.rest = w.margins(l.containers, l.old)
	language, level := l.language, l.level
	switch {
	case l.kind == tableBlock && len(l.table.align) <= maxColumns:
		l.table.rows = l.table.rows[from:to]
		b.table = l.table.styled(r, w.tableStart)
		if w.tableStart == nil {
			w.tableStart = b.table
		}
	case l.kind == codeBlock:
		b.lines = once(func() []spans { return r.colour(safeLines(texts), language, left) })
	case l.kind != ruleBlock:
		b.kind = proseBlock
		if l.kind == tableBlock && !b.continues {
			texts = append([]string{strings.Join(l.table.heading, " | ")}, texts...)
		}
		endsInBlank := b.open && w.endsInBlank
		b.lines = once(func() []spans {
			lines := r.prose().style(strings.Join(safeLines(texts), "\n"), level)
			if endsInBlank { // which Markdown drops
				lines[len(lines)-1] = append(lines[len(lines)-1], span{text: " "})
			}
			return lines
		})
	}
	w.out, w.last, w.started = append(w.out, b), l, true
}

// margins are what stands left of a block's first row and of the others. Only new containers show their markers.
func (w *documentEnd) margins(containers []container, old int) (first, rest spans) {
	ink := w.r.theme.Ink
	for i, c := range containers {
		margin := span{"▎ ", ink.Faint}
		if c.marker != "" {
			margin = span{text: blanks(spans{{text: c.marker}}.width())}
		}
		rest = append(rest, margin)
		if c.marker != "" && i >= old {
			margin = span{c.marker, ink.Accent}
		}
		first = append(first, margin)
	}
	return first, rest
}

// safeLines returns at least one line. It expands tabs itself, since SafeText's stops are too far apart for code.
func safeLines(texts []string) []string {
	lines := make([]string, max(len(texts), 1))
	for i, text := range texts {
		lines[i] = textutil.SafeText(strings.ReplaceAll(text, "\t", blanks(textutil.TabWidth)))
	}
	return lines
}

// once is sync.OnceValue for one goroutine, at a fraction of its allocations: a long reply has many blocks.
func once[T any](f func() T) func() T {
	var value T
	return func() T {
		if f != nil {
			value, f = f(), nil
		}
		return value
	}
}
