package check

import (
	"fmt"
	"strings"
	"testing"

	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

func TestFindingTheCheck(t *testing.T) {
	type files = map[string]string
	for _, c := range []struct {
		files
		want string
	}{
		{files{"a.py": ""}, ""},
		{files{"tests/unit/test_a.py": ""}, pytest},
		{files{"a.test.js": ""}, "node --test"},
		{files{"Makefile": "check:\n\tlint\ntest: build\n\trun\n", "test_a.py": ""}, "make test"},
		{files{"Makefile": "test := 1\n"}, ""},
		{files{"go.mod": "", "Makefile": "test:\n"}, "go test ./..."},
		{files{"package.json": "\ufeff{\"scripts\": {\"test\": \"ava\"}}\r\n", "pnpm-lock.yaml": ""}, "pnpm test"},
		{files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, ""},
		{files{"pyproject.toml": "[tool.pytest.ini_options]\n"}, pytest},
		{files{"package.json": `{"packageManager": "yarn@4.1.0", "scripts": {"test": "jest"}}`}, "yarn test"},
		{files{"Cargo.toml": "[package]\n[workspace]\n"}, "cargo test --workspace"},
		{files{"pom.xml": "", "gradlew": ""}, "mvn -q test"},
		{files{"CMakeLists.txt": "include(CTest)\n", "Makefile": "test:\n"}, fromCMake("enable_testing()", "/cache/build")},
		{files{"CMakeLists.txt": "# enable_testing()\n", "Makefile": "test:\n"}, "make test"},
		{files{"meson.build": ""}, "meson setup /cache/build && meson test -C /cache/build --print-errorlogs"},
		{
			files{"api/go.mod": "", "examples/go.mod": "", "a;b/go.mod": "", "tools/test_a.py": "", "web/a.test.js": "", "web/package.json": `{"scripts": {"test": "ava"}}`},
			"(cd api && go test ./...) && (cd web && npm test) && " + pytest,
		},
		{files{"AGENTS.md": "Tests are in `tests/`, see `test.py`.\r\nNever run `make test`.\r\nOne: `pytest <file>`\r\nRun `uv run pytest -x` first.", "go.mod": ""}, "uv run pytest -x"},
		{files{"AGENTS.md": "## Tests\n```sh\nnpm ci\n$ CI=1 npm test  # all\n```\n"}, "CI=1 npm test"},
		{files{"AGENTS.md": "- **Check:** `./verify --all`\n"}, "./verify --all"},
	} {
		folder, err := workspace.Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		defer folder.Close()
		for name, text := range c.files {
			if err := folder.WriteFile(name, []byte(text)); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := Find(t.Context(), &tools.Set{Site: tools.Site{Workspace: folder}}); got != c.want {
			t.Errorf("%v: got %q, want %q", c.files, got, c.want)
		}
	}
}

func TestFailuresOfOtherRunners(t *testing.T) {
	for output, want := range map[string]string{
		"--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/x (0.00s)\n        a_test.go:9: got 1\n--- FAIL: TestB (0.00s)\n    b\nFAIL\n":                    "2 TestA a_test.go:9: got 1",
		"F.\n======\nFAIL: test_a (t.T.test_a)\n------\nTraceback:\nAssertionError: 1 != 2\n\nRan 2 tests in 0.1s\n":                                    "1 test_a (t.T.test_a) AssertionError: 1 != 2",
		"___ test_a ___\nt.py:5: in test_a\n    assert f(x)\n           ^^^^\nE   assert 0\nE    +  where 0 = <function f at 0x7f>(1)\n=== short ===\n": "1 test_a E + where 0 = f(1)",
		"failures:\n\n---- tests::a stdout ----\npanicked at src/lib.rs:3\n\nfailures:\n    tests::a\n":                                                 "1 tests::a panicked at src/lib.rs:3",
		"# Subtest: adds\nnot ok 1 - adds\n  error: 'no'\n# Subtest: b\nok 2 - b\n":                                                                     "1 adds error: 'no'",
		strings.Repeat("building\n", 50) + "a.c:3: error: expected ;\n" + strings.Repeat("a long note that follows\n", 500) + "stopped\n":               "1 building stopped",
	} {
		found := Failures(output)
		name, _, _ := strings.Cut(found[0].Name, "\n")
		lines := strings.Split(found[0].Text, "\n")
		if got := fmt.Sprint(len(found), " ", name, " ", strings.TrimSpace(lines[len(lines)-1])); got != want || len(found[0].Text) > failureBytes+10 {
			t.Errorf("got %q, want %q: %+v", got, want, found)
		}
	}
}
