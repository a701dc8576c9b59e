package calls

import (
	"slices"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/ui/internal/widget"
)

// laterBlocks shows each call that is still to come as its own card would.
func laterBlocks(p *widget.Painter, blocks []widget.ListItem, later []tools.Card) []widget.ListItem {
	for i, card := range later {
		pins := p.Block("", pinBoard{p, conversation.Offer{Card: card}}.all)
		if card.Place != tools.HostReads {
			verb, _ := card.Phrase()
			blocks = p.Section(blocks, "then "+textutil.SafeLine(verb),
				append([]widget.ListItem{pins}, Body(p, card)...)...)
			continue
		}
		line := p.Words(&p.Text, "then ", textutil.SafeLine(card.Words()))
		if i > 0 && later[i-1].Place != tools.HostReads {
			blocks = append(blocks, p.Gap())
		}
		blocks = append(blocks, line, pins)
	}
	return blocks
}

// laterWarnings pins the warnings of the batch's later calls, since Y would allow those too.
func (c pinBoard) laterWarnings() (pins []pin) {
	for _, card := range c.Later {
		board := pinBoard{c.painter, conversation.Offer{Card: card}}
		warnings := conversation.CardWarnings(card)
		switch {
		case len(warnings) > 0:
			lead := "later: "
			if card.Place == tools.HostWrites {
				lead = "later, " + card.Summary + ": "
			}
			pins = append(pins, pin{board.warningStyle(), "▲ ", textutil.SafeLine(lead + warnings[0].Text)})
		case len(card.Findings) > 0:
			gravest := board.gravestFirst()[0]
			pins = append(pins, pin{c.findingStyle(gravest.Kind), "▲ ", "later: " + textutil.SafeLine(gravest.Text)})
		case card.Job:
			pins = append(pins, pin{c.painter.Warning, "▲ ", "later: starts a job"})
		}
	}
	return slices.CompactFunc(pins, func(a, b pin) bool { return a.text == b.text })
}
