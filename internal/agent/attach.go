package agent

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

const planModeNote = "[Plan mode: change nothing yet. Look with read_file, search and bash (read-only), " +
	"then answer with a short numbered plan.]"

// longestPath bounds the text that is tried as a path, in bytes.
const longestPath = 512

// Attachment goes to the model with a message: text, such as a skill that the user started, or an editor's image.
type Attachment struct {
	Name, Text string
	Image      []byte
}

// Compose adds to the user's words the files that they name with @ and the images whose paths they paste.
// It returns a notice for whatever is left out.
func (p *Prompt) Compose(text string, given []Attachment, plan bool) (conversation.TurnStarted, []string) {
	images := imageList{prompt: p}
	var attached []Attachment
	for _, attachment := range given {
		if attachment.Image != nil {
			images.add(attachment.Name, attachment.Image, int64(len(attachment.Image)))
		} else {
			attached = append(attached, attachment)
		}
	}
	var notices []string
	names, missing := p.findMentions(text)
	for _, name := range names {
		if images.addFromWorkspace(name) {
			continue
		}
		document, err := p.Set.Read(name)
		if err != nil {
			notices = append(notices, fmt.Sprintf("@%s is left out: %v", name, err))
			continue
		}
		attached = append(attached, Attachment{Name: name, Text: document.String()})
		if document.Caveat != "" {
			notices = append(notices, fmt.Sprintf("@%s: %s", name, document.Caveat))
		}
	}
	for _, name := range missing {
		notices = append(notices, fmt.Sprintf("@%s is not attached: the workspace has no such file.", name))
	}
	images.addPasted(withoutQuotedNames(text))
	content := text
	for _, attachment := range attached {
		shown, notice := p.Quote(attachment.Name, attachment.Text, len(attached))
		content += "\n\n" + shown
		if notice != "" {
			notices = append(notices, notice)
		}
	}
	if plan {
		content += "\n\n" + planModeNote
	}
	started := conversation.TurnStarted{Text: text, Images: images.images}
	if content != text {
		started.Content = content
	}
	return started, append(notices, images.notices...)
}

// Quote writes out one of count files for the model, and returns a notice of any lines that are left out.
func (p *Prompt) Quote(name, text string, count int) (quoted, notice string) {
	room := budget(p.Model, attachedShare) / count
	shown, notice := p.excerpt(name, text, FitBudget(tools.Head(text, room), room))
	if notice == "" {
		p.Set.MarkRead(name)
	}
	return name + ":\n" + textutil.CodeBlock("", shown), notice
}

// Mentions returns the existing paths that text names as @path or @"a path".
// Anything else, such as a decorator or an email address, is just text.
func (p *Prompt) Mentions(text string) []string {
	names, _ := p.findMentions(text)
	return names
}

// findMentions also returns the mentions that were surely meant as files, and name none.
func (p *Prompt) findMentions(text string) (names, missing []string) {
	for i, r := range withoutQuotedNames(text) {
		if r != '@' && r != '＠' || inWord(text[:i]) {
			continue
		}
		candidates := mentionCandidates(text[i+utf8.RuneLen(r):])
		if found := slices.IndexFunc(candidates, p.exists); found >= 0 {
			names = appendNew(names, candidates[found])
		} else if len(candidates) > 0 && looksLikeFile(candidates[len(candidates)-1]) {
			missing = appendNew(missing, candidates[len(candidates)-1])
		}
	}
	return names, missing
}

// mentionCandidates lists what the text after an @ may name, the longest first. Where no spaces part the words,
// only the workspace can tell where a name ends.
func mentionCandidates(text string) (candidates []string) {
	if name, ok := unquoteName(text); ok {
		return []string{cmp.Or(name, ".")}
	}
	if quoted, ok := strings.CutPrefix(text, `"`); ok {
		name, _, _ := strings.Cut(quoted, `"`)
		return []string{name}
	}
	word := tools.Head(text, longestPath)
	if end := strings.IndexFunc(word, unicode.IsSpace); end >= 0 {
		word = word[:end]
	}
	for i := range word {
		if i > 0 && !continuesName(word[i:]) && !strings.HasSuffix(word[:i], "/") {
			candidates = append(candidates, word[:i])
		}
	}
	candidates = append(candidates, word)
	slices.Reverse(candidates)
	return candidates
}

// continuesName reports whether rest must belong to the name before it, as "x" and ".bak" do, but not "," or "的".
func continuesName(rest string) bool {
	if strings.HasPrefix(rest, "/") {
		return true
	}
	next, _ := utf8.DecodeRuneInString(strings.TrimLeft(rest, ".-"))
	return isWordRune(next)
}

// inWord reports whether what follows the text would be in the middle of a word, an address or a path.
func inWord(before string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	return isWordRune(last) || strings.ContainsRune("./-+@", last)
}

// isWordRune is false for the scripts in which a word may follow a name with no space between.
func isWordRune(r rune) bool {
	unspaced := r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
	return !unspaced && (r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r))
}

// looksLikeFile tells src/a.py from a decorator and from a package such as types/node.
// The image of an absolute path is dealt with as a pasted one.
func looksLikeFile(name string) bool {
	if imageEnding().MatchString(path.Ext(name)) {
		return !path.IsAbs(name) && !strings.HasPrefix(name, "~/")
	}
	return strings.Contains(name, "/") && path.Ext(name) != ""
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (p *Prompt) exists(name string) bool {
	if name == "" {
		return false
	}
	if _, _, err := p.Set.Workspace.ReadFile(name, 1); err == nil {
		return true
	}
	_, err := p.Set.Workspace.List(name)
	return err == nil
}
