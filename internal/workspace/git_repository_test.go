package workspace

import (
	"testing"

	"sandpiper/internal/testkit"
)

func TestBranch(t *testing.T) {
	r := testkit.NewRepository(t)
	want := func(where, dir, branch string) {
		t.Helper()
		if got := GitBranch(dir); got != branch {
			t.Errorf("%s: the branch is %q, want %q", where, got, branch)
		}
	}
	want("unborn", r.Dir, "main")
	r.Commit("sub/a", "a")
	want("a subfolder", r.Dir+"/sub", "main")
	r.Git("worktree", "add", "-q", "-b", "fix/it", "../linked")
	want("a linked worktree", r.At("../linked").Dir, "fix/it")
	r.Git("checkout", "-q", "--detach")
	want("detached", r.Dir, "")
	want("no repository", r.At("..").Dir, "")
}
