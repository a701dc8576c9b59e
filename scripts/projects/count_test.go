package main

import "testing"

func TestCount(t *testing.T) {
	for log, want := range map[string]tally{
		"..F\n1 failed, 20 passed, 3 skipped, 2 errors in 1.50s\n":                                                      {20, 3, 0},
		"test result: ok. 4 passed; 0 failed; 1 ignored\ntest result: FAILED. 2 passed; 1 failed; 0 ignored":            {6, 1, 0},
		"core test:  Test Files  2 passed (2)\ncore test: \x1b[2m Tests \x1b[22m 1 failed | 9 passed (10)\n":            {9, 1, 0},
		"Test Suites: 1 passed, 1 total\nTests:       1 skipped, 7 passed, 8 total\n":                                   {7, 0, 0},
		"  5 tests passed\n  1 test failed\n":                                                                           {5, 1, 0},
		"--- PASS: TestA (0.00s)\n    --- FAIL: TestB/x (0.00s)\n--- SKIP: TestC (0.00s)\n":                             {1, 1, 0},
		"Tests run: 2, Failures: 0, Errors: 0, Skipped: 0, Time: 1\nTests run: 9, Failures: 1, Errors: 1, Skipped: 2\n": {5, 2, 0},
		"90% tests passed, 1 tests failed out of 10\n":                                                                  {9, 1, 0},
		"Ok:                 15  \nExpected Fail:      2   \nFail:               0   \n":                                {15, 0, 0},
		"  Total:     32\n  Passed:    32\n  Skipped:   0\n":                                                            {32, 0, 0},
		"Ran 17 tests in 1.2s\n\nOK\nRan 9 tests in 1.2s\n\nFAILED (failures=1, errors=2, skipped=1)\n":                 {22, 3, 0},
		"Served: /\nServed: /_next/static/a.js\nNot served: /_next/static/b.js\n":                                       {0, 1, 2},
		"no tests ran in 0.01s\n": {},
	} {
		if got := count(log); got != want {
			t.Errorf("%q: got %v, want %v", log, got, want)
		}
	}
}
