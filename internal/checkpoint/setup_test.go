package checkpoint

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"sandpiper/internal/workspace"
)

var ctx = context.Background()

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "20260101")
	_ = flag.Set("rapid.checks", "50")
	_ = flag.Set("rapid.nofailfile", "true")
	syscall.Umask(0o022)
	defaultSync = func([]string) error { return nil }
	// The user's own git settings must not flag the tests' files.
	check(errors.Join(os.Setenv("GIT_CONFIG_GLOBAL", "/nonexistent"), os.Setenv("GIT_CONFIG_NOSYSTEM", "1")))
	if job := os.Getenv("CHECKPOINT_CHILD"); job != "" {
		child(job)
	}
	os.Exit(m.Run())
}

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatalf(string, ...any)
	Cleanup(func())
}

// rig is a workspace and its store, in a folder of their own.
type rig struct {
	*Store
	t         tester
	home, top string
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func tempDir(t tester) string {
	dir := must(filepath.EvalSymlinks(must(os.MkdirTemp("", "checkpoint"))))
	t.Cleanup(func() { check(removeAll(unix.AT_FDCWD, dir)) })
	return dir
}

// newRig runs script in an empty workspace.
func newRig(t tester, script string, options ...StoreOptions) *rig {
	r := openRig(t, tempDir(t), append(options, StoreOptions{})[0])
	r.sh(script)
	return r
}

func openRig(t tester, home string, options StoreOptions) *rig {
	w := must(workspace.Open(filepath.Join(home, "work")))
	s := must(Open(w, filepath.Join(home, "state"), options))
	t.Cleanup(func() { s.Close(); w.Close() })
	return &rig{s, t, home, w.Dir()}
}

func (r *rig) restart() *rig {
	check(r.Close())
	return openRig(r.t, r.home, r.options)
}

func sh(t tester, dir, script string) {
	t.Helper()
	if script == "" {
		return
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=/nonexistent", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (r *rig) sh(script string) { r.t.Helper(); sh(r.t, r.top, script) }

// call runs script inside a checkpoint.
func (r *rig) call(script string, only ...string) (id string, changes []workspace.Change) {
	r.t.Helper()
	c := must(r.Begin(ctx, only...))
	r.sh(script)
	return c.ID(), must(c.End(ctx))
}

func (r *rig) undo(ids ...string) Applied { return must(must(r.PlanUndo(ctx, ids...)).Apply(ctx, nil)) }
func (r *rig) redo(ids ...string) Applied { return must(must(r.PlanRedo(ctx, ids...)).Apply(ctx, nil)) }

func (r *rig) newCopy() *Copy {
	m := NewCopy(r.Store)
	r.t.Cleanup(func() { m.Close() })
	check(m.Sync(ctx))
	return m
}

func (r *rig) holds(rel, want string) {
	r.t.Helper()
	got, err := os.ReadFile(filepath.Join(r.top, rel))
	if err != nil || strings.TrimSpace(string(got)) != want {
		r.t.Fatalf("%s holds %q (%v), want %q", rel, got, err, want)
	}
}

// tag is the extended attribute that tests set.
const tag = "user.tag"

// picture describes every path in a folder, without the code under test.
type picture map[string]string

func photograph(top string) picture {
	p := picture{}
	var visit func(rel string)
	visit = func(rel string) {
		name := filepath.Join(top, rel)
		info := must(os.Lstat(name))
		stat := info.Sys().(*syscall.Stat_t)
		p[rel] = fmt.Sprintf("%v %d:%d ", info.Mode(), stat.Uid, stat.Gid)
		if info.Mode()&fs.ModeSymlink != 0 {
			p[rel] += must(os.Readlink(name))
			return
		}
		if need := fs.FileMode(0o400) | info.Mode()&fs.ModeDir>>25; os.Geteuid() != 0 && info.Mode()&need != need {
			check(os.Chmod(name, info.Mode()|need))
			defer func() { check(os.Chmod(name, info.Mode())) }()
		}
		value := make([]byte, 64)
		if n, err := unix.Lgetxattr(name, tag, value); err == nil {
			p[rel] += fmt.Sprintf("[%q] ", value[:n])
		}
		if info.Mode().IsRegular() {
			p[rel] += string(must(os.ReadFile(name)))
		} else if info.IsDir() {
			for _, entry := range must(os.ReadDir(name)) {
				visit(filepath.Join(rel, entry.Name()))
			}
		}
	}
	visit(".")
	return p
}

func (p picture) differences(other picture) (paths []string) {
	all := maps.Clone(p)
	maps.Copy(all, other)
	for _, rel := range slices.Sorted(maps.Keys(all)) {
		if p[rel] != other[rel] {
			paths = append(paths, rel)
		}
	}
	return paths
}

func looksLike(t tester, dir string, want picture) {
	t.Helper()
	got := photograph(dir)
	for _, rel := range got.differences(want) {
		t.Fatalf("%q is %.80q, want %.80q; all that differ: %q", rel, got[rel], want[rel], got.differences(want))
	}
}

func equal[T any](t tester, got, want T) {
	t.Helper()
	if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func contains(t tester, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("%q lacks %q", text, want)
	}
}

func byPath(changes []workspace.Change) map[string]workspace.Change {
	m := map[string]workspace.Change{}
	for _, c := range changes {
		m[c.Path] = c
	}
	return m
}

// Permissions mean nothing to root, so under root the tests that depend on them run again as nobody.
func TestAsOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("every other test already runs as one")
	}
	t.Parallel()
	dir := tempDir(t)
	check(os.Chmod(dir, 0o777))
	binary := filepath.Join(dir, "test")
	// Copied by another process: a descriptor open for writing here could leak into a fork and make the exec fail.
	check(exec.Command("cp", must(os.Executable()), binary).Run())
	cmd := exec.Command(binary, "-test.run=^TestAny|Locked|Kill", "-test.v", "-rapid.seed=7")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + dir, "HOME=/nonexistent"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: TestLocked") {
		t.Fatalf("%v\n%s", err, out)
	}
}
