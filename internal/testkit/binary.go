package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// MainWithBinary is a TestMain that runs the tests with *path set to a new build of the program,
// or to $SANDPIPER_TEST_BINARY, for a user who cannot build it.
func MainWithBinary(m *testing.M, path *string) {
	*path = os.Getenv("SANDPIPER_TEST_BINARY")
	if *path != "" {
		os.Exit(m.Run())
	}
	dir, err := os.MkdirTemp("", "sandpiper-binary-")
	if err != nil {
		panic(err)
	}
	*path = filepath.Join(dir, "sandpiper")
	status := 1
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", *path, "sandpiper")
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "cannot build the program: %v\n%s", err, out)
	} else {
		status = m.Run()
	}
	os.RemoveAll(dir)
	os.Exit(status)
}
