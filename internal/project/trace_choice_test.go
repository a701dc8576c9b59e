package project

import (
	"fmt"
	"slices"
	"testing"
)

func TestChooseSpreadsOverFailuresAndTakesTheirNeighbours(t *testing.T) {
	var tests []TestResult
	add := func(count int, name, path string, outcome TestOutcome, sameFunction bool) {
		for n := range count {
			test := TestResult{Name: fmt.Sprint(name, n), Path: path, Line: len(tests) + 1, Outcome: outcome}
			if sameFunction {
				test.Line -= n
			}
			tests = append(tests, test)
		}
	}
	add(50, "elsewhere", "b/test_b.py", Passed, false)
	add(100, "before", "a/test_a.py", Passed, false)
	add(30, "case", "a/test_a.py", Failed, true)
	add(1, "slow", "a/test_a.py", Passed, false)
	tests[len(tests)-1].seconds = 30
	add(1, "other", "a/test_other.py", Failed, false)
	add(1, "beside", "a/test_other.py", Passed, false)

	var names []string
	for _, test := range choose(tests) {
		names = append(names, test.Name)
	}
	for name, want := range map[string]bool{
		"case0": true, "other0": true, "before99": true, "beside0": true,
		"case29": false, "before0": false, "slow0": false, "elsewhere0": false,
	} {
		if slices.Contains(names, name) != want {
			t.Errorf("%s: want %v in %v", name, want, names)
		}
	}
	if len(names) != maxFailed+maxNeighbours {
		t.Errorf("%d were chosen", len(names))
	}
}
