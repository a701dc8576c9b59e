package chat

import (
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/ui/internal/calls"
	"sandpiper/ui/internal/widget"
)

// receipt is Sandpiper's own account of a turn. Its two rules join the pane's border, where no text of the model's
// can reach, so it cannot be forged.
type receipt struct {
	*widget.Block
	above int // blank lines
}

func newReceipt(p *widget.Painter, title string, lines []conversation.ReceiptLine, above int) *receipt {
	var texts []string
	for _, line := range lines {
		texts = append(texts, textutil.SafeLine(line.Text))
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

func newProof(p *widget.Painter, proof conversation.Proof, above int) *receipt {
	return newReceipt(p, "What the tests prove", proof.Lines(), above)
}

func (r *receipt) IsRule(width, line int) bool { return line == r.above || line == r.Len(width)-1 }
