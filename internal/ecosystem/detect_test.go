package ecosystem_test

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"sandpiper/internal/ecosystem"
)

const (
	pytest  = "python -m pytest -q"
	goTest  = "go test ./..."
	withAva = `{"scripts": {"test": "ava"}}`
	manage  = "from django.core.management import execute_from_command_line"
)

func detect(content files) []ecosystem.Project {
	tree := fstest.MapFS{}
	for name, text := range content {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return ecosystem.Detect(tree, slices.Collect(maps.Keys(content)))
}

func commands(projects []ecosystem.Project) string {
	var all []string
	for _, project := range projects {
		all = append(all, project.Command)
	}
	return strings.Join(all, " | ")
}

func TestDetect(t *testing.T) {
	for _, c := range []struct {
		files
		want string
	}{
		{files{"a.py": "", "pyproject.toml": ""}, ""},
		{files{"tests/unit/test_a.py": "", "tests/requirements.txt": ""}, pytest},
		{files{"tests.py": "def test_a(): pass", "tools/test.py": "print(1)"}, pytest + " tests.py"},
		{files{"pyproject.toml": "[tool.pytest.ini_options]\n"}, pytest},
		{files{"api/requirements.txt": "", "api/tests/test_a.py": ""}, "(cd api && " + pytest + ")"},
		{
			files{"test_a.py": "", "libs/b/pyproject.toml": "", "libs/b/test_b.py": ""},
			pytest + " --ignore libs/b | (cd libs/b && " + pytest + ")",
		},
		{files{"manage.py": manage, "shop/tests.py": ""}, "python manage.py test --noinput"},
		{files{"manage.py": manage, "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = s"}, pytest},
		{files{"package.json": withAva, "pyproject.toml": "", "tests/test_a.py": ""}, pytest + " | npm test"},

		{files{"a.test.js": ""}, "node --test"},
		{files{"a.test.js": "", "web/package.json": withAva}, "node --test a.test.js | (cd web && npm test)"},
		{files{"package.json": "\ufeff" + withAva + "\r\n", "pnpm-lock.yaml": ""}, "pnpm test"},
		{files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, ""},
		{files{"package.json": `{"packageManager": "yarn@4.1.0", "scripts": {"test": "jest"}}`}, "yarn test"},
		{files{"package.json": `{"devDependencies": {"jest": "30"}}`, "a.test.js": ""}, "npx jest"},
		{files{"package.json": "{", "yarn.lock": "", "apps/web/package.json": withAva}, "(cd apps/web && yarn test)"},
		{files{"package.json": `{"scripts": {"test": "npm test --workspaces"}}`, "a/package.json": withAva}, "npm test"},

		{files{"go.mod": "", "Makefile": "test:\n", "tools/go.mod": ""}, goTest},
		{
			files{
				"go.work": "use (\n\t.\n\t./a\n)", "go.mod": "",
				"a/go.mod": "", "a/a_test.go": "", "b/go.mod": "", "b/b_test.go": "",
			},
			goTest + " | (cd a && " + goTest + ") | (cd b && GOWORK=off " + goTest + ")",
		},
		{
			files{"externalapi/go.mod": "", "externalapi/a_test.go": "", "vendor/go.mod": "", "vendor/a_test.go": ""},
			"(cd externalapi && " + goTest + ")",
		},
		{files{"a;b/package.json": withAva, "-c/package.json": withAva}, "(cd ./-c && npm test) | (cd 'a;b' && npm test)"},

		{
			files{"Cargo.toml": "[workspace]\nexclude = ['b']\n", "a/Cargo.toml": "", "b/Cargo.toml": ""},
			"cargo test --workspace | (cd b && cargo test)",
		},
		{files{"pom.xml": "<module>a</module>", "gradlew": "", "a/pom.xml": ""}, "mvn -q test"},
		{files{"pom.xml": "<module>a</module>", "a/pom.xml": "", "b/pom.xml": ""}, "mvn -q test | (cd b && mvn -q test)"},
		{files{"meson.build": ""}, "meson setup /cache/build && meson test -C /cache/build --print-errorlogs"},
		{
			files{"CMakeLists.txt": "include(CTest)\n", "Makefile": "test:\n", "a/CMakeLists.txt": "enable_testing()"},
			"cmake -B /cache/build --log-level=WARNING && cmake --build /cache/build -j 4 && " +
				"ctest --test-dir /cache/build --output-on-failure --no-tests=error",
		},

		{files{"CMakeLists.txt": "# enable_testing()\n", "Makefile": "test:\r\n"}, "make test"},
		{files{"Makefile": "check:\n\tlint\ntest: build\n\trun\n", "test_a.py": ""}, "make test"},
		{files{"Makefile": "test := 1\n.PHONY: test\n"}, ""},
		{
			files{
				"Makefile":       "test: a\na:\n\tcd a && npm test\nb:\n\tcd b && npm test",
				"a/package.json": withAva, "b/package.json": withAva,
			},
			"make test | (cd b && npm test)",
		},
	} {
		if got := commands(detect(c.files)); got != c.want {
			t.Errorf("%v: got %q, want %q", c.files, got, c.want)
		}
	}
}

func TestProjectsForChangedFiles(t *testing.T) {
	projects := detect(files{"app/package.json": withAva, "app/pytest.ini": "", "api/go.mod": "", "api/a_test.go": ""})
	const python, node, golang = "(cd app && " + pytest + ")", "(cd app && npm test)", "(cd api && " + goTest + ")"
	for changed, want := range map[string][2]string{
		"app/cart.py":             {python, ""},
		"app/data.json":           {python + " | " + node, ""},
		"api/fast.c app/a.tsx":    {golang + " | " + node, ""},
		"api/gen.py apps/main.go": {"", "api/gen.py apps/main.go"},
		".env":                    {golang + " | " + python + " | " + node, ""},
		"notes/todo.md":           {"", ""},
	} {
		touched, outside := ecosystem.ProjectsFor(projects, strings.Fields(changed))
		if got := [2]string{commands(touched), strings.Join(outside, " ")}; got != want {
			t.Errorf("%s: got %q, want %q", changed, got, want)
		}
	}
}

func TestTheCommandForSeveralProjectsRunsThemAll(t *testing.T) {
	for first, fails := range map[string]bool{"true": false, "false && true": true} {
		command := ecosystem.CommandFor([]ecosystem.Project{{Command: first}, {Command: "echo second"}})
		output, err := exec.Command("sh", "-c", command).Output()
		if string(output) != "second\n" || (err != nil) != fails {
			t.Errorf("%s: got %q, %v", command, output, err)
		}
	}
}

func TestNamedChecks(t *testing.T) {
	for _, c := range []struct{ rules, want string }{
		{"- Check `git status` before committing\n- Test `parse` with care", ""},
		{"Tests are in `tests/`, see `test.py`.\r\nNever run `make test` or `tox`.\r\n`pytest <file>`", ""},
		{"Tests: `tests/`\nCheck: `git status`\nTests: `tests/test_a.py`", ""},
		{"Do not skip this: run `uv run pytest -x` first, not `tox`.", "uv run pytest -x"},
		{"## Tests\n```sh\nnpm ci\n# npm test\n$ CI=1 npm test  # all\n```\n", "CI=1 npm test"},
		{"Run `pytest`.\n- **Check:** `./verify --all`\n", "./verify --all | pytest"},
		{"Test: `task test` or `pytest`, after `make db`", "task test | pytest"},
		{"Use `.venv/bin/pytest`.", ".venv/bin/pytest"},
		{
			"One test: `pytest tests/test_a.py::test_b`\n`pytest tests/unit`\nAll: `pytest -n 2 tests/`",
			"pytest -n 2 tests/ | pytest tests/unit",
		},
		{"```\ngo test -run TestA ./...\ngo test ./pkg/a\ngo test -race ./...\n```", "go test -race ./..."},
		{"`cargo test parse`, `npm test -- a.test.js`, `mvn test -Dtest=A`, `python -m unittest a.B`", ""},
		{"Check: `pytest test_cart.py`", "pytest test_cart.py"},
		{"Test: `pytest test_cart.py` (a single file)", ""},
		{"`cd api && python manage.py test`", "cd api && python manage.py test"},
	} {
		if got := strings.Join(ecosystem.NamedChecks(c.rules), " | "); got != c.want {
			t.Errorf("%q: got %q, want %q", c.rules, got, c.want)
		}
	}
}

func TestRunnableTakesTheFirstCommandThatCanStart(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	s.fill(t, files{
		"venv/bin/pytest": "#!/home/ann/venv/bin/python\n", "sub/verify": "#!/bin/sh\ntouch ran\n",
		"pytest.py": "open('ran', 'w')", "package.json": "{}",
	})
	must(t, os.Chmod(s.dir+"/venv/bin/pytest", 0o777))
	must(t, os.Chmod(s.dir+"/sub/verify", 0o777))
	unusable := []string{"venv/bin/pytest", "A=1 timeout 5 task test", "python -m nox", "./verify", "npm test", "a '"}
	command, whyNot := ecosystem.Runnable(t.Context(), s.box, os.DirFS(s.dir), unusable)
	says(t, whyNot, "needs /home/ann/venv/bin/python", "task is not in", "no module nox", `no script "test"`)
	if command != "" {
		t.Errorf("got %q", command)
	}
	for _, want := range []string{"python -m pytest", "(cd sub && ./verify) && sub/verify", "task || true", "$RUN"} {
		command, whyNot = ecosystem.Runnable(t.Context(), s.box, os.DirFS(s.dir), append(unusable, want, "true"))
		if command != want || whyNot != "" {
			t.Errorf("got %q, %q; want %q", command, whyNot, want)
		}
	}
	if _, err := os.Stat(s.dir + "/ran"); err == nil {
		t.Error("code of the project ran")
	}
}
