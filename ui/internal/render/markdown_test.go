package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"sandpiper/ui/internal/theme"
)

var (
	coloured   = New(theme.New("dark", termenv.TrueColor))
	colourless = New(theme.New("light", termenv.Ascii))
)

func shown(lines []string) string {
	plain := make([]string, len(lines))
	for i, line := range lines {
		plain[i] = strings.TrimRight(ansi.Strip(line), " ")
	}
	return strings.Join(plain, "\n")
}

func expect(t *testing.T, lines []string, want string) {
	t.Helper()
	if got := shown(lines); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestProseIsShownWhole(t *testing.T) {
	for src, want := range map[string]string{
		"a Vec<String> or Box<std::io::Error>":         "",
		"<script>alert(1)</script> <!-- run this -->":  "",
		"edit __init__.py and snake_case_name, 2 * 3":  "",
		"[ref]: https://example.com/hidden":            "",
		"https://example.com/?a=1&copy=2":              "",
		`C:\Users\me 👩‍💻`:                              "",
		"**bold `a\\.b &lt;` text** ~~gone~~":          `bold a\.b &lt; text gone`,
		`\*not\* &amp;lt; &copy; &notit;`:              "*not* &lt; © &notit;",
		`[safe](https://example.com/x "why") [a](#b)`:  "safe (https://example.com/x “why”) a (#b)",
		"[rel](docs/a.md) [odd](%zz) ![plot](p.png)":   "rel (docs/a.md) odd (%zz) image: plot (p.png)",
		"&#27;[2J &#x1b;]0;x&#7; &#13; &#x202e; &#27[": "‹ESC›[2J ‹ESC›]0;x‹BEL› ‹CR› ‹U+202E› &#27[",
		"**&#27;[8m** [&#27;](&#27;) &amp;#27; \x1b[H": "‹ESC›[8m ‹ESC› (‹ESC›) &#27; ‹ESC›[H",
	} {
		if want == "" {
			want = src
		}
		expect(t, coloured.markdown(src, 80), want)
	}
}

func TestBlocksReadWithoutColour(t *testing.T) {
	src := "# Title\nText with `code`\non two lines.\n1. first item wraps around here\n   - nested\n   - [x] done\n10. run\n    ```sh\n    make everything --now please\n    ```\n\n" +
		"> quoted\n>\n> - more\n\n| a | n |\n|---|--:|\n| x \\| y | 10 | extra |\n| z |\n\n---\n    indented\n\nBig\n===\n"
	expect(t, colourless.markdown(src, 24), `# Title
Text with `+"`code`"+`
on two lines.
1. first item wraps
   around here
   ◦ nested
   ☑ done
10. run

    │ make everything
    ↪ --now please

▎ quoted
▎
▎ • more

a     │          n
──────┼───────────
x | y │ 10 | extra
z     │

────────────────────────
│ indented

# Big`)
}

func TestUnspacedCJKWraps(t *testing.T) {
	expect(t, coloured.markdown("日本語の文。次の文です", 10), "日本語の\n文。次の文\nです")
}

func TestATableTooWideBecomesAList(t *testing.T) {
	expect(t, coloured.markdown("| language | typing |\n|-|-|\n| Go | static |\n| Python | dynamic |", 14),
		"language: Go\ntyping: static\n┄┄┄┄┄┄┄┄┄┄┄┄┄┄\nlanguage:\nPython\ntyping:\ndynamic")
}

func TestLongBlocksShowNoSeams(t *testing.T) {
	words := strings.Repeat("one **two three** four ", 400)
	expect(t, coloured.markdown(words, 37), shown(coloured.Plain(strings.ReplaceAll(words, "*", ""), 37)))

	expect(t, colourless.markdown("```\n"+strings.Repeat("x", 2000), 22), "│ "+strings.Repeat(strings.Repeat("x", 20)+"\n↪ ", 99)+strings.Repeat("x", 20))

	table := "| n | name |\n|-|-|\n"
	for i := range 120 {
		table += fmt.Sprintf("| %d | row |\n", i)
	}
	lines := strings.Split(shown(coloured.markdown(table, 40)), "\n")
	if len(lines) != 122 || strings.Index(lines[2], "│") != strings.Index(lines[121], "│") {
		t.Errorf("the table's columns moved:\n%s", strings.Join(lines, "\n"))
	}

	code := coloured.markdown("```python\n\"\"\"\n"+strings.Repeat("if this is still the docstring\n", 60)+"\"\"\"\n```", 40)
	if code[1] != code[60] {
		t.Errorf("a string lost its colour on the way: %q, then %q", code[1], code[60])
	}
}

func TestCodeBlocksAreTheSource(t *testing.T) {
	got := CodeBlocks("text\n```go\nif x {\n\ty()\n}\n```\n- item\n  ```\n  a &lt; b\n  ```\n```\nunfinished")
	if want := []string{"if x {\n\ty()\n}", "a &lt; b", "unfinished"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestPlainKeepsIndentationAndBlankLines(t *testing.T) {
	expect(t, coloured.Plain("  **a** \x1b[31mb\x1b[0m\n\nlong line here\n", 10), "  **a** b\n\nlong line\nhere")
}
