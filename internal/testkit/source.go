package testkit

import (
	"os"
	"path/filepath"
)

// firstFolder is the test's own package, wherever a test goes later.
var firstFolder, _ = os.Getwd()

// SourcePath is the absolute path of one of Sandpiper's own files, given from the repository's top.
func SourcePath(name string) string {
	top := firstFolder
	for top != filepath.Dir(top) {
		if _, err := os.Stat(filepath.Join(top, "go.mod")); err == nil {
			break
		}
		top = filepath.Dir(top)
	}
	return filepath.Join(top, name)
}
