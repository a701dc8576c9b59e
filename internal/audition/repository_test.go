package audition

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/git"
	"sandpiper/internal/testkit"
	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/internal/workspace"
)

// watcher counts the commits whose tests are run.
type watcher struct {
	conversation.User
	tested int
}

func (w *watcher) Show(event conversation.Event) {
	if progress, ok := event.(conversation.Progress); ok && progress.Job == SearchJob && !progress.Finished {
		w.tested++
	}
}

func newRepository(t *testing.T) testkit.Repository {
	for _, variable := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	return testkit.NewRepository(t)
}

func settings(t *testing.T, dir string) environment.Setup {
	box := sandboxtest.Config(t)
	s := environment.Setup{Files: environment.Files{Compose: box.Compose, Dockerfile: box.Dockerfile}, Config: config.Default()}
	var err error
	s.Workspace, err = workspace.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Workspace.Close() })
	return s
}

func open(t *testing.T, s environment.Setup, user conversation.User) *Repository {
	t.Helper()
	r, err := Open(t.Context(), s, user)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func answer(value string) string { return "def answer():\n    return " + value + "\n" }

func testOf(value string) string {
	return "import code_\ndef test(): assert code_.answer() == " + value + "\n"
}

func TestOnlySmallFixesThatTheTestsShowAreTasks(t *testing.T) {
	git := newRepository(t)
	git.Commit("code_.py", answer("1"), "other.py", "")
	git.Commit("code_.py", answer("31337"), "test_a.py", testOf("31337"), "CHANGES.md", "Now 31337.")
	fix := git.Git("rev-parse", "HEAD")
	git.Commit("code_.py", answer("3"), "test_a.py", testOf("3"), "other.py", "two_files = True\n")
	git.Commit("code_.py", answer("4")+strings.Repeat("long = True\n", 11), "test_a.py", testOf("4"))
	git.Commit("code_.py", answer("4"))
	git.Commit("code_.py", answer("2 + 2"), "test_a.py", testOf("4.0"))
	git.Commit("code_.py", answer("5"), "test_a.py", testOf("6"))
	// The repository's settings name programs, which the host must not run.
	ran := filepath.Join(t.TempDir(), "ran")
	git.Commit(".gitattributes", "*.py filter=spy diff=spy\n")
	for _, key := range []string{"filter.spy.smudge", "diff.spy.textconv", "core.fsmonitor"} {
		git.Git("config", key, "touch "+ran)
	}

	user := &watcher{}
	var r *Repository
	var task Task
	for range 2 {
		r = open(t, settings(t, git.Dir), user)
		tasks, err := r.Tasks(t.Context(), 5)
		if err != nil || len(tasks) != 1 || tasks[0].Commit != fix || user.tested != 3 {
			t.Fatalf("%d commits tested; tasks %+v (%v)", user.tested, tasks, err)
		}
		task = tasks[0]
	}

	f := &Folder{Dir: filepath.Join(t.TempDir(), "task")}
	if err := r.LayOut(t.Context(), task, f); err != nil {
		t.Fatal(err)
	}
	copied := git
	copied.Dir = f.Workspace()
	copied.Git("fsck", "--strict")
	objects := copied.Git("cat-file", "--batch-all-objects", "--batch")
	if strings.Count(objects, "31337") != 1 || copied.Git("rev-list", "--all", "--count") != "1" {
		t.Errorf("the copy has more than the parent and the test:\n%s", objects)
	}
	if status := copied.Git("status", "--porcelain"); status != "" {
		t.Errorf("the copy is not clean: %s", status)
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("a program from the repository's settings ran")
	}

	judged := func(wantFound, wantFixed bool, files ...string) {
		t.Helper()
		copied.Write(files...)
		found, fixed, err := r.Judge(t.Context(), task, f, Work{})
		if found != wantFound || fixed != wantFixed || err != nil {
			t.Errorf("after %q: found %v, fixed %v (%v)", files, found, fixed, err)
		}
	}
	judged(true, false, "code_.py", answer("7"), "test_a.py", testOf("7"),
		"setup.cfg", "[tool:pytest]\naddopts = --co\n", "pytest.py", "")
	judged(true, true, "code_.py", "from helper import answer\n", "helper.py", answer("31337"))
}

func TestShallowCloneWithNoTaskSaysWhy(t *testing.T) {
	git := newRepository(t)
	for _, value := range []string{"1", "2", "3"} {
		git.Commit("code_.py", answer(value), "test_a.py", "import missing_"+value+"\n")
	}
	git.Git("clone", "-q", "--depth", "2", "file://"+git.Dir, "../shallow")
	_, err := open(t, settings(t, git.At("../shallow").Dir), &watcher{}).Tasks(t.Context(), 1)
	if err == nil || !strings.Contains(err.Error(), "among 1 commit") || !strings.Contains(err.Error(), "1 error") {
		t.Error(err)
	}
}

func TestInstalledReleaseOfTheProjectIsHidden(t *testing.T) {
	git := newRepository(t)
	// The sandbox's image has a package of this name.
	git.Commit("pandas/__init__.py", answer("1"))
	git.Commit("pandas/__init__.py", answer("2"), "test_a.py", "")
	r := open(t, settings(t, git.Dir), &watcher{})
	const search = "find /opt /usr -path '*-packages/numpy/__init__.py' -o -path '*-packages/pandas/*'"
	result, err := r.runCheck(t.Context(), search, t.TempDir(), "")
	if err != nil || !strings.Contains(result.Output, "numpy") || strings.Contains(result.Output, "pandas") {
		t.Errorf("%.300s (%v)", result.Output, err)
	}
}

func TestSandboxThatCanWriteElsewhereIsRefused(t *testing.T) {
	git := newRepository(t)
	git.Commit("code_.py", answer("1"))
	git.Commit("code_.py", answer("2"), "test_a.py", testOf("2"))
	s := settings(t, git.Dir)
	compose := sandboxtest.Replace(t, s.Files.Compose, "# - ~/datasets:/data:ro", "- "+t.TempDir()+":/data")
	s.Config.ComposeFile = filepath.Join(t.TempDir(), environment.ComposeName)
	if err := os.WriteFile(s.Config.ComposeFile, compose, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), s, &watcher{}); err == nil || !strings.Contains(err.Error(), "lets calls write in") {
		t.Error(err)
	}
}

func TestGoTaskGetsTheNewestVersionsOfItsOwnModule(t *testing.T) {
	repo := newRepository(t)
	const renamed, newest = "module a\n", "module a/v2\nrequire b v2.0.0\n"
	repo.Commit("a.go", "")
	for _, text := range []string{renamed, "module a/v2\nrequire b v1.0.0\n", newest} {
		repo.Commit("go.mod", text)
	}
	source, err := git.OpenRepository(t.Context(), repo.Dir, nil, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &Repository{git: source, tip: repo.Git("rev-parse", "HEAD")}
	for parent, want := range map[string]string{"HEAD~3": newest, "HEAD~2": renamed, "HEAD~1": newest} {
		dir := filepath.Join(t.TempDir(), "copy")
		err := r.export(t.Context(), Task{Commit: r.tip, parent: repo.Git("rev-parse", parent)}, dir)
		if got, _ := os.ReadFile(filepath.Join(dir, "go.mod")); string(got) != want || err != nil {
			t.Errorf("%s has %q (%v)", parent, got, err)
		}
	}
}

func TestOnlyAPackageThatTheCommitNamesIsOffered(t *testing.T) {
	dir := t.TempDir()
	if err := writeIn(dir, "setup.py", []byte(`setup(tests_require=["pytz>=1", "rich-text"])`)); err != nil {
		t.Fatal(err)
	}
	for module, want := range map[string]string{"pytz": "pytz", "rich": "", "stranger": ""} {
		output := "E   ModuleNotFoundError: No module named '" + module + "'\n"
		if got := droppedPackage(t.Context(), output, dir); got != want {
			t.Errorf("%s: offered %q", module, got)
		}
	}
}

func TestInterruptedWorkIsNoResult(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	solver := Solver(func(context.Context, *Folder) (Work, error) {
		interrupt()
		return Work{Ending: "cancelled"}, nil
	})
	if _, err := solver.Within(ctx, nil, time.Hour); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
