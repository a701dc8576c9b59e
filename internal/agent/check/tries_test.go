package check

import "testing"

func TestWhichRunsImproveOnAnother(t *testing.T) {
	a, b := Failure{Name: "a", Named: true}, Failure{Name: "b", Named: true}
	build, stray := Failure{Name: "undefined: x"}, Failure{Name: "ValueError: x"}
	panics := Failure{Name: "a", Named: true, Text: "--- FAIL: a\npanic: nil map"}
	of := func(passed int, failures ...Failure) *run { return &run{passed: passed, failures: failures} }
	hang := &run{detail: "killed: timeout", failures: []Failure{{Name: "killed: timeout"}}}
	for name, c := range map[string]struct {
		kept, last *run
		want       bool
	}{
		"one fewer":              {of(1, a, b), of(2, b), true},
		"the same":               {of(1, a), of(1, a), false},
		"one for another":        {of(1, a), of(1, b), false},
		"further with -x":        {of(1, a), of(2, b), true},
		"it builds now":          {of(0, build), of(0, a), true},
		"it no longer builds":    {of(0, a, b), of(0, build), false},
		"past a panic":           {of(0, panics), of(0, b), true},
		"only another traceback": {of(0, a, stray), of(0, a), false},
		"a hang made a failure":  {hang, of(0, a), false},
	} {
		if got := (&Review{kept: c.kept, last: c.last}).Improved(); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
