package project

import (
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"testing"
	"testing/fstest"
)

func TestEachLanguagesFactsFitTheSharedCode(t *testing.T) {
	for _, facts := range allFacts() {
		for _, extension := range facts.Extensions {
			if got := languageOf("a" + extension); got != facts.Name {
				t.Errorf("%s: %s belongs to %q", facts.Name, extension, got)
			}
		}
		for program, name := range facts.Programs {
			if got, _ := Missing("sh: 1: " + program + ": not found"); got != name {
				t.Errorf("%s: a missing %s suggests %q, want %q", facts.Name, program, got, name)
			}
		}
		// The shared patterns are read by the numbers of their groups.
		for _, pattern := range slices.Concat(facts.TestRunners, facts.Launchers, facts.Interpreters, facts.Compilers, facts.TaskRunners) {
			if regexp.MustCompile(pattern).NumSubexp() != 0 {
				t.Errorf("%s: %s has a group", facts.Name, pattern)
			}
		}
		if r := facts.Registry; r != nil && regexp.MustCompile(r.missing).NumSubexp() != 1 {
			t.Errorf("%s: %s must have one group", facts.Name, r.missing)
		}
	}
}

func TestAProjectsOwnScriptsComeBeforeTheUsualCommands(t *testing.T) {
	files := fstest.MapFS{
		"package.json":   {Data: []byte(`{"scripts": {"lint": "eslint ."}}`)},
		"pnpm-lock.yaml": {},
		"tsconfig.json":  {},
		"go.mod":         {},
		"Makefile":       {Data: []byte("fmt:\n\tgofumpt -w .\n")},
	}
	read := func(name string) (string, error) {
		data, err := fs.ReadFile(files, name)
		return string(data), err
	}
	want := []Command{
		{"Build", "go build ./..."}, {"Lint", "pnpm run lint"}, {"Types", "npx tsc --noEmit"}, {"Format", "make fmt"},
	}
	if got := Commands(files, slices.Collect(maps.Keys(files)), read); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
