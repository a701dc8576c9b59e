package card

import (
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/termtext"
	"sandpiper/internal/tools"
	"sandpiper/ui/internal/calls"
	"sandpiper/ui/internal/draw"
	"sandpiper/ui/internal/scroll"
)

// laterBlocks shows each call that is still to come as its own card would.
func laterBlocks(p *draw.Painter, blocks []scroll.Block, later []tools.Card) []scroll.Block {
	for i, card := range later {
		pins := p.Block("", pinBoard{p, events.Offer{Card: card}}.all)
		if card.Place != tools.HostReads {
			verb, _ := card.Phrase()
			blocks = p.Section(blocks, "then "+termtext.Line(verb), append([]scroll.Block{pins}, calls.Body(p, card)...)...)
			continue
		}
		line := p.Words(&p.Text, "then ", termtext.Line(card.Words()))
		if i > 0 && later[i-1].Place != tools.HostReads {
			blocks = append(blocks, p.Gap())
		}
		blocks = append(blocks, line, pins)
	}
	return blocks
}

// laterWarnings keeps in view what is grave about a call further down, which one key would allow.
func (c pinBoard) laterWarnings() (pins []pin) {
	for _, card := range c.Later {
		board := pinBoard{c.painter, events.Offer{Card: card}}
		warning := slices.IndexFunc(card.Notes, func(note string) bool { return strings.HasPrefix(note, "warning: ") })
		switch {
		case card.Place == tools.Outside:
			pins = append(pins, pin{c.painter.Error, "▲ ", "later: " + calls.OutsideNote})
		case warning >= 0:
			pins = append(pins, pin{c.painter.Warning, "▲ ", termtext.Line(fmt.Sprintf("later, %s: %s", card.Summary, strings.TrimPrefix(card.Notes[warning], "warning: ")))})
		case len(card.Findings) > 0:
			gravest := board.gravestFirst()[0]
			pins = append(pins, pin{c.findingStyle(gravest.Kind), "▲ ", "later: " + termtext.Line(gravest.Text)})
		case card.Job:
			pins = append(pins, pin{c.painter.Warning, "▲ ", "later: starts a job"})
		}
	}
	return slices.CompactFunc(pins, func(a, b pin) bool { return a.text == b.text })
}
