package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// A narrow bar drops its items in this order. The mode and any loosened sandbox setting always stay.
const (
	rankSpeed = iota
	rankMemory
	rankEngine
	rankLongName
	rankContext
	rankModel
	rankAssurance
	rankAlways
	// When even those do not fit, these go first.
	rankGrave
)

// fact is one item of the bar, with what joins it to the one before.
type fact struct {
	rank        int
	joint, text string
}

// sandboxFacts shows whatever loosens the sandbox as a warning.
func (s *Status) sandboxFacts(dot string) (facts []fact) {
	p, state := s.painter, s.parts[conversation.SandboxPart]
	box := state.Sandbox
	if !state.Ready || state.Problem != "" || box.Engine == "" {
		return []fact{{rankAlways, dot, s.part(conversation.SandboxPart)}}
	}
	add := func(holds bool, rank int, style lipgloss.Style, text string) {
		if holds {
			facts = append(facts, fact{rank, p.Muted.Render(", "), style.Render(text)})
		}
	}
	container := box.Engine == "docker" || box.Engine == "podman"
	add(container, rankEngine, p.Muted, box.Engine)
	add(!container, rankAlways, p.Muted, textutil.SafeLine(box.Engine))
	add(box.Network, rankGrave, p.Error.Bold(true), "NETWORK ON")
	add(!box.Network && box.AllowedHosts > 0, rankAlways, p.Warning, textutil.Count(box.AllowedHosts, "allowed host"))
	add(!box.Network && box.AllowedHosts == 0, rankAssurance, p.Muted, "no network")
	add(box.Services > 0, rankAssurance, p.Muted, textutil.Count(box.Services, "service"))
	add(box.MemoryBytes > 0, rankMemory, p.Muted, workspace.Size(box.MemoryBytes))
	add(box.Root, rankGrave, p.Warning, "uid 0")
	add(box.Fresh, rankEngine, p.Muted, "fresh")
	add(box.KeepsState, rankAlways, p.Warning, "keeps state")
	facts[0].joint = dot
	return facts
}

func (s *Status) summary(width int) string {
	p := s.painter
	dot := p.Faint.Render(" · ")
	var facts []fact
	if text := s.parts[conversation.ModePart].Mode.String(); text != "" {
		facts = append(facts, fact{rankAlways, dot, p.Warning.Bold(true).Render(textutil.SafeLine(text))})
	}
	facts = append(facts, fact{rankModel, dot, s.part(conversation.ModelPart)})
	if m := s.measured; m.Window > 0 {
		style, percent := p.Muted, (100*m.Tokens+m.Window/2)/m.Window
		if percent >= 80 {
			style = p.Warning
		}
		facts = append(facts, fact{rankContext, dot, style.Render(fmt.Sprintf("context %d%%", percent))})
	}
	if rate := s.measured.TokensPerSecond; rate >= 10 {
		facts = append(facts, fact{rankSpeed, dot, p.Muted.Render(fmt.Sprintf("%.0f tok/s", rate))})
	} else if rate > 0 {
		facts = append(facts, fact{rankSpeed, dot, p.Muted.Render(fmt.Sprintf("%.1f tok/s", rate))})
	}
	facts = append(facts, s.sandboxFacts(dot)...)
	for least := rankSpeed; least <= rankAlways; least++ {
		if line := joinFacts(facts, least); ansi.StringWidth(line) <= width {
			return line
		}
	}
	var grave []string
	for _, f := range facts {
		if f.rank == rankGrave {
			grave = append(grave, f.text)
		}
	}
	rest := joinFacts(slices.DeleteFunc(facts, func(f fact) bool { return f.rank == rankGrave }), rankAlways)
	return textutil.CutToWidth(strings.Join(append(grave, rest), " "), width, "…")
}

// joinFacts leaves out the facts below a rank.
func joinFacts(facts []fact, least int) (line string) {
	const shortName = 16
	joint := ""
	for _, f := range facts {
		joint = cmp.Or(joint, f.joint)
		if f.rank < least {
			continue
		}
		if f.rank == rankModel && least > rankLongName {
			f.text = ansi.Truncate(f.text, shortName, "…")
		}
		if line != "" {
			line += joint
		}
		line, joint = line+f.text, ""
	}
	return line
}
