//go:build bench

package redact_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"sandpiper/internal/testkit"
	"sandpiper/sandbox/redact"
)

func TestBenchRedactOneMebibyte(t *testing.T) {
	sample := strings.Repeat("    total = sum(row.price for row in sorted(rows, key=len))  # passes 3 of 4\n", 50) +
		strings.Join(ordinary, "\n") + "\nDB_PASSWORD=hunter2\n"
	text := strings.Repeat(sample, 1<<20/len(sample))
	r := redactor(t, redact.Strict)
	oneRule := regexp.MustCompile(`(?i)(password|secret|token|api_key)\s*[:=]\s*\S+`)
	ours := testkit.Median(9, func() { r.Text(text) })
	usual := testkit.Median(9, func() { oneRule.ReplaceAllString(text, "x") })
	testkit.AtLeast(t, "redact 1 MiB, all rules against one regular expression", float64(usual)/float64(ours), 2,
		fmt.Sprintf("%v against %v", ours, usual))
}
