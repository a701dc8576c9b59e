package testkit

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// Median runs f n times and returns its median duration.
func Median(n int, f func()) time.Duration {
	times := make([]time.Duration, n)
	for i := range times {
		start := time.Now()
		f()
		times[i] = time.Since(start)
	}
	return Middle(times)
}

// Middle returns the median of times.
func Middle(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// AtLeast prints a row of the report, and fails when got is under want.
func AtLeast(t testing.TB, name string, got, want float64, detail string) {
	t.Helper()
	row(t, name, got, "≥", want, got >= want, detail)
}

// AtMost prints a row of the report, and fails when got is over want.
func AtMost(t testing.TB, name string, got, want float64, detail string) {
	t.Helper()
	row(t, name, got, "≤", want, got <= want, detail)
}

func row(t testing.TB, name string, got float64, sign string, want float64, met bool, detail string) {
	t.Helper()
	verdict := "ok  "
	if !met {
		verdict = "MISS"
		t.Fail()
	}
	fmt.Printf("%s %-58s %8.3f  (target %s %g)  %s\n", verdict, name, got, sign, want, detail)
}
