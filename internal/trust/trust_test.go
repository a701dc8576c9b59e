package trust

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func snapshot(t *testing.T, dir string, paths ...string) Content {
	t.Helper()
	content, err := Snapshot(dir, paths...)
	must(t, err)
	return content
}

func TestAnyChangeEndsTrust(t *testing.T) {
	for name, change := range map[string]func(file string) error{
		"edit":   func(file string) error { return os.WriteFile(file, []byte("ho"), 0o644) },
		"add":    func(file string) error { return os.WriteFile(file+"2", nil, 0o644) },
		"rename": func(file string) error { return os.Rename(file, file+"2") },
		"chmod":  func(file string) error { return os.Chmod(file, 0o755) },
		"remove": os.Remove,
	} {
		state, dir := t.TempDir(), t.TempDir()
		write(t, dir+"/s/run", "hi")
		if Open(state, dir).Trusted("skills", snapshot(t, dir, "s")) {
			t.Fatal("trusted before asking")
		}
		must(t, Open(state, dir).Trust("skills", snapshot(t, dir, "s")))
		same := snapshot(t, dir, filepath.Join(dir, "s"), "missing")
		if !Open(state, dir+"/").Trusted("skills", same) {
			t.Fatal("trust was forgotten")
		}
		if Open(state, dir).Trusted("sandbox", same) || Open(state, t.TempDir()).Trusted("skills", same) {
			t.Fatal("trust spread to another topic or workspace")
		}
		must(t, change(dir+"/s/run"))
		if Open(state, dir).Trusted("skills", snapshot(t, dir, "s")) {
			t.Errorf("still trusted after %s", name)
		}
	}
}

func TestSnapshotStaysInTheWorkspace(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	write(t, outside+"/private", "no")
	write(t, dir+"/s/plain", "yes")
	write(t, dir+"/shared/file", "yes")
	must(t, os.Symlink("../shared", dir+"/s/inside"))
	must(t, os.Symlink(outside+"/private", dir+"/s/out"))
	must(t, os.Symlink("../"+filepath.Base(outside), dir+"/away"))
	must(t, syscall.Mkfifo(dir+"/s/pipe", 0o600))
	content := snapshot(t, dir, "s", "away")
	if len(content.Files) != 2 || content.Files[0].Path != "s/inside/file" || content.Files[1].Path != "s/plain" {
		t.Errorf("files %v", content.Files)
	}
	if len(content.Skipped) != 3 || content.Skipped[2] != "s/pipe: not a regular file" {
		t.Errorf("skipped %q", content.Skipped)
	}
	if !snapshot(t, dir, "away/private", "missing").Empty() {
		t.Error("read through a linked parent")
	}
	if _, err := Snapshot(dir, outside); err == nil {
		t.Error("accepted a path outside")
	}
}

func TestSnapshotIsBounded(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/big/file", "")
	must(t, os.Truncate(dir+"/big/file", 1<<30))
	write(t, dir+"/loop/file", "")
	must(t, os.Symlink(".", dir+"/loop/a"))
	must(t, os.Symlink(".", dir+"/loop/b"))
	must(t, os.Symlink(".", dir+"/loop/c"))
	for path, want := range map[string]string{"big": "more than 32 MB", "loop": "more than 4000 files"} {
		if _, err := Snapshot(dir, path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestExportHoldsWhatWasTrusted(t *testing.T) {
	dir, cache := t.TempDir(), t.TempDir()
	write(t, dir+"/s/file", "trusted")
	content := snapshot(t, dir, "s")
	write(t, dir+"/s/file", "changed")
	// The second round finds the copy damaged.
	for range 2 {
		exported, err := content.Export(cache)
		must(t, err)
		data, _ := os.ReadFile(exported + "/s/file")
		info, err := os.Stat(exported)
		must(t, err)
		if string(data) != "trusted" || info.Mode().Perm() != 0o700 {
			t.Fatalf("got %q in a folder of mode %v", data, info.Mode())
		}
		write(t, exported+"/s/file", "damaged")
	}
}

func TestInstancesKeepEachOthersValues(t *testing.T) {
	state, dir := t.TempDir(), t.TempDir()
	var writers sync.WaitGroup
	for i := range 16 {
		writers.Go(func() {
			if err := Open(state, dir).Set(fmt.Sprint(i), "yes"); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	store := Open(state, dir)
	for i := range 16 {
		if store.Get(fmt.Sprint(i)) != "yes" {
			t.Errorf("value %d was lost", i)
		}
	}
	if info, err := os.Stat(store.file.Path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestStoredFormats(t *testing.T) {
	store := Open(t.TempDir(), "/srv/shop")
	content := Content{Files: []File{{Path: "a/SKILL.md", Data: []byte("hi")}}}
	first, err := os.ReadFile("testdata/v1.json")
	must(t, err)
	write(t, store.file.Path, string(first))
	if !store.Trusted("skills", content) || store.Get("packages") != "rich" {
		t.Error("format 1 is no longer read")
	}

	write(t, store.file.Path, strings.Replace(string(first), `"version": 1`, `"version": 2`, 1))
	if err := store.Set("a", "b"); err == nil || !strings.Contains(err.Error(), "upgrade") || store.Trusted("skills", content) {
		t.Errorf("a newer format was used: %v", err)
	}

	write(t, store.file.Path, string(first[:len(first)-9]))
	if store.Trusted("skills", content) || store.Trust("skills", content) != nil || !store.Trusted("skills", content) {
		t.Error("a damaged record must trust nothing, and then be replaced")
	}
}
