package merge

import (
	"fmt"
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
		{"spaces and quotes", "x=f('a')|y=1|", "x=g('a')|y=1|", `x = g("a")|y = 1|`, "x=f('a')|y = 1|"},
		{"space in a string is no formatting", "x='a'|", "x='a, b'|", "x='a,b'|", conflict},
		{"space between words is none", "x|", "not able|", "notable|", conflict},
		{"brackets alone are none", "x=0|", "x=a+b*c|", "x=(a+b)*c|", conflict},
		{"a wrapped line", "x = f(a)|y=1|", "x = f(a, b)|y=1|", "x = f(|    a,|    b,|)|y = 1|", "x = f(a)|y = 1|"},
		{"a wrapped line after another", "f(|  a|)|z|", "f(|  a|)|g(b, c)|z|", "f(|  a|)|g(|  b,|  c,|)|z|", "f(|  a|)|z|"},
		{"a wrapped line before another", "z|f(|  a|)|", "z|f(a)|f(|  a|)|", "z|f(|  a|)|f(|  a|)|", "z|f(|  a|)|"},
		{"a wrapped and changed line", "x = f(a)|", "x = f(a, b)|", "x = f(|    a,|    c,|)|", conflict},
		{"semicolons", "a()|b()|", "c()|b()|", "c();|b();|", "a()|b();|"},
		{"an added function", "def f():|  pass|", "def f():|  pass|def g( ):|  return 1|", "def f():|    pass|||def g():|    return 1|", "def f():|    pass|"},
		{"a removed line is indented anew", "def f():|  a()|  b()|", "def f():|  b()|", "def f():|\tb()|", "def f():|\ta()|\tb()|"},
		{"a depth that no line shows", "def f():|  if a:|    b()|  c()|", "def f():|  c()|", "def f():|    c()|", conflict},
		{"a block that was moved in", "a|b|c|d|", "a|b|C|d|", "if x:|  a|  b|  C|  d|", "if x:|  a|  b|  c|  d|"},
		{"at the end of such a block", "a|b|c|d|", "a|b|d|", "if x:|  a|  b|d|", conflict},
		{"line endings", "a|b|c|", "a|c|", "a\r|c\r|", "a\r|b\r|c\r|"},
		{"a final line break", "a|b|c", "A|b|c", "A|b|c|", "a|b|c|"},
		{"bytes that are not UTF-8", "\xe9|b|c|", "e|b|c|", "e|b|\xe8|", "\xe9|b|\xe8|"},
	} {
		lines := func(text string) string { return strings.ReplaceAll(text, "|", "\n") }
		got, ok := Lines(lines(c.base), lines(c.later), lines(c.target))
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
			if got, ok := Lines(base, base, target); !ok || got != target {
				t.Fatalf("with no later change: %q, %v", got, ok)
			}
			if got, ok := Lines(base, other, base); !ok || got != other {
				t.Fatalf("with nothing to change: %q, %v", got, ok)
			}
			if got, ok := Lines(base, target, target); ok && distance(split(got), split(target)) > 0 {
				t.Fatalf("made twice: %q", got)
			}
			later := split(other)
			later = slices.Insert(later, rapid.IntRange(0, len(later)).Draw(t, "at"), "mine\n")
			if got, ok := Lines(base, strings.Join(later, ""), target); ok && strings.Count(got, "mine") != 1 {
				t.Fatalf("a later line is lost: %q", got)
			}
		}
	})
}

func BenchmarkFormattedFile(b *testing.B) {
	var base, later, target strings.Builder
	for i := range 20000 {
		fmt.Fprintf(&base, "  x%d=%d\n", i, min(i%100, 1))
		fmt.Fprintf(&later, "    x%d = %d\n", i, min(i%100, 1))
		fmt.Fprintf(&target, "  x%d=1\n", i)
	}
	for b.Loop() {
		if _, ok := Lines(base.String(), later.String(), target.String()); !ok {
			b.Fatal("conflict")
		}
	}
}
