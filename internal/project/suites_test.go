package project_test

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"sandpiper/internal/project"
)

const (
	pytest  = "python -m pytest -q"
	goTest  = "go test ./..."
	withAva = `{"scripts": {"test": "ava"}}`
	manage  = "from django.core.management import execute_from_command_line"
)

func ecosystemDetect(content ecosystemFiles) []project.Suite {
	tree := fstest.MapFS{}
	for name, text := range content {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return project.DetectTests(tree, slices.Collect(maps.Keys(content)))
}

func commands(projects []project.Suite) string {
	var all []string
	for _, project := range projects {
		all = append(all, project.Command)
	}
	return strings.Join(all, " | ")
}

func TestDetect(t *testing.T) {
	for _, c := range []struct {
		ecosystemFiles
		want string
	}{
		{ecosystemFiles{"a.py": "", "pyproject.toml": ""}, ""},
		{ecosystemFiles{"tests/unit/test_a.py": "", "tests/requirements.txt": ""}, pytest},
		{ecosystemFiles{"tests.py": "def test_a(): pass", "tools/test.py": "print(1)"}, pytest + " tests.py"},
		{ecosystemFiles{"pyproject.toml": "[tool.pytest.ini_options]\n"}, pytest},
		{ecosystemFiles{"api/requirements.txt": "", "api/tests/test_a.py": ""}, "(cd api && " + pytest + ")"},
		{
			ecosystemFiles{"test_a.py": "", "libs/b/pyproject.toml": "", "libs/b/test_b.py": ""},
			pytest + " --ignore libs/b | (cd libs/b && " + pytest + ")",
		},
		{ecosystemFiles{"manage.py": manage, "shop/tests.py": ""}, "python manage.py test --noinput"},
		{
			ecosystemFiles{"pyproject.toml": "", "src/__init__.py": "", "src/manage.py": manage, "src/shop/tests.py": ""},
			"(cd src && python manage.py test --noinput)",
		},
		{ecosystemFiles{"manage.py": manage, "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = s"}, pytest},
		{ecosystemFiles{"package.json": withAva, "pyproject.toml": "", "tests/test_a.py": ""}, pytest + " | npm test"},

		{ecosystemFiles{"a.test.js": ""}, "node --test"},
		{ecosystemFiles{"a.test.js": "", "web/package.json": withAva}, "node --test a.test.js | (cd web && npm test)"},
		{ecosystemFiles{"package.json": "\ufeff" + withAva + "\r\n", "pnpm-lock.yaml": ""}, "pnpm test"},
		{ecosystemFiles{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, ""},
		{ecosystemFiles{"package.json": `{"packageManager": "yarn@4.1.0", "scripts": {"test": "jest"}}`}, "yarn test"},
		{ecosystemFiles{"package.json": `{"devDependencies": {"jest": "30"}}`, "a.test.js": ""}, "npx jest"},
		{ecosystemFiles{"package.json": "{", "yarn.lock": "", "apps/web/package.json": withAva}, "(cd apps/web && yarn test)"},
		{ecosystemFiles{"package.json": `{"scripts": {"test": "npm test --workspaces"}}`, "a/package.json": withAva}, "npm test"},

		{ecosystemFiles{"go.mod": "", "Makefile": "test:\n", "tools/go.mod": ""}, goTest},
		{
			ecosystemFiles{
				"go.work": "use (\n\t.\n\t./a\n)", "go.mod": "",
				"a/go.mod": "", "a/a_test.go": "", "b/go.mod": "", "b/b_test.go": "",
			},
			goTest + " | (cd a && " + goTest + ") | (cd b && GOWORK=off " + goTest + ")",
		},
		{
			ecosystemFiles{"externalapi/go.mod": "", "externalapi/a_test.go": "", "vendor/go.mod": "", "vendor/a_test.go": ""},
			"(cd externalapi && " + goTest + ")",
		},
		{ecosystemFiles{"a;b/package.json": withAva, "-c/package.json": withAva}, "(cd ./-c && npm test) | (cd 'a;b' && npm test)"},

		{
			ecosystemFiles{"Cargo.toml": "[workspace]\nexclude = ['b']\n", "a/Cargo.toml": "", "b/Cargo.toml": ""},
			"cargo test --workspace | (cd b && cargo test)",
		},
		{ecosystemFiles{"pom.xml": "<module>a</module>", "gradlew": "", "a/pom.xml": ""}, "mvn -q test"},
		{ecosystemFiles{"pom.xml": "<module>a</module>", "a/pom.xml": "", "b/pom.xml": ""}, "mvn -q test | (cd b && mvn -q test)"},
		{ecosystemFiles{"meson.build": ""}, "meson setup /cache/build && meson test -C /cache/build --print-errorlogs"},
		{
			ecosystemFiles{"CMakeLists.txt": "include(CTest)\n", "Makefile": "test:\n", "a/CMakeLists.txt": "enable_testing()"},
			"cmake -B /cache/build --log-level=WARNING && cmake --build /cache/build -j 4 && " +
				"ctest --test-dir /cache/build --output-on-failure --no-tests=error",
		},

		{ecosystemFiles{"CMakeLists.txt": "# enable_testing()\n", "Makefile": "test:\r\n"}, "make test"},
		{ecosystemFiles{"Makefile": "check:\n\tlint\ntest: build\n\trun\n", "test_a.py": ""}, "make test"},
		{ecosystemFiles{"Makefile": "test := 1\n.PHONY: test\n"}, ""},
		{
			ecosystemFiles{
				"Makefile":       "test: a\na:\n\tcd a && npm test\nb:\n\tcd b && npm test",
				"a/package.json": withAva, "b/package.json": withAva,
			},
			"make test | (cd b && npm test)",
		},
	} {
		if got := commands(ecosystemDetect(c.ecosystemFiles)); got != c.want {
			t.Errorf("%v: got %q, want %q", c.ecosystemFiles, got, c.want)
		}
	}
}

func TestProjectsForChangedFiles(t *testing.T) {
	projects := ecosystemDetect(ecosystemFiles{"app/package.json": withAva, "app/pytest.ini": "", "api/go.mod": "", "api/a_test.go": ""})
	const python, node, golang = "(cd app && " + pytest + ")", "(cd app && npm test)", "(cd api && " + goTest + ")"
	for changed, want := range map[string][2]string{
		"app/cart.py":             {python, ""},
		"app/data.json":           {python + " | " + node, ""},
		"api/fast.c app/a.tsx":    {golang + " | " + node, ""},
		"api/gen.py apps/main.go": {"", "api/gen.py apps/main.go"},
		".env":                    {golang + " | " + python + " | " + node, ""},
		"notes/todo.md":           {"", ""},
	} {
		touched, outside := project.SuitesFor(projects, strings.Fields(changed))
		if got := [2]string{commands(touched), strings.Join(outside, " ")}; got != want {
			t.Errorf("%s: got %q, want %q", changed, got, want)
		}
	}
}

func TestTheCommandForSeveralProjectsRunsThemAll(t *testing.T) {
	for first, fails := range map[string]bool{"true": false, "false && true": true} {
		command := project.CommandFor([]project.Suite{{Command: first}, {Command: "echo second"}})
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
		if got := strings.Join(project.NamedChecks(c.rules), " | "); got != c.want {
			t.Errorf("%q: got %q, want %q", c.rules, got, c.want)
		}
	}
}

func TestRunnableTakesTheFirstCommandThatCanStart(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	s.fill(t, ecosystemFiles{
		"venv/bin/pytest": "#!/home/ann/venv/bin/python\n", "sub/verify": "#!/bin/sh\ntouch ran\n",
		"pytest.py": "open('ran', 'w')", "package.json": "{}",
	})
	must(t, os.Chmod(s.dir+"/venv/bin/pytest", 0o777))
	must(t, os.Chmod(s.dir+"/sub/verify", 0o777))
	unusable := []string{"venv/bin/pytest", "A=1 timeout 5 task test", "python -m nox", "./verify", "npm test", "a '"}
	command, whyNot := project.Runnable(t.Context(), s.box, os.DirFS(s.dir), unusable)
	says(t, whyNot, "needs /home/ann/venv/bin/python", "task is not in", "no module nox", `no script "test"`)
	if command != "" {
		t.Errorf("got %q", command)
	}
	for _, want := range []string{"python -m pytest", "(cd sub && ./verify) && sub/verify", "task || true", "$RUN"} {
		command, whyNot = project.Runnable(t.Context(), s.box, os.DirFS(s.dir), append(unusable, want, "true"))
		if command != want || whyNot != "" {
			t.Errorf("got %q, %q; want %q", command, whyNot, want)
		}
	}
	if _, err := os.Stat(s.dir + "/ran"); err == nil {
		t.Error("code of the project ran")
	}
}
