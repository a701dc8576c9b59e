package state

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestCollectTakesOnlyWhatNobodyNeeds(t *testing.T) {
	cache := t.TempDir()
	write := func(text string, ended bool) string {
		dir, err := Freeze(filepath.Join(cache, "sets"), []FrozenFile{{Path: "a/b", Data: []byte(text)}}, 0o700)
		if err != nil {
			t.Fatal(err)
		}
		if claimed, _ := claims.Load(dir); ended {
			_ = claimed.(Lock).Close()
		}
		return dir
	}
	running, kept, old, other := write("running", false), write("kept", true), write("old", true), filepath.Join(cache, "tools", "bin")
	if err := os.MkdirAll(other, 0o700); err != nil {
		t.Fatal(err)
	}
	if removed, err := CollectFiles(cache, []string{kept}); err != nil || !slices.Equal(removed, []string{old}) {
		t.Errorf("removed %q, %v", removed, err)
	}
	for _, dir := range []string{running, kept, old, other} {
		if _, err := os.Stat(dir); (err != nil) != (dir == old) {
			t.Error(dir, err)
		}
	}
}
