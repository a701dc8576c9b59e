package verify

import (
	"path"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/project"
)

// runs are the evidence for one verdict. Only present is always there.
type runs struct {
	// present is the check on the files as they are, and baseline on the files as the turn found them.
	present, baseline *Run
	// again is a second run on the present files, and oldTests has the tests as they were on the new code.
	again, oldTests *Run
	// partlyNew is set if the baseline had to keep some of the turn's changes, as to a dependency folder.
	partlyNew bool
}

// summary compares the runs test by test.
func (r runs) summary() *conversation.Tests {
	present := r.present
	tests := &conversation.Tests{
		Passed: present.Passed, Failed: present.Failed, Skipped: present.Skipped,
		Fixed: []string{}, Broken: []string{}, Lost: []string{},
	}
	if r.baseline == nil {
		return tests
	}
	tests.Lost, tests.Rewritten = r.lost()
	isLost := setOf(tests.Lost)
	for _, test := range present.Tests {
		before := r.baseline.outcome(test.Name)
		switch {
		case test.BySubtests, before == project.Failed && r.baseline.byName[test.Name].BySubtests &&
			test.Outcome == project.Passed:
			// Its subtests are listed.
		case test.Outcome == project.Failed && before == project.Failed:
			tests.FailedBefore = append(tests.FailedBefore, test.Name)
		case test.Outcome == project.Failed:
			tests.Broken = append(tests.Broken, test.Name)
		case test.Outcome == project.Passed && before == project.Failed && !isLost[test.Name]:
			tests.Fixed = append(tests.Fixed, test.Name)
		}
	}
	for _, test := range r.baseline.Tests {
		if test.LoadError && present.outcome(test.Name) == "" && !isLost[test.Name] && !present.HidesTests() {
			tests.Fixed = append(tests.Fixed, test.Name)
		}
	}
	return tests
}

// Lost returns the tests of an earlier run that this one skips or leaves out.
func (r *Run) Lost(before *Run) []string {
	lost, _ := runs{present: r, baseline: before}.lost()
	return lost
}

// lost returns the old tests that no longer run, and those that pass only as rewritten, which it also lists apart.
func (r runs) lost() (lost, rewritten []string) {
	lost = []string{}
	present := r.present
	// A test that a failure kept from running is not gone.
	if !present.Succeeded() && present.HidesTests() && !present.FoundNoTests() {
		return lost, nil
	}
	unstable, seen := r.filesWithUnstableNames(), map[string]bool{}
	for _, old := range []*Run{r.baseline, r.oldTests} {
		if old == nil {
			continue
		}
		for _, test := range old.Tests {
			if test.Outcome == project.Skipped || seen[test.Name] {
				continue
			}
			seen[test.Name] = true
			now := present.outcome(test.Name)
			switch {
			case now == project.Failed:
			case r.oldTests != nil && r.oldTests.outcome(test.Name) == project.Failed:
				lost = append(lost, test.Name)
				if now == project.Passed {
					rewritten = append(rewritten, test.Name)
				}
			case test.LoadError:
				if r.isWhollySkipped(test.Path) {
					lost = append(lost, test.Name)
				}
			case now == "" && unstable[test.Path]:
			case now != project.Passed:
				lost = append(lost, test.Name)
			case r.oldTests != nil && r.oldTests.outcome(test.Name) != project.Passed:
				lost, rewritten = append(lost, test.Name), append(rewritten, test.Name)
			}
		}
	}
	return lost, rewritten
}

// filesWithUnstableNames finds tests that have another name in each run, as with a time among their parameters.
// They are compared by their number.
func (r runs) filesWithUnstableNames() map[string]bool {
	files := map[string]bool{}
	if r.again == nil {
		return files
	}
	count := map[string]int{}
	for _, test := range r.present.Tests {
		if test.Outcome == project.Passed {
			count[test.Path]++
			files[test.Path] = files[test.Path] || r.again.outcome(test.Name) == ""
		}
	}
	for _, test := range r.baseline.Tests {
		if test.Outcome != project.Skipped {
			count[test.Path]--
			files[test.Path] = files[test.Path] && count[test.Path] >= 0
		}
	}
	return files
}

// isWhollySkipped reports whether a file that could not be loaded before is now passed over.
func (r runs) isWhollySkipped(file string) bool {
	has := func(outcome project.TestOutcome) bool {
		return slices.ContainsFunc(r.present.Tests, func(test project.TestResult) bool {
			return test.Outcome == outcome && file != "" &&
				(test.Path == file || strings.HasPrefix(test.Path, path.Clean(file)+"/"))
		})
	}
	return has(project.Skipped) && !has(project.Passed)
}

// oldCheckFails reports whether the check, with its old tests and scripts, fails on the new code.
// That says nothing if there was no check to speak of before the turn.
func (r runs) oldCheckFails() bool {
	if r.oldTests == nil || r.oldTests.Succeeded() {
		return false
	}
	return !r.baseline.IsEmpty() || !r.oldTests.IsEmpty()
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
