package smallmodel

import (
	"strings"

	"sandpiper/internal/tools"
)

// hunk is one change of a diff block. Both texts start and end with a newline, so that they match only whole lines.
type hunk struct{ old, new string }

// hunksOf reads a diff as a small model writes one: headers are optional, and line numbers are not trusted.
func hunksOf(diff string) []hunk {
	hunks := []hunk{{"\n", "\n"}}
	lines := sourceOf(diff)
	for i, line := range lines {
		h := &hunks[len(hunks)-1]
		switch {
		case strings.HasPrefix(line, "--- ") && i+1 < len(lines) && strings.HasPrefix(lines[i+1], "+++ "):
		case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, `\ No newline`):
		case strings.HasPrefix(line, "@@"):
			hunks = append(hunks, hunk{"\n", "\n"})
		case strings.HasPrefix(line, "-"):
			h.old += line[1:] + "\n"
		case strings.HasPrefix(line, "+"):
			h.new += line[1:] + "\n"
		default:
			line = strings.TrimPrefix(line, " ") + "\n"
			h.old, h.new = h.old+line, h.new+line
		}
	}
	return hunks
}

// applyDiff returns text with a diff's changes. ok is false unless each hunk matches one place.
func applyDiff(text, diff string) (changed string, ok bool) {
	changed = "\n" + strings.TrimSuffix(text, "\n") + "\n"
	for _, h := range hunksOf(diff) {
		// An answer may quote a change that has been made.
		done := h.new != "\n" && strings.Contains(changed, h.new) &&
			(strings.Contains(h.new, h.old) || !strings.Contains(changed, h.old))
		if h.old == h.new || done {
			continue
		}
		edited, _, err := tools.ReplaceText([]byte(changed), h.old, h.new, false)
		if err != nil {
			return "", false
		}
		changed = string(edited)
	}
	return strings.TrimPrefix(changed, "\n"), true
}
