package widget

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/render"
)

// Block renders itself when it first comes into view, and again after a change of width, theme or content.
type Block struct {
	painter *Painter
	source  string
	render  func(width int) []string

	lines             []string
	width, generation int
}

func (p *Painter) Block(source string, render func(width int) []string) *Block {
	return &Block{painter: p, source: source, render: render}
}

func (b *Block) All(width int) []string {
	if b.width != width || b.generation != b.painter.Generation {
		b.lines, b.width, b.generation = b.render(width), width, b.painter.Generation
	}
	return b.lines
}

func (b *Block) Invalidate()                        { b.width = 0 }
func (b *Block) Len(width int) int                  { return len(b.All(width)) }
func (b *Block) Lines(width, from, to int) []string { return b.All(width)[from:to] }
func (b *Block) Source() string                     { return b.source }

func (p *Painter) Gap() ListItem { return p.Block("", func(int) []string { return []string{""} }) }

// Words is wrapped text. It takes its style by reference, to follow a change of theme.
func (p *Painter) Words(style *lipgloss.Style, prefix, text string) ListItem {
	return p.Block(text, func(width int) []string { return p.Wrap(*style, prefix, text, width) })
}

func (p *Painter) Heading(title string) ListItem {
	return p.Block("", func(width int) []string {
		rule := strings.Repeat("─", max(width-ansi.StringWidth(title)-1, 0))
		return []string{p.Title.Render(title) + " " + p.Border.Render(rule)}
	})
}

// Paragraph appends a body, with a gap between it and what came before.
func (p *Painter) Paragraph(blocks []ListItem, body ...ListItem) []ListItem {
	if len(blocks) > 0 && len(body) > 0 {
		blocks = append(blocks, p.Gap())
	}
	return append(blocks, body...)
}

// Section appends a body under its heading, unless it is empty.
func (p *Painter) Section(blocks []ListItem, title string, body ...ListItem) []ListItem {
	if len(body) == 0 {
		return blocks
	}
	return append(p.Paragraph(blocks, p.Heading(title)), body...)
}

// Listing is code or a diff as a block.
type Listing struct {
	painter          *Painter
	source, language string
	isDiff           bool
	hunks            workspace.Hunks
	// Digits is the least width of the line numbers, to line them up with those of other listings.
	Digits int
	// Excerpt is set for code that is part of a file.
	Excerpt *render.Excerpt

	made       *render.Listing
	generation int
}

func (p *Painter) CodeBlock(source, language string) *Listing {
	return &Listing{painter: p, source: source, language: language}
}

func (p *Painter) DiffBlock(hunks workspace.Hunks, language string) *Listing {
	return &Listing{painter: p, hunks: hunks, language: language, isDiff: true}
}

func (b *Listing) Rows() *render.Listing {
	if b.made == nil || b.generation != b.painter.Generation {
		if b.isDiff {
			b.made = b.painter.Diff(b.hunks, b.language)
		} else {
			b.made = b.painter.Code(b.source, b.language)
		}
		b.generation = b.painter.Generation
		if b.Excerpt != nil {
			b.made.Place(*b.Excerpt)
		}
		b.made.Align(b.Digits)
	}
	return b.made
}

func (b *Listing) Len(width int) int                             { return b.Rows().Len(width) }
func (b *Listing) Lines(width, from, to int) []string            { return b.Rows().Lines(width, from, to) }
func (b *Listing) Find(width int, match func(string) bool) []int { return b.Rows().Find(width, match) }
func (b *Listing) Source() string                                { return b.source }

// Output is cut into blocks, so that only the part in view of a long one is wrapped.
func (p *Painter) Output(text string) (blocks []ListItem) {
	for text = strings.TrimRight(textutil.Collapse(text), "\n"); text != ""; {
		var part string
		part, text = CutPart(text)
		blocks = append(blocks, p.Block(strings.TrimSuffix(part, "\n"), func(width int) []string {
			return p.Plain(part, width)
		}))
	}
	return blocks
}

// CutPart takes as much text as is quick to wrap: whole lines if it can, else whole words, else whole characters.
func CutPart(text string) (part, rest string) {
	const least, most = 2 << 10, 16 << 10
	if len(text) <= least {
		return text, ""
	}
	end := least + strings.IndexByte(text[least:min(len(text), most)], '\n') + 1
	switch {
	case end > least:
	case len(text) <= most:
		end = len(text)
	default:
		end = strings.LastIndexAny(text[:most], " \n") + 1
		if end < least {
			for end = most; end > most-utf8.UTFMax && !utf8.RuneStart(text[end]); {
				end--
			}
		}
	}
	return text[:end], text[end:]
}

// Ruled is a block some of whose lines are drawn as rules from border to border.
type Ruled interface{ IsRule(width, line int) bool }
