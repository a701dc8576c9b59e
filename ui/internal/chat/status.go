package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/widget"
)

// oneBarWidth is the width from which the key hints share the status bar's line.
const oneBarWidth = 150

// Status is what the session last said about itself.
type Status struct {
	painter  *widget.Painter
	parts    map[conversation.Part]conversation.Status
	measured conversation.Measured
	jobs     []conversation.Progress
	// Flash answers a key, in place of the hints. The next key clears it, so it needs no timer.
	Flash string
}

func NewStatus(painter *widget.Painter) *Status {
	return &Status{painter: painter, parts: map[conversation.Part]conversation.Status{}}
}

func (s *Status) Event(event conversation.Event) {
	switch e := event.(type) {
	case conversation.Status:
		s.parts[e.Part] = e
	case conversation.Measured:
		// A new count, or a reply too short to time, leaves the last speed standing.
		e.TokensPerSecond = cmp.Or(e.TokensPerSecond, s.measured.TokensPerSecond)
		e.FirstTokenMS = cmp.Or(e.FirstTokenMS, s.measured.FirstTokenMS)
		s.measured = e
	case conversation.Progress:
		switch i := slices.IndexFunc(s.jobs, func(p conversation.Progress) bool { return p.Job == e.Job }); {
		case i >= 0 && e.Finished:
			s.jobs = slices.Delete(s.jobs, i, i+1)
		case i >= 0:
			s.jobs[i] = e
		case !e.Finished:
			s.jobs = append(s.jobs, e)
		}
	}
}

func (s *Status) FirstToken() string {
	if s.measured.FirstTokenMS == 0 {
		return ""
	}
	return s.painter.Faint.Render("first token " +
		widget.Duration(time.Duration(s.measured.FirstTokenMS)*time.Millisecond))
}

func (s *Status) part(part conversation.Part) string {
	state, known := s.parts[part]
	text := textutil.SafeLine(state.Text)
	switch {
	case state.Problem != "":
		return s.painter.Error.Render("✗ " + text)
	case !known:
		return s.painter.Faint.Render(string(part) + " starting…")
	case !state.Ready:
		return s.painter.Faint.Render(text + "…")
	}
	return s.painter.Accent.Render(text)
}

func (s *Status) Bar(width, height int, hints []widget.KeyHint) []string {
	p := s.painter
	help := p.Hints([]widget.KeyHint{{Key: "?", Does: "help"}}, p.Text, p.Faint)[0] + " "
	line := func(width int) string {
		if s.Flash != "" {
			return p.Accent.Render(textutil.SafeLine(s.Flash))
		}
		return append(widget.Flow(p.Hints(hints, p.Text, p.Faint), "  ", width), "")[0]
	}
	summary := " " + s.summary(width-2)
	switch room := width - ansi.StringWidth(summary) - ansi.StringWidth(help) - 5; {
	case width >= oneBarWidth:
		right := line(max(room, 30)) + "  " + help
		return []string{widget.Spread(" "+s.summary(width-ansi.StringWidth(right)-3), right, width)}
	case height >= 16:
		return []string{widget.Spread(" "+line(width-10), help, width), summary}
	case s.Flash != "":
		return []string{" " + line(width)}
	case width < 40:
		return []string{summary}
	}
	return []string{widget.Spread(" "+s.summary(width-9), help, width)}
}

// Problems say what is wrong, and how to fix it.
func (s *Status) Problems() (problems []string) {
	for _, part := range []conversation.Part{conversation.SandboxPart, conversation.ModelPart, conversation.ModePart} {
		if problem := s.parts[part].Problem; problem != "" {
			problems = append(problems, problem)
		}
	}
	return problems
}

// Banners returns at most height lines. The first of the queue, as many as steered, are for the model's next step.
func (s *Status) Banners(width, height int, queue []widget.Send, steered int) (lines []string) {
	p := s.painter
	var brief []string
	for _, job := range s.jobs {
		brief = append(brief, s.progress(job, width))
	}
	for i, queued := range queue {
		if i == 2 && len(queue) > 3 {
			brief = append(brief, p.Muted.Render(fmt.Sprintf(" ↳ %d more queued", len(queue)-i)))
			break
		}
		first, _, _ := strings.Cut(queued.Text, "\n")
		when := " ↳ queued "
		if i < steered {
			when = " ↳ queued for the next step "
		}
		brief = append(brief, p.Accent.Render(when)+p.Muted.Render(textutil.SafeLine(first)))
	}
	for _, problem := range s.Problems() {
		lines = append(lines, p.Wrap(p.Error, " ✗ ", problem, width-1)...)
	}
	height = max(height, 0)
	if room := max(height-len(brief), min(height, 2)); len(lines) > room {
		lines = lines[:room]
		if room > 0 {
			lines[room-1] = p.Error.Render(" ⋯ more in the help: press ?")
		}
	}
	lines = append(lines, brief...)
	return lines[:min(len(lines), height)]
}

func (s *Status) progress(job conversation.Progress, width int) string {
	p := s.painter
	left := p.Accent.Render(" ↓ "+textutil.SafeLine(job.Job)+":") + " "
	// A tool's line may have tabs or padding, for columns that one line does not have.
	words := strings.Fields(textutil.Collapse(job.Line))
	line := p.Muted.Render(textutil.SafeLine(strings.Join(words, " ")))
	switch {
	case job.Steps > 0:
		left += textutil.SafeLine(job.Doing)
		if width >= 120 {
			left += "  " + line
		}
		count := p.Muted.Render(fmt.Sprintf(" step %d of %d ", job.Step, job.Steps))
		return widget.Spread(left, s.bar(float64(job.Step-1)/float64(job.Steps), min(width/7, 30))+count, width)
	case job.Total > 0:
		share := min(max(float64(job.Done)/float64(job.Total), 0), 1)
		right := s.bar(share, min(width/5, 30)) + fmt.Sprintf(" %3d%% ", int(share*100))
		if width >= 60 {
			right += p.Muted.Render("of " + workspace.Size(job.Total) + " ")
		}
		return widget.Spread(left+line, right, width)
	case job.Done > 0:
		return widget.Spread(left+line, p.Muted.Render(workspace.Size(job.Done)+" "), width)
	}
	return left + line
}

func (s *Status) bar(share float64, cells int) string {
	full := int(min(max(share, 0), 1) * float64(cells))
	return s.painter.Accent.Render(strings.Repeat("━", full)) + s.painter.Faint.Render(strings.Repeat("╌", cells-full))
}
