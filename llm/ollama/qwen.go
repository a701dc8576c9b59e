package ollama

import (
	"html"
	"regexp"
	"slices"
	"strings"

	"sandpiper/llm"
	"sandpiper/llm/internal/textcall"
)

// rewrittenTag is what Ollama's parser for Qwen's XML calls makes of <key=value>, inside an argument too.
var rewrittenTag = regexp.MustCompile(`<(\w+) name="([^"<>]+)">`)

// restoreTags undoes that where it is certain, since real HTML has the same form: where the conversation
// holds the original and not the rewritten text, or where the parser escaped a line break.
func restoreTags(c *llm.Call, messages []llm.Message) {
	shown := func(text string) bool {
		return slices.ContainsFunc(messages, func(m llm.Message) bool { return strings.Contains(m.Content, text) })
	}
	arguments, _ := textcall.ParseJSON(string(c.Arguments))
	changed := false
	for i, v := range arguments.Items {
		arguments.Items[i].Text = rewrittenTag.ReplaceAllStringFunc(v.Text, func(tag string) string {
			parts := rewrittenTag.FindStringSubmatch(tag)
			original := "<" + parts[1] + "=" + html.UnescapeString(parts[2]) + ">"
			if shown(tag) || !shown(original) && !strings.Contains(tag, "&#xA;") {
				return tag
			}
			changed = true
			return original
		})
	}
	if changed {
		c.Arguments, c.Recovered = arguments.JSON(), true
	}
}
