package environment

import (
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"

	"sandpiper/internal/state"
	"sandpiper/internal/workspace"
)

func readFixture(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestStoredPlaceholderKeysStillOpen(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	name := filepath.Join(state.Dir(), "placeholder-key")
	for _, fixture := range []string{"placeholder-key-1", "placeholder-key-2"} {
		if err := state.WriteFile(name, readFixture(t, fixture)); err != nil {
			t.Fatal(err)
		}
		if key := string(placeholderKey()); key != "EXAMPLEKEYEXAMPLEKEY234567" {
			t.Errorf("%s gave the key %q", fixture, key)
		}
	}

	const newer = `{"version":3,"keys":[]}`
	if err := state.WriteFile(name, []byte(newer)); err != nil {
		t.Fatal(err)
	}
	key := placeholderKey()
	if now, _ := os.ReadFile(name); len(key) == 0 || string(now) != newer {
		t.Errorf("a newer file gave the key %q, and now holds %s", key, now)
	}
}

func TestFirstStartsAgreeOnOnePlaceholderKey(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	var keys [8]string
	var starts sync.WaitGroup
	for i := range keys {
		starts.Go(func() { keys[i] = string(placeholderKey()) })
	}
	starts.Wait()
	for _, key := range keys {
		if key == "" || key != string(placeholderKey()) {
			t.Fatalf("the keys differ: %q", keys)
		}
	}
}

func TestStoredServicesAnswerStillOpens(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	w, err := workspace.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	setup := Setup{Workspace: w}
	if err := setup.Memory().Set("services.answer", string(readFixture(t, "services-answer-1.json"))); err != nil {
		t.Fatal(err)
	}
	want := servicesAnswer{
		Start: true, Named: []string{"db"}, WithoutVariables: true, Digests: map[string]string{"db": "4f2a"},
	}
	if got := setup.servicesAnswer(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
