package trust

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// shell runs a line in a folder that holds the workspace w and the home h.
func shell(t *testing.T, dir, line string) {
	t.Helper()
	command := exec.Command("sh", "-ec", line)
	command.Dir = dir
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", line, err, out)
	}
}

func TestWhatChangesWithinReachNeedsTrust(t *testing.T) {
	for name, c := range map[string]struct {
		kind                 SourceKind
		path, before, during string
		changed              bool
	}{
		"a link into the workspace":    {FileSource, "h/c", "echo a >w/c; ln -s ../w/c h/c", "echo b >w/c", true},
		"a link that leads to nothing": {FileSource, "h/c", "ln -s $PWD/w/new/c h/c", "mkdir w/new; echo b >w/new/c", true},
		"a way through and out again":  {FileSource, "h/c", "mkdir o; echo a >o/c; ln -s ../o w/d; ln -s ../w/d/c h/c", "rm w/d; mkdir w/d; echo b >w/d/c", true},
		"a folder above it swapped":    {FileSource, "w/d/c", "mkdir w/d; echo a >w/d/c", "mv w/d w/e; mkdir w/d; echo b >w/d/c", true},
		"a hard link":                  {FileSource, "h/c", "echo a >h/c; ln h/c w/c", "echo b >w/c", true},
		"removed":                      {FileSource, "w/c", "echo a >w/c", "rm w/c", true},
		"a FIFO in its place":          {FileSource, "w/c", "echo a >w/c", "rm w/c; mkfifo w/c", true},
		"too large to hash":            {FileSource, "w/c", "head -c 9000000 /dev/zero >w/c", "echo b >>w/c", true},
		"one skill linked in":          {Tree, "h", "mkdir w/s; ln -s ../w/s h/s", "echo b >w/s/SKILL.md; ln -s . w/s/loop", true},
		"the workspace is a skill":     {Tree, ".", "true", "echo b >w/SKILL.md", true},
		"a new match":                  {Glob, "w/*.sh", "true", "echo b >w/a.sh", true},
		"a module beside a script":     {Code, "w", "echo a >w/server.py", "echo b >w/json.py", true},
		"data beside a script":         {Code, "w", "echo a >w/server.py", "echo b >w/notes.md", false},
		"put back as it was":           {FileSource, "w/c", "echo a >w/c", "rm w/c; echo a >w/c", false},
		"out of reach":                 {FileSource, "h/c", "echo a >h/c", "echo b >h/c", false},
	} {
		t.Run(name, func(t *testing.T) {
			dir, ledger := t.TempDir(), OpenLedger(t.TempDir())
			shell(t, dir, "mkdir w h; "+c.before)
			source, reach := Source{c.kind, filepath.Join(dir, c.path)}, Reach{filepath.Join(dir, "w")}
			must(t, ledger.Watch(reach, []Source{source}))
			shell(t, dir, c.during)
			// Neither the end of the run nor the start of another may take the change for granted.
			must(t, ledger.Release())
			must(t, ledger.Watch(reach, []Source{source}))
			if err := ledger.Check(source); errors.Is(err, ErrChanged) != c.changed {
				t.Fatalf("got %v", err)
			}
			changes, err := ledger.Changes(source)
			must(t, errors.Join(err, ledger.Accept(changes)))
			must(t, ledger.Check(source))
		})
	}
}

func TestOnlyWhatWasShownIsAcceptedAndEditsBetweenRunsAreFree(t *testing.T) {
	dir, ledger := t.TempDir(), OpenLedger(t.TempDir())
	source := Source{FileSource, filepath.Join(dir, "c")}
	must(t, ledger.Watch(Reach{dir}, []Source{source}))
	shell(t, dir, "echo shown >c; ln -s c alias")
	changes, err := ledger.Changes(source)
	shell(t, dir, "echo unseen >c")
	must(t, errors.Join(err, ledger.Accept(changes)))
	if ledger.Check(Source{FileSource, filepath.Join(dir, "alias")}) == nil {
		t.Error("a later change was accepted, or another name got round the check")
	}
	shell(t, dir, "echo shown >c")
	must(t, ledger.Release())
	shell(t, dir, "echo mine >c")
	must(t, ledger.Check(source))
}

func TestStoredLedgers(t *testing.T) {
	for text, want := range map[string]string{
		`{"version":1,"entries":[{"kind":"file","path":"/absent/c","files":{"/absent/c":"00"},"watchers":[]}]}`: "/absent/c changed",
		`{"version":2}`: "upgrade Sandpiper", `{"vers`: "is damaged",
	} {
		name := filepath.Join(t.TempDir(), "ledger.json")
		must(t, os.WriteFile(name, []byte(text), 0o600))
		if err := Ledger(name).Check(Source{FileSource, "/absent/c"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestLedgerOfVersion1StillOpens(t *testing.T) {
	changes, err := Ledger("testdata/ledger-v1.json").Changes(Source{FileSource, "/absent/config.toml"})
	if err != nil || len(changes) != 1 || changes[0].Names[0] != "/absent/config.toml" {
		t.Fatal(changes, err)
	}
}
