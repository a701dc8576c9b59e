package audition

import (
	"testing"

	"sandpiper/internal/git"
)

func TestCheckIsNarrowedToTheCommitsTests(t *testing.T) {
	scripts := func(fields string) string { return `{"scripts": {` + fields + `}}` }
	for _, c := range []struct{ manifest, text, source, test, want string }{
		{"pytest.ini", "", "a.py", "tests/test_a b.py", "python -m pytest -q 'tests/test_a b.py'"},
		{"pytest.ini", "", "a.py", "tests/conftest.py", "python -m pytest -q"},
		{"go.mod", "module a", "a.go", "a_test.go", "go test -vet=off -run '^(TestOne)$' ."},
		{"go.mod", "module a", "a.go", "sub/a_test.go", "go test -vet=off -run '^(TestOne)$' ./sub"},
		{"package.json", scripts(`"test": "npm run only", "only": "nyc tape 'test/**/*.js'"`),
			"a.js", "test/a.js", "tape test/a.js"},
		{"package.json", scripts(`"test": "pnpm lint && vitest run --typecheck", "lint": "eslint ."`),
			"a.ts", "test/a.test.ts", "vitest run test/a.test.ts"},
		{"package.json", scripts(`"test": "mocha -r test/env.js --bail test && tsc"`),
			"a.js", "test/a.js", "mocha -r test/env.js --bail test/a.js"},
		{"package.json", scripts(`"test": "npm run a", "a": "npm test"`), "a.js", "test/a.js", "npm test"},
		{"Cargo.toml", "", "src/a.rs", "tests/a.rs", "cargo test"},
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{c.manifest: c.text, c.test: "func TestOne(t *testing.T) {}\n"} {
			if err := writeIn(dir, name, []byte(text)); err != nil {
				t.Fatal(err)
			}
		}
		task := Task{Fault: Fault{Path: c.source}, tests: git.Files{c.test: {Mode: git.Plain}}}
		if got, err := testCommand(t.Context(), task, dir); got != c.want || err != nil {
			t.Errorf("got %q (%v), want %q", got, err, c.want)
		}
	}
}
