package git

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheAdviceOnHooksRunsThem(t *testing.T) {
	for name, c := range map[string]struct{ before, status string }{
		"nothing else is staged": {"git commit -q --allow-empty -m First", ""},
		"more is staged":         {"git commit -q --allow-empty -m First; echo m >mine; git add mine", "A  mine"},
		"the first commit":       {":", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.user(c.before)
			w.user("mkdir -p .git/hooks; cd .git/hooks; : >pre-commit; chmod +x pre-commit\n" +
				`printf '#!/bin/sh\ngit diff --cached --name-only >.git/seen\n' >pre-commit`)
			w.call("echo a >a")
			_, advice, _ := strings.Cut(strings.Join(w.commit(CommitRequest{}).Notes, "\n"), "to run them afterwards: `")
			advice, _, _ = strings.Cut(advice, "`")
			log := w.Git("log", "--format=%T %s")
			w.user("export TMPDIR=" + t.TempDir() + ";" + advice)
			if seen := must(os.ReadFile(filepath.Join(w.Dir, ".git/seen"))); string(seen) != "a\n" {
				t.Errorf("the hook saw %q", seen)
			}
			w.shows(log, "log", "--format=%T %s")
			w.status(c.status)
		})
	}
}

func TestTheMessageFollowsTheLog(t *testing.T) {
	for _, c := range []struct{ log, message, want string }{
		{"feat(ui): add tabs|fix: stop a crash|docs: explain", "Fix the mean.\n\nWhy.", "fix: fix the mean\n\nWhy."},
		{"feat(ui): add tabs|fix: stop a crash", "fix(stats): Count all", "fix(stats): count all"},
		{"Add tabs|Stop a crash", "fix: count all values.", "Count all values"},
		{"add tabs.|stop a crash.", "Count all values", "count all values."},
		{"add tabs|stop a crash", "README explains it", "README explains it"},
		{"net/http: add tabs|os: stop a crash", "stats: Count all", "stats: count all"},
		{"Add tabs|stop a crash.", "fix: Count all.", "Count all."},
		{"initial commit", "Count all.", "Count all."},
	} {
		if got := styleOf(strings.Split(c.log, "|")).apply(c.message); got != c.want {
			t.Errorf("after %q, %q becomes %q, want %q", c.log, c.message, got, c.want)
		}
	}
	w := start(t)
	w.user("for m in 'feat: add tabs' 'fix: stop a crash'; do git commit -q --allow-empty -m \"$m\"; done")
	w.call("echo a >a")
	must(ProposeCommit(t.Context(), w.a.Calls, &w.a.Window, CommitRequest{}))
	w.shows("chore: change a", "log", "-1", "--format=%s")
}

func TestAChangeInATrackedVendorFolderGoesIn(t *testing.T) {
	w := start(t, "vendor/modules.txt", "# example.com/lib v1.0.0\n", "vendor/lib/lib.go", "package lib\n")
	w.call("echo 'var Mended = true' >>vendor/lib/lib.go")
	w.commit(CommitRequest{})
	w.committed("M\tvendor/lib/lib.go")
}
