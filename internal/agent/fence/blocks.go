package fence

import (
	"path"
	"slices"
	"strings"

	"sandpiper/internal/agent/intent"
	"sandpiper/internal/text/outline"
)

// block is a closed code block of a reply.
type block struct {
	language, code string
	// label is a file's name that stands right above the block, in its opening line, or as a comment on its first line.
	label string
	// lead is the last line of prose above it.
	lead string
}

// blocksOf reads the blocks of a reply that may still grow, and the prose after the last. open is set inside a block.
func blocksOf(text string) (blocks []block, after string, open bool) {
	var lead, code []string
	var fence, info, margin string
	for line := range strings.SplitSeq(text, "\n") {
		trimmed := strings.TrimSpace(line)
		rest := strings.TrimLeft(trimmed, "`")
		ticks := trimmed[:len(trimmed)-len(rest)]
		switch {
		case fence == "" && len(ticks) >= 3 && !strings.Contains(rest, "`"):
			fence, info, margin, code = ticks, rest, outline.Indent(line), nil
		case fence == "" && trimmed != "":
			lead = append(lead, trimmed)
		case fence == "":
		case len(ticks) >= len(fence) && rest == "":
			blocks = append(blocks, newBlock(lead, info, code))
			fence, lead = "", nil
		default:
			code = append(code, strings.TrimPrefix(line, margin))
		}
	}
	return blocks, strings.Join(lead, "\n"), fence != ""
}

func newBlock(lead []string, info string, code []string) block {
	var b block
	if len(lead) > 0 {
		b.lead = lead[len(lead)-1]
	}
	if words := strings.FieldsFunc(strings.ToLower(info), func(r rune) bool { return r == ' ' || r == ':' }); len(words) > 0 && !strings.Contains(words[0], ".") {
		b.language = words[0]
	}
	if files := intent.Files(info); len(files) > 0 {
		b.label = files[0]
	} else {
		b.label = onlyAName(b.lead)
	}
	if len(code) > 1 && !b.isShell() {
		if name := onlyAName(code[0]); name != "" && (b.label == "" || b.label == name) && !strings.HasPrefix(code[0], "#!") && hasKnownEnding(name) {
			b.label, code = name, code[1:]
		}
	}
	b.code = strings.Trim(strings.Join(code, "\n"), "\n") + "\n"
	return b
}

// onlyAName returns the file that a line names, if it says nothing else.
func onlyAName(line string) string {
	line = strings.Trim(line, " \t#/*`:'\"-<>![]")
	for _, lead := range []string{"File:", "file:", "Filename:", "filename:"} {
		line = strings.Trim(strings.TrimPrefix(line, lead), " *`")
	}
	line = strings.TrimPrefix(strings.TrimPrefix(line, "workspace/"), "./")
	if files := intent.Files(line); len(files) == 1 && files[0] == line {
		return line
	}
	return ""
}

func (b block) isShell() bool {
	return slices.Contains([]string{"bash", "sh", "shell", "zsh", "console"}, b.language)
}

// endings holds the endings of files, by the language of a block that could be their content.
var endings = map[string]string{
	"python": ".py", "py": ".py", "python3": ".py", "javascript": ".js .mjs .cjs .jsx", "js": ".js .mjs .cjs .jsx", "typescript": ".ts .tsx",
	"ts": ".ts .tsx", "go": ".go", "rust": ".rs", "java": ".java", "c": ".c .h", "cpp": ".cc .cpp .h .hpp", "ruby": ".rb", "bash": ".sh",
	"sh": ".sh", "json": ".json", "yaml": ".yaml .yml", "toml": ".toml", "ini": ".ini .cfg .conf", "markdown": ".md", "text": ".txt .md",
	"plaintext": ".txt .md", "html": ".html", "css": ".css", "csv": ".csv", "sql": ".sql",
}

func hasKnownEnding(name string) bool {
	for language := range endings {
		if (block{language: language}).suits(name) {
			return true
		}
	}
	return false
}

// suits reports whether the block's language is that of a file. A block that names none suits any.
func (b block) suits(file string) bool {
	ending := strings.ToLower(path.Ext(file))
	return b.language == "" || ending == "."+b.language || slices.Contains(strings.Fields(endings[b.language]), ending)
}

// command is a shell block without the prompts and output of a pasted session.
func (b block) command() string {
	var commands []string
	for line := range strings.Lines(b.code) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			commands = append(commands, command)
		}
	}
	if len(commands) == 0 {
		return strings.TrimSpace(b.code)
	}
	return strings.TrimSpace(strings.Join(commands, ""))
}
