package calls

import (
	"github.com/charmbracelet/lipgloss"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/sandbox"
	"sandpiper/ui/internal/widget"
)

// Outcome gives a glyph and a word for how a call ended.
func Outcome(p *widget.Painter, outcome conversation.Outcome) (style lipgloss.Style, glyph, word string) {
	word = textutil.SafeLine(conversation.ShortOutcome(outcome))
	switch outcome {
	case conversation.Succeeded:
		return p.Success, "✓", word
	case conversation.Failed, conversation.Invalid:
		return p.Error, "✗", word
	case conversation.Killed:
		return p.Error, "†", word
	case conversation.Denied, conversation.Blocked:
		return p.Warning, "⊘", word
	}
	return p.Warning, "■", word
}

// Mark gives the look of a receipt's line.
func Mark(p *widget.Painter, mark conversation.ReceiptMark) (style lipgloss.Style, glyph string) {
	switch mark {
	case conversation.Good, conversation.Added:
		style = p.Success
	case conversation.Bad, conversation.Removed:
		style = p.Error
	case conversation.Caution:
		style = p.Warning
	default:
		style = p.Text
	}
	return style, mark.Symbol()
}

// Measures are the exit code, time and usage of a result.
func Measures(r conversation.Result) []string {
	facts := conversation.DescribeMeasures(r, widget.Duration)
	for i, fact := range facts {
		facts[i] = textutil.SafeLine(fact)
	}
	return facts
}

// Connections draws up to limit of them, or with -1, all.
func Connections(p *widget.Painter, all []sandbox.Connection, width, limit int) (lines []string) {
	described := conversation.DescribeConnections(all)
	for i, connection := range described {
		if i == limit {
			return append(lines, p.Faint.Render("⋯ "+textutil.Count(len(described)-limit, "more connection")))
		}
		style, glyph := p.Muted, "⇄ "
		if connection.Warning {
			style, glyph = p.Warning, "⊘ "
		}
		lines = append(lines, p.Wrap(style, glyph, textutil.SafeLine(connection.Text), width)...)
	}
	return lines
}

// Body is what a call will do: its diff, else its source, else its bare arguments.
func Body(p *widget.Painter, card tools.Card) []widget.ListItem {
	switch {
	case card.Commit != nil:
		return commitBody(p, card.Commit)
	case card.Diff != nil:
		return []widget.ListItem{p.DiffBlock(card.Diff, card.Language)}
	case card.SaidInWords():
		return []widget.ListItem{p.Words(&p.Text, "", textutil.SafeLine(card.Words()))}
	case card.Source != "":
		return []widget.ListItem{p.CodeBlock(card.Source, card.Language)}
	case len(card.Arguments) > 0:
		return []widget.ListItem{p.CodeBlock(string(card.Arguments), "json")}
	}
	return nil
}
