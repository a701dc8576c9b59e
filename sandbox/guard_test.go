package sandbox_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/sandbox"
)

const hiddenText = "the hidden content"

func onEachEngine(t *testing.T, test func(t *testing.T, engine string)) {
	t.Parallel()
	for _, engine := range []string{"docker", "bubblewrap"} {
		if engine == "docker" || runtime.GOOS == "linux" {
			t.Run(engine, func(t *testing.T) { t.Parallel(); test(t, engine) })
		}
	}
}

func hiding(names ...string) func() ([]string, error) {
	return func() ([]string, error) { return names, nil }
}

// cannotRead runs commands that may fail.
func (b box) cannotRead(commands string) string {
	b.t.Helper()
	result := b.shell(commands)
	printed := result.Output + result.Error
	if strings.Contains(printed, hiddenText) {
		b.t.Errorf("%s\nprinted:\n%s", commands, printed)
	}
	return printed
}

func (b box) holds(name, want string) {
	b.t.Helper()
	got, _ := os.ReadFile(filepath.Join(b.dir, name))
	equal(b.t, string(got), want)
}

// save replaces a file in one step, as editors do.
func (b box) save(name, content string) {
	b.write("saving", content)
	if err := os.Rename(filepath.Join(b.dir, "saving"), filepath.Join(b.dir, name)); err != nil {
		b.t.Error(err)
	}
}

func TestEveryNestedRepositoryIsReadOnly(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		files := []string{
			"a/b/c/d/.git/config", ".config/nvim/.git/config", "node_modules/x/.git/config", "module/.git",
			"bare.git/HEAD",
		}
		b := open(t, func(c *sandbox.Config) {
			c.Engine = engine
			for _, name := range append(files, "bare.git/objects/o", "bare.git/refs/r") {
				write(t, filepath.Join(c.Workspace, name), "mine")
			}
		})
		b.stillWorks()
		files = append(files, "a/b/later/.git/config")
		b.write("a/b/later/.git/config", "mine")
		contains(t, b.shell("rm -rf a .config node_modules module bare.git").Error, "Read-only file system")
		for _, name := range files {
			b.holds(name, "mine")
		}

		// A new folder often gets the inode number of the one that was just removed.
		if err := os.RemoveAll(filepath.Join(b.dir, "a/b/later/.git")); err != nil {
			t.Fatal(err)
		}
		b.write("a/b/later/.git/config", "again")
		contains(t, b.shell("echo x > a/b/later/.git/config").Error, "Read-only file system")
	})
}

func TestHiddenPathsCannotBeReadOrLost(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		files := []string{"conf/prod/key.pem", "private/notes.txt", "private/repo/.git/config", ".git/info/token"}
		b := open(t, func(c *sandbox.Config) {
			c.Engine, c.Hidden = engine, hiding("conf/prod/key.pem", "private", ".git/info/token", "later.pem")
			c.Mounts = []sandbox.Mount{
				{Host: c.Workspace, Inside: "/again"}, {Host: c.Workspace + "/conf", Inside: "/conf", Writable: true},
			}
			for _, name := range files {
				write(t, filepath.Join(c.Workspace, name), hiddenText)
			}
		})
		contains(t, b.cannotRead("cat conf/prod/key.pem"), "Permission denied")
		b.cannotRead(`ln -s conf/prod/key.pem soft; ln conf/prod/key.pem hard; chmod 644 conf/prod/key.pem
			cat soft hard /proc/self/root/workspace/conf/prod/key.pem /proc/1/root/workspace/private/notes.txt
			grep -r content /workspace /again /conf`)
		b.cannotRead(`mv conf/prod/key.pem k; mv /conf/prod /conf/p; mv conf/prod conf/q; mv conf c; mv private p
			echo x > conf/prod/key.pem; rm -rf conf private; grep -r content .`)
		contains(t, b.shell("touch .git/info/x").Error, "Read-only file system")
		for _, name := range files {
			b.holds(name, hiddenText)
		}
		b.bash("echo fine > conf/prod/other")
		b.holds("conf/prod/other", "fine\n")

		b.write("later.pem", hiddenText)
		contains(t, b.cannotRead("cat later.pem"), "Permission denied")
		during := b.runWith(t.Context(), sandbox.Call{
			Language: sandbox.Bash, Code: "echo started; until cat later.pem 2>/dev/null; do sleep 0.01; done",
			Stdout: onOutput(func() { b.save("later.pem", hiddenText) }),
		})
		killed(t, during, sandbox.KilledLost, "later.pem was replaced")
		equal(t, strings.Contains(during.Output+during.Transcript, hiddenText), false)

		j := b.job("cat later.pem; echo started; sleep 901")
		b.save("later.pem", hiddenText)
		killed(t, j.result(), sandbox.KilledLost, "later.pem was created or replaced")
		equal(t, strings.Contains(j.result().Transcript, hiddenText), false)
	})
}

func TestACopyHidesTheOriginalToo(t *testing.T) {
	t.Parallel()
	b := open(t, func(c *sandbox.Config) {
		above := t.TempDir()
		c.Engine, c.Workspace, c.Trial, c.Hidden = "docker", above+"/project", t.TempDir(), hiding("key.pem")
		c.Mounts = []sandbox.Mount{{Host: above, Inside: "/above"}}
		write(t, c.Workspace+"/key.pem", hiddenText)
		write(t, c.Trial+"/key.pem", hiddenText)
	})
	equal(t, strings.Count(b.cannotRead("cat key.pem /above/project/key.pem"), "Permission denied"), 2)
}

func TestASandboxThatCannotHideDoesNotOpen(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*sandbox.Config){
		"only in a workspace": func(c *sandbox.Config) { c.Engine, c.Workspace = "kubernetes", "" },
		"capability SYS_ADMIN": func(c *sandbox.Config) {
			c.Compose = []byte(strings.Replace(string(c.Compose), "cap_drop: [ALL]", "cap_add: [SYS_ADMIN]", 1))
		},
		"since it is hidden": func(c *sandbox.Config) {
			write(t, c.Workspace+"/private/inner/file", hiddenText)
			c.Mounts = []sandbox.Mount{{Host: c.Workspace + "/private/inner", Inside: "/data"}}
		},
	} {
		config := sandboxtest.Config(t)
		config.Engine, config.Hidden = "docker", hiding("private")
		change(&config)
		if _, err := sandbox.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
