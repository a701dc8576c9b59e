package outline

import (
	"fmt"
	"strings"
	"testing"
)

func TestEntries(t *testing.T) {
	for _, c := range [][3]string{
		{"a.py", "import os\nclass A:\n    async def f(self):\n        define()\ndef größe(:\n", "2 class A|3 .async def f|5 def größe"},
		{"a.go", "package a\ntype T struct {\n}\nfunc (t *T) M() {\n\tf()\n}\n", "2 type T struct|4 func (t *T) M"},
		{"a.md", "# A\n```\n# comment\n```\n### B\n#tag\n", "1 # A|5 .### B"},
		{"a.txt", "type this\n", ""},
	} {
		var got []string
		for _, e := range Entries(c[0], c[1]) {
			got = append(got, fmt.Sprint(e.Line, " ", strings.Repeat(".", e.Depth), e.Title))
		}
		if strings.Join(got, "|") != c[2] {
			t.Errorf("%s: %q", c[0], got)
		}
	}
}
