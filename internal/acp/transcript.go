package acp

import (
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
)

// transcript writes the thread's messages. The editor runs them together, and none can be taken back.
type transcript struct {
	send func(sdk.SessionUpdate)
	// thinking and text are what has been sent of the reply that is being written.
	thinking, text strings.Builder
	// afterWords is set while the last thing in the thread is a message of ours or of the model.
	afterWords bool
}

func (t *transcript) restart() {
	t.thinking.Reset()
	t.text.Reset()
	t.afterWords = false
}

func (t *transcript) user(text string) {
	t.restart()
	t.send(sdk.UpdateUserMessageText(text))
}

func (t *transcript) entry(e entry) {
	t.afterWords = false
	t.send(e.added())
}

func (t *transcript) paragraph(markdown string) {
	if t.afterWords {
		markdown = "\n\n" + markdown
	}
	t.afterWords = true
	t.send(sdk.UpdateAgentMessageText(markdown))
}

func (t *transcript) notice(level conversation.Level, text string) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = textutil.MarkdownInline(line)
	}
	mark := map[conversation.Level]string{conversation.Warning: "▲ ", conversation.Error: "✗ "}[level]
	t.paragraph("> " + mark + strings.Join(lines, "  \n> ") + "\n\n")
	t.afterWords = false
}

func (t *transcript) stream(thinking, text string) {
	if thinking != "" {
		t.thinking.WriteString(thinking)
		t.send(sdk.UpdateAgentThoughtText(thinking))
	}
	switch {
	case text == "":
	case t.text.Len() == 0:
		t.paragraph(text)
	default:
		t.afterWords = true
		t.send(sdk.UpdateAgentMessageText(text))
	}
	t.text.WriteString(text)
}

func (t *transcript) waiting(what string) {
	if t.text.Len() > 0 {
		t.notice(conversation.Warning, "That reply broke off, and was discarded. Waiting for "+what+".")
	}
	t.thinking.Reset()
	t.text.Reset()
}

// replied sends whatever of the final reply was not streamed.
func (t *transcript) replied(reply conversation.Replied) {
	thinking, _ := unsent(reply.Thinking, t.thinking.String())
	text, differs := unsent(reply.Text, t.text.String())
	if differs {
		t.notice(conversation.Info, "The reply was corrected to:")
		text = reply.Text
	}
	t.stream(thinking, text)
	t.thinking.Reset()
	t.text.Reset()
}

// unsent allows for a final text that was trimmed, or had calls taken out of its end.
func unsent(final, sent string) (rest string, differs bool) {
	if rest, ok := strings.CutPrefix(final, sent); ok {
		return rest, false
	}
	return "", !strings.Contains(sent, strings.TrimSpace(final))
}
