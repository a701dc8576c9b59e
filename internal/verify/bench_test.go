//go:build bench

package verify

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/testkit"
)

func TestBenchVerdictWithManyFailures(t *testing.T) {
	verdictOf := func(failures int) func() {
		var tests strings.Builder
		for i := range failures {
			fmt.Fprintf(&tests, "test_%d- ", i)
		}
		report := runOf(tests.String()).TestReport
		return func() {
			v := &verdict{}
			(&judge{}).conclude(v, runs{present: newRun(report), baseline: newRun(report)})
			if len(v.Tests.FailedBefore) != failures {
				t.Fatal(len(v.Tests.FailedBefore))
			}
		}
	}
	small, large := verdictOf(800), verdictOf(8000)
	var few, many []time.Duration
	for range 7 {
		few, many = append(few, testkit.Median(1, small)), append(many, testkit.Median(1, large))
	}
	a, b := testkit.Middle(many), testkit.Middle(few)
	testkit.AtMost(t, "verdict with 8,000 failing tests / with 800", float64(a)/float64(b), 12, fmt.Sprintf("%v against %v", a, b))
}
