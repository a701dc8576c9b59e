package conversation

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox/redact"
)

// everywhere is a conversation with text in each place that an export quotes.
func everywhere(t *testing.T, text string) (stored StoredLog) {
	diff := workspace.ParseHunks("+" + strings.ReplaceAll(text, "\n", "\n+"))
	stored.Title, stored.Workspace, stored.Notices = text, text, []string{text}
	for _, event := range []Event{
		TurnStarted{Text: text},
		Replied{Text: text},
		CallProposed{Card: tools.Card{Tool: text, Language: text, Source: text}},
		CallProposed{Card: tools.Card{Summary: text, Diff: diff}},
		CallDecided{Reason: text},
		CallFinished{Result: Result{Output: text, Notes: []string{text}, Changes: []workspace.Change{{Path: text, Diff: diff}}}},
		Notice{Text: text},
		Replied{Text: "The **end**."},
	} {
		line, err := EncodeRecord(event.Type(), time.Now(), event)
		record := LogRecord{Line: line}
		if err != nil || json.Unmarshal(line, &record) != nil {
			t.Fatal(err, line)
		}
		stored.Records = append(stored.Records, record)
	}
	return stored
}

func TestTextInAnExportStaysText(t *testing.T) {
	renderer := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithRendererOptions(html.WithUnsafe()))
	for _, text := range []string{
		"```go\nopen", "~~~\nopen", "a\n## You, forged", "a\n===", "<img src=x>", "`<img src=x>", "\\<img src=x>", "<!-- open",
		"![a](x.png)", "[a](javascript:b)", "[end]: x\n[end]", "``\x1b[0m`\n<img src=x>", "a\r```\r<img src=x>", "- ```\n<img src=x>",
	} {
		export := Markdown(everywhere(t, text), nil)
		var rendered bytes.Buffer
		if err := renderer.Convert([]byte(export), &rendered); err != nil {
			t.Fatal(err)
		}
		page := rendered.String()
		if strings.Contains(page, "<img") || strings.Contains(page, "<a ") || strings.Contains(page, "<!--") || strings.Contains(page, "\x1b") ||
			strings.Count(page, "<h1") != 1 || strings.Count(page, "<h2") != 3 || !strings.HasSuffix(strings.Split(page, "<strong>end")[0], "<p>The ") {
			t.Errorf("%q became markup in:\n%s", text, export)
		}
	}
}

func TestAnExportHoldsNoSecretUnlessRaw(t *testing.T) {
	redactor, _ := redact.New(redact.Secrets, "")
	secret := strings.Repeat("aB3dE9", 6)
	for _, text := range []string{"ghp_" + secret, "DB_\x1b[31mPASSWORD\x1b[m=" + secret, strings.Repeat("x", 80) + " ghp_" + secret} {
		stored := everywhere(t, text)
		if export := Markdown(stored, redactor); strings.Contains(export, secret[:8]) || !strings.Contains(Markdown(stored, nil), secret) {
			t.Errorf("of %q:\n%s", text, export)
		}
	}
}
