// Package render turns untrusted text into lines for the screen.
//
// Every line is safe to print, ends with its colours reset, and is at most as wide as was asked.
// A width below 1 counts as 1.
package render

import (
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/textutil"
)

// Renderer renders in one theme. It is safe for concurrent use; a Stream is not.
type Renderer struct {
	theme  *Theme
	syntax syntaxInks
	prose  func() *prose
}

// New returns a renderer. It is cheap: parsers and lexers are built on first use.
func New(t *Theme) *Renderer {
	return &Renderer{theme: t, syntax: newSyntaxInks(t), prose: sync.OnceValue(func() *prose { return newProse(t) })}
}

// Plain wraps text at words and keeps its line ends and indentation. It adds no colour, so the
// caller may paint the lines. A final newline adds no line.
func (r *Renderer) Plain(text string, width int) []string {
	var lines []string
	for line := range strings.Lines(textutil.SafeText(text)) {
		for _, row := range wrapWords(spans{{text: strings.TrimSuffix(line, "\n")}}, width) {
			lines = append(lines, row.trimmed().paint(""))
		}
	}
	return lines
}

// Fit cuts a safe line with an ellipsis, or pads it, to exactly width cells.
func Fit(line string, width int) string {
	if width <= 0 {
		return ""
	}
	w := ansi.StringWidth(line)
	if w > width {
		line = textutil.CutToWidth(line, width, "…")
		w = ansi.StringWidth(line)
	}
	return line + blanks(width-w)
}

func blanks(n int) string { return strings.Repeat(" ", max(n, 0)) }
