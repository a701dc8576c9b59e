package state

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

type counter struct {
	Count int `json:"count"`
}

func increment(c *counter) error {
	c.Count++
	return nil
}

func counterFile(t *testing.T, content string) File[counter] {
	file := File[counter]{Path: filepath.Join(t.TempDir(), "new", "counter.json"), Version: 2}
	if content != "" {
		if err := WriteFile(file.Path, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	return file
}

func TestUpdatesAtOnceLoseNothing(t *testing.T) {
	file := counterFile(t, "")
	var group sync.WaitGroup
	for range 12 {
		group.Go(func() {
			_, readErr := file.Read()
			if err := errors.Join(readErr, file.Update(increment)); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if got := string(must(os.ReadFile(file.Path))); got != "{\n  \"version\": 2,\n  \"count\": 12\n}\n" {
		t.Errorf("the file holds %s", got)
	}
	if mode := must(os.Stat(file.Path)).Mode(); mode != 0o600 {
		t.Errorf("its mode is %v", mode)
	}
}

func TestAWriteMakesAReadableFilePrivate(t *testing.T) {
	file := counterFile(t, "{}")
	if err := errors.Join(os.Chmod(file.Path, 0o644), file.Update(increment)); err != nil {
		t.Fatal(err)
	}
	if mode := must(os.Stat(file.Path)).Mode(); mode != 0o600 {
		t.Errorf("its mode is %v", mode)
	}
}

func TestAnOlderFileWithAByteOrderMarkOpens(t *testing.T) {
	if got := must(counterFile(t, "\ufeff"+`{"version": 1, "count": 7}`).Read()); got.Count != 7 {
		t.Errorf("read %+v", got)
	}
}

func TestAFileThatCannotBeReadIsKept(t *testing.T) {
	for content, want := range map[string]string{
		`{"version": 3, "count": "many"}`: "upgrade Sandpiper",
		`{"version": 2, "count": "many"}`: "is damaged",
		`{"version": 2, "cou`:             "repair or remove it",
	} {
		file := counterFile(t, content)
		if err := file.Update(increment); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", content, err)
		}
		if got := string(must(os.ReadFile(file.Path))); got != content {
			t.Errorf("%s became %s", content, got)
		}
	}
}

func TestADisposableFileStartsAgainUnlessItIsNewer(t *testing.T) {
	damaged, newer := counterFile(t, `{"count": 5, "ver`), counterFile(t, `{"version": 3}`)
	damaged.Disposable, newer.Disposable = true, true
	if err := damaged.Update(increment); err != nil || must(damaged.Read()).Count != 1 {
		t.Errorf("the damaged file was not replaced: %v", err)
	}
	if newer.Update(increment) == nil {
		t.Error("the newer file was replaced")
	}
}

func TestAFailedChangeWritesNothing(t *testing.T) {
	file, refused := counterFile(t, `{"count": 5}`), errors.New("refused")
	err := file.Update(func(c *counter) error { return errors.Join(increment(c), refused) })
	if !errors.Is(err, refused) || must(file.Read()).Count != 5 {
		t.Errorf("got %v, and %+v", err, must(file.Read()))
	}
}

func TestALockKeepsOthersOutUntilItIsReleased(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	held := must(TryLock(path))
	open := must(os.Open(path))
	defer open.Close()
	_, byPath := TryLock(path)
	for _, err := range []error{byPath, TryLockOpen(open), TryShareOpen(open)} {
		if !errors.Is(err, ErrLocked) {
			t.Errorf("a second lock gave %v", err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := WaitForLock(ctx, path); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait gave %v", err)
	}
	go func() { _ = held.Close() }()
	if err := must(WaitForLock(t.Context(), path)).Close(); err != nil {
		t.Error(err)
	}
}
