package widget

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Match is where Find stopped.
func (l *List) Match() (ListPosition, bool) {
	if l.match == nil {
		return ListPosition{}, false
	}
	return *l.match, true
}

// ForgetMatch makes the next Find start from the view.
func (l *List) ForgetMatch() { l.match = nil }

// Find shows the next line, upwards (-1) or downwards (1), that holds query in any case. It wraps round, and renders
// only blocks whose source matches, as far as their first matching part.
func (l *List) Find(query string, direction int) bool {
	n := len(l.Blocks)
	if query == "" || n == 0 {
		return false
	}
	query = strings.ToLower(query)
	l.clamp()
	from := l.top
	from.Line--
	if l.match != nil {
		from = *l.match
	} else if direction < 0 {
		from = l.shift(l.top, l.height)
	}
	for i := 0; i <= n; i++ {
		block := ((min(from.Block, n-1)+i*direction)%n + n) % n
		at, found := l.findIn(block, query, direction, func(p ListPosition) bool {
			return i > 0 || p.compare(from) == direction
		})
		if !found {
			continue
		}
		if at.before(l.top) || !at.before(l.shift(l.top, l.height)) {
			l.show(l.shift(at, -l.height/2))
		}
		l.match, l.cursor, l.chosen = &at, block, true
		return true
	}
	return false
}

// findIn returns a block's first match that is ahead.
func (l *List) findIn(block int, query string, direction int, ahead func(ListPosition) bool) (ListPosition, bool) {
	if !strings.Contains(strings.ToLower(l.Blocks[block].Source()), query) {
		return ListPosition{}, false
	}
	// A phrase may be broken by wrapping; its first word is the next best thing.
	word, _, _ := strings.Cut(strings.TrimSpace(query), " ")
	last := l.parts(block)
	for _, wanted := range []string{query, word} {
		behind := false
		for i := range last + 1 {
			at := ListPosition{Block: block, Part: i}
			if direction < 0 {
				at.Part = last - i
			}
			lines := l.matches(at, wanted)
			if direction < 0 {
				slices.Reverse(lines)
			}
			for _, at.Line = range lines {
				behind = true
				if ahead(at) {
					return at, true
				}
			}
		}
		if behind {
			return ListPosition{}, false
		}
	}
	start := ListPosition{Block: block}
	return start, ahead(start)
}

func (l *List) matches(part ListPosition, wanted string) (lines []int) {
	match := func(text string) bool { return strings.Contains(strings.ToLower(text), wanted) }
	if b, ok := l.Blocks[part.Block].(Searchable); ok {
		return b.Find(max(l.width, 1), match)
	}
	for i, line := range l.lines(part, 0, l.length(part)) {
		if match(ansi.Strip(line)) {
			lines = append(lines, i)
		}
	}
	return lines
}
