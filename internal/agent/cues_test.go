package agent

import "testing"

func TestCues(t *testing.T) {
	for _, c := range []struct {
		cue     func(string) bool
		yes, no []string
	}{
		{IsQuestion,
			[]string{"why does this fail", "Explain main.py", "a.csv has two columns. Which is larger? Be brief.", "the tests use a database?"},
			[]string{"Can you fix the test?", "Why does it fail? Fix it.", "add a README", "Plot sales", "Could you correct the bug?", "When called, f should return 2."}},
		{AboutTests,
			[]string{"fix the failing test", "Make the tests pass.", "Run the tests and fix what fails.", "CI is red"},
			[]string{"Add best_product to shop.py, with a test.", "fix the typo in the README", "write tests for mean"}},
		{ClaimsSuccess,
			[]string{"Done. All tests pass.", "The test case passes now!", "It passes the tests.", "All tests pass with no failures."},
			[]string{"The tests don't pass.", "2 tests pass and 1 fails.", "Run pytest to see whether the tests pass.", "I pass the list to sum."}},
		{Announces,
			[]string{"Now let me fix the file:", "I see the bug. I’ll edit shop.py now.", "Okay, let's run the tests"},
			[]string{"Fixed. Let me know if you need more.", "The answer is 4.", "I will add more if you want.", "Let me explain: it divides by zero.", ""}},
	} {
		for _, text := range c.yes {
			if !c.cue(text) {
				t.Errorf("missed %q", text)
			}
		}
		for _, text := range c.no {
			if c.cue(text) {
				t.Errorf("fell for %q", text)
			}
		}
	}
}
