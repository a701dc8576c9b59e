package conversation

import (
	"fmt"
	"strings"
	"time"

	"sandpiper/internal/conversation/events"
	"sandpiper/internal/conversation/history"
	"sandpiper/internal/text/markup"
	"sandpiper/internal/text/prose"
	"sandpiper/sandbox/redact"
)

// Markdown retells a whole stored conversation, rewound turns included, since it is also the audit log.
// It is safe for a terminal. With a nil redactor it holds every secret that the conversation does.
func Markdown(stored history.Stored, redactor *redact.Redactor) string {
	x := exporter{hide: redactor.Text}
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n\nConversation %s in %s\n", x.title(stored), markup.Span(stored.ID), markup.Span(x.hide(stored.Workspace)))
	paragraph := func(text string) {
		if text != "" {
			out.WriteString("\n" + strings.TrimSuffix(text, "\n") + "\n")
		}
	}
	for _, record := range stored.Records {
		if event, err := decode(record); err != nil {
			paragraph(x.quote(err.Error()))
		} else {
			paragraph(x.retell(event, record.Time.Local().Format(time.DateTime)))
		}
	}
	for _, notice := range stored.Notices {
		paragraph(x.quote(notice))
	}
	return out.String()
}

// exporter redacts each text before it is escaped or cut, after which a secret may no longer look like one.
type exporter struct{ hide func(string) string }

func (x exporter) words(text string) string { return markup.Inline(x.hide(text)) }

func (x exporter) quote(text string) string {
	lines := strings.Split(x.hide(text), "\n")
	for i, line := range lines {
		lines[i] = "> " + markup.Inline(line)
	}
	return strings.Join(lines, "\n")
}

// title is made anew from the first message, since the stored one may end in half a secret.
func (x exporter) title(stored history.Stored) string {
	const longest = 100
	title := stored.Title
	for _, record := range stored.Records {
		event, _ := decode(record) // reported in its place
		if started, ok := event.(events.TurnStarted); ok {
			title = started.Text
			break
		}
	}
	title, _, _ = strings.Cut(strings.TrimSpace(x.hide(title)), "\n")
	return markup.Inline(fmt.Sprintf("%.*s", longest, title))
}

// diff redacts the lines also without their marks, as they stand in the file.
func (x exporter) diff(diff string) string {
	lines := strings.Split(diff, "\n")
	marks := make([]string, len(lines))
	for i, line := range lines {
		if line != "" && strings.Contains("+- ", line[:1]) {
			marks[i], lines[i] = line[:1], line[1:]
		}
	}
	lines = strings.Split(x.hide(strings.Join(lines, "\n")), "\n")
	for i := range lines {
		lines[i] = marks[i] + lines[i]
	}
	return markup.Fenced("diff", x.hide(strings.Join(lines, "\n")))
}

func (x exporter) retell(event events.Event, at string) string {
	switch e := event.(type) {
	case events.ModelChosen:
		return x.quote(fmt.Sprintf("Model: %s at %s, with a window of %d tokens.", e.Model, e.Server, e.Window))
	case events.TurnStarted:
		return fmt.Sprintf("## You, %s\n\n%s", at, markup.Literal(x.hide(e.Text)))
	case events.Steered:
		return fmt.Sprintf("## You, during the turn, %s\n\n%s", at, markup.Literal(x.hide(e.Text)))
	case events.Replied:
		if e.Text != "" {
			return "## Assistant\n\n" + markup.Contained(x.hide(e.Text))
		}
	case events.CallProposed:
		heading := fmt.Sprintf("### Call %s (%s)\n\n", markup.Span(x.hide(e.Tool)), markup.Inline(e.ID))
		if e.Diff != "" {
			return heading + markup.Span(x.hide(e.Summary)) + "\n\n" + x.diff(e.Diff)
		}
		return heading + markup.Fenced(x.hide(e.Language), x.hide(e.Source))
	case events.CallDecided:
		remark := x.hide(e.Reason)
		if len(e.Granted) > 0 {
			remark = "Allowed from now on: " + strings.Join(e.Granted, ", ")
		}
		return x.words(fmt.Sprintf("Decision: %s, by %s, %s. %s", e.Decision, e.By, at, remark))
	case events.CallFinished:
		return x.result(e.Result)
	case events.JobEnded:
		return fmt.Sprintf("### The job of call %s ended, %s\n\n%s", x.words(e.ID), at, x.result(e.Result))
	case events.Undone:
		if e.Redo {
			return x.quote(fmt.Sprintf("Call %s was redone, %s.", e.ID, at))
		}
		return x.quote(fmt.Sprintf("Call %s was undone, %s.", e.ID, at))
	case events.Rewound:
		return fmt.Sprintf("> The conversation went back to before turn %d, %s.", e.Turn, at)
	case events.TurnEnded:
		var lines []string
		for _, line := range ReceiptLines(e.Receipt) {
			lines = append(lines, line.Text)
		}
		if lines != nil {
			return "### Receipt\n\n" + markup.Fenced("text", x.hide(prose.Lines(lines...)))
		}
	case events.Notice:
		return x.quote(e.Text)
	}
	return ""
}

func (x exporter) result(r events.Result) string {
	status := fmt.Sprintf("Result: %s in %d ms", r.Outcome, r.DurationMS)
	if r.ExitCode != nil {
		status += fmt.Sprintf(", exit code %d", *r.ExitCode)
	}
	parts := []string{markup.Inline(status + ".")}
	for _, note := range r.Notes {
		parts = append(parts, markup.Literal(x.hide(note)))
	}
	if r.Output != "" {
		parts = append(parts, markup.Fenced("text", x.hide(r.Output)))
	}
	for _, c := range r.Connections {
		verdict := "refused: " + c.Reason
		if c.Allowed {
			verdict = "allowed"
		}
		parts = append(parts, fmt.Sprintf("- connection to %s %s", markup.Span(x.hide(c.Host)), x.words(verdict)))
	}
	for _, c := range r.Changes {
		parts = append(parts, "- "+x.words(c.String()))
		if c.Diff != "" {
			parts = append(parts, x.diff(c.Diff))
		}
	}
	return strings.Join(parts, "\n\n")
}
