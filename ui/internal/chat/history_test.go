package chat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func load(t *testing.T, path string) []string {
	t.Helper()
	entries, err := LoadHistory(path)
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func TestVersion1Loads(t *testing.T) {
	if got := load(t, "testdata/v1.json"); !slices.Equal(got, []string{"fix the test", "two\n\tlines"}) {
		t.Fatalf("got %q", got)
	}
}

func TestFileIsPrivateAndBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	full := `{"version":1,"entries":["oldest"` + strings.Repeat(`,"x"`, maxEntries-1) + "]}"
	if err := os.WriteFile(path, []byte(full), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := AddToHistory(path, "newest"); err != nil {
		t.Fatal(err)
	}
	if got := load(t, path); len(got) != maxEntries || got[0] != "x" || got[maxEntries-1] != "newest" {
		t.Fatalf("%d entries from %q", len(got), got[0])
	}
	for i := range 8 {
		if err := AddToHistory(path, strings.Repeat(fmt.Sprint(i), maxBytes/5)); err != nil {
			t.Fatal(err)
		}
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 || info.Size() > maxBytes+1000 {
		t.Fatalf("mode %v, %d bytes", info.Mode(), info.Size())
	}
}

func TestWritersShareTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "history")
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			if err := AddToHistory(path, fmt.Sprint(i)); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if got := load(t, path); len(got) != 20 {
		t.Fatalf("got %q", got)
	}
}

func TestUnreadableFileIsLeftAlone(t *testing.T) {
	for content, want := range map[string]string{`{"version":2,"entries":{}}`: "newer", `{"version":1,"ent`: "damaged"} {
		path := filepath.Join(t.TempDir(), "history")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := AddToHistory(path, "x"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if after, _ := os.ReadFile(path); string(after) != content {
			t.Errorf("the file is now %s", after)
		}
	}
}
