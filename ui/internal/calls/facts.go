package calls

import (
	"cmp"
	"fmt"
	"time"

	"github.com/charmbracelet/lipgloss"

	record "sandpiper/internal/conversation"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/english"
	"sandpiper/internal/text/termtext"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
	"sandpiper/ui/internal/draw"
	"sandpiper/ui/internal/scroll"
)

// OutsideNote warns of a call that no sandbox holds.
const OutsideNote = "runs outside the sandbox · not undoable"

// Outcome gives a glyph and a word for how a call ended.
func Outcome(p *draw.Painter, outcome events.Outcome) (style lipgloss.Style, glyph, word string) {
	word = termtext.Line(string(outcome))
	switch outcome {
	case events.Succeeded:
		return p.Success, "✓", "done"
	case events.Failed, events.Invalid:
		return p.Error, "✗", word
	case events.Killed:
		return p.Error, "†", word
	case events.Denied, events.Blocked:
		return p.Warning, "⊘", word
	}
	return p.Warning, "■", word
}

// Mark gives the look of a receipt's line.
func Mark(p *draw.Painter, mark record.ReceiptMark) (style lipgloss.Style, glyph string) {
	switch mark {
	case record.Good:
		return p.Success, "✓ "
	case record.Bad:
		return p.Error, "✗ "
	case record.Caution:
		return p.Warning, "▲ "
	case record.Removed:
		return p.Error, "  "
	case record.Added:
		return p.Success, "  "
	}
	return p.Text, "· "
}

// Measures are the exit code, time and usage of a result.
func Measures(r events.Result) (facts []string) {
	if r.KillReason != "" && r.KillReason != sandbox.KilledCancelled {
		facts = append(facts, termtext.Line(string(r.KillReason)))
	}
	if r.ExitCode != nil {
		facts = append(facts, fmt.Sprintf("exit %d", *r.ExitCode))
	}
	if r.DurationMS > 0 || r.Outcome == events.Succeeded || r.Outcome == events.Failed {
		facts = append(facts, draw.Duration(time.Duration(r.DurationMS)*time.Millisecond))
	}
	if u := r.Usage; u != nil {
		facts = append(facts, fmt.Sprintf("CPU %.2f s", u.CPUSeconds), "peak "+workspace.Size(u.PeakMemoryBytes))
	}
	return facts
}

// Connections lists each distinct attempt once, refusals first.
func Connections(p *draw.Painter, all []sandbox.Connection, width, limit int) (lines []string) {
	times := map[sandbox.Connection]int{}
	var refused, allowed []sandbox.Connection
	for _, c := range all {
		if times[c]++; times[c] > 1 {
			continue
		}
		if c.Allowed {
			allowed = append(allowed, c)
		} else {
			refused = append(refused, c)
		}
	}
	for i, c := range append(refused, allowed...) {
		if i == limit {
			return append(lines, p.Faint.Render("⋯ "+english.Count(len(times)-limit, "more connection")))
		}
		style, glyph, text := p.Muted, "⇄ ", "connected to "+c.Host
		if !c.Allowed {
			style, glyph, text = p.Warning, "⊘ ", "refused "+c.Host
		} else if c.Reason != "" {
			text = "allowed " + c.Host
		}
		if detail := cmp.Or(c.Reason, c.Address); detail != "" {
			text += " (" + detail + ")"
		}
		if times[c] > 1 {
			text += fmt.Sprintf(" ×%d", times[c])
		}
		lines = append(lines, p.Wrap(style, glyph, termtext.Line(text), width)...)
	}
	return lines
}

// Body is what a call will do: its diff, else its source, else its bare arguments.
func Body(p *draw.Painter, card tools.Card) []scroll.Block {
	switch {
	case card.Commit != nil:
		return commitBody(p, card.Commit)
	case card.Diff != "":
		return []scroll.Block{p.DiffBlock(card.Diff, card.Language)}
	case card.SaidInWords():
		return []scroll.Block{p.Words(&p.Text, "", termtext.Line(card.Words()))}
	case card.Source != "":
		return []scroll.Block{p.CodeBlock(card.Source, card.Language)}
	case len(card.Arguments) > 0:
		return []scroll.Block{p.CodeBlock(string(card.Arguments), "json")}
	}
	return nil
}
