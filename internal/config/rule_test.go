package config

import (
	"slices"
	"strings"
	"testing"
)

func allows(t *testing.T, script string, patterns ...string) bool {
	t.Helper()
	commands := ShellCommands(script)
	return commands != nil && !slices.ContainsFunc(commands, func(c ShellCommand) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			r, err := ParseRule("bash:" + pattern)
			if err != nil {
				t.Fatal(pattern, err)
			}
			return r.Covers(c)
		})
	})
}

func TestPlainCommandsPass(t *testing.T) {
	for _, script := range []string{
		"pytest", " pytest  -q \n", `pytest -k "a or b" 'x;y' a\;b`, `"pytest" ""`, `py'te'\st`, "pytest tests/*.py", "pytest -q 2>&1 | tail -5",
		"pytest >/dev/null 2>/dev/null </dev/null", "pytest a && pytest b || pytest c; pytest d", "# why\npytest -q # quietly", "pytest \\\n  -q",
		`pytest -k 'a$(b)' "c\$(d)" "e$"`, "pytest HEAD@{1}", "pytest 测试.py",
	} {
		if !allows(t, script, "pytest *", "tail *") {
			t.Errorf("%q is asked about", script)
		}
	}
}

func TestNothingElseGetsThroughOnARule(t *testing.T) {
	for kind, scripts := range map[string][]string{
		"nothing":      {"", "# pytest", "pytest '", "pytest &&"},
		"another name": {"pytest2", "./pytest", "/tmp/pytest", "pytes?", "pytest*", "~pytest", `"pytest -q"`},
		"chain":        {"pytest; rm x", "pytest && rm x", "pytest || rm x", "pytest\nrm x", "pytest | sh", "pytest |& tee x", "rm x; pytest", "pytest &", "pytest & pytest"},
		"substitution": {"pytest $(rm x)", "pytest `rm x`", `pytest "a$(rm x)"`, "pytest \"`rm x`\"", "pytest <(rm x)", "pytest >(rm x)", "pytest $(pytest)", "pytest ${ rm x; }"},
		"expansion":    {"pytest $X", `pytest "$X"`, "pytest ${X:=1}", "pytest ${X@P}", "pytest $((X=1))", "pytest $[1]", "$X", "pytest$X", "{pytest,x}", "pytest {a,b}", "pytest {1..9}", `$'pytest'`, `pytest $"a"`, "pytest @(a|b)"},
		"redirection":  {"pytest > x", "pytest >> x", "pytest 2> x", "pytest &> x", "pytest >| x", "pytest >& x", "pytest <> x", "pytest < x", "> x", "> x pytest", "pytest | tail > x", "pytest > /dev/null/../x", `pytest >/dev/null"x"`, "pytest {PATH}>/dev/null", "pytest >&1x"},
		"here":         {"pytest <<E\nx\nE", "pytest <<'E'\nx\nE", "pytest <<< x"},
		"variable":     {"X=1 pytest", "PATH=. ; pytest", "export X=1; pytest", "declare -x X=1 && pytest"},
		"compound":     {"pytest() { rm x; }; pytest", "function pytest { rm x; }", "(pytest)", "{ pytest; }", "if pytest; then pytest; fi", "for PATH in .; do pytest; done", "while pytest; do pytest; done", "time pytest", "coproc pytest", "[[ a ]] && pytest", "((1)) && pytest"},
		"wrapper":      {"env pytest", "xargs pytest", "sudo pytest", "sh -c pytest", "command pytest", "exec pytest", "nohup pytest", "eval pytest"},
		"misreading":   {"pytest \\\r\nrm x", "pytest\rrm", "pytest \x00", "pytest # a \\\nrm x", `pytest ""#; rm x`, `pytest 'a'#; rm x`, `pytest \ #; rm x`, "pytest \"$\\\n(rm x)\"", "pytest \\\\\nrm x"},
		"too long":     {"pytest " + strings.Repeat("a ", scriptBytes)},
	} {
		for _, script := range scripts {
			if allows(t, script, "pytest *", "tail *") {
				t.Errorf("%s: %.80q got through", kind, script)
			}
		}
	}
}

func TestWhatAStarStandsFor(t *testing.T) {
	for _, c := range []struct {
		pattern string
		yes, no []string
	}{
		{"PYTHONPATH=src pytest *", []string{"PYTHONPATH=src pytest -q", `PYTHONPATH="src" pytest`}, []string{
			"pytest", "PYTHONPATH=lib pytest", "PYTHONPATH+=src pytest", "PYTHONPATH=src X=1 pytest", "PYTHONPATH=src; pytest",
			"PYTHONPATH=$(rm x) pytest", "'PYTHONPATH=src' pytest", "PYTHONPATH=src pytest --basetemp=src", "PYTHONPATH=src rm x",
		}},
		{"A= B=* ls", []string{"A='' B='*' ls"}, []string{"A= B=x ls"}},
		{"*", nil, []string{"X=1 ls", "X=~ ls", "X=1"}},
		{"git status", []string{"git  'status'"}, []string{"git status -s", "git"}},
		{"git status *", []string{"git status", "git status -s"}, []string{"git statusx", "git stash", "git -c a=b status", "git stat*"}},
		{"git *", []string{"git log -c", "git --no-pager log"}, []string{"git -c alias.x=!sh x", "git --no-pager -c a=b log", "git -C x log"}},
		{"git diff *", []string{"git diff --stat -- src/*.py"}, []string{"git diff --output=x", "git diff --outp x", "git diff *"}},
		{"find *", []string{"find . -name '*.py'"}, []string{"find . -delete", `find . -exec rm {} \;`, `find . -ex"ec" rm {} +`, `find . \-delete`, "find . -de*"}},
		{"rg *", []string{"rg --pretty x"}, []string{"rg --pre sh x", "rg --pre=sh x"}},
		{"sort *", []string{"sort -u x"}, []string{"sort -uo x y"}},
		{"go test *", []string{"go test ./..."}, []string{"go test -exec sh", "go test --toolexec=sh"}},
		{"python -m pytest *", []string{"python -m pytest -q"}, []string{"python -m pytest --basetemp=src", "python -c 1"}},
		{"npm run test:*", []string{"npm run test:unit"}, []string{"npm run test:unit x", "npm run build"}},
		{"cat src/**", []string{"cat src/a/b"}, []string{"cat src/../.env", "cat src/.*/x", "cat src/a b"}},
		{"echo '*'", []string{`echo \*`}, []string{"echo a", "echo *"}},
		{"env *", []string{"env"}, []string{"env rm x"}},
		{"sh -c *", nil, []string{"sh -c ls"}},
		{"timeout 60 *", nil, []string{"timeout 60 rm x"}},
		{"timeout 60 pytest *", []string{"timeout 60 pytest -q"}, []string{"timeout 60 rm"}},
		{"*", []string{"rm x", "ls | wc"}, []string{"ls > x", "sudo ls", "ls | xargs rm", "/bin/sh -c ls", `"export" A=1`, "printf -v PATH ."}},
	} {
		for i, script := range slices.Concat(c.yes, c.no) {
			if got := allows(t, script, c.pattern); got != (i < len(c.yes)) {
				t.Errorf("%q on %q: %v", script, c.pattern, got)
			}
		}
	}
}

func TestTheNarrowestUsefulRuleIsProposed(t *testing.T) {
	for script, want := range map[string]string{
		"pytest -q tests/a.py": "pytest *", "git status -s": "git status *", "git --no-pager log -3": "git --no-pager log *",
		"python -m pytest -q": "python -m pytest *", "python3.12 -m pip list": "python3.12 -m pip list *", "npm run test -- -t x": "npm run test *",
		"npm test": "npm test *", "go test ./...": "go test *", "uv run pytest -x": "uv run pytest *", "npx tsc --noEmit": "npx tsc *",
		"timeout 60 pytest": "timeout 60 pytest *", "python 'my tool.py' 1": "python 'my tool.py' *", ".venv/bin/pytest": ".venv/bin/pytest *",
		"PYTHONPATH=src pytest -q": "PYTHONPATH=src pytest *", "A='b c' make": "A='b c' make", "PATH=. pytest": "", "A=1 rm x": "",
		"make test": "make test", "./build.sh fast": "./build.sh fast", "git branch -a": "git branch -a",
		"rm -rf x": "", "/bin/rm x": "", "sh -c ls": "", "bash x.sh": "", "env ls": "", "xargs ls": "", "sudo ls": "", "sed -i s/a/b/ x": "",
		"python -c 1": "", "python": "", "python -": "", "node -e 1": "", "uv run rm x": "", "uv run python -c 1": "", "npx -c ls": "", "timeout 5 sh": "",
		"git checkout .": "", "git clean -fd": "", "git -c a=b log": "", "git": "", "find . -delete": "", "tool *": "", "tool " + strings.Repeat("x", 80): "",
	} {
		r, ok := RulesForCommand("bash", ShellCommands(script)[0])
		if !ok {
			r.Pattern = ""
		}
		if r.Pattern != want {
			t.Errorf("%q proposes %q, want %q", script, r.Pattern, want)
		}
	}
}

func TestPathsAndWords(t *testing.T) {
	for _, c := range []struct{ text, words, yes, no string }{
		{"write_file:src/**", "edits under `src/`", "src/a/.b", "src2/a"},
		{" write_file : ./src/ ", "edits under `src/`", "src/a", "src/../a"},
		{"write_file:/workspace/src", "edits in `src`", "src/a", "a/src/a"},
		{"edit_file:*.md", "edits in `*.md`", "a.md", "docs/a.md"},
		{"write_file:*", "all edits", "a/b", ""},
		{"reads:*", "all reading", "a/b", ""},
		{RuleForEdit("app/[id]/a.js").String(), "edits under `app/[id]/`", "app/[id]/b.js", "app/i/b.js"},
		{RuleForEdit("**").String(), "edits in `**`", "**", "a"},
	} {
		r, err := ParseRule(c.text)
		if err != nil || r.Words() != c.words || !r.CoversFile(c.yes) || r.CoversFile(c.no) {
			t.Errorf("%q: %v, %q, %v, %v", c.text, err, r.Words(), r.CoversFile(c.yes), r.CoversFile(c.no))
		}
	}
	if (Rule{"search", "src/*"}).CoversFolder("src/deep") {
		t.Error("a rule for a folder's own files covers a search below them")
	}
}

func TestBadRulesSayHowToMendThem(t *testing.T) {
	for text, advice := range map[string]string{
		"bash": "TOOL:PATTERN", "bash:": "TOOL:PATTERN", "bash:a && b": "own rule", "bash:X=$Y a": "plain", "bash:X=1 *": "in full", "bash:a >/dev/null": "redirection", "bash:pytest*": "blank",
		"write_file:../x": "relative", "write_file:/etc/**": "relative", "write_file:[a": "not closed", "python:print": "only pattern",
	} {
		if _, err := ParseRule(text); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
