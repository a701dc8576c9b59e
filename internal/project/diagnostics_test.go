package project_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"sandpiper/internal/project"
	"sandpiper/sandbox"
)

func TestOnlyErrorsThatWereNotThereAreNew(t *testing.T) {
	at := func(path string, line int, message, source string) project.Diagnostic {
		return project.Diagnostic{Path: path, Line: line, Message: message, Source: source}
	}
	before := []project.Diagnostic{
		at("a.py", 5, "undefined x", "f(x)"), at("a.py", 7, "redefines g from line 2", "def g():"),
		at("a.py", 9, "unused y", "y = 1"), at("old.py", 1, "unused os", "import os"),
	}
	added := at("a.py", 1, "undefined x", "print(x)")
	now := []project.Diagnostic{
		added, at("a.py", 6, "undefined x", "f(x)"), at("a.py", 8, "redefines g from line 3", "def g():"),
		at("a.py", 10, "unused y", "y = 2"), at("renamed.py", 1, "unused os", "import os"),
	}
	if got := project.NewDiagnostics(before, now); !slices.Equal(got, []project.Diagnostic{added}) {
		t.Error(got)
	}
}

func TestLintersAreThoseThatTheProjectUses(t *testing.T) {
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"api/go.mod": "module api", "tool/pyproject.toml": "[tool.ruff]", "pyproject.toml": "[project]",
		"web/tsconfig.json":     `{"files": [], "references": [{"path": "./tsconfig.app.json"},]} // as Vite has it`,
		"web/tsconfig.app.json": "{}", "rs/Cargo.toml": "[workspace]", "rs/a/Cargo.toml": "[package]",
		"vue/tsconfig.json": "{}", "vue/package.json": `{"devDependencies": {"vue-tsc": "3"}}`,
	} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	for changed, want := range map[string]string{
		"api/x/a.go": "cd api && go vet", "tool/a.py": "ruff check", "rs/a/src/lib.rs": "cd rs && cargo check",
		"web/src/a.tsx": "web/node_modules/.bin/tsc -p web/tsconfig.app.json",
		"vue/App.vue":   "vue/node_modules/.bin/vue-tsc -p vue/tsconfig.json",
		"a.py":          "", "a.go": "", "api/README.md": "", "web/a.vue": "",
	} {
		linters := project.Linters(files, []string{changed})
		if want == "" && len(linters) > 0 || want != "" && (len(linters) != 1 || !strings.HasPrefix(linters[0].Commands[0], want)) {
			t.Errorf("%s: %v", changed, linters)
		}
	}
}

// findsNewError runs the real linter before and after an edit, and wants one new error that starts as given.
func (s site) findsNewError(t *testing.T, content, edit ecosystemFiles, want string) {
	t.Helper()
	files, changed := os.DirFS(s.dir), slices.Sorted(maps.Keys(edit))
	lint := func() []project.Diagnostic {
		s.fill(t, content)
		linter := project.Linters(files, changed)[0]
		command, whyNot := project.Runnable(t.Context(), s.box, files, linter.Commands)
		if command == "" {
			t.Fatal(whyNot)
		}
		result, err := s.box.Run(t.Context(), sandbox.Call{
			Language: sandbox.Bash, Code: strings.ReplaceAll(command, "{files}", `"$@"`), Args: changed, Timeout: 5 * time.Minute,
		})
		must(t, err)
		t.Log(result.Transcript)
		return linter.Read(result.Transcript, files)
	}
	before := lint()
	maps.Copy(content, edit)
	added := project.NewDiagnostics(before, lint())
	if len(before) != 1 || len(added) != 1 ||
		!strings.HasPrefix(fmt.Sprintf("%s:%d: %s", added[0].Path, added[0].Line, added[0].Message), want) {
		t.Errorf("before: %v\nnew: %v", before, added)
	}
}
