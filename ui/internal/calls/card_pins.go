package calls

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/sandbox"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/widget"
)

// pin is a fact that stays at the top of a card while its body scrolls.
type pin struct {
	style       lipgloss.Style
	glyph, text string
}

// pinBoard lays out the pins of an offer.
type pinBoard struct {
	painter *widget.Painter
	conversation.Offer
}

// fit puts the card's facts into some rows. Short of room it first groups findings by kind, then cuts each fact to
// a line, and only then leaves out the least grave, with a count.
func (c pinBoard) fit(width, rows int) []string {
	if lines := c.all(width); len(lines) <= rows {
		return lines
	}
	pins := c.facts(c.findingsByKind())
	if lines := c.wrap(pins, width); len(lines) <= rows {
		return lines
	}
	var lines []string
	for _, one := range pins {
		lines = append(lines, one.style.Render(render.Fit(one.glyph+one.text, width)))
	}
	shown := min(len(lines), rows-1)
	if shown == 0 {
		return []string{widget.Spread(lines[0], c.painter.Warning.Render("v more"), width)}
	}
	more := "⋯ v shows these in full"
	if shown < len(lines) {
		more = fmt.Sprintf("⋯ %d more: v shows all", len(lines)-shown)
	}
	return append(lines[:shown], c.painter.Warning.Render(more))
}

func (c pinBoard) all(width int) []string {
	var findings []pin
	for _, f := range c.gravestFirst() {
		findings = append(findings, pin{
			c.findingStyle(f.Kind), "▲ ", textutil.SafeLine(conversation.DescribeFinding(f)),
		})
	}
	return c.wrap(c.facts(findings), width)
}

func (c pinBoard) wrap(pins []pin, width int) (lines []string) {
	for _, one := range pins {
		lines = append(lines, c.painter.Wrap(one.style, one.glyph, one.text, width)...)
	}
	return lines
}

// facts are all the pins, gravest first.
func (c pinBoard) facts(findings []pin) (pins []pin) {
	p := c.painter
	if c.Card.Place == tools.HostWrites && c.Card.Summary != "" { // a diff or a content does not name its file
		pins = append(pins, pin{p.Text.Bold(true), "", textutil.SafeLine(c.Card.Summary)})
	}
	if c.Problem != "" {
		pins = append(pins, pin{p.Error, "✗ ", textutil.SafeLine(c.Problem)})
	}
	for _, warning := range conversation.CardWarnings(c.Card) {
		pins = append(pins, pin{c.warningStyle(), "▲ ", textutil.SafeLine(warning.Text)})
	}
	if c.Card.Job {
		pins = append(pins, pin{p.Warning, "● ", conversation.JobWarning})
	}
	if c.Receipt != nil {
		for _, line := range conversation.ReceiptLines(*c.Receipt) {
			if line.InDiff {
				continue // the card has the whole diff
			}
			style, glyph := Mark(p, line.Mark)
			pins = append(pins, pin{style, glyph, textutil.SafeLine(line.Text)})
		}
		return pins
	}
	if c.Trial != nil {
		// What the call did counts for more than what screening guessed.
		summary, flagged := widget.TallyChanges(c.Trial.Changes)
		style, glyph, word := Outcome(p, c.Trial.Outcome)
		pins = append(pins, pin{
			style, glyph + " ", strings.Join(slices.Concat([]string{word}, Measures(*c.Trial)), " · "),
		},
			pin{p.Text, "± ", summary + " in the copy"})
		if flagged > 0 {
			pins = append(pins, pin{p.Warning, "▲ ", textutil.Count(flagged, "change") + " flagged below"})
		}
		return pins
	}
	pins = slices.Concat(pins, findings, c.laterWarnings())
	if commit := c.Card.Commit; commit != nil && len(commit.LeftOut) > 0 {
		pins = append(pins, pin{
			p.Warning, "▲ ", textutil.Count(len(commit.LeftOut), "changed file") + " left out; see below",
		})
	}
	for _, note := range c.Card.Notes {
		pins = append(pins, pin{p.Muted, "· ", textutil.SafeLine(note)})
	}
	return pins
}

// warningStyle is gravest for a call that leaves the sandbox.
func (c pinBoard) warningStyle() lipgloss.Style {
	if c.Card.Place == tools.MCP {
		return c.painter.Error
	}
	return c.painter.Warning
}

func (c pinBoard) gravestFirst() []sandbox.Finding {
	order := []string{"delete", "not-allowed", "syntax", "process", "network", "dynamic", "system-path", "write"}
	return slices.SortedStableFunc(slices.Values(c.Card.Findings), func(a, b sandbox.Finding) int {
		// A kind that we do not know sorts last.
		return slices.Index(append(order, a.Kind), a.Kind) - slices.Index(append(order, b.Kind), b.Kind)
	})
}

func (c pinBoard) findingsByKind() (pins []pin) {
	var kinds []string
	lines := map[string][]string{}
	for _, f := range c.gravestFirst() {
		if lines[f.Kind] == nil {
			kinds = append(kinds, f.Kind)
		}
		lines[f.Kind] = append(lines[f.Kind], strconv.Itoa(f.Line))
	}
	for _, kind := range kinds {
		at := slices.Compact(lines[kind])
		text := "line " + at[0]
		if len(at) > 4 {
			text = fmt.Sprintf("%d lines, %s to %s", len(at), at[0], at[len(at)-1])
		} else if len(at) > 1 {
			text = "lines " + strings.Join(at, ", ")
		}
		pins = append(pins, pin{c.findingStyle(kind), "▲ ", textutil.SafeLine(kind) + ": " + text})
	}
	return pins
}

func (c pinBoard) findingStyle(kind string) lipgloss.Style {
	if kind == "delete" || kind == "not-allowed" || kind == "syntax" {
		return c.painter.Error
	}
	return c.painter.Warning
}
