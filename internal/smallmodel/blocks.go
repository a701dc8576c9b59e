package smallmodel

import (
	"path"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/outline"
)

// block is a closed code block of a reply.
type block struct {
	language, code string
	// label is a file's name that stands right above the block, in its opening line, or as a comment on its first line.
	label string
	// lead is the last line of prose above it.
	lead string
	// whole is set if the label says that the block is all of the file.
	whole bool
}

func newBlock(lead []string, info string, code []string) block {
	var b block
	if len(lead) > 0 {
		b.lead = lead[len(lead)-1]
	}
	words := strings.FieldsFunc(strings.ToLower(info), func(r rune) bool { return r == ' ' || r == ':' })
	if len(words) > 0 && !strings.Contains(words[0], ".") {
		b.language = words[0]
	}
	b.label = onlyAName(b.lead)
	b.whole = b.label != "" && strings.Contains(b.lead, wholeFile)
	files := agent.FilesIn(info)
	if len(files) > 0 {
		b.label = files[0]
	}
	if len(code) > 1 && b.isLabel(code[0]) {
		b.label, code = onlyAName(code[0]), code[1:]
	}
	b.code = strings.Trim(strings.Join(code, "\n"), "\n") + "\n"
	for line := range strings.Lines(b.code) {
		file, ok := strings.CutPrefix(line, "+++ ")
		if ok && b.label == "" && b.isDiffOf("") {
			b.label = onlyAName(strings.TrimPrefix(strings.TrimSpace(file), "b/"))
		}
	}
	return b
}

// isLabel reports whether the first line of the block is just the name of its file.
func (b block) isLabel(line string) bool {
	name := onlyAName(line)
	if !hasKnownEnding(name) || b.isShell() || b.isDiffOf("") || strings.HasPrefix(line, "#!") {
		return false
	}
	// In Markdown, "# Node.js" is a heading.
	return b.label == name || b.label == "" && (!b.isMarkdown() || isMarkdownFile(name))
}

// onlyAName returns the file that a line names, if it says nothing else.
func onlyAName(line string) string {
	line = strings.Trim(strings.Replace(line, wholeFile, "", 1), " \t#/*`:'\"-<>![]")
	for _, lead := range []string{"File:", "file:", "Filename:", "filename:"} {
		line = strings.Trim(strings.TrimPrefix(line, lead), " *`")
	}
	line = strings.TrimPrefix(strings.TrimPrefix(line, "workspace/"), "./")
	files := agent.FilesIn(line)
	if len(files) == 1 && files[0] == line {
		return line
	}
	return ""
}

func (b block) isShell() bool {
	return slices.Contains([]string{"bash", "sh", "shell", "zsh", "console"}, b.language)
}

func (b block) isPython() bool { return b.language != "" && b.suits(".py") }

func (b block) isMarkdown() bool {
	if b.label != "" {
		return isMarkdownFile(b.label) && !b.isShell() && !b.isPython()
	}
	first, rest, _ := strings.Cut(b.code, "\n")
	hasTitle := strings.HasPrefix(first, "# ") && strings.HasPrefix(rest, "\n")
	return b.language == "markdown" || b.language == "md" || b.language == "" && hasTitle
}

func isMarkdownFile(file string) bool {
	return slices.Contains([]string{".md", ".mdx", ".markdown"}, strings.ToLower(path.Ext(file)))
}

// isDiffOf reports whether the block is a change to a file, and not the content of a file that holds a diff.
func (b block) isDiffOf(file string) bool {
	return (b.language == "diff" || b.language == "patch") && path.Ext(file) != ".diff" && path.Ext(file) != ".patch"
}

// uses reports whether the block is code that works on a file or tries it out, and so is not its content.
func (b block) uses(file string) bool {
	name := path.Base(file)
	imports := strings.Contains(b.code, "from "+strings.TrimSuffix(name, path.Ext(name))+" import")
	return !b.isMarkdown() && (imports || strings.Contains(b.code, name))
}

// run takes the block for code to run, unless it only defines things.
func (b block) run() (_ action, ok bool) {
	code := sourceOf(b.code)
	switch {
	case b.isShell() && b.command() != "":
		return action{tool: "bash", text: b.command()}, true
	case b.isPython() && slices.ContainsFunc(code.pieces(), code.hasEffect):
		return action{tool: "python", text: b.code}, true
	}
	return action{}, false
}

// dataLabels are those that a block may have for a file that is not code, besides the file's extension.
var dataLabels = map[string][]string{
	".json": nil, ".toml": nil, ".ini": nil, ".html": nil, ".css": nil, ".csv": nil, ".yaml": {"yml"}, ".yml": {"yaml"},
	".cfg": {"ini"}, ".conf": {"ini"}, ".md": {"markdown", "text", "plaintext"}, ".txt": {"text", "plaintext"},
}

func hasKnownEnding(name string) bool {
	_, isData := dataLabels[strings.ToLower(path.Ext(name))]
	return isData || outline.IsCode(name)
}

// hasAmbiguousEnding reports the short ending of a rare language, which in prose is more often something else,
// as in "5 p.m." or self.r.
func hasAmbiguousEnding(name string) bool {
	return outline.IsCode(name) && len(path.Ext(name)) <= len(".el") && outline.Labels(name) == nil
}

// suits reports whether the block's language is that of a file. A block that names none suits any.
func (b block) suits(file string) bool {
	ending := strings.ToLower(path.Ext(file))
	return b.language == "" || ending == "."+b.language ||
		slices.Contains(slices.Concat(outline.Labels(file), dataLabels[ending]), b.language)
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
