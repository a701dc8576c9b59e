package check

import (
	"fmt"
	"strings"
	"testing"
)

func TestFailuresOfOtherRunners(t *testing.T) {
	for output, want := range map[string]string{
		"--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/x (0.00s)\n        a_test.go:9: got 1\n--- FAIL: TestB (0.00s)\n    b\nFAIL\n":                    "2 TestA a_test.go:9: got 1",
		"F.\n======\nFAIL: test_a (t.T.test_a)\n------\nTraceback:\nAssertionError: 1 != 2\n\nRan 2 tests in 0.1s\n":                                    "1 test_a (t.T.test_a) AssertionError: 1 != 2",
		"___ test_a ___\nt.py:5: in test_a\n    assert f(x)\n           ^^^^\nE   assert 0\nE    +  where 0 = <function f at 0x7f>(1)\n=== short ===\n": "1 test_a E + where 0 = f(1)",
		"failures:\n\n---- tests::a stdout ----\npanicked at src/lib.rs:3\n\nfailures:\n    tests::a\n":                                                 "1 tests::a panicked at src/lib.rs:3",
		"# Subtest: adds\nnot ok 1 - adds\n  error: 'no'\n# Subtest: b\nok 2 - b\n":                                                                     "1 adds error: 'no'",
		strings.Repeat("building\n", 50) + "a.c:3: error: expected ;\n" + strings.Repeat("a long note that follows\n", 500) + "stopped\n":               "1 building stopped",
	} {
		found := Failures(output)
		name, _, _ := strings.Cut(found[0].Name, "\n")
		lines := strings.Split(found[0].Text, "\n")
		if got := fmt.Sprint(len(found), " ", name, " ", strings.TrimSpace(lines[len(lines)-1])); got != want || len(found[0].Text) > failureBytes+10 {
			t.Errorf("got %q, want %q: %+v", got, want, found)
		}
	}
}
