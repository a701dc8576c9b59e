package calls

import (
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/ui/internal/widget"
)

// commitBody shows the message, the files that are left out, and then the changes to commit.
func commitBody(p *widget.Painter, commit *tools.Commit) []widget.ListItem {
	bold := p.Text.Bold(true)
	var left []widget.ListItem
	for _, sentence := range commit.LeftOut {
		left = append(left, p.Words(&p.Warning, "▲ ", textutil.SafeLine(sentence)))
	}
	blocks := p.Paragraph([]widget.ListItem{p.Words(&bold, "", textutil.Reveal(commit.Message))}, left...)
	return p.Paragraph(blocks, widget.ChangeList(p, commit.Changes, widget.AllDiffs)...)
}
