package widget

// seenRow is a row as it was wrapped at some width.
type seenRow struct {
	width int
	at    ListPosition
}

// Track makes the list remember which rows View has returned, for FirstUnseen.
func (l *List) Track() { l.seen = map[seenRow]bool{} }

// FirstUnseen returns the first row of the first n blocks that has not been in view at the present width.
func (l *List) FirstUnseen(n int) (first ListPosition, found bool) {
	for at := (ListPosition{}); at.Block < min(n, len(l.Blocks)); at = l.next(at) {
		for line := range l.length(at) {
			at.Line = line
			if !l.seen[seenRow{l.width, at}] {
				return at, true
			}
		}
	}
	return first, false
}

// ScrollTo puts a row at the top, or as near to it as the end allows.
func (l *List) ScrollTo(p ListPosition) { l.show(p) }
