package project_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/project"
)

// A run is a project, its check, and the report to expect. With no command, the check is the one that Detect finds.
type run struct {
	ecosystemFiles
	command string
	first   []project.TestResult
	want    results
	// messages has a part of some tests' messages.
	messages         map[string]string
	runners, missing string
	passes, cut      bool
}

func (s site) expect(t *testing.T, r run) (project.TestReport, map[string]project.TestResult) {
	t.Helper()
	if r.ecosystemFiles != nil {
		s.fill(t, r.ecosystemFiles)
	}
	if r.command == "" {
		r.command = project.CommandFor(ecosystemDetect(r.ecosystemFiles))
	}
	request := project.TestRequest{Command: r.command, Timeout: 3 * time.Minute, First: r.first}
	report, err := project.RunTests(t.Context(), s.box, os.DirFS(s.dir), request)
	must(t, err)
	tests := outcomes(t, report, r.want)
	for name, part := range r.messages {
		says(t, tests[name].Message, part)
	}
	const facts = "runners %q, missing %q, passes %v, cut %v"
	got := fmt.Sprintf(facts, strings.Join(report.Runners, ", "), report.Missing, report.ExitCode == 0, report.Incomplete)
	if want := fmt.Sprintf(facts, r.runners, r.missing, r.passes, r.cut); got != want || report.TimedOut {
		t.Errorf("got %s; want %s\n%s", got, want, report.Output)
	}
	return report, tests
}

func (s site) expectAll(t *testing.T, runs map[string]run) {
	for name, r := range runs {
		t.Run(name, func(t *testing.T) { s.expect(t, r) })
	}
}

// startsWith checks that the tests of a file that failed last time run first.
func (s site) startsWith(t *testing.T, r run, path string) project.TestReport {
	t.Helper()
	r.first = []project.TestResult{{Path: path}, {Path: "gone/" + path}}
	report, _ := s.expect(t, r)
	if report.Tests[0].Path != path {
		t.Errorf("%s ran first, not %s", report.Tests[0].Name, path)
	}
	return report
}

const caseA = "import unittest\nclass A(unittest.TestCase):\n  def test_a(self): %s\n"

func TestRunsOfPython(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	const good = "def test_a(): pass\n"
	s.expectAll(t, map[string]run{
		"no broken file and no -x hides a test": {
			ecosystemFiles: ecosystemFiles{"test_a.py": "def (", "test_c.py": "import pytest\npytest.importorskip('absent')",
				"test_b.py": `import pytest
def test_fails(): print("the cart is empty"); assert 1 == 2
@pytest.mark.xfail
def test_known(): assert 0
def test_left_out(): pass
def test_last(): pass`},
			command: "pytest -x -k 'not left_out'", runners: "pytest",
			want: results{
				"test_a.py": failed, "test_c.py": skipped,
				"test_b.py::test_fails": failed, "test_b.py::test_known": skipped, "test_b.py::test_last": passed,
			},
			messages: map[string]string{"test_b.py::test_fails": "assert 1 == 2\nOutput:\nthe cart is empty"},
		},
		"two projects": {
			ecosystemFiles: ecosystemFiles{
				"a/setup.py": "", "a/test_a.py": fmt.Sprintf(caseA, "self.fail()"), "b/setup.py": "", "b/test_a.py": good,
			},
			want: results{"a/test_a.py::A::test_a": failed, "b/test_a.py::test_a": passed}, runners: "pytest",
		},
		"unittest past a broken module, and as a script": {
			ecosystemFiles: ecosystemFiles{
				"a/broken.py": "1/0", "a/test_a.py": fmt.Sprintf(caseA, "pass"),
				"test_a.py": fmt.Sprintf(caseA, "self.fail()") + "  def test_b(self): pass\nunittest.main(failfast=True)",
			},
			command: "(cd a; python -m unittest -f broken test_a); python test_a.py", runners: "unittest",
			want: results{
				"a > broken": failed, "a/test_a.py::A::test_a": passed,
				"test_a.py::A::test_a": failed, "test_a.py::A::test_b": passed,
			},
		},
		"a test that runs twice": {
			ecosystemFiles: ecosystemFiles{"test_a.py": good}, command: "pytest --version && pytest && pytest",
			want: results{"test_a.py::test_a": passed}, runners: "pytest", passes: true,
		},
		"the garbage collector leaves out pytest, and not the tests": {
			ecosystemFiles: ecosystemFiles{"test_a.py": `import gc
def test_a(): assert gc.isenabled() and gc.get_freeze_count() and any(o is test_a for o in gc.get_objects())`},
			want: results{"test_a.py::test_a": passed}, runners: "pytest", passes: true,
		},
		"no test": {ecosystemFiles: ecosystemFiles{}, command: "python -m unittest || true", runners: "unittest", passes: true},
		"an exit in a test": {
			ecosystemFiles: ecosystemFiles{"test_a.py": "import os\ndef test_a(): os._exit(0)"},
			want:           results{"test_a.py::test_a": failed}, runners: "pytest", passes: true, cut: true,
		},
		"an exit in conftest.py": {
			ecosystemFiles: ecosystemFiles{"test_a.py": good, "conftest.py": "import os; os._exit(0)"},
			runners:        "pytest", passes: true, cut: true,
		},
		"pytest.exit": {
			ecosystemFiles: ecosystemFiles{"test_a.py": good, "conftest.py": "import pytest\ndef pytest_collection(): pytest.exit('', 0)"},
			runners:        "pytest", passes: true, cut: true,
		},
		"an exit in an import of unittest": {
			ecosystemFiles: ecosystemFiles{"test_a.py": "import os; os._exit(0)"}, command: "python -m unittest",
			runners: "unittest", passes: true, cut: true,
		},
		"no such module":          {command: "python -m nox", missing: "nox"},
		"no Django":               {ecosystemFiles: ecosystemFiles{"manage.py": manage}, missing: "django"},
		"no such program":         {command: "task test; exit 1", missing: "task"},
		"no program behind make":  {ecosystemFiles: ecosystemFiles{"Makefile": "test:\n\tjest --ci\n"}, missing: "jest"},
		"a program that may lack": {command: "task || true", passes: true},
	})
	report := s.startsWith(t, run{
		ecosystemFiles: ecosystemFiles{"test_a.py": good, "test_b.py": good}, runners: "pytest", passes: true,
		want: results{"test_a.py::test_a": passed, "test_b.py::test_a": passed},
	}, "test_b.py")
	if !report.Reordered {
		t.Error("the new order was not reported")
	}
}

func TestALongMessageKeepsNoPartOfAWord(t *testing.T) {
	t.Parallel()
	const token = "ghp_0123456789abcdefghijklmnopqrstuvwxyz"
	name := "test_a.py::test_long[" + strings.Repeat("x", 2000)
	s := openSite(t)
	s.fill(t, ecosystemFiles{"test_a.py": `import pytest
@pytest.mark.parametrize("n", ["x" * 2000 + "1", "x" * 2000 + "2"])
def test_long(n): raise ValueError("` + token + ` " * 900)`})
	var live strings.Builder
	request := project.TestRequest{Command: "pytest --color=yes --tb=no", Live: func(text string) { live.WriteString(text) }}
	report, err := project.RunTests(t.Context(), s.box, os.DirFS(s.dir), request)
	must(t, err)
	if len(report.Tests) != 2 || report.Tests[0].Name == report.Tests[1].Name || len(report.Tests[0].Name) > len(name) {
		t.Fatalf("got %.100v", report.Tests)
	}
	words := slices.Compact(strings.Fields(report.Tests[0].Message))
	if !slices.Equal(words, []string{"ValueError:", token, "…"}) {
		t.Errorf("got %q", words)
	}
	says(t, live.String(), "2 failed")
	if strings.Contains(live.String()+report.Output, "\x1b") || report.Result.ExitCode != 1 {
		t.Errorf("got %q with status %d", report.Output, report.Result.ExitCode)
	}
}

func goFile(code string) string {
	return "package p\nimport (\"os\"; \"testing\")\nvar _ = os.Exit\n" + code
}

func runsOfGo(t *testing.T, s site) {
	good := goFile("func TestA(t *testing.T) {}")
	s.expectAll(t, map[string]run{
		"no broken package, exit or -failfast hides a test": {
			ecosystemFiles: ecosystemFiles{"go.mod": goMod, "a/a_test.go": goFile("func TestA(t *testing.T) { nothing() }"), "c/c.go": "package c",
				"b/b_test.go": goFile(`func TestA(t *testing.T) { t.Run("x", func(t *testing.T) { t.Error("wrong") }) }
func TestB(t *testing.T) { os.Exit(3) }
func TestC(t *testing.T) {}`)},
			command: "go test -failfast ./...", runners: "go test", cut: true,
			want: results{
				"shop/a": failed, "shop/b.TestA": failed, "shop/b.TestA/x": failed,
				"shop/b.TestB": failed, "shop/b.TestC": passed,
			},
			messages: map[string]string{"shop/a": "undefined: nothing", "shop/b.TestA/x": "wrong"},
		},
		"nested modules of one name": {
			ecosystemFiles: ecosystemFiles{
				"go.work": "go 1.24\nuse .\n", "go.mod": goMod, "a_test.go": good, "c/c.go": "package c",
				"sub/go.mod": goMod, "sub/a_test.go": goFile("func TestA(t *testing.T) { t.Fail() }"),
			},
			want: results{"shop.TestA": passed, "sub > shop.TestA": failed}, runners: "go test",
		},
		"no test": {ecosystemFiles: ecosystemFiles{"go.mod": goMod, "a.go": "package p"}, runners: "go test", passes: true},
		"an exit in TestMain": {
			ecosystemFiles: ecosystemFiles{"go.mod": goMod, "a_test.go": good + "\nfunc TestMain(*testing.M) { os.Exit(0) }"},
			runners:        "go test", passes: true, cut: true,
		},
	})
	t.Run("failed first, and never from the cache", func(t *testing.T) {
		r := run{
			ecosystemFiles: ecosystemFiles{"go.mod": goMod, "a_test.go": good, "b/b_test.go": good}, runners: "go test", passes: true,
			command: "go test -p 1 ./...", want: results{"shop.TestA": passed, "shop/b.TestA": passed},
		}
		s.expect(t, r)
		output := s.startsWith(t, r, "b/b_test.go").Output
		if !strings.HasPrefix(output, "ok  \tshop/b\t") || strings.Contains(output, "cached") {
			t.Errorf("got %q", output)
		}
	})
}

const nodeTest = "const { test, describe, before } = require('node:test');\n"

func runsOfNode(t *testing.T, s site) {
	s.expectAll(t, map[string]run{
		"node:test": {
			ecosystemFiles: ecosystemFiles{
				"a.test.js": "syntax(", "b.test.js": "const assert = require('assert');\nassert(true);",
				"c.test.js": nodeTest + `test('todo', { todo: true }, () => { throw 1 });
					test('outer', (t) => t.test('inner', () => { throw new Error('wrong') }));
					require('./shared.js')(test);`,
				"d.test.js": nodeTest + "require('./shared.js')(test);",
				"shared.js": "module.exports = (test) => test('shared', () => {});",
			},
			runners: "node:test",
			want: results{
				"a.test.js": failed, "b.test.js": passed, "c.test.js > todo": skipped, "c.test.js > outer": failed,
				"c.test.js > outer > inner": failed, "c.test.js > shared": passed, "d.test.js > shared": passed,
			},
		},
		"node:test as a script": {
			ecosystemFiles: ecosystemFiles{"a.js": nodeTest + "test('a', () => {});"}, command: "node a.js",
			want: results{"a.js > a": passed}, runners: "node:test", passes: true,
		},
		"node:test that forces its exit": {
			ecosystemFiles: ecosystemFiles{"a.test.js": nodeTest + "describe('s', () => test('a', () => { setInterval(() => {}, 99) }));"},
			command:        "node --test --test-force-exit",
			want:           results{"a.test.js > s > a": passed}, runners: "node:test", passes: true,
		},
		"no test": {ecosystemFiles: ecosystemFiles{}, command: "node --test", runners: "node:test", passes: true},
		"an exit before the tests": {
			ecosystemFiles: ecosystemFiles{"a.test.js": "process.exit(0);\n" + nodeTest},
			runners:        "node:test", passes: true, cut: true,
		},
		"no program behind npm": {ecosystemFiles: ecosystemFiles{"package.json": withAva}, missing: "ava"},
	})
	runsOfMocha(t, s)
}

func runsOfMocha(t *testing.T, s site) {
	const script = `{"scripts": {"test": "mocha --bail --watch --retries 1"}}`
	s.expectAll(t, map[string]run{
		"mocha": {
			ecosystemFiles: ecosystemFiles{"package.json": script, "test/a.js": "syntax(", "test/b.js": `let tries = 0;
				it('fails', () => { throw new Error('wrong') });
				it('flaky', () => { if (!tries++) throw new Error('once') });
				it('todo');`},
			runners: "mocha",
			want: results{
				"test/a.js": failed, "test/b.js > fails": failed, "test/b.js > flaky": passed, "test/b.js > todo": skipped,
			},
		},
		"mocha with only a broken file": {
			ecosystemFiles: ecosystemFiles{"package.json": script, "test/a.js": "syntax("}, want: results{"test/a.js": failed}, runners: "mocha",
		},
		"an exit in mocha": {
			ecosystemFiles: ecosystemFiles{"package.json": script, "test/a.js": "process.exit(0)"}, runners: "mocha", passes: true, cut: true,
		},
	})
}
