// Package sandboxtest gives tests the real sandbox, from the repository's own compose file and Dockerfile.
package sandboxtest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"testing"

	"sandpiper/internal/testkit"
	"sandpiper/sandbox"
)

// Config has a temporary workspace. SANDPIPER_TEST_ENGINE chooses the engine (docker when unset),
// and SANDPIPER_TEST_RUNTIME the container runtime.
func Config(t testing.TB) sandbox.Config {
	t.Helper()
	compose := read(t, "docker-compose.yml")
	if name := os.Getenv("SANDPIPER_TEST_RUNTIME"); name != "" {
		compose = Replace(t, compose, "    read_only: true\n", "    read_only: true\n    runtime: "+name+"\n")
		// The threads of gVisor itself count against this limit.
		compose = Replace(t, compose, "pids_limit: 64", "pids_limit: 512")
	}
	return sandbox.Config{
		Workspace:  t.TempDir(),
		Compose:    compose,
		Dockerfile: read(t, "Dockerfile.sandbox"),
		Engine:     cmp.Or(os.Getenv("SANDPIPER_TEST_ENGINE"), "docker"),
		Protected:  []string{".git", ".sandpiper"},
	}
}

// FastConfig is Config with two cores in place of half a core, for tests that are not about the sandbox's limits.
func FastConfig(t testing.TB) sandbox.Config {
	t.Helper()
	config := Config(t)
	config.Compose = Replace(t, config.Compose, "cpus: 0.5", fmt.Sprint("cpus: ", min(runtime.NumCPU(), 2)))
	return config
}

// Open opens a sandbox that is closed when the test ends.
func Open(t testing.TB, config sandbox.Config) *sandbox.Sandbox {
	t.Helper()
	box, err := sandbox.Open(context.Background(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := box.Close(); err != nil {
			t.Errorf("close the sandbox: %v", err)
		}
	})
	return box
}

// Replace edits a compose file, and fails the test if old is not in it.
func Replace(t testing.TB, compose []byte, old, with string) []byte {
	t.Helper()
	if !bytes.Contains(compose, []byte(old)) {
		t.Fatalf("the compose file has no %q", old)
	}
	return bytes.Replace(compose, []byte(old), []byte(with), 1)
}

func read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(testkit.SourcePath(name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
