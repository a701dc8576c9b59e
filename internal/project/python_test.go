package project_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/project"
)

const cartPy = `class Cart:
    def __init__(self, prices):
        self.prices = prices

    def total(self, discount):
        amount = sum(self.prices)
        if discount:
            amount += discount
        return amount

    def mean(self):
        return self.total(0) / len(self.prices)
`

func TestPytestBehindMake(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	report := s.trace(t, ecosystemFiles{
		"Makefile":    "test:\n\tPYTHONPATH=src pytest -q --color=yes -W error\n",
		"src/cart.py": cartPy,
		"tests/test_cart.py": `import pytest
from cart import Cart

@pytest.mark.parametrize("discount, want", [(0, 5), (1, 4)])
def test_total(discount, want):
    assert Cart([2, 3]).total(discount) == want

def test_mean():
    Cart([]).mean()

@pytest.mark.skip
def test_later(): pass

def test_long():
    assert "a" * 40 + "left" + "z" * 40 == "a" * 40 + "right" + "z" * 40
`,
	}, "make test")
	const file = "tests/test_cart.py::"
	tests := outcomes(t, report, results{
		file + "test_total[0-5]": passed, file + "test_total[1-4]": failed, file + "test_mean": failed,
		file + "test_later": skipped, file + "test_long": failed,
	})
	wrong := tests[file+"test_total[1-4]"]
	covers(t, wrong, "src/cart.py", 3, 6, 7, 8, 9)
	covers(t, tests[file+"test_total[0-5]"], "src/cart.py", 3, 6, 7, 9)
	says(t, wrong.Message, "assert 6 == 4")
	says(t, show(wrong.Steps), "src/cart.py:6 total: self.prices=[2, 3], amount=5\n",
		"src/cart.py:8 total: amount=5, discount=1, new amount=6\n", "src/cart.py:9 total: amount=6, return=6\n")
	says(t, show(tests[file+"test_mean"].Stack),
		"tests/test_cart.py:9 test_mean: \nsrc/cart.py:12 mean: self.prices=[]\n")
	says(t, tests[file+"test_long"].Message, "right: '"+strings.Repeat("a", 40)+"right")
	if strings.Contains(wrong.Message, "0x") || strings.Contains(wrong.Message, "\x1b") {
		t.Errorf("an address or a colour in %q", wrong.Message)
	}
	if report.ExitCode != 2 || len(report.Notes) > 0 || wrong.Path != "tests/test_cart.py" || wrong.Line != 4 {
		t.Errorf("got %+v", report)
	}
	left, _ := os.ReadDir(s.dir)
	for _, entry := range left {
		if !strings.Contains("Makefile src tests", entry.Name()) {
			t.Errorf("%s was left in the workspace", entry.Name())
		}
	}
}

func TestPythonFilesThatCannotBeImported(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	broken := ecosystemFiles{"cart.py": "size = 0\nlimit = 1 / size\n", "test_cart.py": "import cart\n"}
	for command, name := range map[string]string{"pytest": "test_cart.py", "python -m unittest": "test_cart"} {
		test := outcomes(t, s.trace(t, broken, command), results{name: failed})[name]
		says(t, show(test.Stack), "cart.py:2 <module>: size=0")
		if !test.LoadError || test.Message != "ZeroDivisionError: division by zero" {
			t.Errorf("got %+v", test)
		}
	}
	report := s.trace(t, ecosystemFiles{"cart.py": "\ndef (:\n", "conftest.py": "import cart\n"}, "pytest")
	endsAt(t, outcomes(t, report, results{"conftest.py": failed})["conftest.py"], "cart.py", 2)
}

func TestUnittest(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	project := ecosystemFiles{"cart.py": cartPy, "test_cart.py": `import unittest
from cart import Cart

class Totals(unittest.TestCase):
    def test_plain(self):
        self.assertEqual(Cart([2]).total(0), 2)

    def test_discount(self):
        with self.subTest(discount=1):
            self.assertEqual(Cart([2]).total(1), 1)

    @unittest.skip("later")
    def test_later(self): pass
`}
	const class = "test_cart.py::Totals::"
	tests := outcomes(t, s.trace(t, project, "python3 -m unittest"),
		results{class + "test_plain": passed, class + "test_discount": failed, class + "test_later": skipped})
	says(t, tests[class+"test_discount"].Message, "3 != 1", "discount=1")
	endsAt(t, tests[class+"test_discount"], "test_cart.py", 10)
	covers(t, tests[class+"test_discount"], "cart.py", 3, 6, 7, 8, 9)
	covers(t, tests[class+"test_plain"], "cart.py", 3, 6, 7, 9)
}

func TestValuesRunNoCodeOfTheProject(t *testing.T) {
	t.Parallel()
	report := openSite(t).trace(t, ecosystemFiles{"test_lazy.py": `import os
class Lazy:
    def __init__(self): self.size = 3
    def __repr__(self): os._exit(9)
    def __getattr__(self, name): os._exit(9)
    @property
    def rows(self):
        self.size += 1
        return self.size

def test_lazy():
    lazy, numbers = Lazy(), iter([1, 2])
    count = lazy.rows + next(numbers)
    for i in range(1000):
        count += i
    assert count == 0
`}, "pytest")
	test := outcomes(t, report, results{"test_lazy.py::test_lazy": failed})["test_lazy.py::test_lazy"]
	says(t, show(test.Steps), ":13 test_lazy: lazy=Lazy(size=3), numbers=<list_iterator>, count=5\n",
		":15 test_lazy: count=498506, i=999, new count=499505\n")
}

func TestAnInstalledCopyStandsForItsSource(t *testing.T) {
	t.Parallel()
	report := openSite(t).trace(t, ecosystemFiles{
		"src/cart.py": cartPy, "env/site-packages/cart.py": cartPy,
		"test_cart.py": "from cart import Cart\ndef test_mean(): Cart([]).mean()\n",
	}, "PYTHONPATH=env/site-packages pytest test_cart.py")
	const name = "test_cart.py::test_mean"
	endsAt(t, outcomes(t, report, results{name: failed})[name], "src/cart.py", 12)
}

func TestATestThatHangsFailsWithItsStack(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	s.fill(t, ecosystemFiles{"test_wait.py": `import time, unittest
class Wait(unittest.TestCase):
    def test_a(self): pass
    def test_b(self): time.sleep(600)
`})
	report, err := project.TraceTests(t.Context(), s.box, os.DirFS(s.dir),
		project.TestRequest{Command: "python -m unittest", Timeout: 5 * time.Second})
	must(t, err)
	const class = "test_wait.py::Wait::"
	hung := outcomes(t, report, results{class + "test_a": passed, class + "test_b": failed})[class+"test_b"]
	endsAt(t, hung, "test_wait.py", 4)
	says(t, hung.Message, "did not finish")
	if !report.TimedOut || report.ExitCode == 0 {
		t.Errorf("got %+v", report)
	}
}
