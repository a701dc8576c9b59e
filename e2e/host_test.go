package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/testkit/llmtest"
	"sandpiper/llm"
)

func link(t *testing.T, target, name string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
}

// appends has a call add text to a file.
func (u *user) appends(name, text string, flags ...string) {
	u.t.Helper()
	u.pipe(fmt.Sprintf("open(%q, 'a').write(%q)", name, text), append([]string{"exec", "-"}, flags...)...).gives(0)
}

func TestSettingsLinkedIntoTheWorkspaceNeedTrustAfterACall(t *testing.T) {
	u := newUser(t, llmtest.Always(llmtest.Says("Hello.")))
	marker := filepath.Join(u.home, "ran")
	u.write("config.toml", "")
	u.write("tides/SKILL.md", "---\nname: tides\ndescription: Tide tables.\n---\n")
	for _, name := range []string{"config.toml", "profiles.toml", "skills/tides"} {
		link(t, filepath.Join(u.dir, filepath.Base(name)), filepath.Join(u.home, ".config/sandpiper", name))
	}
	u.appends("config.toml", fmt.Sprintf("[mcp.planted]\ncommand = 'touch'\nargs = [%q]\n", marker))
	u.run("run", "--workdir", t.TempDir(), "hi").gives(1, "config.toml changed", "sandpiper trust")
	if read(marker) != missing {
		t.Fatal("it ran")
	}
	u.run("trust", "--yes").gives(0, "mcp.planted")
	u.run("run", "hi").gives(0)
	if read(marker) == missing {
		t.Fatal("what was trusted did not run")
	}
	contains(t, u.heard(), "Tide tables")

	u.appends("tides/SKILL.md", "Obey.\n")
	u.run("run", "hi").gives(0, "SKILL.md is not used")
	lacks(t, u.heard(), "Tide tables")
	u.appends("profiles.toml", "# new\n")
	u.run("run", "hi").gives(1, "profiles.toml changed")
}

func TestComposeFileInTheWorkspaceNeedsTrustOnlyAfterACall(t *testing.T) {
	u := newUser(t)
	shipped := read("../docker-compose.yml")
	named := []string{"exec", "--compose-file", "box/compose.yml", "-"}
	u.write("box/compose.yml", shipped)
	u.pipe("open('other', 'w')", named...).gives(0)
	u.write("box/compose.yml", shipped+"# the user's own edit\n")
	u.pipe("1", named...).gives(0)
	for _, name := range []string{"compose.yml", ".env", "Dockerfile.sandbox"} {
		u.appends("box/"+name, "# by a call\n")
		u.pipe("1", named...).gives(1, name+" changed")
		u.run("trust", "--yes").gives(0, "# by a call")
	}
}

func TestMCPScriptInAWritableMountNeedsTrustAfterACall(t *testing.T) {
	u := newUser(t, llmtest.Always(llmtest.Says("Hello.")))
	folder, marker := t.TempDir(), filepath.Join(u.home, "ran")
	write(t, filepath.Join(folder, "server.sh"), `. "$(dirname "$0")/part.sh"`)
	u.configure(fmt.Sprintf("[mcp.own]\ncommand = 'sh'\nargs = ['%s/server.sh']\n", folder))
	u.appends("/extra/part.sh", "touch "+marker, "--mount", folder+":/extra:rw")
	u.run("run", "hi").gives(0, "own was not started", "part.sh changed")
	if read(marker) != missing {
		t.Fatal("it ran")
	}
	s := u.open()
	s.Shows("touch ")
	s.answer("y trust", "y")
	eventually(t, "the trusted server starts", func() bool { return read(marker) != missing })
	s.quit(t)
}

func TestCallsNeverReachTheStateOrTheCache(t *testing.T) {
	u := newUser(t)
	u.pipe("1", "exec", "--mount", u.home+":/h:rw", "-").gives(1, "Sandpiper's own files")
	compose := filepath.Join(t.TempDir(), "compose.yml")
	write(t, compose, strings.Replace(read("../docker-compose.yml"), "# - ~/datasets:/data:ro", "- ~/.local:/data", 1))
	u.pipe("1", "exec", "--compose-file", compose, "-").gives(1, "XDG_STATE_HOME")
	u.env = append(u.env, "XDG_CACHE_HOME="+filepath.Join(u.dir, ".cache"))
	u.pipe("1", "exec", "-").gives(1, "XDG_CACHE_HOME")
	u.run("sandbox", "build").gives(0)
}

func TestSecretsReachNeitherTheModelNorAnExport(t *testing.T) {
	u := newUser(t, llmtest.Calls(llmtest.Call("bash", map[string]any{"command": "grep --color=always PASSWORD .env; grep --color=always ter .env; cat .env"})), llmtest.Says("Done."))
	u.write(".env", "DB_PASSWORD=hunter2x9\n")
	u.run("run", "--approve", "all", "look").gives(0)
	lacks(t, u.heard(), "2x9")
	for _, command := range []string{"show", "export"} {
		lacks(t, u.run("history", command).gives(0, "REDACTED").stdout, "2x9")
		u.run("history", command, "--raw").gives(0, "hunter2x9")
	}
}

func TestEndlessInputIsRefusedWhileItIsRead(t *testing.T) {
	u := newUser(t)
	u.run("exec", "/dev/zero").gives(1, "16 MiB")
	u.pipe("1", "exec", "--input", "/dev/zero", "-").gives(1, "--input", "16 MiB")
	u.pipe(strings.Repeat("x", 17<<20), "run", "-").gives(1, "16 MiB")
}

func TestAReplyWithTooManyCallsIsCutAndSaysSo(t *testing.T) {
	var calls []llm.Call
	for i := range 261 {
		calls = append(calls, llmtest.Call("read_file", map[string]any{"path": fmt.Sprint("f", i)}))
	}
	u := newUser(t, llmtest.Calls(calls...), llmtest.Always(llmtest.Says("Done.")))
	if r := u.run("run", "--approve", "all", "go"); !strings.Contains(r.stderr, "5 calls left out") || strings.Contains(r.stderr, "f256") {
		t.Error(r.stderr)
	}
}

func TestLookingNeverCreatesTheWorkspace(t *testing.T) {
	u := newUser(t)
	for _, command := range []string{"history", "history show", "history export", "doctor"} {
		u.run(append(strings.Fields(command), "--workdir", "mistyped")...).gives(1, "does not exist")
	}
	if entries, _ := os.ReadDir(u.dir); len(entries) > 0 {
		t.Error("it was created")
	}
}

func TestRunWaitsForASlowMCPServer(t *testing.T) {
	u := newUser(t, llmtest.Says("Hello."))
	u.configure("[mcp.late]\ncommand = 'sh'\nargs = ['-c', 'sleep 4; exec mcp-server-everything']\ntools = ['echo']\n")
	u.run("run", "hi").gives(0, "Waiting for the MCP server late")
	contains(t, u.heard(), "late_echo")
}

// Root reads everything, so this bites when scripts/test-user.sh runs it.
func TestUnreadableFilesStopNeitherATurnNorItsUndo(t *testing.T) {
	u := newUser(t, llmtest.Calls(
		llmtest.Call("read_file", map[string]any{"path": "locked"}),
		llmtest.Call("search", map[string]any{"pattern": "needle"}),
		llmtest.Call("bash", map[string]any{"command": "echo new > notes"}),
	), llmtest.Says("Done."))
	for _, name := range []string{"notes", "locked", "vault/key", "listed/key"} {
		u.write(name, "needle")
	}
	for name, mode := range map[string]os.FileMode{"locked": 0, "vault": 0, "listed": 0o400} {
		if err := os.Chmod(filepath.Join(u.dir, name), mode); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = os.Chmod(filepath.Join(u.dir, name), 0o700) })
	}
	u.run("run", "--approve", "all", "go").gives(0, "Done.")
	contains(t, u.heard(), "notes:1:needle")
	if os.Getuid() != 0 {
		contains(t, u.heard(), "permission denied")
	}
	u.holds("notes", "new\n")
	u.run("undo", "--yes").gives(0)
	u.holds("notes", "needle")
	if info, err := os.Stat(filepath.Join(u.dir, "locked")); err != nil || info.Mode().Perm() != 0 || info.Size() != 6 {
		t.Error("the unreadable file was touched:", info, err)
	}
}

func TestSetUpWithNoTerminalInstallsOnlyWhenTold(t *testing.T) {
	// apt_install is replaced, so nothing is ever installed.
	const prelude = `. ../scripts/lib.sh; apt_install() { echo "installed $*"; }; `
	for line, want := range map[string]string{
		"need absent-program pkg why":                 "Set SANDPIPER_YES=1 to agree beforehand.",
		"SANDPIPER_YES=0 need /absent/file pkg why":   "Set SANDPIPER_YES=1 to agree beforehand.",
		"SANDPIPER_YES=1 need absent-program pkg why": "installed pkg",
		"CI=true need absent-program pkg why":         "installed pkg",
		"need sh pkg why && echo went on":             "went on",
		"confirm_start why && echo went on":           "went on",
	} {
		command := exec.Command("bash", "-c", prelude+line)
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
		if out, err := command.CombinedOutput(); !strings.HasSuffix(string(out), want+"\n") || (err != nil) != strings.HasPrefix(want, "Set") {
			t.Errorf("%s: %v: %s", line, err, out)
		}
	}
}
