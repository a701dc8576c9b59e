package tools

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// comparedLines of old are enough to place it, and bound the work on a large file.
	comparedLines = 12
	shownLines    = 20
	shownRunes    = 200
	minLikeness   = 0.3
)

// ErrTextNotFound is wrapped by the error for an old that is nowhere in the file.
var ErrTextNotFound = errors.New("old was not found")

// miss builds the error for an old that is not in text.
func miss(text, old, new string) error {
	var lead string
	if len(strings.TrimSpace(new)) > 8 && !strings.Contains(old, new) && strings.Contains(text, new) {
		lead = ", but new is there, so this edit may have been made already"
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	quoted := strings.Split(strings.Trim(old, "\n"), "\n")
	at, ok := nearest(lines, quoted[:min(len(quoted), comparedLines)])
	if !ok {
		return fmt.Errorf("%w%s; nothing in the file is like it, so read the file again and quote it exactly",
			ErrTextNotFound, lead)
	}
	from, to := max(0, at-1), min(len(lines), at+min(len(quoted)+1, shownLines))
	var shown strings.Builder
	for _, line := range lines[from:to] {
		if runes := []rune(line); len(runes) > shownRunes {
			line = string(runes[:shownRunes]) + "…"
		}
		shown.WriteString("\n" + strings.ToValidUTF8(line, "\ufffd"))
	}
	// The lines carry no numbers, because a small model would copy those into its next try.
	return fmt.Errorf("%w%s; quote the file exactly. The nearest lines are %d to %d:%s", ErrTextNotFound, lead,
		from+1, to, shown.String())
}

// nearest returns where the run of lines starts that is most like quoted.
func nearest(lines, quoted []string) (at int, ok bool) {
	scores := make([]float64, len(lines))
	wanted, total := make([][]uint16, len(quoted)), 0
	for j, line := range quoted {
		wanted[j] = pairs(line)
		total += len(wanted[j])
	}
	for i, line := range lines {
		has := pairs(line)
		for j, want := range wanted {
			if j <= i && len(want) > 0 {
				scores[i-j] += likeness(want, has) * float64(len(want)) / float64(total)
			}
		}
	}
	best := slices.Max(scores)
	return slices.Index(scores, best), best >= minLikeness
}

// pairs returns the sorted set of adjacent bytes in a line.
func pairs(line string) []uint16 {
	line = strings.TrimSpace(line)
	set := make([]uint16, 0, len(line))
	for i := 1; i < len(line); i++ {
		set = append(set, uint16(line[i-1])<<8|uint16(line[i]))
	}
	slices.Sort(set)
	return slices.Compact(set)
}

// likeness runs from 0 to 1. What has lacks weighs more than what it adds, since old may quote part of a line.
func likeness(want, has []uint16) float64 {
	common := 0
	for i, j := 0, 0; i < len(want) && j < len(has); {
		switch {
		case want[i] < has[j]:
			i++
		case want[i] > has[j]:
			j++
		default:
			common, i, j = common+1, i+1, j+1
		}
	}
	return float64(4*common) / float64(3*len(want)+len(has))
}
