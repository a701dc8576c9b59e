package chat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"sandpiper/ui/internal/calls"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/widget"
)

// reply is Markdown that may still grow. It renders nothing until it comes into view.
type reply struct {
	painter    *widget.Painter
	above      int // blank lines
	text       strings.Builder
	unfinished bool

	stream     *render.Stream
	fed        int // bytes of text that stream has
	generation int
	nextBlock  int
}

func (r *reply) append(text string) { r.text.WriteString(text) }

func (r *reply) replace(text string) {
	if strings.TrimSpace(text) != strings.TrimSpace(r.text.String()) {
		r.text.Reset()
		r.append(text)
		r.stream = nil
	}
}

func (r *reply) rendered() *render.Stream {
	if r.stream == nil || r.generation != r.painter.Generation {
		r.stream, r.fed, r.generation = r.painter.Stream(), 0, r.painter.Generation
	}
	if r.fed < r.text.Len() {
		r.stream.Append(r.text.String()[r.fed:])
		r.fed = r.text.Len()
	}
	return r.stream
}

func (r *reply) Source() string { return r.text.String() }

func (r *reply) Len(int) int                    { return r.above }
func (r *reply) Lines(_, from, to int) []string { return make([]string, to-from) }
func (r *reply) Parts() int                     { return r.rendered().Parts() }

func (r *reply) Part(i, width int) []string {
	lines := r.rendered().Part(i, width)
	if r.unfinished && i == r.Parts()-1 {
		return append(slices.Clip(lines), r.painter.Warning.Render("⋯ unfinished"))
	}
	return lines
}

// code gives the reply's code blocks in turn.
func (r *reply) code() widget.Copy {
	blocks := r.rendered().CodeBlocks()
	if len(blocks) == 0 {
		return widget.Copy{}
	}
	i := r.nextBlock % len(blocks)
	r.nextBlock = i + 1
	if len(blocks) == 1 {
		return widget.Copy{Text: blocks[0], What: "the code block"}
	}
	return widget.Copy{
		Text: blocks[i], What: fmt.Sprintf("code block %d of %d; b again for the next", i+1, len(blocks)),
	}
}

// words is plain text that may still grow, in parts that are wrapped as they come into view.
type words struct {
	painter *widget.Painter
	style   *lipgloss.Style
	prefix  string
	above   int // blank lines
	text    strings.Builder

	parts []*widget.Block // all but the last are final
	final int             // bytes of text in the final ones
	seen  int
}

func (w *words) append(text string) { w.text.WriteString(text) }

func (w *words) replace(text string) {
	if strings.TrimSpace(text) != strings.TrimSpace(w.text.String()) {
		w.text.Reset()
		w.append(text)
		w.parts, w.final, w.seen = nil, 0, 0
	}
}

func (w *words) Source() string                 { return w.text.String() }
func (w *words) Len(int) int                    { return w.above }
func (w *words) Lines(_, from, to int) []string { return make([]string, to-from) }
func (w *words) Part(i, width int) []string     { return w.parts[i].All(width) }

func (w *words) Parts() int {
	if w.seen == w.text.Len() {
		return len(w.parts)
	}
	w.parts, w.seen = w.parts[:max(len(w.parts)-1, 0)], w.text.Len()
	for {
		part, rest := widget.CutPart(w.text.String()[w.final:])
		prefix := w.prefix
		if len(w.parts) > 0 {
			prefix = "  "
		}
		if rest == "" {
			part = strings.TrimRight(part, "\n")
		}
		w.parts = append(w.parts, w.painter.Block("", func(width int) []string {
			return w.painter.Wrap(*w.style, prefix, part, width)
		}))
		if rest == "" {
			return len(w.parts)
		}
		w.final += len(part)
	}
}

// fold is the model's thinking or a program's log: its title, or unfolded, all of it.
type fold struct {
	words
	title    string
	unfolded *bool
}

func (t *fold) Source() string {
	if !*t.unfolded {
		return "" // a search finds only what can be seen
	}
	return t.text.String()
}

func (t *fold) Len(int) int { return t.above + 1 }

func (t *fold) Lines(_, from, to int) []string {
	title := t.painter.Muted.Render("▾ " + t.title)
	if !*t.unfolded {
		title = t.painter.Muted.Render("▸ "+t.title) + t.painter.Faint.Render(" · ctrl+o")
	}
	return append(make([]string, t.above), title)[from:to]
}

func (t *fold) Parts() int {
	if !*t.unfolded {
		return 0
	}
	return t.words.Parts()
}

// trace is a call's one line in the conversation.
type trace struct {
	call  *calls.Entry
	above int
}

func (t *trace) Source() string { return t.call.Card.Words() }
func (t *trace) Len(int) int    { return t.above + 1 }

func (t *trace) Lines(width, from, to int) []string {
	return append(make([]string, t.above), t.call.TraceLine(width))[from:to]
}
