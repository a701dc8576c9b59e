package environment

import (
	"os"
	"path/filepath"
	"testing"

	"sandpiper/sandbox"
)

func TestFullBuildCacheIsEmptiedOnlyWhenNoJobRuns(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	var box Box
	defer box.Close()
	config := sandbox.Config{Workspace: t.TempDir(), Limits: sandbox.Limits{DiskBytes: 1 << 10}}
	if err := box.cache.openFolders(&config); err != nil {
		t.Fatal(err)
	}
	large := filepath.Join(config.Cache, "large")
	if err := os.WriteFile(large, make([]byte, 1<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	box.jobs.Add(1)
	if len(box.trimCache()) > 0 || !exists(large) {
		t.Error("the cache was emptied under a job")
	}
	box.jobs.Add(-1)
	if len(box.trimCache()) != 1 || exists(large) {
		t.Error("the cache was not emptied after the job")
	}
}
