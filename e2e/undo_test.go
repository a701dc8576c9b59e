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

func TestUndoNeedsOnlyTheOldVersion(t *testing.T) {
	u := newUser(t, runsCommand("truncate -s 21M small"), runsCommand("python3 -m venv --without-pip --clear env"), llmtest.Says("Done."))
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
	u.write("big", "")
	if err := os.Truncate(filepath.Join(u.dir, "big"), 21<<20); err != nil {
		t.Fatal(err)
	}
	u.run("run", "--approve", "all", "edit").gives(0)
	u.run("run", "--approve", "all", "remove").gives(0)
	u.run("undo", "--yes").gives(1, "rm big cannot be undone", "over 20 MB", "--skip")
	u.holds("a", "good")
	u.write("a", "mine")
	u.run("undo", "--yes", "--skip").gives(1, "Passed over bash rm big", "Skipped a", "partly undone")
	u.run("undo", "--yes", "--skip").gives(1, "nothing to undo", "it is partly undone")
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
