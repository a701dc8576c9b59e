package render

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/workspace"

	"github.com/alecthomas/chroma/v2/lexers"
)

func texts(rows []row) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = row.Text
	}
	return lines
}

func TestCodeHidesNothing(t *testing.T) {
	src := "if a:\n\tb = 1 # \u202e\x1b[8m\nx;" + strings.Repeat(" ", 200) + "os.remove(f)\nok\rbad\u200b\xff\n"
	expect(t, texts(coloured.codeRows(src, "python", 40)),
		"1 if a:\n2     b = 1 # ‹U+202E›‹ESC›[8m\n3 x;‹200 blanks›os.remove(f)\n4 ok‹CR›bad‹U+200B›‹0xFF›")
}

func TestALongLineWrapsUnderItsNumber(t *testing.T) {
	canFreeze := strings.Repeat("abcdefghij", 60)
	rows := coloured.codeRows("a\n"+canFreeze+"\nb", "python", 32)
	for _, row := range rows[1 : len(rows)-1] {
		if row.Line != 2 {
			t.Errorf("%+v is not of line 2", row)
		}
	}
	if got := strings.ReplaceAll(shown(texts(rows)), "\n↪ ", ""); got != "1 a\n2 "+canFreeze+"\n3 b" {
		t.Error(got)
	}
}

func TestLanguagesAreFoundByNameOrPath(t *testing.T) {
	for _, name := range lexerNames() {
		if lexers.Get(name) == nil {
			t.Errorf("no lexer is called %s", name)
		}
	}
	keyword := coloured.theme.Palette.Shell.Foreground().Paint("import")
	for language, want := range map[string]bool{"python": true, "Py": true, "src/a.b.py": true, "": false, "go.sum": false} {
		if got := coloured.codeRows("import os", language, 40)[0].Text; strings.Contains(got, keyword) != want {
			t.Errorf("%q gave %q", language, got)
		}
	}
}

func TestALexerThatUsedUpItsTimeLosesOnlyTheColour(t *testing.T) {
	left := new(time.Duration(0))
	resetColouringTime(left)
	if got := coloured.colour([]string{"import os"}, "python", left)[0].paint(""); got != "import os" {
		t.Errorf("with no time left: %q", got)
	}
}

const sampleDiff = "@@ -9,2 +9,2 @@ def f\n keep\n-return a - 1\n+return a\u200b + something_long\n@@ -40,0 +41 @@\n+++x\n\\ No newline at end of file\n"

func TestDiffReadsWithoutColour(t *testing.T) {
	expect(t, colourless.diffRows(sampleDiff, "a.py", 26), ` 9   keep
10 − return a - 1
10 + return a‹U+200B› +
 ↪ + something_long
┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄
41 + ++x
No newline at end of file`)
	expect(t, colourless.diffRows(sampleDiff, "a.py", 80)[:3], " 9  9   keep\n10    − return a - 1\n   10 + return a‹U+200B› + something_long")
}

func TestDiffIsTintedAndHighlighted(t *testing.T) {
	p, removed := coloured.theme.Palette, coloured.diffRows(sampleDiff, "a.py", 40)[1]
	for _, ink := range []string{string(p.RemovedLine.Background()), string(p.RemovedWord.Background()), string(p.Shell.Foreground())} {
		if !strings.Contains(removed, ink) {
			t.Errorf("%q lacks %s", removed, ink)
		}
	}
}

func TestAHunkIsColouredAsInItsFile(t *testing.T) {
	for _, c := range []struct{ language, file string }{
		{"a.py", "def mean(xs):\n    \"\"\"\n    Gives the usual mean.\n    \"\"\"\n    total = sum(xs)\n    return total / len(xs)\n\ndef f():\n    '''More plain words\n    stand here.'''\n    pass"},
		{"a.go", "var s = `first line\nsecond plain line\n`\n\nfunc f() int { return 1 }"},
		{"a.c", "/* first line\n * second plain line\n */\nint f(void) { return 1; }"},
	} {
		lines := strings.Split(c.file, "\n")
		want := coloured.colour(lines, c.language, new(colouringTime))
		for from := range lines {
			diff := fmt.Sprintf("@@ -%d +%d @@\n %s\n+\n", from+1, from+1, strings.Join(lines[from:], "\n "))
			l := coloured.BriefDiff(workspace.ParseHunks(diff), c.language)
			l.Lines(80, 0, l.Len(80))
			for i, line := range want[from:] {
				// Whether the blanks before a docstring are part of it does not show.
				got, want := l.lines[i+1].spans.merged(), line.merged()
				if len(want) > 0 && got[len(got)-1].ink != want[len(want)-1].ink {
					t.Errorf("%s from line %d: %q, want %q", c.language, from+1, got, want)
				}
			}
		}
	}
}
