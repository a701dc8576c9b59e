package widget

// Select chooses a block, and shows it from its start unless all of it is in view.
func (l *List) Select(block int) {
	l.cursor, l.chosen = block, true
	start := ListPosition{Block: block}
	if l.height == 0 {
		l.top = start // there has been no view yet
	} else if start.before(l.top) || l.shift(l.top, l.height).Block <= block {
		l.show(start)
	}
}
