package git

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/testkit"
	"sandpiper/internal/trust"
)

// commitInChild is what the process does that the test kills.
func commitInChild(t *testing.T, dir, branch string) {
	ctx := t.Context()
	r := must(OpenRepository(ctx, dir, nil, os.Getenv("SCRATCH")))
	staged, _, _ := r.Staged(ctx)
	files := Files{"f": {Plain, must(r.Store(ctx, "new\n"))}}
	ada := Person{"Ada", "ada@example.com"}
	must(r.Commit(ctx, Commit{
		Message: "Mend it", Author: ada, Committer: ada, Onto: must(r.Head(ctx)), NewBranch: branch,
		Files: files, Restaged: files, Staged: Files{"f": staged["f"]},
	}))
}

// killingGit is git, but for the nth run under the journal, around which it does the damage.
const killingGit = `#!/bin/sh
[ -s %[1]s/.git/sandpiper-commit ] && echo >>%[2]s/runs && [ $(wc -l <%[2]s/runs) = %[3]d ] || exec %[4]s "$@"
git() { %[4]s "$@"; }
: >%[2]s/reached
%[5]s
`

func TestACommitIsAllOrNothingWhereverItIsKilled(t *testing.T) {
	if dir := os.Getenv("COMMIT_IN"); dir != "" {
		commitInChild(t, dir, os.Getenv("BRANCH"))
		return
	}
	git := must(exec.LookPath("git"))
	for name, c := range map[string]struct{ branch, damage string }{
		"Sandpiper, and git goes on": {"", `kill -9 $PPID; sleep 0.05; git "$@"`},
		"Sandpiper, on a new branch": {"topic", `git "$@"; kill -9 $PPID`},
		"git, when it has done":      {"topic", `git "$@"; kill -9 $$`},
		"both, with the branch locked": {"", `case "$*" in *update-ref*)
			sleep 0.02; : >.git/HEAD.lock; : >.git/refs/heads/main.lock; esac
			kill -9 $PPID $$`},
	} {
		t.Run(name, func(t *testing.T) {
			for n := 1; ; n++ {
				r, bin := testkit.NewRepository(t), t.TempDir()
				r.Commit("f", "old\n")
				for file, text := range map[string]string{
					filepath.Join(r.Dir, "f"): "new\n", filepath.Join(r.Dir, "mine"): "m\n",
					filepath.Join(bin, "git"): fmt.Sprintf(killingGit, r.Dir, bin, n, git, c.damage),
				} {
					must(0, os.WriteFile(file, []byte(text), 0o644))
				}
				must(0, os.Chmod(filepath.Join(bin, "git"), 0o755))
				r.Git("add", "mine")
				child := exec.Command(must(os.Executable()), "-test.run", "^TestACommitIsAllOrNothing")
				child.Env = append(os.Environ(), "COMMIT_IN="+r.Dir, "BRANCH="+c.branch, "PATH="+bin, "SCRATCH="+bin)
				out, err := child.CombinedOutput()
				if err := Recover(t.Context(), r.Dir, func() trust.Reach { return nil }); err != nil {
					t.Fatal(err)
				}
				checkAllOrNothing(t, r, fmt.Sprint("at run ", n), err == nil)
				if !exists(filepath.Join(bin, "reached")) {
					if err != nil || n < 5 {
						t.Fatalf("the commit that was left alone, after %d others: %v\n%s", n-1, err, out)
					}
					return
				}
			}
		})
	}
}

func checkAllOrNothing(t *testing.T, r testkit.Repository, when string, succeeded bool) {
	t.Helper()
	made := strings.Contains(r.Git("log", "--all", "--format=%s"), "Mend it")
	want := " M f\nA  mine"
	if made {
		want = "A  mine"
	}
	if status := r.Git("status", "--porcelain"); status != want || succeeded && !made {
		t.Errorf("%s: the commit was made: %v, and the status is %q", when, made, status)
	}
	for _, pattern := range []string{"*.lock", "sandpiper*", "refs/heads/*.lock"} {
		if left := must(filepath.Glob(filepath.Join(r.Dir, ".git", pattern))); len(left) > 0 {
			t.Errorf("%s: %q is left", when, left)
		}
	}
}
