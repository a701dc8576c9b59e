package e2e

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestWhyNamesTheFaultWithNoModelAndChangesNothing(t *testing.T) {
	u := newUser(t)
	u.run("why").gives(1, "there is no check", "--check COMMAND")
	u.write("calc.py", "def check(n):\n    return n\n\n\ndef double(n):\n    return check(n) * 3  # \x1b[8m\n")
	u.write("test_calc.py", "from calc import *\n\n\ndef test_check():\n    assert check(1) == 1\n\n\n"+
		"def test_double():\n    open('left', 'w')\n    assert double(2) == 4\n")

	var evidence struct {
		Suspects []struct {
			Path, Name string
			Line       int
		}
		Brief string
	}
	if err := json.Unmarshal([]byte(u.run("why", "--json").gives(0).stdout), &evidence); err != nil {
		t.Fatal(err)
	}
	if got := evidence.Suspects; len(got) != 2 || got[0].Path != "calc.py" || got[0].Line != 6 || got[0].Name != "double" {
		t.Errorf("the suspects are %+v", got)
	}
	contains(t, evidence.Brief, "assert 6 == 4", "check(n) * 3")

	text := u.run("why").gives(0, "Failed: test_calc.py::test_double", "1. calc.py:6 double", "> 6 ", "n = 2, returns 6").stdout
	if strings.Contains(text, "\x1b") {
		t.Error("an escape sequence of the source reached the terminal")
	}
	u.run("why", "--check", "pytest -k test_check").gives(0, "passes")
	u.holds("left", missing)
	lacks(t, u.run("history").stdout, "why")
	if requests := u.server.Requests(); len(requests) > 0 {
		t.Error("the model was asked")
	}
}

func TestWhyOnTheScreen(t *testing.T) {
	u := newUser(t)
	u.writeBug()
	s := u.open()
	s.say("/why")
	s.answer("y run", "y")
	s.Shows("Failed: test_twice.py::test_double", "1. twice.py:2 double", "› 2     return n * 3", "└ n = 2, returns 6")
}
