package outline

import (
	"path"
	"strings"
)

// Entry is one row of a file's table of contents.
type Entry struct {
	// Line counts from 1. Depth is 0 at the top level.
	Line, Depth int
	// Title is the line up to the end of the name: "def total", "## Install".
	Title string
}

// Entries lists the headings of a Markdown file, and the definitions of code.
func Entries(file, text string) (entries []Entry) {
	lines := strings.Split(text, "\n")
	switch strings.ToLower(path.Ext(file)) {
	case ".md", ".markdown":
		return headings(lines)
	case ".txt", ".rst", ".log", ".csv": // prose can start a line with "type" or "class"
		return nil
	}
	for _, d := range Parse(file, text).Definitions {
		title := strings.TrimSpace(lines[d.Head-1])
		name := d.OwnName()
		if at := strings.Index(title, name+"("); at >= 0 {
			title = title[:at+len(name)]
		}
		entries = append(entries, Entry{Line: d.Head, Depth: d.Depth, Title: strings.TrimRight(title, " {:")})
	}
	return entries
}

func headings(lines []string) (entries []Entry) {
	fenced := false
	for i, line := range lines {
		if code := strings.TrimSpace(line); strings.HasPrefix(code, "```") || strings.HasPrefix(code, "~~~") {
			fenced = !fenced
		}
		if words := strings.TrimLeft(line, "#"); !fenced && words != line && strings.HasPrefix(words, " ") {
			entries = append(entries, Entry{Line: i + 1, Depth: max(len(line)-len(words)-2, 0), Title: line})
		}
	}
	return entries
}
