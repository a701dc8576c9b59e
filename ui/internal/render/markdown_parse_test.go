package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"
)

var (
	coloured   = New(NewTheme("dark", termenv.TrueColor))
	colourless = New(NewTheme("light", termenv.Ascii))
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

func TestCodeBlocksAreTheSourceOfWhatIsShown(t *testing.T) {
	canFreeze := strings.Repeat("if x:\n\n\tprint(1)\n", 200) + strings.Repeat("wide ", 4000) + "\nend"
	indented := "   " + strings.ReplaceAll(canFreeze, "\n", "\n   ")
	for src, want := range map[string][]string{
		"text\n```go\nif x {\n\ty()\n}\n```\n- item\n  ```\n  a &lt; b\n  ```\n```\nunfinished": {"if x {\n\ty()\n}", "a &lt; b", "unfinished"},
		"1. Run:\n   ```sh\nmake\n  all\n   ```\n2. Then:\n   ```\n   b\n   ```":                {"make\nall", "b"},
		"1. Run:\n  ```\n  a\n    b\n  ```\ntext":                                               {"a\n  b"},
		"- Run:\n        ```\n        a\n          b\n        ```\n- text":                      {"a\n  b"},
		"- Run:\n\t```\n\ta\n\t\tb\n\t```\n- text":                                              {"a\n\tb"},
		"> - ```\r\n>   a\r\n>   ```\r\n\r\n    b\r\n":                                          {"a", "b"},
		"1. Run:\n   ```py\n" + indented + "\n   ```\n2. ```\n   b":                             {canFreeze, "b"},
	} {
		s := colourless.Stream()
		s.Append(src)
		if got := s.CodeBlocks(); !slices.Equal(got, want) {
			t.Errorf("%.80q gave %.80q", src, got)
		}
	}
}

func TestFreezingChangesNothingOnScreen(t *testing.T) {
	const src = "# Title\ntext\n\n1. one\n  - two\n\n    > three\n    > lines\n    >\n    > ```\n    > a\n    >\n    > b\n    > ```\n  - [ ] four\n\n\n" +
		"   more\n2. five\n\nabove\n| a | b |\n|-|-|\n| 1 | 2 |\n\n---\n-\n  late\n\nBig\n===\nend\n\n"
	want := shown(colourless.markdown(src, 40))
	for shift := range freezeBytes { // so that each line is once the last to be parsed
		word := strings.Repeat("x", shift+1)
		lines := colourless.markdown(word+"\n\n"+src+src, 40)
		expect(t, lines[(shift+40)/40+1:], want+"\n\n"+want)
	}
}

func TestAListThatStartsUnderALineLeavesItAlone(t *testing.T) {
	expect(t, colourless.markdown("Steps:\n-", 20), "Steps:\n-")
}

func TestAListMayBeIndentedByTwoUnderANumber(t *testing.T) {
	expect(t, colourless.markdown("1. a\n  - b", 20), "1. a\n   ◦ b")
}

func TestPlainKeepsIndentationAndBlankLines(t *testing.T) {
	expect(t, coloured.Plain("  **a** \x1b[31mb\x1b[0m\n\nlong line here\n", 10), "  **a** b\n\nlong line\nhere")
}
