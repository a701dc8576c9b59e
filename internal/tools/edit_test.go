package tools

import (
	"bytes"
	"errors"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestReplace(t *testing.T) {
	for _, c := range []struct{ name, file, old, new, want string }{
		{"part of a line", "x = a + b\n", "a + b", "a - b", "x = a - b\n"},
		{"an empty file", "", "", "x\n", "x\n"},
		{"CRLF", "a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc\r\n"},
		{"CRLF from the model", "a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"},
		{"CR", "a\rb\r", "a\nb", "x\ny", "x\ry\r"},
		{"mixed endings", "a\nb\r\nc\nd\r\ne\n", "b\nc\nd", "B\nnew\nc\nD", "a\nB\r\nnew\nc\nD\r\ne\n"},
		{"a CR that is content", "a\rb\nc\n", "c", "d", "a\rb\nd\n"},
		{"BOM", "\ufeffa\n", "a", "b", "\ufeffb\n"},
		{"BOM quoted", "\ufeffa\n", "\ufeffa", "\ufeffb", "\ufeffb\n"},
		{
			"UTF-16LE", "\xff\xfea\x00\r\x00\n\x00", "a", "é\n😀",
			"\xff\xfe\xe9\x00\r\x00\n\x00\x3d\xd8\x00\xde\r\x00\n\x00",
		},
		{"UTF-16BE", "\xfe\xff\x00a", "a", "b", "\xfe\xff\x00b"},
		{"CP1251", "a = 1 # \xe4\xe0\r\n", "a = 1", "a = 2\nb = 3", "a = 2\r\nb = 3 # \xe4\xe0\r\n"},
		{"a stray byte in UTF-8", "é \xff a\n", "a", "u", "é \xff u\n"},
		{"no final newline", "a\nb", "b\n", "c\n", "a\nc"},
		{"final newline", "a\nb\n", "b\n", "c", "a\nc\n"},
		{"final newline added on purpose", "a\nb", "b", "b\n", "a\nb\n"},
		{"trailing blanks", "a  \nb\t\nc\n", "a\nb\n", "a\nx\n", "a  \nx\nc\n"},
		{
			"too little indentation", "class A:\n    def f():\n\n        a\n", "def f():\n\n    a",
			"def f():\n\n    b\n    c", "class A:\n    def f():\n\n        b\n        c\n",
		},
		{"too little on one line", "if a:\n        b\n", "    b", "    b\n    c", "if a:\n        b\n        c\n"},
		{"too much indentation", "if a:\n  b\n", "    if a:\n      b", "    if a:\n      c", "if a:\n  c\n"},
		{
			"spaces for tabs", "f {\n\tif a {\n\t\tb\n\t}\n}\n", "  if a {\n    b", "  if a {\n    c",
			"f {\n\tif a {\n\t\tc\n\t}\n}\n",
		},
		{
			"spaces for tabs, and a deeper line", "f {\n\ta\n}\n", "    a", "    if b {\n        a\n    }",
			"f {\n\tif b {\n\t\ta\n\t}\n}\n",
		},
		{
			"too few spaces for the tabs", "\tf {\n\t\ta\n", "    a", "    if b:\n        a",
			"\tf {\n\t\tif b:\n\t\t\ta\n",
		},
		{"spaces for tabs, and a shallower line", "\t\ta\n", "        a", "        a\n    b", "\t\ta\n\tb\n"},
		{
			"spaces for tabs, from the margin", "\tf {\n\t\ta\n", "f {\n  a", "f {\n  g {\n    a",
			"\tf {\n\t\tg {\n\t\t\ta\n",
		},
		{
			"spaces only in new", "f {\n\ta\n}\n", "f {", "f {\n    if b {\n        c\n    }",
			"f {\n\tif b {\n\t\tc\n\t}\n\ta\n}\n",
		},
		{"spaces after part of a line", "\t\ta()\n", "a()", "a()\n        b()", "\t\ta()\n\t\tb()\n"},
		{"spaces in a string", "\ta = 1\n", "1", "`\n  b\n`", "\ta = `\n  b\n`\n"},
		{"tabs changed on purpose", "\ta\n", "\ta", "    a", "    a\n"},
		{"tabs for spaces, and a deeper line", "f:\n  a\n", "\ta", "\tif b:\n\t\ta", "f:\n  if b:\n    a\n"},
		{"tabs for spaces", "  a\n    b\n", "\ta\n\t\tb", "\ta\n\t\tc", "  a\n    c\n"},
		{"blank lines around", "a\nb\nc\n", "\n\nb \n\n", "\n\nx\n\n", "a\nx\nc\n"},
		{"whole lines deleted", "a\n  b\n  c\nd\n", "b\nc\n", "", "a\nd\n"},
		{"exact beats tolerant", "a \nb\na\nb\n", "a\nb", "x", "a \nb\nx\n"},
	} {
		if got, _, err := ReplaceText([]byte(c.file), c.old, c.new, false); err != nil || string(got) != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestRefusalsTellTheNextMove(t *testing.T) {
	const source = "import os\n\n\ndef mean(values):\n    total = sum(values)\n    return total / (len(values) - " +
		"1)\n\n\nprint(1)\n"
	for _, c := range []struct{ file, old, new, want string }{
		{"a\n", "", "x", "write_file"},
		{"a\x00", "a", "b", "binary"},
		{"a\nb\na\n", "a", "x", "2 places (lines 1, 3)"},
		{"aaa", "aa", "x", "2 places"},
		{" a\n b\n  a\n  b\n", "a\nb", "x", "2 places"},
		{"if a:\n    b\nc\n", "if a:\n    b\n    c", "x", "not found"},
		{"caf\xe9\n", "caf", "茶", "only ASCII"},
		{"caf\xe9\n", "caf\ufffd", "tea", "only ASCII"},
		{"\x83A\n", "A", "B", "inside one of its characters"},
		{"\xff\xfea\x00\x00\xd8", "a", "b", "damaged UTF-16"},
		{
			source, "total = sum(xs)\nreturn total / (len(xs) - 1)", "x",
			"lines are 4 to 7:\ndef mean(values):\n    total = sum(values)\n",
		},
		{source, "total = add(values)", "total = sum(values)", "made already"},
		{source, "zzzz", "x", "read the file again"},
	} {
		if _, _, err := ReplaceText([]byte(c.file), c.old, c.new, false); err == nil ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("%q in %q: got %v, want %q", c.old, c.file, err, c.want)
		}
	}
}

func TestEditThatComesToTheSameSaysSo(t *testing.T) {
	for _, c := range [][2]string{{"a", "a"}, {"a\r\nb", "a\nb"}, {"a  \nb", "a\nb"}} {
		if _, _, err := ReplaceText([]byte("a\r\nb\r\n"), c[0], c[1], false); !errors.Is(err, ErrNoChange) {
			t.Errorf("%q: %v", c, err)
		}
	}
}

func TestRewriteKeepsTheFilesForm(t *testing.T) {
	for _, c := range [][3]string{
		{"", "a\r\nb\n", "a\r\nb\n"},
		{"\ufeffa\r\n", "b\nc\n", "\ufeffb\r\nc\r\n"},
		{"a\r\nb\nc\r\n", "a\nb\nx\n", "a\r\nb\nx\r\n"},
		{"\x00\r\n", "a\n", "a\n"},
	} {
		if got := RewriteText([]byte(c[0]), c[1]); string(got) != c[2] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

// An edit of one character touches nothing else, whatever the file, and no edit panics.
func FuzzReplace(f *testing.F) {
	f.Add([]byte("a\r\nX\nb\r\n"), " a\nX ", "\tb")
	f.Add([]byte("\xe9\x81X\r"), "\n", "")
	f.Fuzz(func(t *testing.T, file []byte, old, new string) {
		_, _, _ = ReplaceText(file, old, new, false)
		RewriteText(file, new)
		if text, ok := DecodeForEdit(file); ok && utf8.ValidString(text) && !strings.Contains(text, "\ufffd") &&
			strings.Count(text, "X") == 1 && bytes.Count(file, []byte("X")) == 1 {
			got, _, err := ReplaceText(file, "X", "Y", false)
			if want := bytes.Replace(file, []byte("X"), []byte("Y"), 1); err != nil || !bytes.Equal(got, want) {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		}
	})
}

func TestReplaceAll(t *testing.T) {
	for _, c := range []struct {
		file, old, new, want string
		places               int
	}{
		{"a(a)\r\na\r\n", "a", "aa", "aa(aa)\r\naa\r\n", 3},
		{"aaa", "aa", "b", "ba", 1},
		{" a\n b\n  a\n  b\n", "a\nb", "x\ny", " x\n y\n  x\n  y\n", 2},
		{"  a\n    a\n", "  a", "  a\n  b", "  a\n  b\n    a\n    b\n", 2},
	} {
		if got, places, err := ReplaceText([]byte(c.file), c.old, c.new, true); err != nil || string(got) != c.want ||
			places != c.places {
			t.Errorf("%q: got %q, %d, %v", c.file, got, places, err)
		}
	}
}

func TestAmbiguousEditOfALargeFileTakesLittleMemory(t *testing.T) {
	file := bytes.Repeat([]byte("a\n"), 3_500_000)
	for _, old := range []string{"a", "  a"} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := ReplaceText(file, old, "b", false)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil ||
			!strings.Contains(err.Error(), "over 1000 places") || used > 4*uint64(len(file)) {
			t.Errorf("%q: %d bytes, %v", old, used, err)
		}
	}
}
