package index

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func reader(files map[string]string) func(string) (string, error) {
	return func(name string) (string, error) {
		if text, ok := files[name]; ok {
			return text, nil
		}
		return "", fs.ErrNotExist
	}
}

func numbered(n int) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&text, "this is line %d of the file\n", i)
	}
	return text.String()
}

func TestQuoteJoinsSpansAndKeepsTheirOrder(t *testing.T) {
	read := reader(map[string]string{"a.py": numbered(200), "b.py": numbered(3)})
	for _, c := range []struct {
		spans  []Span
		budget int
		want   string
	}{
		{[]Span{{"b.py", "f", 2, 9}, {"a.py", "g", 5, 6}, {"a.py", "h", 1, 3}}, 999, "b.py:2-3 f, a.py:1-6 g"},
		{[]Span{{"a.py", "f", 1, 2}, {"a.py", "g", 9, 9}, {"a.py", "h", 3, 8}}, 999, "a.py:1-9 f"},
		{[]Span{{"gone.py", "", 1, 2}, {"b.py", "", 7, 8}, {"b.py", "", 1, 1}}, 999, "b.py:1-1"},
		{[]Span{{"b.py", "", 1, 1}, {"a.py", "big", 1, 99}, {"a.py", "f", 50, 51}}, 300, "b.py:1-1, a.py:50-51 f"},
		{[]Span{{"a.py", "big", 1, 200}, {"b.py", "", 1, 1}}, 150, "a.py:1-4 big"},
		{[]Span{{"a.py", "", 1, 200}}, 10, ""},
	} {
		if _, shown := Quote(read, c.spans, c.budget); describe(shown...) != c.want {
			t.Errorf("%v: got %q, want %q", c.spans, describe(shown...), c.want)
		}
	}
}

func TestNeitherContentNorANameCanCloseTheFence(t *testing.T) {
	const name = "a\n```\nb.py"
	text, _ := Quote(reader(map[string]string{name: "x = '''\n```\n'''\n"}), []Span{{name, "f", 1, 3}}, 999)
	if want := "\"a\\n```\\nb.py\", lines 1-3 (f):\n````\nx = '''\n```\n'''\n````"; text != want {
		t.Errorf("got:\n%s", text)
	}
}

func TestQuoteStaysInItsBudgetAndShowsNoLineTwice(t *testing.T) {
	read := reader(map[string]string{"a.py": numbered(100)})
	span := rapid.Custom(func(t *rapid.T) Span {
		first := rapid.IntRange(-2, 105).Draw(t, "first")
		return Span{"a.py", "", first, first + rapid.IntRange(-1, 20).Draw(t, "more")}
	})
	rapid.Check(t, func(t *rapid.T) {
		budget := rapid.IntRange(0, 2000).Draw(t, "budget")
		text, shown := Quote(read, rapid.SliceOf(span).Draw(t, "spans"), budget)
		lines := 0
		for _, s := range shown {
			for line := s.First; line <= s.Last; line++ {
				lines++
				if strings.Count(text, fmt.Sprintf("is line %d of", line)) != 1 {
					t.Fatalf("line %d in:\n%s", line, text)
				}
			}
		}
		if len(text) > budget || strings.Count(text, "this is") != lines {
			t.Fatalf("%v in %d bytes:\n%s", shown, budget, text)
		}
	})
}
