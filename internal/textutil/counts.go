package textutil

import (
	"strconv"
	"strings"
)

// Count gives "1 file" or "3 files". The noun's plural must end in a plain s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// ListSome lists at most so many names, and counts the rest.
func ListSome(names []string, most int) string {
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and " + strconv.Itoa(len(names)-most) + " more"
	}
	return strings.Join(names, ", ")
}
