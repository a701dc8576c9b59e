package conversation

import (
	"strings"

	record "sandpiper/internal/conversation"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/termtext"
	"sandpiper/ui/internal/calls"
	"sandpiper/ui/internal/draw"
)

// receipt is Sandpiper's own account of a turn. Its two rules join the pane's border, where no text of the model's
// can reach, so it cannot be forged.
type receipt struct {
	*draw.Block
	above int // blank lines
}

func newReceipt(p *draw.Painter, title string, lines []record.ReceiptLine, above int) *receipt {
	var texts []string
	for _, line := range lines {
		texts = append(texts, termtext.Line(line.Text))
	}
	return &receipt{above: above, Block: p.Block(strings.Join(texts, "\n"), func(width int) []string {
		rows := append(make([]string, above), p.Title.Render(title))
		for i, line := range lines {
			style, glyph := calls.Mark(p, line.Mark)
			rows = append(rows, p.Wrap(style, glyph, texts[i], width)...)
		}
		return append(rows, "")
	})}
}

func newProof(p *draw.Painter, proof events.Proof, above int) *receipt {
	marks := map[events.Bearing]record.ReceiptMark{events.For: record.Good, events.Against: record.Bad, events.Doubtful: record.Caution}
	var lines []record.ReceiptLine
	for _, finding := range proof.Findings {
		lines = append(lines, record.ReceiptLine{Mark: marks[finding.Bearing], Text: finding.Text})
	}
	return newReceipt(p, "What the tests prove", lines, above)
}

func (r *receipt) IsRule(width, line int) bool { return line == r.above || line == r.Len(width)-1 }
