package audition

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func storeWith(t *testing.T, text string) store {
	s := store{filepath.Join(t.TempDir(), "state.json")}
	if err := os.WriteFile(s.path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestStateOfVersion1IsKeptWhole(t *testing.T) {
	fixture, err := os.ReadFile("testdata/state-1.json")
	if err != nil {
		t.Fatal(err)
	}
	s := storeWith(t, string(fixture))
	err = s.useEnvironment("5d41402a ")
	if written, _ := os.ReadFile(s.path); err != nil || string(written) != string(fixture) {
		t.Fatalf("%v\n%s", err, written)
	}
	err = s.useEnvironment("other dependencies")
	if known, _ := s.read(); err != nil || len(known.Commits) != 0 || len(known.Results) != 1 {
		t.Errorf("with other dependencies: %+v (%v)", known, err)
	}
}

func TestNewerStateIsRefusedAndDamagedStateIsDropped(t *testing.T) {
	err := storeWith(t, `{"version": 2, "commits": []}`).useEnvironment("")
	if err == nil || !strings.Contains(err.Error(), "upgrade Sandpiper") {
		t.Error(err)
	}
	if err := storeWith(t, `{"version": 1, "comm`).update(func(s *progress) { s.Commits["a"] = verdict{} }); err != nil {
		t.Error(err)
	}
}
