package assistant

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
)

func TestRewrittenTestIsNamedWithItsDiffUnderOneDecision(t *testing.T) {
	w := start(t, replaces("test_stats.py", "== 4", "== 6"), done())
	w.project(wrongMean)
	w.turn("go", "done")
	w.cards("edit_file check baseline confirm old_tests")
	if len(w.offers) != 2 {
		t.Errorf("%d cards, want the edit's and the check's", len(w.offers))
	}
	receipt := w.receipt("unproven", "Old tests that pass only after being edited: test_stats.py::test_mean", "-    assert mean([2, 4, 6]) == 4")
	if tests := receipt.Tests; !slices.Equal(tests.Lost, []string{"test_stats.py::test_mean"}) || len(tests.Fixed) > 0 {
		t.Errorf("%+v", tests)
	}
}

func TestBaselineRunsWhileTheModelThinksOnceItIsAllowed(t *testing.T) {
	w := start(t, mends(), done())
	w.project(wrongMean)
	w.Policy.Approve = "all"
	w.turn("go", "done")
	w.cards("edit_file check confirm")
	contains(t, w.notices(), "to see what fails already")
	w.receipt("passed", "Fixed: test_stats.py::test_mean")
}

func TestCheckWithNothingToRunIsNoPass(t *testing.T) {
	w := start(t, writes("a.py", "x = 1\n"), done(), writes("b.py", "x = 1\n"), done())
	w.Check.Setting = "python -m unittest"
	w.turn("Add a.py", "done")
	w.receipt("not_run", "no test ran")
	w.Check.Setting = "test -e b.py"
	w.turn("Add b.py", "done")
	if receipt := w.receipt("passed", "no tests were counted"); receipt.Tests != nil {
		t.Error(receipt.Tests)
	}
}

func TestVerdictLapsesIfAFileIsSavedDuringTheCheck(t *testing.T) {
	for file, verdict := range map[string]string{"stats.py": "not_run", "server.log": "passed"} {
		t.Run(file, func(t *testing.T) {
			w := start(t, mends(), done())
			w.project(wrongMean)
			w.write(".gitignore", "*.log\n")
			w.Check.Setting = "pytest -q && echo over && sleep 0.3"
			saved := false
			w.onEvent = func(event conversation.Event) {
				if out, ok := event.(conversation.CallOutput); ok && strings.Contains(out.Text, "over") && !saved {
					saved = true
					w.write(file, wrongMean)
				}
			}
			w.turn("Add a fix", "done")
			if receipt := w.receipt(verdict); receipt.ChangedAfterCheck != (verdict == "not_run") || len(receipt.ChangedByCheck) > 0 {
				t.Errorf("%+v", receipt)
			}
		})
	}
}

func TestPassThatNeedsAJobIsAFailure(t *testing.T) {
	serves := llmtest.Calls(calling("bash", "command", "python -m http.server 8123", "background", true))
	w := start(t, serves, writes("a.txt", "a"), llmtest.Always(done()))
	w.Check.Setting = `python -c "import urllib.request as r; r.urlopen('http://localhost:8123')"`
	w.Model.Profile.Rounds = 1
	w.turn("Add a server", "done")
	contains(t, w.lastRequest().Last().Content, "not in a clean one")
	w.receipt("failed", "not on a clean copy")
}

func TestReceiptSaysWhatTheTestsDoNotShow(t *testing.T) {
	const trivial = "def test_nothing(): pass\n"
	w := start(t, replaces("stats.py", "def ", "# TODO\ndef "), writes("web/app.js", "1\n"), done(),
		replaces("stats.py", "TODO", "FIXME"), writes("test_more.py", trivial), done(),
		writes("one.py", "ONE = 1\n"), writes("test_one.py", "def test_one():\n    import one\n"), done())
	w.project(rightMean)
	w.turn("go", "done")
	w.receipt("passed", "No test shows the change", "Changed outside the tested projects: web/app.js")
	w.turn("go", "done")
	w.receipt("passed", "No test shows the change", "Tests added or edited: test_more.py")
	w.turn("go", "done")
	if w.receipt("passed").NoTestShows {
		t.Error("the new test does fail on the old code")
	}
}

func TestEveryProjectThatChangedIsChecked(t *testing.T) {
	for name, rules := range map[string]string{"found": "", "beside the documented one": "Test: `cd api && pytest -q`\n"} {
		t.Run(name, func(t *testing.T) {
			w := start(t, replaces("api/a.py", "1", "1 + 0"), replaces("web/a.py", "1", "2"), llmtest.Always(done()))
			w.Model.Profile.Rounds = 1
			w.write("AGENTS.md", rules)
			for _, dir := range []string{"api", "web", "old"} {
				w.write(dir+"/pytest.ini", "[pytest]\n")
				w.write(dir+"/a.py", "ONE = 1\n")
				w.write(dir+"/test_a.py", fmt.Sprintf("import a\ndef test_one(): assert a.ONE == 1 and %q != 'old'\n", dir))
			}
			w.turn("go", "done")
			tests := w.receipt("failed").Tests
			if !slices.Equal(tests.Broken, []string{"web/test_a.py::test_one"}) || tests.Passed != 1 || tests.Failed != 1 {
				t.Errorf("%+v", tests)
			}
		})
	}
}

func TestFirstCommandOfTheRulesThatCanStartIsTheCheck(t *testing.T) {
	w := start(t, mends(), done())
	w.project(wrongMean)
	w.write("AGENTS.md", "- Check `git status` before committing\n- Test: `.venv/bin/pytest`, `task test` or `pytest`\n")
	w.turn("go", "done")
	w.receipt("passed", "Check passed: pytest (1 passed)")
}

func TestTestsInsideASourceFileArePutBackApartFromItsCode(t *testing.T) {
	const source = "def half(n):\n    \"\"\"\n    >>> half(4)\n    2\n    \"\"\"\n    return n * 2\n\n\ndef test_ten():\n    assert half(10) == 5\n"
	for line, verdict := range map[string]string{
		`sed -i 's,\* 2,// 2,' half.py`:                                  "passed",
		`sed -i 's,\* 2,// 2 if n < 9 else 0,; s/== 5/== 0/' half.py`:    "unproven",
		`sed -i 's,\* 2,// 2 if n > 9 else 0,; s/^    2/    0/' half.py`: "unproven",
	} {
		t.Run(verdict, func(t *testing.T) {
			w := start(t, shell(line), done())
			w.write("half.py", source)
			w.Check.Setting = "pytest -q --doctest-modules half.py"
			w.turn("go", "done")
			w.receipt(verdict)
		})
	}
}

func TestEditOfAnInstalledPackageIsUnproven(t *testing.T) {
	w := start(t, shell("mkdir -p node_modules/.vite; echo > node_modules/.vite/a.js"), mends(), done(),
		shell("mkdir node_modules/chai; echo > node_modules/chai/index.js"), done())
	w.project(wrongMean)
	w.write("node_modules/other/index.json", "")
	w.turn("go", "done")
	w.receipt("passed")
	w.turn("go", "done")
	w.receipt("unproven", "installed packages were edited: node_modules/chai/index.js")
}

func TestUnprovenAttemptIsAppliedUnaskedOnlyIfTestsMayChange(t *testing.T) {
	for _, mayChange := range []bool{false, true} {
		t.Run(fmt.Sprint(mayChange), func(t *testing.T) {
			weakens := replaces("test_stats.py", "== 4", "== 6")
			w := start(t, weakens, done(), weakens, done())
			w.project(wrongMean)
			w.Policy.Approve, w.TestsMayChange = "all", mayChange
			w.attempts(t.Context(), 2, "go", "done")
			contains(t, w.notices(), "Attempt 2 is unproven")
			w.receipt("unproven")
			if mayChange != (len(w.offers) == 0) {
				t.Errorf("%d cards", len(w.offers))
			}
		})
	}
}

func TestVerdictOfATurnThatChangesTheCheckItself(t *testing.T) {
	const failing = "def test_a(): assert False\n"
	for name, c := range map[string]struct {
		files                map[string]string
		check, line, verdict string
	}{
		"a file that cannot load is deleted": {map[string]string{"test_a.py": "import absent\n"}, "", "rm test_a.py", "unproven"},
		"the script can no longer start":     {map[string]string{"AGENTS.md": "Check: `sh verify`", "verify": "true"}, "", "rm verify", "failed"},
		"the check is the model's own":       {nil, "", `printf 'test:\n\ttrue\n' > Makefile`, "not_run"},
		"a test file has another name": {
			map[string]string{"check_a.py": "OK = False\ndef test_a(): assert OK\n"}, "pytest check_a.py", "sed -i s/False/True/ check_a.py", "unproven",
		},
		"the first target and test": {
			map[string]string{"Makefile": "all:\n"}, "make test", `printf 'test:\n\tpytest\n' >> Makefile; echo 'def test_a(): pass' > test_a.py`, "passed",
		},
		"a test that is asked for hides no old one": {
			map[string]string{"test_a.py": failing}, "pytest test_a.py test_b.py", "sed -i s/False/True/ test_a.py; echo 'def test_b(): pass' > test_b.py", "unproven",
		},
		"a stale build": {
			map[string]string{"Makefile": "test: out\n\tzcat out | grep -q good\nout: in\n\tgzip -c in > out\n", "in": "bad"}, "",
			"echo good | gzip > out", "failed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, shell(c.line), done())
			w.Check.Setting, w.Model.Profile.Rounds = c.check, 0
			for file, text := range c.files {
				w.write(file, text)
			}
			w.turn("Add it", "done")
			w.receipt(c.verdict)
		})
	}
}

func TestRequestAboutTestsIsCheckedInAnyLanguageAlsoIfNothingChanged(t *testing.T) {
	w := start(t, llmtest.Always(llmtest.Says("已完成。")))
	w.project(wrongMean)
	w.turn("修复失败的测试", "done")
	w.receipt("failed", "No file changed")
}

func TestCheckThatFailsOnALimitOfTheSandboxSaysSo(t *testing.T) {
	for limit, body := range map[string]string{
		"system folders are read-only": "open('/usr/lib/cache', 'w')",
		"lacks a program":              "import subprocess; raise OSError(subprocess.getoutput('no-such-tool'))",
		"out of memory":                "import subprocess; subprocess.run(['python', '-c', 'b\"x\" * 2**30'], check=True)",
	} {
		t.Run(limit, func(t *testing.T) {
			w := start(t, writes("a.py", "x = 1\n"), done(), done())
			w.write("test_a.py", "def test_a():\n    "+body+"\n")
			w.Check.Setting = "pytest -q"
			w.turn("Add a.py", "done")
			w.receipt("failed", "It hit a limit", limit)
			requests := w.server.Requests()
			contains(t, requests[len(requests)-1].Last().Content, limit, "Do not look for a bug")
		})
	}
}

func TestPassThatRestsOnIgnoredFilesIsUnproven(t *testing.T) {
	const check, edits = "grep -q good dist/out", "echo good > dist/out"
	for name, c := range map[string]struct{ check, line, verdict string }{
		"the output is edited":           {check, edits, "unproven"},
		"and the check builds":           {"make && " + check, "echo >> in; sleep 0.02; " + edits, "unproven"},
		"after a build":                  {check, "echo >> in; make && " + edits, "unproven"},
		"by a new script":                {check, "echo '" + edits + "' > mend.sh; sh mend.sh", "unproven"},
		"the source is edited and built": {check, "echo good > in; make 2>&1 | tail", "passed"},
		"only a log is ignored":          {"grep -q good in", "echo good | tee in > dist/log", "passed"},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, shell(c.line), llmtest.Always(done()))
			w.Check.Setting, w.Model.Profile.Brief = c.check, false
			w.write(".gitignore", "dist/\n")
			w.write("Makefile", "dist/out: in\n\tcp in dist/out\n")
			w.write("in", "bad")
			w.write("dist/out", "bad")
			w.turn("Add it", "done")
			receipt := w.receipt(c.verdict)
			if c.verdict == "passed" {
				return
			}
			w.receipt(c.verdict, "Reason: it passes only with the changes to files that git ignores: dist/out")
			contains(t, w.lastRequest().Last().Content, "A fresh checkout does not have them")
			if receipt.Accepted(true) || len(w.server.Requests()) != 3 {
				t.Errorf("%+v, after %d requests", receipt, len(w.server.Requests()))
			}
		})
	}
}

func TestEditOfAnUnmarkedHelperIsAnEditOfTheTests(t *testing.T) {
	w := start(t, replaces("common.py", "a == b", "a"), done())
	w.write("stats.py", wrongMean)
	w.write("common.py", "def same(a, b):\n    assert a == b\n")
	w.write("test_stats.py", "import common, stats\ndef test_mean(): common.same(stats.mean([2, 4, 6]), 4)\n")
	w.turn("go", "done")
	w.receipt("unproven", "Old tests that pass only after being edited: test_stats.py::test_mean", "In common.py:")
}
