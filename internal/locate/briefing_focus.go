package locate

import (
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/outline"
)

// focusBytes is where an excerpt stops taking in what its definitions use.
const focusBytes = 2500

// focus returns the definitions of names, with the definitions, constants and imports that they use. It is empty if
// there is none.
func focus(lines, names []string) string {
	shown := make([]bool, len(lines))
	used, size := map[string]bool{}, 0
	show := func(from, to int) (news bool) {
		for i := from; i < to; i++ {
			if !shown[i] {
				shown[i], news, size = true, true, size+len(lines[i])
				for _, word := range agent.WordsIn(lines[i]) {
					used[word] = true
				}
			}
		}
		return news
	}
	definitions := outline.Definitions(lines, 0, len(lines))
	for _, piece := range definitions {
		if slices.Contains(names, piece.Name) {
			show(piece.Start, piece.End)
		}
	}
	for growing := size > 0; growing; {
		growing = false
		for _, piece := range definitions {
			if used[piece.Name] && size+len(strings.Join(lines[piece.Start:piece.End], "")) < focusBytes {
				growing = show(piece.Start, piece.End) || growing
			}
		}
	}
	for _, piece := range outline.Split(lines, 0, len(lines)) {
		head, _, _ := strings.Cut(lines[piece.Head], "=")
		switch words := agent.WordsIn(head); {
		case size == 0:
		case piece.Name != "" && slices.Contains(shown[piece.Start:piece.End], true):
			show(piece.Head, piece.Body) // the class of a method
		case piece.Name == "" && len(words) > 0 && piece.End-piece.Head <= 12 && used[words[len(words)-1]] &&
			!strings.HasPrefix(head, "if "):
			show(piece.Head, piece.End)
		}
	}
	var out strings.Builder
	for i, line := range lines {
		if !shown[i] {
			continue
		}
		if out.Len() > 0 && !shown[i-1] {
			out.WriteString("\n")
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}
