package agent

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/llm"
)

// imageBytes bounds an attached image.
const imageBytes = 8 << 20

// Attachment is text that goes to the model with a message, such as a skill that the user started.
type Attachment struct{ Name, Text string }

// Compose adds to the user's words the files that they name with @, and returns a notice for whatever is left out.
func (p *Prompt) Compose(text string, attached []Attachment, plan bool) (started conversation.TurnStarted, notices []string) {
	started.Text = text
	for _, name := range p.Mentions(text) {
		data, size, _ := p.Set.Workspace.ReadFile(name, imageBytes)
		switch mime := http.DetectContentType(data); {
		case mime != "image/png" && mime != "image/jpeg" && mime != "image/webp" && mime != "image/gif":
			if document, err := p.Set.Read(name); err != nil {
				notices = append(notices, fmt.Sprintf("@%s is left out: %v", name, err))
			} else {
				attached = append(attached, Attachment{Name: name, Text: document.String()})
				if document.Caveat != "" {
					notices = append(notices, fmt.Sprintf("@%s: %s", name, document.Caveat))
				}
			}
		case !p.Model.Vision:
			notices = append(notices, fmt.Sprintf("@%s is left out: %s cannot see images. Choose a vision model with /model.", name, p.Model.Name))
		case size > imageBytes:
			notices = append(notices, fmt.Sprintf("@%s is left out: it is larger than %d MB.", name, imageBytes>>20))
		default:
			started.Images = append(started.Images, llm.Image{MIME: mime, Data: data})
		}
	}
	content := text
	for _, attachment := range attached {
		shown, left := p.Quote(attachment.Name, attachment.Text, len(attached))
		content += "\n\n" + shown
		if left != "" {
			notices = append(notices, left)
		}
	}
	if plan {
		content += "\n\n[Plan mode: change nothing yet. Look with read_file, search and bash (read-only), then answer with a short numbered plan.]"
	}
	if content != text {
		started.Content = content
	}
	return started, notices
}

// Quote writes out a file for the model, as one of so many, and returns a notice of any lines that are left out.
func (p *Prompt) Quote(name, text string, of int) (quoted, notice string) {
	room := budget(p.Model, attachedShare) / of
	shown, notice := p.excerpt(name, text, FitBudget(tools.Head(text, room), room))
	if notice == "" {
		p.Set.MarkRead(name)
	}
	return name + ":\n" + textutil.CodeBlock("", shown), notice
}

// Mentions returns the existing paths that text names as @path or @"a path". Anything else, such as a decorator, is just text.
func (p *Prompt) Mentions(text string) (names []string) {
	for i := range len(text) {
		if text[i] != '@' || i > 0 && !strings.ContainsRune(" \t\n(", rune(text[i-1])) {
			continue
		}
		word := text[i+1:]
		if quoted, ok := strings.CutPrefix(word, `"`); ok {
			word, _, _ = strings.Cut(quoted, `"`)
		} else if end := strings.IndexAny(word, " \t\n"); end >= 0 {
			word = word[:end]
		}
		for _, name := range []string{word, strings.TrimRight(word, ".,;:!?)")} {
			if name != "" && !slices.Contains(names, name) && p.exists(name) {
				names = append(names, name)
				break
			}
		}
	}
	return names
}

func (p *Prompt) exists(name string) bool {
	if _, _, err := p.Set.Workspace.ReadFile(name, 1); err == nil {
		return true
	}
	_, err := p.Set.Workspace.List(name)
	return err == nil
}
