package tools

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// with builds a call's arguments from names and values.
func with(pairs ...any) string {
	args := arguments{}
	for i := 0; i < len(pairs); i += 2 {
		args[pairs[i].(string)] = pairs[i+1]
	}
	return string(marshal(args))
}

func functions(from, to int) (text string) {
	for i := from; i < to; i++ {
		text += fmt.Sprintf("def f%d():\n    return %d\n\n", i, i)
	}
	return text
}

func (b bench) put(name, text string) {
	if err := b.Workspace.WriteFile(name, []byte(text)); err != nil {
		b.t.Fatal(err)
	}
}

func (b bench) holds(name, want string) {
	b.t.Helper()
	if got := b.file(name); got != want {
		b.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func TestElidedWriteIsSentBack(t *testing.T) {
	b := newBench(t, "a", functions(0, 40))
	b.MarkRead("a")
	for _, mark := range []string{
		"# ... rest of the file unchanged ...", "// ... existing code ...", "    # (other methods remain the same)",
		"...", "/* … */",
		"<!-- rest of the document -->", "# Remaining functions omitted for brevity", "[rest of file unchanged]",
		"# 其余代码不变", "# rest of the code",
	} {
		b.says("write_file", with("path", "a", "content", functions(0, 1)+mark+"\n"), "invalid",
			"78 lines would be deleted")
		b.says("edit_file", with("path", "a", "old", functions(1, 30), "new", mark+"\n"), "invalid", "would be deleted")
	}
	if _, err := b.PrepareRewrite(t.Context(), "id", "a", "# ... rest unchanged\n"); err == nil {
		t.Error("a rewrite may be elided")
	}
	for _, content := range []string{
		functions(0, 1), functions(0, 1) + "# the rest of the line is ignored\n# Other functions\n",
		functions(0, 39) + "def f39():\n    ...\n", functions(0, 40) + "# ... rest unchanged\n",
	} {
		if _, err := b.prepare("write_file", with("path", "a", "content", content)); err != nil {
			t.Error(err)
		}
	}
}

func TestWriteDropsNoLineUnseen(t *testing.T) {
	b := newBench(t, "long.txt", functions(0, 80), "same", strings.Repeat("0123456789\n", 500), "short", "a\nb\n")
	b.says("write_file", with("path", "long.txt", "content", "x\n"), "invalid", "you have not read it", "160 lines")
	for _, name := range []string{"long.txt", "same"} {
		first := b.told("read_file", with("path", name))
		b.says("write_file", with("path", name, "content", first), "invalid", "read_file's mark")
		b.told("read_file", with("path", name))
		b.says("write_file", with("path", name, "content", first[:strings.LastIndexByte(first, '[')]), "invalid",
			"only part of it")
	}
	b.told("read_file", with("path", "long.txt", "offset", 90))
	b.told("read_file", with("path", "long.txt", "offset", 180))
	b.says("write_file", with("path", "long.txt", "content", "x\n"), "Wrote")

	b.says("edit_file", with("path", "long.txt", "old", "x", "new", "y"), "Wrote")
	if told := b.told("write_file", with("path", "long.txt", "content", "z\nw\n")); told != "Wrote long.txt." {
		t.Error(told)
	}
	b.put("long.txt", "z\nw\nmine\n")
	b.says("write_file", with("path", "long.txt", "content", "Z\nw\n"), "invalid", "changed since you read it",
		"line 3:\nmine")
	if call := must(b.PrepareRewrite(t.Context(), "id", "long.txt", "Z\n")); call.Card.Tool != "write_file" ||
		call.Card.Notes != nil {
		t.Errorf("%+v", call.Card)
	}
	call := must(b.prepare("write_file", with("path", "long.txt", "content", "Z\nw\nmine\n")))
	if _, err := b.Edit(t.Context(), call, "the user's own\n"); err != nil {
		t.Error(err)
	}
	b.put("long.txt", "z\n")
	b.says("write_file", with("path", "long.txt", "content", "Z\nw\n"), "Wrote", "has changed since it was read")

	b.MarkRead("/workspace/short")
	b.Forget()
	call = must(b.prepare("write_file", with("path", "short", "content", "c\n")))
	const note = "short was not read first: this write drops 2 lines of it"
	if out := b.run(call); call.Card.Notes[0] != note || !strings.Contains(out.ModelText, note) {
		t.Errorf("%+v %+v", call.Card, out)
	}
	b.holds("short", "c\n")
}

func TestAFileThatCodePrintedCountsAsRead(t *testing.T) {
	b := newBench(t, "a", functions(0, 30)).withSandbox()
	b.told("bash", with("command", "cat a"))
	b.says("write_file", with("path", "a", "content", "x\n"), "Wrote")
}

func TestEscapedLineBreaks(t *testing.T) {
	b := newBench(t).withSandbox()
	for code, want := range map[string]string{
		`# add\nx = 40\nprint(x + 2)`:             "42\n",
		`# it's\nif 1:\n\tprint(len('a\nb'))\n`:   "3\n",
		`x = \"a\\nb\"\nprint(len(x))`:            "3\n",
		`print(len("a\nb"))  # \n is a character`: "3\n",
	} {
		if told := b.told("python", with("code", code)); told != want {
			t.Errorf("%s: %q", code, told)
		}
	}
	b.says("bash", with("command", `# greet\nprintf 'a\nb'`), "a\nb")
	b.says("bash", with("command", `echo a\necho b`), "send real ones")
	b.says("write_file", with("path", "a.py", "content", `a = 1\nb = "\n"\n`), "Wrote")
	b.says("edit_file", with("path", "a.py", "old", `a = 1\nb`, "new", `a = 2\nc`), "Wrote")
	b.holds("a.py", "a = 2\nc = \"\\n\"\n")
	b.says("write_file", with("path", "a.txt", "content", `C:\new`), "send real ones")
	b.holds("a.txt", `C:\new`)
}

func TestEditAll(t *testing.T) {
	b := newBench(t, "a", "x = x\nx\n")
	b.says("edit_file", with("path", "a", "old", "x", "new", "y"), "3 places", "or set all")
	b.says("edit_file", with("path", "a", "old", "x", "new", "y", "replace_all", "true"), "replaces 3 places")
	b.holds("a", "y = y\ny\n")
}

func TestFileThatIsNotUTF8(t *testing.T) {
	for _, word := range []string{"\xcf\xf0\xe8\xe2\xe5\xf2", "\x83e\x83X\x83g"} {
		b := newBench(t, "a", "x = 1\n# "+word+"\n")
		out := b.run(must(b.prepare("read_file", with("path", "a"))))
		if !strings.Contains(out.Notes[0], "not UTF-8 (first on line 2)") ||
			!strings.Contains(must(b.Text("a")), out.Notes[0]) {
			t.Errorf("%+v", out)
		}
		b.says("write_file", with("path", "a", "content", strings.Replace(out.ModelText, "1", "2", 1)), "invalid",
			"not UTF-8")
		b.says("edit_file", with("path", "a", "old", "x = 1", "new", "x = 2"), "Wrote", "not UTF-8")
		b.holds("a", "x = 2\n# "+word+"\n")
	}
}

func TestNotebookIsReadAndEditedAsCells(t *testing.T) {
	file := `{
 "cells": [
  {"cell_type": "markdown", "source": "# x"},
  {
   "cell_type": "code",
   "outputs": [{"data": {"image/png": "` + strings.Repeat("iVBOR", 5000) + `", "text/plain": ["<Figure>"]}}, {"ename": "E", "evalue": "bad"}],
   "source": [
    "x = \"a\"\n",
    "plot(x)"
   ]
  }
 ],
 "nbformat": 4
}
`
	b := newBench(t, "n.ipynb", file)
	const cells = "# %% cell 1 (markdown)\n# x\n# %% cell 2 (code)\nx = \"a\"\nplot(x)\n# out: <Figure>\n# out: " +
		"[image/png]\n# out: E: bad\n"
	if told := b.told("read_file", with("path", "n.ipynb")); told != cells {
		t.Error(told)
	}
	b.says("search", with("pattern", "plot|iVBOR"), "n.ipynb:5:plot(x)\n")
	b.says("edit_file", with("path", "n.ipynb", "old", "# x", "new", "# x"), "nothing changed")
	b.says("edit_file", with("path", "n.ipynb", "old", "x =", "new", "y =", "all", true), "1 place")
	b.says("edit_file", with("path", "n.ipynb", "old", "x", "new", "y"), "cells [1 2]")
	b.says("edit_file", with("path", "n.ipynb", "old", "plot(z)", "new", "y"), "not found", "plot(x)")
	b.says("edit_file", with("path", "n.ipynb", "old", `"nbformat": 4`, "new", `"nbformat":`),
		"would not be a notebook")
	b.says("write_file", with("path", "n.ipynb", "content", cells), "would not be a notebook")
	b.says("edit_file", with("path", "n.ipynb", "old", "y = \"a\"\nplot", "new", "x = \"<\"\ny = 1\nplot"), "Wrote")
	b.holds("n.ipynb", strings.Replace(file, `\"a\"\n",`, `\"<\"\n",`+"\n"+`    "y = 1\n",`, 1))
}

func TestJavaScriptAndTOMLErrorsComeWithTheResult(t *testing.T) {
	b := newBench(t)
	for name, text := range map[string]string{
		"a.js": "let a = 1\nfunction f( {)\n", "a.mjs": "import a from 'a'\nf(a b)\n", "a.toml": "a = 1\nb = ?\n",
	} {
		b.says("write_file", with("path", name, "content", text), "syntax error: line 2")
	}
	for i, text := range []string{
		"#!/usr/bin/env node\nclass A { #a = 1n; static { b ??= c?.d } }\nawait f(/[/]/v, `${a}`)\n",
		"const a = () => <b>it's</b>\n",
		"import a from './a.json' with { type: 'json' }\n", "if (a) return\nmodule.exports = { await: 1 }\n",
	} {
		if told := b.told("write_file", with("path", fmt.Sprint("ok", i, ".js"), "content",
			text)); strings.Contains(told, "error") {
			t.Error(told)
		}
	}
}

func TestSyntaxErrorAmongManyPasswordsCostsInProportion(t *testing.T) {
	cost := func(passwords int) uint64 {
		var text strings.Builder
		for i := range passwords {
			fmt.Fprintf(&text, "var password%d = \"postgres://app:s3cr3t-%d@db\"\n", i, i)
		}
		b := newBench(t, "a.go", "package a\n"+text.String())
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		b.says("edit_file", with("path", "a.go", "old", "package a", "new", "package"), "syntax error")
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := cost(500), cost(5000); many > 15*few {
		t.Errorf("%d bytes, then %d", few, many)
	}
}
