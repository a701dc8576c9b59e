//go:build bench

package check

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/testkit/bench"
)

func TestBenchVerdictWithManyFailures(t *testing.T) {
	verdictOf := func(failures int) func() {
		var tests strings.Builder
		for i := range failures {
			fmt.Fprintf(&tests, "test_%d- ", i)
		}
		report := runOf(tests.String()).Report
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
		few, many = append(few, bench.Median(1, small)), append(many, bench.Median(1, large))
	}
	a, b := bench.Middle(many), bench.Middle(few)
	bench.AtMost(t, "verdict with 8,000 failing tests / with 800", float64(a)/float64(b), 12, fmt.Sprintf("%v against %v", a, b))
}
