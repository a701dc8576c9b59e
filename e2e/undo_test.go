package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func runsCommand(command string) llmtest.Step {
	return llmtest.Calls(llmtest.Call("bash", map[string]any{"command": command}))
}

const smallFilesOnly = "[checkpoints]\nmax_file = \"20MB\"\n"

func TestUndoNeedsOnlyTheOldVersion(t *testing.T) {
	u := newUser(t, runsCommand("truncate -s 21M small"), runsCommand("python3 -m venv --without-pip --clear env"), llmtest.Says("Done."))
	u.configure(smallFilesOnly)
	u.write("small", "old")
	u.write("env/prod.yml", "mine")
	u.run("run", "--approve", "all", "go").gives(0, "receipt: Flagged env/bin")
	u.run("undo", "--yes").gives(0)
	u.holds("env/prod.yml", "mine")
	u.holds("env/pyvenv.cfg", missing)
	u.run("undo", "--yes").gives(0)
	u.holds("small", "old")
}

func TestUndoPassesOverNoCallUnlessAskedTo(t *testing.T) {
	u := newUser(t, writes("a", "good"), llmtest.Says("Done."), runsCommand("rm big"), llmtest.Says("Done."))
	u.configure(smallFilesOnly)
	u.write("big", "")
	if err := os.Truncate(filepath.Join(u.dir, "big"), 21<<20); err != nil {
		t.Fatal(err)
	}
	u.run("run", "--approve", "all", "edit").gives(0)
	u.run("run", "--approve", "all", "remove").gives(0)
	u.run("undo", "--yes").gives(1, `rm big" cannot be undone`, "over 20 MB", "--skip")
	u.holds("a", "good")
	u.write("a", "mine")
	u.run("undo", "--yes", "--skip").gives(1, `Did not undo "run rm big`, "Skipped a", "partly undone")
	u.run("undo", "--yes", "--skip").gives(1, "nothing to undo", "it is partly undone")
	u.run("history", "show").gives(0, "was partly undone", "Skipped a")
}

func TestUndoAgainUndoesTheRest(t *testing.T) {
	u := newUser(t, writes("a", "call"), llmtest.Says("Done."))
	u.run("run", "--approve", "all", "edit").gives(0)
	u.write("a", "mine")
	u.run("undo", "--yes").gives(1, "partly undone")
	u.pipe("y\ny\n", "undo").gives(0, "Undo the rest of")
	u.holds("a", missing)
}

func TestFlagIsPrintedAfterHundredsOfChanges(t *testing.T) {
	u := newUser(t, runsCommand(`for i in $(seq 310); do echo $i >z$i; done; echo '{"scripts": {"postinstall": "x"}}' >package.json`), llmtest.Says("Done."))
	_, end, _ := strings.Cut(u.run("run", "--approve", "all", "go").gives(0).stderr, "added z99")
	contains(t, end, "added package.json; warning", "receipt: Flagged package.json")
}

func TestAConversationGoesOnInItsRenamedFolder(t *testing.T) {
	u := newUser(t, writes("a", "new\n"), llmtest.Says("Done."), llmtest.Says("Still here."))
	u.write("a", "old\n")
	u.run("run", "--approve", "all", "go").gives(0)
	var entries []struct{ ID string }
	if err := json.Unmarshal([]byte(u.run("history", "--json").stdout), &entries); err != nil {
		t.Fatal(err)
	}
	old := u.dir
	u.dir += "-renamed"
	if err := os.Rename(old, u.dir); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Rename(u.dir, old) })
	u.run("run", "--workdir", old, "--resume", entries[0].ID, "hello").gives(1, "does not exist")
	u.run("run", "--resume", entries[0].ID, "hello").gives(0, "Still here.", "goes on in")
	u.run("undo", "--yes").gives(0)
	u.holds("a", "old\n")
	if _, err := os.Stat(old); err == nil {
		t.Error("the old folder was made again")
	}
}

func TestWhatYouOrASecondSandpiperSaveDuringACallIsYours(t *testing.T) {
	waits := "echo call >>both; echo call >new; until [ -e go ]; do sleep .02; done"
	u, r := inSubfolder(t, runsCommand(waits), writes("second", "x"), llmtest.Says("Done."), llmtest.Says("Done."))
	first := u.command("run", "--approve", "all", "wait")
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the call runs", func() bool { return u.read("new") == "call\n" })
	u.run("run", "--approve", "all", "write").gives(0)
	u.write("a", "saved\n")
	u.write("both", "call\nsaved\n")
	u.write("go", "")
	if err := first.Wait(); err != nil {
		t.Fatal(err)
	}
	u.run("commit", "-m", "Add new", "--yes").gives(1, "both is left out", "Committed 1 file")
	if committed := r.Git("show", "--format=", "--name-only"); committed != "app/new" {
		t.Errorf("committed %q", committed)
	}
	u.run("undo", "--yes").gives(1, "Skipped both")
	for name, want := range map[string]string{"a": "saved\n", "both": "call\nsaved\n", "second": "x", "new": missing} {
		u.holds(name, want)
	}
}

func TestUndoCoversLargeFilesAndWhatIsTrackedOrEditedInDependencyFolders(t *testing.T) {
	u, r := inSubfolder(t, writes("vendor/lib.go", "new\n"), writes("node_modules/p/index.js", "new\n"),
		runsCommand("rm dev.db node_modules/patched.js; echo 1 >vendor/added.go"), llmtest.Says("Done."))
	r.Commit("app/vendor/modules.txt", "", "app/vendor/lib.go", "old\n", "app/node_modules/patched.js", "old\n")
	r.Write("app/.gitignore", "dev.db\nnode_modules/p/\n", "app/node_modules/p/index.js", "old\n")
	database := strings.Repeat("row\n", 25<<18)
	u.write("dev.db", database)
	lacks(t, u.run("run", "--approve", "all", "go").gives(0).stderr, "not undoable")
	u.run("commit", "-m", "Patch", "--yes")
	contains(t, r.Git("show", "--name-status"), "M\tapp/vendor/lib.go", "A\tapp/vendor/added.go", "D\tapp/node_modules/patched.js")
	for range 3 {
		u.run("undo", "--yes").gives(0)
	}
	for _, name := range []string{"vendor/lib.go", "node_modules/p/index.js", "node_modules/patched.js"} {
		u.holds(name, "old\n")
	}
	if u.read("dev.db") != database {
		t.Error("dev.db is not restored")
	}
}

func TestTheCardNamesWhatUndoCannotRestore(t *testing.T) {
	u := newUser(t, writes("a", "x"), runsCommand("rm data/big"), llmtest.Says("Done."))
	u.configure("[checkpoints]\nquota = \"1MB\"\n")
	u.write("data/big", strings.Repeat("x", 2<<20))
	u.run("run", "--json", "--approve", "all", "go").gives(0, "undo cannot restore data/big: no room")
}
