package smallmodel

import (
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/locate"
)

const longPython = `import re


class Parser:
    def parse(self, text):
        """Read a text."""
        first = hidden_start(text)
        if not first:
            return None
        # Blanks do not count.
        words = text.split(",")
        for word in words:
            total = total + len(word)
        second = hidden_end(total)
        return total
`

const longGo = `package p

func sum(values []int) int {
	hiddenStart()
	total := 0
	for _, v := range values {
		if v > 0 {
			total += v
		}
	}
	hiddenEnd()
	return total
}
`

func TestAFewLinesAreTheEditOfALongFunction(t *testing.T) {
	for name, c := range map[string]struct{ file, block, old, want string }{
		"one line":     {"p.py", `words = text.split(";")`, `(",")`, `(";")`},
		"no margin":    {"p.py", "for word in words:\n  total = total - len(word)", "total + len", "total - len"},
		"first margin": {"p.py", "words = text.split()\n        for word in words:\n            total = total + len(word)", `(",")`, "()"},
		"a new line": {"p.py", "for word in words:\n    word = word.strip()\n    total = total + len(word)",
			"words:\n", "words:\n            word = word.strip()\n"},
		"a deleted line": {"p.py", "if not first:\n    return None\nfor word in words:", "        words = text.split(\",\")\n", ""},
		"wrapped": {"p.py", "try:\n    words = text.split(\",\")\nexcept ValueError:\n    words = []",
			"        words = text.split(\",\")\n", "        try:\n            words = text.split(\",\")\n        except ValueError:\n            words = []\n"},
		"with its heading": {"p.py", "def parse(self, text):\n    # ...\n    words = text.split()\n    # ... rest of the code", `(",")`, "()"},
		"only what it saw": {"p.py", "def parse(self, text):\n    if not first:\n        return None\n    words = text.split()\n" +
			"    for word in words:\n        total = total + len(word)\n    return total", `(",")`, "()"},
		"spaces for tabs":  {"p.go", "if v >= 0 {\n    total += v\n}", "v > 0", "v >= 0"},
		"a brace too many": {"p.go", "func sum(values []int) int {\n\t// ...\n\ttotal := 1\n}", "total := 0", "total := 1"},
		"a new branch": {"p.go", "total := 0\nif values == nil {\n\treturn -1\n}",
			"total := 0\n", "total := 0\n\tif values == nil {\n\t\treturn -1\n\t}\n"},
		"a line it guessed": {"p.py", "second = hidden_end(total, 1)", "end(total)", "end(total, 1)"},
		"with its test":     {"p.py", "words = text.split()\n\ndef test_parse():\n    assert parse('a')", `(",")`, "()"},
	} {
		old := map[string]string{"p.py": longPython, "p.go": longGo}[c.file]
		suspect := &locate.Suspect{Path: c.file, First: 3, Line: 8, Last: strings.Count(old, "\n")}
		r := reader{
			files:  []string{c.file},
			text:   func(string) (string, bool) { return old, true },
			unseen: func(_, line string) bool { return strings.Contains(line, "hidden") },
			focus:  &locate.Focus{Excerpt: locate.Excerpt{Suspect: suspect}},
		}
		blocks, _, _ := blocksOf("```\n" + c.block + "\n```")
		got, _ := r.versions(blocks)
		want := strings.Replace(old, c.old, c.want, 1)
		if !slices.ContainsFunc(got, func(a action) bool { return a.text == want }) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestABlockReplacesTheLineThatWasAskedFor(t *testing.T) {
	for name, c := range map[string]struct {
		file             string
		line             int
		block, old, want string
	}{
		"nothing alike":  {"p.py", 13, "total += 1", "total = total + len(word)", "total += 1"},
		"like another":   {"p.py", 11, "total = 0\nwords = list(text)", `words = text.split(",")`, "total = 0\n        words = list(text)"},
		"a condition":    {"p.py", 8, "# None only.\nif first is None:", "if not first:", "# None only.\n        if first is None:"},
		"with its body":  {"p.py", 8, "if first is None:\n    return None", "if not first:", "if first is None:"},
		"old and new":    {"p.py", 11, "# Before\nwords = text.split(\",\")\n# After\nwords = text.split()", `(",")`, "()"},
		"an opening":     {"p.go", 7, "if v != 0 && ok {", "if v > 0 {", "if v != 0 && ok {"},
		"a whole branch": {"p.go", 7, "if v != 0 {\n\ttotal += v\n}", "v > 0", "v != 0"},
		"a guard before": {"p.go", 6, "if values == nil {\n\tpanic(1)\n}", "\tfor _", "\tif values == nil {\n\t\tpanic(1)\n\t}\n\tfor _"},
	} {
		old := map[string]string{"p.py": longPython, "p.go": longGo}[c.file]
		suspect := &locate.Suspect{Path: c.file, First: 3, Line: 5, Last: strings.Count(old, "\n")}
		asked := &locate.Statement{First: c.line, Last: c.line, Lines: sourceOf(old)[c.line-1 : c.line]}
		r := reader{
			files: []string{c.file},
			text:  func(string) (string, bool) { return old, true },
			focus: &locate.Focus{Excerpt: locate.Excerpt{Suspect: suspect}, Statement: asked},
		}
		blocks, _, _ := blocksOf("```\n" + c.block + "\n```")
		got, _ := r.versions(blocks)
		want := strings.Replace(old, c.old, c.want, 1)
		if !slices.ContainsFunc(got, func(a action) bool { return a.text == want }) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
