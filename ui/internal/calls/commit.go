package calls

import (
	"sandpiper/internal/text/termtext"
	"sandpiper/internal/tools"
	"sandpiper/ui/internal/changes"
	"sandpiper/ui/internal/draw"
	"sandpiper/ui/internal/scroll"
)

// commitBody is the message, what cannot go in, and then what does.
func commitBody(p *draw.Painter, commit *tools.Commit) []scroll.Block {
	bold := p.Text.Bold(true)
	var left []scroll.Block
	for _, sentence := range commit.LeftOut {
		left = append(left, p.Words(&p.Warning, "▲ ", termtext.Line(sentence)))
	}
	blocks := p.Paragraph([]scroll.Block{p.Words(&bold, "", termtext.Reveal(commit.Message))}, left...)
	return p.Paragraph(blocks, changes.List(p, commit.Changes, changes.AllDiffs)...)
}
