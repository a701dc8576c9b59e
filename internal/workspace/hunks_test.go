package workspace

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestHunksHaveTheLinesOfBothTextsAndSurviveStoring(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a\n", "a\na\na\na\n", "\n", "b", "@@ -1 +1 @@\n", "\\ c\r\n", "-d\n"})
	text := rapid.Map(rapid.SliceOfN(pieces, 0, 12), func(all []string) string { return strings.Join(all, "") })
	rapid.Check(t, func(t *rapid.T) {
		old, new := text.Draw(t, "old"), text.Draw(t, "new")
		hunks, _, _ := Diff(old, new)
		for _, h := range hunks {
			if !slices.Equal(h.Before(), h.Old.Of(old)) || !slices.Equal(h.After(), h.New.Of(new)) {
				t.Fatalf("%q has %q and %q", hunks, h.Before(), h.After())
			}
		}
		if Revert(old, new, hunks) != old {
			t.Fatalf("%q does not lead back", hunks)
		}

		head, cut := hunks.Head(rapid.IntRange(0, 200).Draw(t, "bytes"))
		if !strings.HasPrefix(hunks.String(), head.String()) || cut != (head.Size() < hunks.Size()) {
			t.Fatalf("%q was cut to %q", hunks, head)
		}
		stored, _ := json.Marshal(Change{Diff: head})
		var read Change
		same := func(a, b Hunk) bool { return a.Old == b.Old && a.New == b.New && slices.Equal(a.Lines, b.Lines) }
		if err := json.Unmarshal(stored, &read); err != nil || !slices.EqualFunc(read.Diff, head, same) {
			t.Fatalf("%s was read as %q: %v", stored, read.Diff, err)
		}
		ParseHunks(old) // which is no diff, and must not panic
	})
}

func TestADiffIsStoredAsUnifiedText(t *testing.T) {
	change := Change{Path: "a", Kind: Modified}
	stored, _ := json.Marshal(change)
	equal(t, string(stored), `{"path":"a","kind":"modified"}`)
	change.Diff, _, _ = Diff("one\n", "two\n")
	stored, _ = json.Marshal(change)
	equal(t, string(stored), `{"path":"a","kind":"modified","diff":"@@ -1 +1 @@\n-one\n+two\n"}`)
}
