package tools

import (
	"encoding/json"
	"testing"
)

func TestCardsInWords(t *testing.T) {
	reading := func(tool, args string) Card {
		return Card{Tool: tool, Place: HostReads, Arguments: json.RawMessage(args)}
	}
	for want, card := range map[string]Card{
		"read src/a.py, lines 1 to 80":  reading("read_file", `{"path":"src/a.py","limit":80}`),
		"read src/a.py, lines 10 to 14": reading("read_file", `{"path":"src/a.py","offset":10,"limit":5}`),
		"read a, from line 7":           reading("read_file", `{"path":"a","offset":7}`),
		"list the workspace":            reading("read_file", `{"path":"."}`),
		"find files named *.py in src":  reading("search", `{"glob":"*.py","path":"src"}`),
		"read a.md of the skill x":      reading("read_resource", `{"skill":"x","path":"a.md"}`),
		"run pytest -q":                 {Tool: "bash", Place: InSandbox, Summary: "pytest -q"},
		"start job npm start":           {Tool: "bash", Place: InSandbox, Job: true, Summary: "npm start"},
		"baseline: pytest":              {Tool: "check", Place: InSandbox, Purpose: Baseline, Summary: "pytest"},
		"wiki_read n: 3, page: a b": {Tool: "wiki_read", Place: MCP, Language: "json",
			Arguments: json.RawMessage(`{"page":"a\nb","n":3}`)},
		`fly {"to`: {Tool: "fly", Language: "json", Arguments: json.RawMessage(`{}`),
			Summary: `{"to`},

		`search for "def x" in src, in files named *.py, with 2 lines around`: reading("search", `{"pattern":"def x","path":"src","glob":"*.py","context":2}`),
	} {
		if got := card.Words(); got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}
