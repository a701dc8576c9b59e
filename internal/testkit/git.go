package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Repository is a folder in which a test runs git.
type Repository struct {
	t   testing.TB
	Dir string
}

// NewRepository returns a repository on the unborn branch main. The user's settings, for the whole test, are only a
// name and an address.
func NewRepository(t testing.TB) Repository {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", dir+"/settings")
	outer := Repository{t, dir}
	outer.Write("settings", "[user]\n\tname = Ada\n\temail = ada@example.com\n")
	outer.Git("init", "-q", "-b", "main", "repository")
	return outer.At("repository")
}

// At returns another folder, by its path from this one.
func (r Repository) At(name string) Repository { return Repository{r.t, filepath.Join(r.Dir, name)} }

// Git runs git, and returns its output without the last line end.
func (r Repository) Git(args ...string) string {
	r.t.Helper()
	var complaint strings.Builder
	command := exec.Command("git", args...)
	command.Dir, command.Stderr = r.Dir, &complaint
	out, err := command.Output()
	if err != nil {
		r.t.Fatalf("git %q: %v\n%s", args, err, &complaint)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Write takes pairs of a path and its content.
func (r Repository) Write(pairs ...string) {
	r.t.Helper()
	for ; len(pairs) > 0; pairs = pairs[2:] {
		name := filepath.Join(r.Dir, pairs[0])
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			r.t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(pairs[1]), 0o644); err != nil {
			r.t.Fatal(err)
		}
	}
}

// Commit writes the files, and commits all that has changed.
func (r Repository) Commit(pairs ...string) {
	r.t.Helper()
	r.Write(pairs...)
	r.Git("add", "-A")
	r.Git("commit", "-q", "-m", "Start")
}
