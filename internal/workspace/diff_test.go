package workspace

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestDiff(t *testing.T) {
	equal(t, fmt.Sprint(Diff("a\nb\nc\nd\ne", "a\nb\nc\nd\ne\n")), "@@ -2,4 +2,4 @@\n b\n c\n d\n-e\n\\ No newline at end of file\n+e\n 1 1")
	equal(t, fmt.Sprint(Diff("", "a\n")), "@@ -0,0 +1 @@\n+a\n 1 0")
}

func TestDiffOfManyScatteredEditsStaysMinimal(t *testing.T) {
	var old strings.Builder
	for i := range 5000 {
		fmt.Fprintln(&old, "line", i)
	}
	_, added, removed := Diff(old.String(), strings.ReplaceAll(old.String(), "0\n", "0!\n"))
	equal(t, []int{added, removed}, []int{500, 500})
}

func TestAnyDiffTurnsOldIntoNew(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "a\n", "a\n", "b\n", "c\n", "d\n", "\n"}), 0, 400)
	rapid.Check(t, func(t *rapid.T) {
		old, new := lines.Draw(t, "old"), strings.Join(lines.Draw(t, "new"), "")
		hunks, _, _ := Diff(strings.Join(old, ""), new)
		var out strings.Builder
		at := 0
		for line := range strings.Lines(hunks.String()) {
			switch line[0] {
			case '@':
				var start int
				if _, err := fmt.Sscanf(line, "@@ -%d", &start); err != nil {
					t.Fatal(err)
				}
				for ; at < start-1; at++ {
					out.WriteString(old[at])
				}
			case '+':
				out.WriteString(line[1:])
			default:
				if old[at] != line[1:] {
					t.Fatalf("line %d is not %q in\n%s", at+1, line, hunks)
				}
				at++
				if line[0] == ' ' {
					out.WriteString(line[1:])
				}
			}
		}
		if got := out.String() + strings.Join(old[at:], ""); got != new {
			t.Fatalf("got %q from\n%s", got, hunks)
		}
	})
}

func TestSummaryIsOneShortLine(t *testing.T) {
	changes := []Change{{Path: "two\nlines", Kind: Deleted}}
	for i := range 1000 {
		changes = append(changes, Change{Path: fmt.Sprint(i), Kind: Added})
	}
	equal(t, Summarize(changes), `added 0, 1, 2, 3, 4, 5, 6, 7, and 992 more; deleted "two\nlines"`)
}

func TestSize(t *testing.T) {
	equal(t, []string{Size(0), Size(1023), Size(1024), Size(1536), Size(20 << 20), Size(1 << 50)}, []string{"0 B", "1023 B", "1 KB", "1.5 KB", "20 MB", "1024 TB"})
}
