package ui

import (
	"fmt"
	"strings"

	"sandpiper/ui/internal/render"
)

// reply is Markdown that may still grow. It renders nothing until it comes into view.
type reply struct {
	look       *look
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
	if r.stream == nil || r.generation != r.look.generation {
		r.stream, r.fed, r.generation = r.look.Stream(), 0, r.look.generation
	}
	if r.fed < r.text.Len() {
		r.stream.Append(r.text.String()[r.fed:])
		r.fed = r.text.Len()
	}
	return r.stream
}

func (r *reply) Source() string { return r.text.String() }

func (r *reply) Len(width int) int {
	n := r.above + r.rendered().Len(width)
	if r.unfinished {
		n++
	}
	return n
}

func (r *reply) Lines(width, from, to int) []string {
	lines := make([]string, max(min(r.above, to)-from, 0), to-from)
	n := r.rendered().Len(width)
	if first, last := max(from-r.above, 0), min(to-r.above, n); first < last {
		lines = append(lines, r.stream.Lines(width, first, last)...)
	}
	if to > r.above+n {
		lines = append(lines, r.look.Warning.Render("⋯ unfinished"))
	}
	return lines
}

func (r *reply) whole() (text, what string) { return r.Source(), "the message" }

// code gives the reply's code blocks in turn.
func (r *reply) code() (text, what string) {
	blocks := render.CodeBlocks(r.Source())
	if len(blocks) == 0 {
		return "", ""
	}
	i := r.nextBlock % len(blocks)
	r.nextBlock = i + 1
	if len(blocks) == 1 {
		return blocks[0], "the code block"
	}
	return blocks[i], fmt.Sprintf("code block %d of %d; b again for the next", i+1, len(blocks))
}

// thought is the model's thinking: one line, or unfolded, all of it.
type thought struct {
	reply
	unfolded *bool

	// Whole paragraphs are wrapped once; only the last is wrapped again as it grows.
	done             []string
	doneBytes, width int
	last             []string
	lastBytes        int
}

func (t *thought) replace(text string) {
	t.reply.replace(text)
	t.width = 0
}

func (t *thought) wrap(width int) {
	if t.width != width || t.generation != t.look.generation {
		t.done, t.doneBytes, t.lastBytes, t.width, t.generation = nil, 0, 0, width, t.look.generation
	}
	if t.lastBytes == t.text.Len() {
		return
	}
	rest := strings.TrimRight(t.text.String()[t.doneBytes:], "\n")
	if end := strings.LastIndexByte(rest, '\n'); end >= 0 {
		for paragraph := range strings.SplitSeq(rest[:end], "\n") {
			t.done = append(t.done, t.look.wrap(t.look.Muted, "  ", paragraph, width)...)
		}
		t.doneBytes, rest = t.doneBytes+end+1, rest[end+1:]
	}
	t.last, t.lastBytes = t.look.wrap(t.look.Muted, "  ", rest, width), t.text.Len()
}

func (t *thought) Source() string {
	if !*t.unfolded {
		return "" // a search finds only what can be seen
	}
	return t.text.String()
}

func (t *thought) Len(width int) int {
	if !*t.unfolded {
		return t.above + 1
	}
	t.wrap(width)
	return t.above + 1 + len(t.done) + len(t.last)
}

func (t *thought) Lines(width, from, to int) (lines []string) {
	t.Len(width)
	for i := from - t.above - 1; i < to-t.above-1; i++ {
		switch {
		case i < -1:
			lines = append(lines, "")
		case i == -1 && *t.unfolded:
			lines = append(lines, t.look.Muted.Render("▾ thinking"))
		case i == -1:
			lines = append(lines, t.look.Muted.Render("▸ thinking")+t.look.Faint.Render(" · ctrl+o"))
		case i < len(t.done):
			lines = append(lines, t.done[i])
		default:
			lines = append(lines, t.last[i-len(t.done)])
		}
	}
	return lines
}

func (t *thought) whole() (text, what string) { return t.text.String(), "the thinking" }

// trace is a call's one line in the conversation.
type trace struct {
	call  *call
	above int
}

func (t *trace) Source() string { return t.call.card.Tool + " " + t.call.card.Summary }
func (t *trace) Len(int) int    { return t.above + 1 }

func (t *trace) Lines(width, from, to int) []string {
	return append(make([]string, t.above), t.call.traceLine(width))[from:to]
}

// plain is a message with no Markdown in it.
type plain string

func (p plain) whole() (text, what string) { return string(p), "the message" }
func (p plain) code() (text, what string)  { return "", "" }
