package state

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fillCache leaves a read-only folder with 64 KB in it, and a link to a folder outside.
func fillCache(t *testing.T, c *BuildCache) (outside string) {
	outside, dir := filepath.Join(t.TempDir(), "mine"), filepath.Join(c.Dir, "mod")
	err := errors.Join(os.WriteFile(outside, make([]byte, 1<<20), 0o600), os.Symlink(filepath.Dir(outside), filepath.Join(c.Dir, "link")),
		os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "a"), slices.Repeat([]byte{1}, 64<<10), 0o444), os.Chmod(dir, 0o555))
	if err != nil {
		t.Fatal(err)
	}
	return outside
}

func TestTrimEmptiesOnlyAFullCacheAndFollowsNoLink(t *testing.T) {
	c := must(OpenBuildCache(t.TempDir(), "/a"))
	defer c.Close()
	outside := fillCache(t, c)
	if must(c.Trim(512 << 10)) {
		t.Error("what lies behind a link was counted")
	}
	if !must(c.Trim(32<<10)) || len(must(os.ReadDir(c.Dir))) != 0 {
		t.Error("a full cache stayed")
	}
	must(os.Stat(outside))
}

func TestPruneLeavesWhatIsInUse(t *testing.T) {
	parent := t.TempDir()
	used, idle, copied := must(OpenBuildCache(parent, "/a")), must(OpenBuildCache(parent, "/b")), must(OpenThrowawayCache(parent))
	defer used.Close()
	outside := fillCache(t, idle)
	fillCache(t, copied)
	idle.Close()
	if removed := must(PruneBuildCaches(parent)); !slices.Equal(removed, []string{idle.Dir}) {
		t.Errorf("removed %q", removed)
	}
	copied.Close()
	if left := must(os.ReadDir(parent)); len(left) != 1 || left[0].Name() != filepath.Base(used.Dir) {
		t.Errorf("left %q", left)
	}
	must(os.Stat(outside))
}
