//go:build bench

package sandbox_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"sandpiper/internal/testkit"
	"sandpiper/sandbox"
)

// The call comes at once after the start, which is the worst case: a user's first request gives the server time.
func TestBenchPostgreSQLBeforeTheFirstCall(t *testing.T) {
	services := []sandbox.Service{postgres(t)}
	firstCall := func(services []sandbox.Service, trial string) (b box, took time.Duration) {
		took = testkit.Median(1, func() {
			b = open(t, func(c *sandbox.Config) {
				c.Services, c.Trial = services, trial
				write(t, filepath.Join(c.Workspace, "init.sql"), "create table t (n int)")
			})
			b.stillWorks()
		})
		return b, took
	}
	var with, without, resets []time.Duration
	for range 5 {
		plain, took := firstCall(nil, "")
		without = append(without, took)
		plain.Close()
		served, took := firstCall(services, "")
		with = append(with, took)
		equal(t, served.sql(`"select count(*) from t"`), "0")
		served.Close()
	}
	a, b := testkit.Middle(with), testkit.Middle(without)
	testkit.AtMost(t, "seconds that PostgreSQL adds to the first check", (a - b).Seconds(), 3,
		fmt.Sprintf("%v against %v", a, b))

	copied := t.TempDir()
	write(t, filepath.Join(copied, "init.sql"), "create table t (n int)")
	onCopy, _ := firstCall(services, copied)
	for range 5 {
		resets = append(resets, testkit.Median(1, func() { onCopy.FreshenServices(); onCopy.stillWorks() }))
	}
	testkit.AtMost(t, "seconds for a fresh PostgreSQL on a copy", testkit.Middle(resets).Seconds(), 3, "")
}
