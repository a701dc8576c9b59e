package tools

import (
	"fmt"
	"strings"

	"sandpiper/internal/textutil"
)

// withoutLibraryFrames folds the frames of Python tracebacks that lie in installed packages. One slip in a call
// to pandas makes hundreds of tokens of them, which fill a small window and bury the line that matters.
func withoutLibraryFrames(text string) string {
	var out strings.Builder
	folded := 0
	flush := func() {
		if folded > 0 {
			fmt.Fprintf(&out, "  [%s left out]\n", textutil.Count(folded, "library frame"))
		}
		folded = 0
	}
	for line := range strings.Lines(text) {
		switch frame, isFrame := strings.CutPrefix(line, `  File "`); {
		case isFrame && (strings.Contains(frame, "-packages/") || strings.Contains(frame, `.pyx"`) ||
			strings.Contains(frame, `.pxi"`)):
			folded++
		case folded > 0 && strings.HasPrefix(line, "    "):
		default:
			flush()
			out.WriteString(line)
		}
	}
	flush()
	return out.String()
}
