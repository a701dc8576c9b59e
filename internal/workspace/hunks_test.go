package workspace

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParsedHunksHaveTheLinesOfBothTexts(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a\n", "a\na\na\na\n", "\n", "b", "@@ -1 +1 @@\n", "\\ c\r\n", "-d\n"})
	text := rapid.Map(rapid.SliceOfN(pieces, 0, 12), func(all []string) string { return strings.Join(all, "") })
	rapid.Check(t, func(t *rapid.T) {
		old, new := text.Draw(t, "old"), text.Draw(t, "new")
		diff, _, _ := Diff(old, new)
		hunks, joined := ParseHunks(diff), ""
		for _, h := range hunks {
			if !slices.Equal(h.Before(), h.Old.Of(old)) || !slices.Equal(h.After(), h.New.Of(new)) {
				t.Fatalf("%q has %q and %q", h.Diff, h.Before(), h.After())
			}
			joined += h.Diff
		}
		if joined != diff || Revert(old, new, hunks) != old {
			t.Fatalf("the hunks of %q come to %q", diff, joined)
		}
		ParseHunks(old) // which is no diff, and must not panic
	})
}
