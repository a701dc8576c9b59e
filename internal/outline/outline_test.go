package outline

import (
	"fmt"
	"strings"
	"testing"
)

func TestDefinitionsAndWhereTheyEnd(t *testing.T) {
	for source, want := range map[string]string{
		"import os\n\n@cache\ndef a(\n    x,\n):\n    '''\ndef no():\n'''\n# margin\n    return 1\n\nprint(a(1))\n":   "a 2-11",
		"class A:\n    n = 1\n\n    async def b(self):\n        if x(1):\n            pass\n\n    def c(self): pass":  "A 0-8, b 3-6, c 7-8",
		"package p\n\n// F is.\nfunc (t *T) F() {\n\tg(`\nfunc no() {\n`)\n}\n\ntype T struct{}\n":                    "F 2-8, T 9-10",
		"export const f = (a) => {\n  return a\n}\nclass K {\n  m(a) {\n    if (a) {\n    }\n  }\n}\nrun(() => {\n})": "f 0-3, K 3-9, m 4-8",
		"#include <a.h>\nstatic int *add(int a)\n{\n  return a;\n}\npub fn r() -> u8 {\n    1\n}":                     "add 1-5, r 5-8",
	} {
		lines := strings.Split(source, "\n")
		var got []string
		for _, piece := range Definitions(lines, 0, len(lines)) {
			got = append(got, fmt.Sprintf("%s %d-%d", piece.Name, piece.Start, piece.End))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("got %v, want %s, in:\n%s", got, want, source)
		}
	}
}
