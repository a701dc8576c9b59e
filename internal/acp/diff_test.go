package acp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sandpiper/internal/workspace"
)

func TestDiffsGiveBackBothTexts(t *testing.T) {
	files, err := workspace.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "a\n", "a\n", "a\n", "\n", "-b\n", "+c\n", "@@ -1 +1 @@\n", "\\ d\n", "e"}), 0, 40)
	rapid.Check(t, func(t *rapid.T) {
		texts := [2]string{strings.Join(lines.Draw(t, "before"), ""), strings.Join(lines.Draw(t, "after"), "")}
		change := workspace.Change{Path: "f", Kind: workspace.Modified}
		change.Diff, _, _ = workspace.Diff(texts[before], texts[after])
		if change.Diff == nil {
			return
		}
		now := side(rapid.IntRange(0, 1).Draw(t, "side"))
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
		if err := os.WriteFile(filepath.Join(files.Dir(), "f"), []byte(strings.ReplaceAll(texts[now], "\n", ending)), 0o600); err != nil {
			t.Fatal(err)
		}
		diffs := (&content{files: files, room: wholeFileBytes}).diff(change, now)
		if got := diffs[0].Diff; len(diffs) != 1 || *got.OldText != texts[before] || got.NewText != texts[after] {
			t.Fatalf("%d diffs, from %q to %q", len(diffs), *got.OldText, got.NewText)
		}
	})
}

func TestAFileThatHasMovedOnIsShownByItsHunks(t *testing.T) {
	files, err := workspace.Open(t.TempDir())
	if err == nil {
		err = files.WriteFile("f", []byte("something else\n"))
	}
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	middle := strings.Repeat("same\n", 20)
	hunks, _, _ := workspace.Diff("a\n"+middle+"y", "b\n"+middle+"z")
	diffs := (&content{files: files, room: wholeFileBytes}).diff(workspace.Change{Path: "f", Kind: workspace.Modified, Diff: hunks}, after)
	if len(diffs) != 2 || *diffs[0].Diff.OldText != "a\nsame\nsame\nsame\n" || diffs[1].Diff.NewText != "same\nsame\nsame\nz" {
		t.Fatalf("%+v", diffs)
	}
}
