package project_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/project"
	"sandpiper/internal/workspace"
)

type files map[string]string

func open(t *testing.T, content files) *workspace.Workspace {
	t.Helper()
	w, err := workspace.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	for name, text := range content {
		if err := w.WriteFile(name, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	return w
}

func detect(t *testing.T, w *workspace.Workspace, packages ...string) *project.Recipe {
	t.Helper()
	recipe, err := project.Detect(w, packages)
	if err != nil || recipe == nil {
		t.Fatalf("Detect = %v, %v", recipe, err)
	}
	return recipe
}

// seen is all that a build sees but its Dockerfile.
func seen(recipe *project.Recipe) (all string) {
	for _, data := range recipe.Project().Files {
		all += string(data)
	}
	return all
}

func TestNothingToBuild(t *testing.T) {
	for _, content := range []files{
		{"main.py": "import flask"},
		{"requirements.txt": "# none yet\n--prefer-binary\n"},
		{"pyproject.toml": "[tool.ruff]\nline-length = 100\n"},
	} {
		if recipe, err := project.Detect(open(t, content), nil); recipe != nil || err != nil {
			t.Errorf("%v: Detect = %v, %v", content, recipe, err)
		}
	}
}

func TestManifestsAreRead(t *testing.T) {
	for name, c := range map[string]struct {
		files             files
		has, lacks, shown []string
	}{
		"includes, comments and local paths": {
			files: files{
				"requirements.txt": "-r req/base.txt\n-e .\n-c req/pins.txt\nflask>=3 # web\n--index-url https://mirror.example/simple\n",
				"req/base.txt":     "-r ../requirements.txt\nrich==13.7.0 \\\n  --hash=sha256:abc\n",
				"req/pins.txt":     "click<9\n",
			},
			has:   []string{"rich==13.7.0 --hash=sha256:abc\n", "flask>=3\n", "click<9", "-c constraints-"},
			lacks: []string{"-e", "web"},
			shown: []string{"Python: rich==13.7.0, flask>=3\n", `"-e ." is a local path`, "sets --index-url https://mirror.example/simple"},
		},
		"pip freeze in PowerShell": {
			files: files{"requirements.txt": "\xff\xfes\x00i\x00x\x00\r\x00\n\x00"},
			has:   []string{"six\n"},
		},
		"extras, groups and a lock file": {
			files: files{
				"pyproject.toml": `project = {name = "My_App", dependencies = ["httpx", "inner"], optional-dependencies = {dev = ["my-app[cli]"], cli = ["typer"], docs = ["sphinx"]}}
					dependency-groups = {test = ["hypothesis", {include-group = "lint"}], lint = ["ruff", {include-group = "test"}]}
					tool.uv.sources.inner = {workspace = true}`,
				"uv.lock": `package = [{name = "httpx", version = "0.27.0"}, {name = "numpy", version = "1.0"}, {name = "numpy", version = "2.0"}]`,
			},
			has:   []string{"httpx\n", "typer", "hypothesis", "ruff", "httpx==0.27.0"},
			lacks: []string{"sphinx", "my-app", "numpy", "inner"},
		},
		"poetry": {
			files: files{"pyproject.toml": `[tool.poetry.dependencies]
				python = "^3.9"
				a = "^1.2.3"
				b = "^0.4.1"
				c = "~2.1.5"
				d = "3.0"
				e = {version = ">=1, <3", extras = ["x", "y"]}
				f = {path = "../f"}`},
			has:   []string{"a>=1.2.3,<2\nb>=0.4.1,<0.5\nc>=2.1.5,<2.2\nd==3.0\ne[x,y]>=1,<3\n"},
			lacks: []string{"python"},
			shown: []string{"f does not come from the index"},
		},
		"npm": {
			files: files{
				"package.json":      `{"scripts": {"postinstall": "curl"}, "devDependencies": {"zod": "^3", "far": "file:../far"}}`,
				"package-lock.json": `{"lockfileVersion": 3}`,
				".npmrc":            "_authToken=secret",
			},
			has:   []string{`"zod":"^3"`, "lockfileVersion"},
			lacks: []string{"curl", "secret", "far"},
			shown: []string{"npm: zod@^3", "Debian: nodejs", "memory 2048 MB", "FROM ${SANDBOX}"},
		},
		"go": {
			files: files{
				"go.mod":     "module m\ngo 1.22\ntoolchain go1.25.1\n// replace a.example/b => ../b\nreplace a.example/c/d => ./lib\n",
				"lib/go.mod": "module a.example/c/d\n",
				"main.go":    "package secret",
			},
			has:   []string{"module a.example/c/d"},
			lacks: []string{"secret"},
			shown: []string{"Go: go1.25.1"},
		},
		"an old go.mod": {files: files{"go.mod": "module m\ngo 1.16\n"}, shown: []string{"Go: go1.21."}},
	} {
		t.Run(name, func(t *testing.T) {
			recipe := detect(t, open(t, c.files))
			expect := func(text string, parts []string, want bool) {
				for _, part := range parts {
					if strings.Contains(text, part) != want {
						t.Errorf("holds %q: want %v in\n%s", part, want, text)
					}
				}
			}
			expect(seen(recipe), c.has, true)
			expect(seen(recipe), c.lacks, false)
			expect(recipe.Text+recipe.Project().Dockerfile, c.shown, true)
		})
	}
}

func TestBadManifestsAreNamed(t *testing.T) {
	for want, content := range map[string]files{
		"package.json:2":             {"package.json": "{\n,}"},
		`"dependencies" cannot hold`: {"package.json": `{"dependencies": []}`},
		"pyproject.toml:2":           {"pyproject.toml": "[project]\nname = \n"},
		"is not a requirement":       {"pyproject.toml": "project.dependencies = ['--index-url x']"},
		"gone.txt does not exist":    {"requirements.txt": "-r gone.txt"},
		`cannot follow "-r .env"`:    {"requirements.txt": "-r .env", ".env": "KEY=1"},
		`cannot follow "-r ../a.txt`: {"requirements.txt": "-r ../a.txt"},
		"is not a Go version":        {"go.mod": "module m\ngo 1.22;id\n"},
		"outside the workspace":      {"go.mod": "module m\nreplace a.example/b => ../b\n"},
	} {
		if _, err := project.Detect(open(t, content), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestManifestThatLinksOutsideIsRefused(t *testing.T) {
	w, outside := open(t, nil), open(t, files{"secret.txt": "hunter2"})
	if err := os.Symlink(filepath.Join(outside.Dir(), "secret.txt"), filepath.Join(w.Dir(), "requirements.txt")); err != nil {
		t.Fatal(err)
	}
	if recipe, err := project.Detect(w, nil); err == nil {
		t.Errorf("Detect = %+v", recipe)
	}
}

func TestOnlyDependenciesChangeTheRecipe(t *testing.T) {
	const declared = "project.dependencies = ['rich']\n"
	first := detect(t, open(t, files{"pyproject.toml": declared}), "b", "a")
	same := detect(t, open(t, files{"pyproject.toml": declared + "tool.ruff.fix = true", "app.py": ""}), "a", "b", "a")
	other := detect(t, open(t, files{"pyproject.toml": declared}), "a")
	if !reflect.DeepEqual(first.Project(), same.Project()) || reflect.DeepEqual(first.Project(), other.Project()) {
		t.Error("the recipe does not follow the dependencies alone")
	}
	if !slices.Equal(same.Manifests, []string{"pyproject.toml"}) {
		t.Errorf("Manifests = %q", same.Manifests)
	}
}

func TestNamesAreValidatedAndReachNoShell(t *testing.T) {
	good := []string{"rich", "uvicorn[standard]>=0.3,<1", "npm:@types/node@^20", "npm:zod", "apt:g++", "apt:libpq-dev"}
	recipe := detect(t, open(t, nil), good...)
	for _, part := range []string{"rich", "uvicorn", "@types/node", "zod", "g++", "libpq-dev"} {
		if strings.Contains(recipe.Project().Dockerfile, part) || !strings.Contains(seen(recipe), part) || !strings.Contains(recipe.Text, part) {
			t.Errorf("%s must be in the build's files and shown, and not in the Dockerfile", part)
		}
	}
	for _, name := range []string{"", "-e", "a b", "a;id", "$(id)", "a\nb", "a\n", "../a", "git+https://a.example/b", "npm:", "npm:a/b", "npm:a@file:b", "apt:git-", "apt:-o", "gem:a", ":a", "rіch"} {
		if _, err := project.Detect(open(t, nil), []string{name}); err == nil || project.ValidName(name) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestMissing(t *testing.T) {
	for output, want := range map[string]string{
		"Traceback\nModuleNotFoundError: No module named 'flask'\n":                          "flask",
		"E   ModuleNotFoundError: No module named 'yaml'":                                    "PyYAML",
		"ModuleNotFoundError: No module named 'a'\nModuleNotFoundError: No module named 'b'": "b",
		"/usr/bin/python3: No module named mypy":                                             "mypy",
		"ModuleNotFoundError: No module named 'numpy.gone'":                                  "",
		"ModuleNotFoundError: No module named '_private'":                                    "",
		"/usr/bin/python3: No module named pip":                                              "",
		"Error: Cannot find module 'lodash/fp'":                                              "npm:lodash",
		"Cannot find package '@scope/thing' imported from /workspace/a.js":                   "npm:@scope/thing",
		"Error: Cannot find module './local'":                                                "",
		"Error: Cannot find module '/workspace/a.js'":                                        "",
		"bash: line 1: jq: command not found\n":                                              "apt:jq",
		"sh: 1: vitest: not found":                                                           "npm:vitest",
		"bash: line 1: sudo: command not found":                                              "",
		"3 passed":                                                                           "",
	} {
		if got, ok := project.Missing(output); got != want || ok != (want != "") {
			t.Errorf("Missing(%q) = %q, %v; want %q", output, got, ok, want)
		}
	}
}
