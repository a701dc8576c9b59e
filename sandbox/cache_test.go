package sandbox_test

import (
	"os"
	"path/filepath"
	"testing"

	"sandpiper/sandbox"
)

func TestCacheLastsAndIsBounded(t *testing.T) {
	cache := t.TempDir()
	b := open(t, func(c *sandbox.Config) { c.Cache, c.Limits.DiskBytes = cache, 1<<20 })
	b.bash("cp /bin/true /cache/built && /cache/built")
	if _, err := os.Stat(filepath.Join(cache, "built")); err != nil || len(b.Info().Writable) > 0 {
		t.Error(err, b.Info().Writable)
	}
	// More than a call may add to the workspace.
	b.bash("for n in 1 2 3 4; do head -c 900K /dev/urandom > /cache/$n; done")
	killed(t, b.shell("for n in $(seq 5 200); do head -c 900K /dev/urandom > /cache/$n; sleep 0.01; done"), sandbox.KilledDisk, "/cache", "8 MB")
}
