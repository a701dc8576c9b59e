package conversation

import (
	"fmt"
	"strings"
	"time"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox/redact"
)

// Markdown retells a whole stored conversation, rewound turns included, since it is also the audit log.
// It is safe for a terminal. With a nil redactor it holds every secret that the conversation does.
func Markdown(stored StoredLog, redactor *redact.Redactor) string {
	learnSecrets(stored, redactor)
	x := exporter{hide: redactor.Text}
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n\nConversation %s in %s\n", x.title(stored), textutil.MarkdownSpan(stored.ID),
		textutil.MarkdownSpan(x.hide(stored.Workspace)))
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

// learnSecrets goes through all calls first, since a secret may also be in an event before its own.
func learnSecrets(stored StoredLog, redactor *redact.Redactor) {
	for _, record := range stored.Records {
		event, _ := decode(record) // reported in its place
		switch e := event.(type) {
		case CallProposed:
			redactor.Recall(e.Secrets)
		case CallFinished:
			redactor.Recall(e.Secrets)
		case JobEnded:
			redactor.Recall(e.Secrets)
		}
	}
}

// exporter redacts each text before it is escaped or cut, after which a secret may no longer look like one.
type exporter struct{ hide func(string) string }

func (x exporter) words(text string) string { return textutil.MarkdownInline(x.hide(text)) }

func (x exporter) quote(text string) string {
	lines := strings.Split(x.hide(text), "\n")
	for i, line := range lines {
		lines[i] = "> " + textutil.MarkdownInline(line)
	}
	return strings.Join(lines, "\n")
}

// title is made anew from the first message, since the stored one may end in half a secret.
func (x exporter) title(stored StoredLog) string {
	const longest = 100
	title := stored.Title
	for _, record := range stored.Records {
		event, _ := decode(record) // reported in its place
		if started, ok := event.(TurnStarted); ok {
			title = started.Text
			break
		}
	}
	title, _, _ = strings.Cut(strings.TrimSpace(x.hide(title)), "\n")
	return textutil.MarkdownInline(fmt.Sprintf("%.*s", longest, title))
}

// diff redacts the lines also without their marks, as they stand in the file.
func (x exporter) diff(diff workspace.Hunks) string {
	lines := strings.Split(diff.String(), "\n")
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
	return textutil.MarkdownBlock("diff", x.hide(strings.Join(lines, "\n")))
}

func (x exporter) retell(event Event, at string) string {
	switch e := event.(type) {
	case ModelChosen:
		return x.quote(fmt.Sprintf("Model: %s at %s, with a window of %d tokens.", e.Model, e.Server, e.Window))
	case TurnStarted:
		return fmt.Sprintf("## You, %s\n\n%s", at, textutil.MarkdownLiteral(x.hide(e.Text)))
	case Steered:
		return fmt.Sprintf("## You, during the turn, %s\n\n%s", at, textutil.MarkdownLiteral(x.hide(e.Text)))
	case Replied:
		if e.Text != "" {
			return "## Assistant\n\n" + textutil.MarkdownContained(x.hide(e.Text))
		}
	case CallProposed:
		heading := fmt.Sprintf("### Call %s (%s)\n\n", textutil.MarkdownSpan(x.hide(e.Tool)),
			textutil.MarkdownInline(e.ID))
		if e.Diff != nil {
			return heading + textutil.MarkdownSpan(x.hide(e.Summary)) + "\n\n" + x.diff(e.Diff)
		}
		return heading + textutil.MarkdownBlock(x.hide(e.Language), x.hide(e.Source))
	case CallDecided:
		remark := x.hide(e.Reason)
		if len(e.Granted) > 0 {
			remark = "Allowed from now on: " + strings.Join(e.Granted, ", ")
		}
		return x.words(fmt.Sprintf("Decision: %s, by %s, %s. %s", e.Decision, e.By, at, remark))
	case CallFinished:
		return x.result(e.Result)
	case JobEnded:
		return fmt.Sprintf("### The job of call %s ended, %s\n\n%s", x.words(e.ID), at, x.result(e.Result))
	case Undone:
		verb := "undone"
		if e.Redo {
			verb = "redone"
		}
		if len(e.Skipped) > 0 {
			verb = "partly " + verb
		}
		text := fmt.Sprintf("Call %s was %s, %s.", e.ID, verb, at)
		for _, remark := range DescribeSkipped(e.Skipped) {
			text += " " + remark.Text
		}
		return x.quote(text)
	case Rewound:
		return fmt.Sprintf("> The conversation went back to before turn %d, %s.", e.Turn, at)
	case TurnEnded:
		var lines []string
		for _, line := range ReceiptLines(e.Receipt) {
			lines = append(lines, line.Text)
		}
		if lines != nil {
			return "### Receipt\n\n" + textutil.MarkdownBlock("text", x.hide(textutil.JoinLines(lines...)))
		}
	case Notice:
		return x.quote(e.Text)
	}
	return ""
}

func (x exporter) result(r Result) string {
	described := DescribeResult(r)
	parts := []string{x.words("Result: " + described.Status + ".")}
	for _, remark := range described.Remarks {
		parts = append(parts, textutil.MarkdownLiteral(x.hide(remark.Text)))
	}
	if r.Output != "" {
		parts = append(parts, textutil.MarkdownBlock("text", x.hide(r.Output)))
	}
	for _, connection := range described.Connections {
		parts = append(parts, "- "+textutil.MarkdownSpan(x.hide(connection.Text)))
	}
	for _, c := range r.Changes {
		parts = append(parts, "- "+x.words(c.String()))
		if c.Diff != nil {
			parts = append(parts, x.diff(c.Diff))
		}
	}
	return strings.Join(parts, "\n\n")
}
