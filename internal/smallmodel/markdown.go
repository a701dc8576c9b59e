package smallmodel

import (
	"slices"
	"strings"

	"sandpiper/internal/outline"
	"sandpiper/internal/textutil"
)

// blocksOf reads the blocks of a reply that may still grow, and the prose after the last.
// open is set while the last block may go on.
func blocksOf(text string) (blocks []block, after string, open bool) {
	blocks, after, unclosed := splitReply(text)
	// What seems to end a Markdown file may turn out to start an example in it.
	return blocks, after, unclosed || len(blocks) > 0 && blocks[len(blocks)-1].isMarkdown()
}

// splitReply returns the closed blocks of a reply and the prose after them. unclosed is set if another block follows
// whose end cannot be found. Nothing inside that one is returned.
func splitReply(text string) (blocks []block, after string, unclosed bool) {
	lines := strings.Split(text, "\n")
	var lead []string
	for i := 0; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		marks, info := fenceOf(line)
		if marks == "" {
			// A Markdown file with no fence around it: the blocks below are its examples.
			if len(lead) > 0 && isMarkdownFile(onlyAName(lead[len(lead)-1])) && strings.HasPrefix(line, "# ") {
				return blocks, strings.Join(lead, "\n"), true
			}
			if line != "" {
				lead = append(lead, line)
			}
			continue
		}
		var code []string
		margin, rest := outline.Indent(lines[i]), lines[i+1:]
		end := closingLine(rest, marks, newBlock(lead, info, rest[:min(len(rest), 3)]))
		if end < 0 {
			return blocks, strings.Join(lead, "\n"), true
		}
		for _, line := range rest[:end] {
			code = append(code, strings.TrimPrefix(line, margin))
		}
		blocks = append(blocks, newBlock(lead, info, code))
		lead = nil
		i += end + 1
	}
	return blocks, strings.Join(lead, "\n"), false
}

// fenceOf splits a line that is a fence into its backticks or tildes and the text after them.
func fenceOf(line string) (marks, info string) {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", ""
	}
	info = strings.TrimLeft(line, line[:1])
	if strings.Contains(info, line[:1]) {
		return "", ""
	}
	return line[:len(line)-len(info)], info
}

// closingLine finds the fence that ends a block, or returns -1. lines follow its opening fence, and start is the block
// as far as its first lines show. Markdown wants a longer fence around text that has fences, but models forget that.
func closingLine(lines []string, opening string, start block) int {
	var nested []string
	for i, line := range lines {
		marks, info := fenceOf(line)
		switch {
		case !strings.HasPrefix(marks, opening):
		case info != "":
			nested = append(nested, marks)
		case len(nested) > 0:
			nested = nested[:len(nested)-1]
		case opensExample(lines, i) && (start.isMarkdown() || endsInString(lines[:i])):
			nested = append(nested, marks)
		default:
			return i
		}
	}
	return -1
}

// opensExample reports whether the bare fence on line i starts a nested block: text follows it directly,
// and the next fence is bare too, and is not the start of another file.
func opensExample(lines []string, i int) bool {
	rest := lines[i+1:]
	next := slices.IndexFunc(rest, func(line string) bool {
		marks, _ := fenceOf(line)
		return marks != ""
	})
	if next <= 0 || strings.TrimSpace(rest[0]) == "" {
		return false
	}
	_, info := fenceOf(rest[next])
	above := strings.TrimSpace(lines[max(i-1, 0)])
	introduced := above == "" || strings.HasSuffix(above, ":")
	return info == "" && (introduced || onlyAName(rest[next-1]) == "")
}

var hereDocument = textutil.Pattern(`\b(?:cat|tee)\b.*<<-?\s*['"]?(\w+)`)

// endsInString reports whether code stops inside a Python string of several lines, or a shell's here-document.
func endsInString(code []string) bool {
	var closer string
	for _, line := range code {
		switch start := hereDocument().FindStringSubmatch(line); {
		case closer != "":
			if strings.Count(line, closer)%2 == 1 {
				closer = ""
			}
		case start != nil:
			closer = start[1]
		case strings.Count(line, `"""`)%2 == 1:
			closer = `"""`
		case strings.Count(line, `'''`)%2 == 1:
			closer = `'''`
		}
	}
	return closer != ""
}
