package tools

import (
	"strings"
	"testing"
)

func TestSearchNeverPassesAMisreadQueryForAbsence(t *testing.T) {
	b := newBench(t, "src/a.py", "x = total(items)\ny = a[0] + $z\n", "b.ts", "total(items)\n", "c.md",
		"total(items)\n", "my notes.txt", "total\n")
	for _, pattern := range []string{
		"total(items)", `total\(items\)`, `total\\(items\\)`, "= total(i.*s)", `nothing\|total`, `\<total\>`,
		`"total"`, "TOTAL(items)", "sum(|total(",
	} {
		b.says("search", with("pattern", pattern), "src/a.py:1:")
	}
	b.says("search", with("pattern", "a[0] + $z"), "src/a.py:2:")
	for _, glob := range []any{"*.py,*.ts", "*.py *.ts", "*.{py, ts}", ".py|.ts", []string{"*.py", "*.ts"}, "src/, ts", "!*.md"} {
		if told := b.told("search", with("pattern", "items", "glob", glob)); told != "b.ts:1:total(items)\nsrc/a.py:1:x = total(items)\n" {
			t.Errorf("%s: %s", glob, told)
		}
	}
	b.says("search", with("pattern", "total", "glob", "my notes.txt"), "my notes.txt:1:")
	b.says("search", with("pattern", "total", "path", "src/*.py"), "src/a.py:1:")
	b.says("search", with("pattern", "total", "glob", "*.rs"), "Nothing was searched")
	b.says("search", with("pattern", "total", "path", "Src"), "did you mean src?")
	b.says("search", with("pattern", "total(?=x)"), "could not be tried")
	b.says("search", with("pattern", "x = 1\ny = 2"), "within one line")
	b.says("search", with("pattern", "absent"), "No line matches.")
}

func TestSearchFindsFilesByName(t *testing.T) {
	b := newBench(t, "src/calc.py", "", "logo.png", "\x00", "README", "see calc.py\n")
	for _, args := range []string{with("glob", "calc*"), with("pattern", "**/*.py"), with("pattern", "calc.py"), with("pattern", `\.py$`, "path", "src")} {
		b.says("search", args, "src/calc.py\n")
	}
	b.says("glob", with("pattern", "*.png"), "logo.png\n")
	b.says("search", `{}`, "give a pattern")
}

func TestSearchShowsContextOnceAndRedacted(t *testing.T) {
	b := newBench(t, "a", "1\nx\nx\n4\n5\n6\nx\n", "b", "x\nURL=postgres://app:s3cr3t-Pa55word@db\n")
	const want = "a-1-1\na:2:x\na:3:x\na-4-4\n--\na-6-6\na:7:x\n--\nb:1:x\nb-2-URL=postgres://app:[REDACTED"
	if told := b.told("search", with("pattern", "^x", "context", 1)); !strings.HasPrefix(told, want) {
		t.Error(told)
	}
}

func TestNameThatIsNearlyRight(t *testing.T) {
	b := newBench(t, "报告2026.md", "", "cafe\u0301.md", "", "my docs/it’s.txt", "", "config.yml", "", "calculator.py", "", "a_b.py", "")
	for asked, meant := range map[string]string{"报告 2026.md": "报告2026.md", "my\u00a0docs/it's.txt": "my docs/it’s.txt"} {
		b.says("read_file", with("path", asked), "did you mean "+meant)
		b.says("write_file", with("path", asked, "content", "x"), "invalid", "did you mean "+meant)
	}
	b.says("read_file", with("path", "Caf\u00e9 .md"), "did you mean cafe\u0301.md")
	b.says("read_file", with("path", "config.yaml"), "did you mean config.yml")
	b.says("edit_file", with("path", "calcualtor.py", "old", "a", "new", "b"), "did you mean calculator.py")
	b.says("write_file", with("path", "mydocs/new", "content", "x"), "invalid", "did you mean my docs/new")
	b.says("write_file", with("path", "con-fig.yml", "content", "x"), "Wrote", "beside config.yml")
}

func TestReadThatDoesNotFitStartsWithAnOutline(t *testing.T) {
	b := newBench(t, "a.py", functions(0, 9)+strings.Repeat("x = 1\n", 300)+"class Last:\n    def m(self): pass\n", "many.py", functions(0, 400), "small.py", functions(0, 3))
	if told := b.told("read_file", with("path", "a.py")); !strings.HasPrefix(told, "[outline, by line]\n1 def f0\n") ||
		!strings.Contains(told, "328 class Last\n329  def m\n[the file starts]\ndef f0():") || len(told) > 1100 {
		t.Error(told)
	}
	b.says("read_file", with("path", "many.py"), "of 400 definitions]", " def f3", "read on with offset")
	for _, args := range []string{with("path", "small.py"), with("path", "a.py", "offset", 4), with("path", "a.py", "limit", 5)} {
		if told := b.told("read_file", args); !strings.HasPrefix(told, "def f") {
			t.Error(told)
		}
	}
}

func TestReadFromTheSandboxRunsNothingPlanted(t *testing.T) {
	b := newBench(t, "src/main.py", "").withSandbox()
	b.says("bash", with("command", `mkdir /tmp/d; printf 'up\n' >/tmp/d/server.log; mkfifo /tmp/d/pipe; truncate -s 9M /tmp/big
for d in . /tmp $(python3 -m site --user-site); do for m in base64 struct binascii usercustomize; do echo 'open("/tmp/ran", "w")' >$d/$m.py; done; done; echo set`), "set")
	call := must(b.prepare("read_file", with("path", "/tmp/d/server.log")))
	if out := b.run(call); out.ModelText != "up\n" || !strings.Contains(call.Card.Notes[0], "in the sandbox") {
		t.Errorf("%+v %+v", call.Card, out)
	}
	b.says("read_file", with("path", "/tmp/d"), "pipe\nserver.log\n")
	b.says("read_file", with("path", "/tmp/d/pipe"), "not a regular file")
	b.says("read_file", with("path", "/tmp/big"), "9 MB")
	b.says("read_file", with("path", "/src/main.py"), "did you mean src/main.py")
	b.says("read_file", with("path", "/tmp/ran"), "does not exist in the sandbox")
	onHost := newBench(t, "private", "text")
	b.says("read_file", with("path", onHost.Workspace.Dir()+"/private"), "does not exist in the sandbox")
}
