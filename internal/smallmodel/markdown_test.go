package smallmodel

import (
	"slices"
	"strings"
	"testing"
)

func TestExamplesInAFileAreNeverRun(t *testing.T) {
	const tagged, bare = "```bash\nrm -r data\n```\n", "```\nmake\n```\n"
	for _, examples := range []string{tagged, tagged + "\nThen:\n" + tagged, bare + "\n" + tagged, tagged + "Or:\n" + bare + "Bye.\n"} {
		readme := "# Tool\n\nSee README.md:\n" + examples
		for _, fences := range [][2]string{
			{"README.md\n```", "```"}, {"```markdown", "```"}, {"Here:\n```", "```"}, {"````md", "````"}, {"~~~markdown", "~~~"},
		} {
			reply := fences[0] + "\n" + readme + fences[1] + "\n\nThen:\n```bash\nls\n```"
			r := reader{request: "write README.md", text: func(string) (string, bool) { return "", false }}
			// A reply is read while it streams, and ends at the first run.
			var got []action
			for end := range len(reply) + 1 {
				blocks, _, _ := blocksOf(reply[:end])
				got = r.actions(blocks)
				if slices.ContainsFunc(got, func(a action) bool { return a.file == "" && a.text != "ls" }) {
					t.Fatalf("%q gave %+v", reply[:end], got)
				}
			}
			if len(got) != 2 || got[0].file != "README.md" || got[0].text != readme {
				t.Errorf("%q gave %+v", reply, got)
			}
		}
	}
}

func TestWhereBlocksEnd(t *testing.T) {
	for reply, want := range map[string]int{
		"a.md\n~~~\n# A\n~~~\nb.txt\n~~~\nB\n~~~":                                2,
		"a.md\n~~~\n# A\n~~~\n\nIt prints:\n~~~\nB\n~~~":                         2,
		"~~~python\ndef f():\n    '''Use:\n    ~~~\n    f()\n    ~~~\n'''\n~~~":  1,
		"~~~bash\ncat > a.md <<'EOF'\n~~~\nx\n~~~\n~~~sh\nrm a\n~~~\nEOF\n~~~\n": 1,
		"a.md\n~~~markdown\n# A\n~~~bash\nrm -r data\n~~~":                       0,
		"a.md\n# A\n~~~bash\nrm -r data\n~~~":                                    0,
	} {
		blocks, _, unclosed := splitReply(strings.ReplaceAll(reply, "~~~", "```"))
		if len(blocks) != want || unclosed != (want == 0) {
			t.Errorf("%q gave %+v, unclosed: %v", reply, blocks, unclosed)
		}
	}
}
