package dirscan

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func chooseMarks(_ string, entry fs.DirEntry) Choice {
	return map[string]Choice{"mark": Take, "skipped": Skip}[entry.Name()]
}

func mkdir(t testing.TB, top, rel string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Join(top, rel), 0o755); err != nil {
		t.Fatal(err)
	}
}

func TestFindFollowsChanges(t *testing.T) {
	top := t.TempDir()
	finder := New(top, chooseMarks)
	finds := func(want string) {
		t.Helper()
		found, err := finder.Find(t.Context())
		if got := strings.Join(slices.Sorted(slices.Values(found.Paths)), " "); err != nil || got != want {
			t.Errorf("found %q (%v), want %q", got, err, want)
		}
	}
	for _, rel := range []string{"a/b/c/mark/mark", "a/b/empty", "skipped/mark"} {
		mkdir(t, top, rel)
	}
	if err := os.Symlink("a", filepath.Join(top, "link")); err != nil {
		t.Fatal(err)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := finder.Find(stopped); err == nil {
		t.Error("a search that was cut short passed for a whole one")
	}
	time.Sleep(30 * time.Millisecond) // so that the listings are kept
	finds("a/b/c/mark")
	mkdir(t, top, "a/b/empty/mark")
	finds("a/b/c/mark a/b/empty/mark")
	if err := os.Rename(filepath.Join(top, "a/b/c"), filepath.Join(top, "c")); err != nil {
		t.Fatal(err)
	}
	finds("a/b/empty/mark c/mark")
}

// BenchmarkFind has 2,000 folders of ten files each.
func BenchmarkFind(b *testing.B) {
	top := b.TempDir()
	for n := range 20_000 {
		dir := fmt.Sprintf("%d/%d", n/500, n/10)
		mkdir(b, top, dir)
		if err := os.WriteFile(filepath.Join(top, dir, fmt.Sprint(n)), nil, 0o644); err != nil {
			b.Fatal(err)
		}
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			_, _ = New(top, chooseMarks).Find(b.Context())
		}
	})
	finder := New(top, chooseMarks)
	b.Run("again", func(b *testing.B) {
		for b.Loop() {
			_, _ = finder.Find(b.Context())
		}
	})
}
