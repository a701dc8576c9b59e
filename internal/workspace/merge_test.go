package workspace

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLines(t *testing.T) {
	const conflict = "(conflict)"
	for _, c := range []struct{ name, target, base, later, want string }{
		{"far apart", "a|b|c|d|", "A|b|c|d|", "A|b|c|D|", "a|b|c|D|"},
		{"the same line", "a|b|", "A|b|", "AA|b|", conflict},
		{"the next line", "a|b|", "A|b|", "A|B|", conflict},
		{"undone in part already", "a|b|c|d|", "A|b|c|D|", "a|b|c|D|", "a|b|c|d|"},
		{"spaces are an edit", "x=f(a)|", "x=g(a)|", "x = g(a)|", conflict},
		{"so is a comma", "x = 0|", "x = 1|", "x = 1,|", conflict},
		{"so is indentation", "for x:|  a()|", "for x:|  a()|  save()|", "for x:|  a()|save()|", conflict},
		{"such an edit elsewhere stays", "a|b|  c|", "A|b|  c|", "A|b|c|", "a|b|c|"},
		{"line endings", "a|b|c|", "a|c|", "a\r|c\r|", "a\r|b\r|c\r|"},
		{"a final line break", "a|b|c", "A|b|c", "A|b|c|", "a|b|c|"},
		{"bytes that are not UTF-8", "\xe9|b|c|", "e|b|c|", "e|b|\xe8|", "\xe9|b|\xe8|"},
	} {
		lines := func(text string) string { return strings.ReplaceAll(text, "|", "\n") }
		got, ok := Merge(lines(c.base), lines(c.later), lines(c.target))
		if !ok {
			got = conflict
		}
		if got != lines(c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, lines(c.want))
		}
	}
}

func TestAnyTextsMergeWithoutLossOrDoubling(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "b\n", "  a\n", "\n", "}\n", "f(a, b)\n", "f(\n a,\n b)\n"}), 0, 9),
		func(lines []string) string { return strings.Join(lines, "") })
	rapid.Check(t, func(t *rapid.T) {
		for range 8 {
			base, target, other := text.Draw(t, "base"), text.Draw(t, "target"), text.Draw(t, "other")
			if got, ok := Merge(base, base, target); !ok || got != target {
				t.Fatalf("with no later change: %q, %v", got, ok)
			}
			if got, ok := Merge(base, other, base); !ok || got != other {
				t.Fatalf("with nothing to change: %q, %v", got, ok)
			}
			if got, ok := Merge(base, target, target); ok && distance(got, target) > 0 {
				t.Fatalf("made twice: %q", got)
			}
			later := split(other)
			later = slices.Insert(later, rapid.IntRange(0, len(later)).Draw(t, "at"), "mine\n")
			if got, ok := Merge(base, strings.Join(later, ""), target); ok && strings.Count(got, "mine") != 1 {
				t.Fatalf("a later line is lost: %q", got)
			}
		}
	})
}

func TestAdjacentFailsOnlyWhereTheChangesOverlap(t *testing.T) {
	for other, want := range map[string]string{
		"a\nB\n": "A\nB\n", "a\nnew\nb\n": "A\nnew\nb\n", "A\nb\n": "A\nb\n", "mine\nb\n": "", "b\n": "",
	} {
		if got, ok := MergeAdjacent("a\nb\n", other, "A\nb\n"); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v, want %q", other, got, ok, want)
		}
	}
}
