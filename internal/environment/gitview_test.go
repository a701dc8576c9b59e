package environment

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"sandpiper/internal/testkit"
	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func folder(t *testing.T, dir string) *workspace.Workspace {
	w := must(workspace.Open(dir))
	t.Cleanup(func() { w.Close() })
	return w
}

// shell runs commands in a real sandbox on dir, or on trial if that is set.
func shell(t *testing.T, dir, trial string) func(command string) string {
	config := sandboxtest.Config(t)
	config.Workspace, config.Trial, config.Mounts = dir, trial, must(GitMounts(folder(t, dir), t.TempDir()))
	box := sandboxtest.Open(t, config)
	return func(command string) string {
		return strings.TrimSuffix(must(box.Run(t.Context(), sandbox.Call{Language: sandbox.Bash, Code: command})).Transcript, "\n")
	}
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

const reads = "git status --short; git diff; git diff --cached --stat; git log --format='%h %D %s' --name-only"

func onHost(r testkit.Repository) string {
	command := exec.Command("sh", "-c", reads)
	command.Dir = r.Dir
	return strings.TrimSuffix(string(must(command.Output())), "\n")
}

func TestASubfolder(t *testing.T) {
	r := testkit.NewRepository(t)
	r.Commit("it's [a]/app/f", "1\n", "it's [a]/app/gone", "g\n", "other/g", "g\n", "top", "t\n", ".gitignore", "*.log\n")
	r.Write(".gitignore", "*.log\n.env\n", ".env", "secret\n", "AGENTS.md", "Rules\n")
	r.Git("add", "-A")
	app := r.At("it's [a]/app")
	app.Write("f", "2\n", "a.log", "", "deep/new", "n\n")
	if err := os.Remove(app.Dir + "/gone"); err != nil {
		t.Fatal(err)
	}
	run := shell(t, app.Dir, "")
	same(t, run(reads), onHost(app))
	same(t, run("cd /tmp; git --no-pager -C /workspace/deep status -s /workspace/f"), " M ../f")
	same(t, run("find /repository -type f -not -path '*/.git/*' -not -path '*/app/*'"), "/repository/.gitignore")
	same(t, run("for c in 'add f' 'reset -q' 'rm -q --cached f' 'branch b' 'config a.b c'; do git $c 2>/dev/null && echo $c; done; touch /repository/.git/x 2>/dev/null && echo written; ls -A /tmp | grep git"), "")
	same(t, run("cd /tmp; git init -q own; cd own; touch a; git status -s"), "?? a")
	same(t, run("git diff --relative f | git apply -R; cat f"), "1")
	app.Git("add", "deep")
	same(t, run(reads), onHost(app))

	trial := t.TempDir()
	if err := os.CopyFS(trial, os.DirFS(app.Dir)); err != nil {
		t.Fatal(err)
	}
	same(t, shell(t, app.Dir, trial)("echo 3 >f; git status -s ."), "A  deep/new\n M f\n D gone")
	if text, isWarning := GitNotice(folder(t, app.Dir)); isWarning || !strings.Contains(text, r.Dir+"/.git is mounted read-only") || !strings.Contains(text, "../../AGENTS.md") {
		t.Errorf("the user is told %q", text)
	}
}

func TestGitAnswersAsOnTheHost(t *testing.T) {
	r := testkit.NewRepository(t)
	home := r.At("../home")
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize 3\n"
	r.Commit("lines.txt", "1\n2\n3\n", "文档/说明.md", "a\n", ".gitattributes", "*.bin filter=lfs -text\n",
		"same.bin", fmt.Sprintf(pointer, sha256.Sum256([]byte("old"))),
		"changed.bin", fmt.Sprintf(pointer, sha256.Sum256([]byte("old"))),
		"unfetched.bin", fmt.Sprintf(pointer, sha256.Sum256([]byte("old"))))
	r.Git("read-tree", "HEAD") // it forgets the pointers' sizes
	t.Setenv("GIT_CONFIG_GLOBAL", home.Dir+"/config")
	r.Git("config", "filter.lfs.process", "git-lfs filter-process")
	r.Git("config", "filter.lfs.required", "true")
	home.Write("config", "[includeIf \"gitdir:"+r.Dir+"/\"]\npath = work\n[includeIf \"gitdir:/other/\"]\npath = other\n"+
		"[core]\nexcludesFile = "+home.Dir+"/ignore\npager = hunter2\n[http]\nextraHeader = hunter2\n",
		"work", "[core]\nautocrlf = true\n", "other", "[core]\nautocrlf = false\n", "ignore", "*.swp\n")
	r.Write("lines.txt", "1\r\ntwo\r\n3\r\n", "文档/说明.md", "b\r\n", "a.swp", "", "same.bin", "old", "changed.bin", "new")

	run := shell(t, r.Dir, "")
	same(t, run("git status --short"), " M changed.bin\n M lines.txt\n M 文档/说明.md")
	same(t, run("git diff --numstat 2>/dev/null"), "1\t1\tchanged.bin\n1\t1\tlines.txt\n1\t1\t文档/说明.md")
	same(t, run("git diff changed.bin 2>/dev/null | grep ^+oid"), fmt.Sprintf("+oid sha256:%x", sha256.Sum256([]byte("new"))))
	same(t, run("git config --list | grep -c hunter2"), "0")
}

func TestALinkedWorktreeAndItsSubmodule(t *testing.T) {
	r := testkit.NewRepository(t)
	r.Git("init", "-q", "../library")
	r.At("../library").Commit("l", "1\n")
	r.Git("-c", "protocol.file.allow=always", "submodule", "-q", "add", "../library", "libs/one")
	r.Commit("f", "1\n")
	r.Git("worktree", "add", "-q", "../linked")
	linked := r.At("../linked")
	linked.Git("-c", "protocol.file.allow=always", "submodule", "-q", "update", "--init")
	linked.Write("f", "2\n", "libs/one/l", "2\n")
	run := shell(t, linked.Dir, "")
	same(t, run(reads), onHost(linked))
	same(t, run("cd libs/one;"+reads), onHost(linked.At("libs/one")))

	module := r.At("libs/one")
	module.Write("l", "3\n")
	same(t, shell(t, module.Dir, "")(reads), onHost(module))
}

func TestAWorkspaceCannotChooseWhatIsMounted(t *testing.T) {
	r := testkit.NewRepository(t)
	r.Commit("f", "1\n", ".gitignore", "build\n")
	r.Git("worktree", "add", "-q", "../linked")
	for name, files := range map[string][]string{
		"another's repository": {".git", "gitdir: " + r.Dir + "/.git"},
		"another's worktree":   {".git", "gitdir: " + r.Dir + "/.git/worktrees/linked"},
		"a common folder":      {".git/HEAD", "ref: refs/heads/main", ".git/commondir", r.Dir + "/.git"},
		"a forged way back":    {".git", "gitdir: own", "own/HEAD", "ref: refs/heads/main", "own/commondir", r.Dir + "/.git", "own/gitdir", "../.git"},
		"a link":               {"f", ""},
	} {
		brought := r.At("../" + name)
		brought.Write(files...)
		_ = os.Symlink(r.Dir+"/.git", brought.Dir+"/.git") // only where there is none
		for _, dir := range []string{brought.Dir, brought.Dir + "/sub"} {
			w := folder(t, dir)
			if _, isWarning := GitNotice(w); !isWarning || must(GitMounts(w, t.TempDir())) != nil {
				t.Errorf("%s: it is mounted, or the user is not told", dir)
			}
		}
	}
	none := func(why, dir string) {
		if text, _ := GitNotice(folder(t, dir)); text != "" || must(GitMounts(folder(t, dir), t.TempDir())) != nil {
			t.Errorf("%s: something is mounted; the user is told %q", why, text)
		}
	}
	if mounts := must(GitMounts(folder(t, r.Dir), t.TempDir())); len(mounts) != 1 || mounts[0].Inside != gitSettingsMount {
		t.Errorf("an ordinary repository gets %v", mounts)
	}
	none("an ignored folder", r.Dir+"/build/deep")
	t.Setenv("HOME", r.Dir)
	none("a repository of dotfiles", r.Dir+"/project")
}
