package project

import (
	"cmp"
	"path"
	"slices"
)

const (
	maxFailed     = 10
	maxNeighbours = 40
	// casesFirst is how many cases of one test function are taken before every other function has had its turn.
	casesFirst = 4
	// neighbourSeconds bounds the time that the neighbours took together, unrecorded.
	neighbourSeconds = 2.0
)

// choose picks the tests whose lines are recorded: some that failed, and then the passing ones nearest to those.
func choose(tests []TestResult) []TestResult {
	var failed, passed []TestResult
	for i, test := range tests {
		test.position = i
		switch {
		case test.LoadError || test.unfinished || test.BySubtests || test.noLines:
		case test.Outcome == Failed:
			failed = append(failed, test)
		case test.Outcome == Passed:
			passed = append(passed, test)
		}
	}
	failed = spread(failed, 1)
	failed = failed[:min(len(failed), maxFailed)]
	return append(failed, neighbours(failed, passed)...)
}

// neighbours lets each failed test take its nearest passing one in turn.
func neighbours(failed, passed []TestResult) []TestResult {
	var queues [][]TestResult
	for _, test := range failed {
		queues = append(queues, nearest(test, passed))
	}
	var chosen []TestResult
	taken, seconds := map[string]bool{}, 0.0
	for turn := range len(passed) {
		for _, queue := range queues {
			if len(chosen) == maxNeighbours {
				return chosen
			}
			if turn >= len(queue) || taken[queue[turn].Name] || seconds+queue[turn].seconds > neighbourSeconds {
				continue
			}
			taken[queue[turn].Name] = true
			seconds += queue[turn].seconds
			chosen = append(chosen, queue[turn])
		}
	}
	return chosen
}

// nearest orders the tests of the same file by their distance in the run, and then those of the same folder.
// Other folders count only if this one has no tests, since each may cost a build.
func nearest(to TestResult, tests []TestResult) []TestResult {
	var sameFile, sameFolder []TestResult
	for _, test := range tests {
		switch {
		case test.Path == to.Path:
			sameFile = append(sameFile, test)
		case path.Dir(test.Path) == path.Dir(to.Path):
			sameFolder = append(sameFolder, test)
		}
	}
	if len(sameFile)+len(sameFolder) == 0 {
		return spread(tests, casesFirst)
	}
	distance := func(test TestResult) int { return max(test.position-to.position, to.position-test.position) }
	nearer := func(a, b TestResult) int { return cmp.Compare(distance(a), distance(b)) }
	slices.SortStableFunc(sameFile, nearer)
	slices.SortStableFunc(sameFolder, nearer)
	return spread(append(sameFile, sameFolder...), casesFirst)
}

// spread moves to the end all but the first n cases of each test function.
func spread(tests []TestResult, n int) []TestResult {
	type function struct {
		path string
		line int
	}
	var first, rest []TestResult
	seen := map[function]int{}
	for _, test := range tests {
		key := function{test.Path, test.Line}
		seen[key]++
		if seen[key] <= n || test.Line == 0 {
			first = append(first, test)
		} else {
			rest = append(rest, test)
		}
	}
	return append(first, rest...)
}
