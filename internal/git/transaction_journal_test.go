package git

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"sandpiper/internal/testkit"
	"sandpiper/internal/trust"
)

var storedIntent = intent{Version: 1, ID: "0bff4d2", Commit: Commit{
	Message: "Accept tabs\n", Author: Person{"Ada", "ada@example.com"}, Committer: Person{"Ada", "ada@example.com"},
	Onto: Head{"42f270d", "main"}, NewBranch: "tabs", Files: Files{"a\xff.py": {"100644", "3"}},
	Staged: Files{"a\xff.py": {"100644", "1"}}, Restaged: Files{"a\xff.py": {"100644", "2"}},
}}

func TestAStoredJournalStillOpens(t *testing.T) {
	got, isWhole := readJournal(bytes.NewReader(must(os.ReadFile("testdata/journal-1"))))
	if !isWhole || !reflect.DeepEqual(got, storedIntent) {
		t.Errorf("got %+v, whole: %v", got, isWhole)
	}
}

func TestANewerJournalIsRefusedAndKept(t *testing.T) {
	r := testkit.NewRepository(t)
	newer := storedIntent
	newer.Version = journalVersion + 1
	journal, name := bytes.NewBufferString(heading(newer.ID)), filepath.Join(r.Dir, ".git", journalName)
	if err := gob.NewEncoder(journal).Encode(newer); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, journal.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	err := Recover(t.Context(), r.Dir, func() trust.Reach { return nil })
	if err == nil || !strings.Contains(err.Error(), "upgrade Sandpiper") || !exists(name) {
		t.Errorf("got %v; the journal is kept: %v", err, exists(name))
	}
}
