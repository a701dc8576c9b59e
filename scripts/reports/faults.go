package main

import (
	"regexp"
	"strconv"
	"strings"

	"sandpiper/internal/index"
)

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)`)

// faults returns for each hunk of a patch its first changed lines, as they were before, with a neighbour on each side.
// Where a hunk begins by adding lines, that is only the two neighbours.
func faults(patch string) (spans []index.Span) {
	var file string
	lines := strings.Split(patch, "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "--- ") && i+1 < len(lines) && strings.HasPrefix(lines[i+1], "+++ ") {
			file = strings.TrimPrefix(line, "--- a/")
		}
		header := hunkHeader.FindStringSubmatch(line)
		if header == nil {
			continue
		}
		start, _ := strconv.Atoi(header[1]) // digits
		rest := lines[i+1:]
		take := func(marks string) (n int) {
			for len(rest) > 0 && rest[0] != "" && strings.Contains(marks, rest[0][:1]) {
				rest, n = rest[1:], n+1
			}
			return n
		}
		first := start + take(" ")
		last := first + take("-") - 1
		take(`+\`)
		// The first and the last line of a file lack a neighbour.
		spans = append(spans, index.Span{Path: file, First: max(first-1, 1), Last: last + min(take(" -"), 1)})
	}
	return spans
}

// holds reports whether the excerpts have all the lines of some fault, and whether they are from the file of one.
func holds(shown, faults []index.Span) (lines, file bool) {
	for _, fault := range faults {
		for _, span := range shown {
			if span.Path == fault.Path {
				file = true
				lines = lines || span.First <= fault.First && fault.Last <= span.Last
			}
		}
	}
	return lines, file
}
