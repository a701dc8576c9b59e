package project_test

import (
	"maps"
	"os"
	"path"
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
	recipe, err := project.Detect(w, project.Options{Packages: packages})
	if err != nil || recipe == nil {
		t.Fatalf("Detect = %v, %v", recipe, err)
	}
	return recipe
}

// seen is the name and text of every file that a build gets from the workspace, and the steps that it takes.
func seen(recipe *project.Recipe) (all string) {
	for name, data := range recipe.Project().Files {
		if path.Base(path.Dir(name)) != "build" && strings.HasPrefix(name, "dependencies/") || slices.Contains([]string{"steps.sh", "debian.txt"}, path.Base(name)) {
			all += name + "\n" + string(data) + "\n"
		}
	}
	return all
}

func TestNothingToBuild(t *testing.T) {
	for _, content := range []files{
		{"main.py": "import flask", "setup.py": "def prepare(): pass"},
		{"requirements.txt": "# none yet\n--prefer-binary\n"},
		{"pyproject.toml": "[tool.ruff]\nline-length = 100\n"},
		{"Makefile": "test:\n\tCGO_CFLAGS=-g pytest\n"},
		{"examples/a/go.mod": "", "docs/requirements.txt": "sphinx", "node_modules/a/package.json": "{}", ".gitignore": "out", "out/pom.xml": ""},
	} {
		if recipe, err := project.Detect(open(t, content), project.Options{}); recipe != nil || err != nil {
			t.Errorf("%v: Detect = %v, %v", content, recipe, err)
		}
	}
}

func TestToolchainsAreThoseThatTheProjectAsksFor(t *testing.T) {
	python := func(allowed string) files {
		return files{"pyproject.toml": "[project]\nname = 'a'\nrequires-python = '" + allowed + "'"}
	}
	node := func(allowed string) files { return files{"package.json": `{"engines": {"node": "` + allowed + `"}}`} }
	for _, c := range []struct {
		files
		want, shown string
	}{
		{python(">=3.8"), "Python 3.11", "python_environment' '3.11'"},
		{python(">=3.11.4"), "Python 3.11", "'python 3.11.*'"},
		{python(">= 3.12, != 3.12.*"), "Python 3.13", "not the sandbox's pandas"},
		{python("~=3.10.2"), "Python 3.10", ""},
		{python("==3.12.3"), "Python 3.12", "python 3.12.3.* or python 3.12.*"},
		{python("<3.8"), "Python 3.11", "pyproject.toml asks for Python <3.8"},
		{files{"requirements.txt": "six", ".python-version": "\ufeff# ours\r\n3.13\r\n"}, "Python 3.13", ""},
		{files{"requirements.txt": "six", ".python-version": "shop2"}, "Python 3.11", ""},
		{files{"pyproject.toml": "[tool.poetry.dependencies]\npython = '^3.12'"}, "Python 3.12", "python_poetry"},
		{files{"setup.py": "from setuptools import setup\nsetup(python_requires='>=3.12')"}, "Python 3.12", ""},
		{node(">=22"), "Node.js 22", ""},
		{node("^18.19 || ^20.6.0"), "Node.js 20", ""},
		{node(">= 23"), "Node.js 24", ""},
		{node("14 - 18"), "Node.js 18", ""},
		{node("21.x"), "Node.js 21", ""},
		{node("*"), "Node.js 22", ""},
		{files{"package.json": `{"engines": ["node"]}`, ".nvmrc": "lts/Iron\n"}, "Node.js 20", ""},
		{files{"package.json": `{"engines": {"node": ">=18"}}`, ".nvmrc": "v20.18.1"}, "Node.js 20", "nodejs 20.18.1.* or nodejs 20.*"},
		{files{"a/package.json": "{}", "a/.nvmrc": "20", "b/package.json": "{}", "b/.nvmrc": "24"}, "Node.js 20", "b/.nvmrc asks for Node.js 24, and gets 20"},
		{files{"package.json": `{"packageManager": "pnpm@9.1.0+sha512.12"}`}, "Node.js 22, pnpm 9", "'pnpm@9.1.0'"},
		{files{"package.json": "{}", "pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "Node.js 22, pnpm 8", ""},
		{files{"package.json": `{"packageManager": "yarn@4.5.0"}`}, "Node.js 22, yarn 1", "'node_berry' '4.5.0'"},
		{files{"package.json": `{"packageManager": "bun@1"}`}, "Node.js 22, bun 1", "'bun@1'"},
		{files{"go.mod": "module m\ngo 1.16\n"}, "Go 1.24", ""},
		{files{"go.mod": "module m\ngo 1.22\ntoolchain go1.25.1\n"}, "Go 1.25", ""},
		{files{"go.mod": "module m\ngo 1.25.3\n"}, "Go 1.25", "go-nocgo 1.25.*,>=1.25.3"},
		{files{"requirements/base.txt": "six"}, "Python 3.11", "of: requirements/base.txt"},
		{files{"Cargo.toml": "[package]\nrust-version = '1.68'", "rust-toolchain.toml": "[toolchain]\ncomponents = []"}, "Rust 1.95", ""},
		{files{"Cargo.toml": "[workspace]\npackage.rust-version = '1.96.0'"}, "Rust 1.96", ""},
		{files{"Cargo.toml": "", "rust-toolchain.toml": "[toolchain]\nchannel = \"1.80.1\""}, "Rust 1.80", "rust 1.80.1.*"},
		{files{"Cargo.toml": "", "rust-toolchain": "nightly-2024-01-01"}, "Rust 1.95", "gets a stable release"},
		{files{"pom.xml": "<source>1.8</source>"}, "Java 17, Maven 3.9", ""},
		{files{"pom.xml": "", "core/pom.xml": "<maven.compiler.release>21</maven.compiler.release>"}, "Java 21, Maven 3.9", "Dependencies of: pom.xml\n"},
		{files{"Makefile": "a: a.c\n"}, "gcc, g++", ""},
		{files{"CMakeLists.txt": "cmake_minimum_required(VERSION 3.0...4.1)"}, "gcc, g++, CMake 3.31", ""},
		{files{"CMakeLists.txt": "cmake_minimum_required(VERSION 4.1)", "meson.build": "project('a')"}, "gcc, g++, CMake 4, Meson 1", ""},
		{
			files{"services/api/go.mod": "", "web/package.json": `{"dependencies": {"ms": "2"}}`, "requirements.txt": "six"},
			"Node.js 22, Go 1.24, Python 3.11", "Dependencies of: requirements.txt, web/package.json, services/api/go.mod",
		},
	} {
		w := open(t, c.files)
		recipe := detect(t, w)
		all := recipe.Text + recipe.Project().Dockerfile + seen(recipe)
		if got := strings.Join(recipe.Toolchains, ", "); got != c.want || !strings.Contains(all, c.shown) {
			t.Errorf("%v: got %s; want %s, and %q in\n%s", c.files, got, c.want, c.shown, all)
		}
		sameFromACopy(t, w, recipe)
	}
}

// sameFromACopy holds a recipe to its Manifests, from which a session builds it.
func sameFromACopy(t *testing.T, w *workspace.Workspace, recipe *project.Recipe) {
	t.Helper()
	copied := files{}
	for _, name := range recipe.Manifests {
		data, _ := os.ReadFile(filepath.Join(w.Dir(), name))
		copied[name] = string(data)
	}
	if again := detect(t, open(t, copied)); !reflect.DeepEqual(again, recipe) {
		t.Errorf("a copy of %q gives another recipe:\n%s\nnot\n%s", recipe.Manifests, again.Text, recipe.Text)
	}
}

func TestWhatABuildSees(t *testing.T) {
	for name, c := range map[string]struct {
		files             files
		has, lacks, shown []string
	}{
		"requirements that include others": {
			files: files{
				"requirements.txt": "-r req/base.txt\n-creq/pins.txt\n-r .env\n-r local.txt\n--index-url https://me:hunter2@mirror.example/simple\n",
				"req/base.txt":     "-r ../requirements.txt\nrich\n", "req/pins.txt": "\xff\xfes\x00i\x00x\x00\r\x00\n\x00",
				".env": "hidden", ".gitignore": "local.txt", "local.txt": "hidden", "notes.txt": "hidden",
			},
			has: []string{"rich\n", "six\n", "https://mirror.example"}, lacks: []string{"hidden", "hunter2"},
			shown: []string{"no file of the project but the manifests", "the credentials in the URLs of requirements.txt"},
		},
		"a Python package": {
			files: files{
				"pyproject.toml": "project = {name = 'shop', optional-dependencies = {test = [], docs = []}}\ndependency-groups.dev = []\ntool.x.file = 'NEWS.md'",
				"README.md":      "read me", "NEWS.md": "news", "src/shop/__init__.py": "KEY = 'ghp_" + strings.Repeat("a1B", 12) + "'", "src/shop/_version.py": "1.0",
				"src/shop/settings.py": "hidden", "manage.py": "hidden", "tests/__init__.py": "hidden", "examples/a/pyproject.toml": "hidden",
			},
			has: []string{"read me", "news", "_version.py", "KEY =", "'.[test]' '--group' 'dev'"}, lacks: []string{"hidden", "ghp_"},
			shown: []string{"it sees more than the manifests: NEWS.md, README.md, src/shop/__init__.py, src/shop/_version.py"},
		},
		"npm": {
			files: files{
				"package.json": `{"scripts": {"postinstall": "hidden"}, "workspaces": ["p/*"]}`, "p/a/package.json": `{"name": "member"}`,
				"package-lock.json": "lockfileVersion", ".npmrc": "legacy-peer-deps=true\n//registry.example/:_authToken=hidden\n_password = hidden", "index.js": "hidden",
			},
			has: []string{"member", "lockfileVersion", "legacy-peer-deps"}, lacks: []string{"hidden"},
			shown: []string{"Dependencies of: package.json\n", "the credentials in .npmrc", "uses the network", "About 250 MB"},
		},
		"compiled languages": {
			files: files{
				"go.mod": "module m", "lib/go.mod": "module lib", "main.go": "hidden", "Makefile": "hidden.o:",
				"Cargo.toml": "[[bench]]\nname = '../../speed'", "src/lib.rs": "hidden", "src/main/java/A.java": "hidden",
				"pom.xml": "<exists>${basedir}/slow.on</exists>", "slow.on": "hidden", "src/site/resources/profile.jacoco": "hidden",
			},
			has: []string{"module lib", "workspace/benches/speed.rs", "workspace/slow.on", "resources/profile.jacoco"}, lacks: []string{"hidden"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := open(t, c.files)
			recipe := detect(t, w)
			expect := func(text string, parts []string, want bool) {
				for _, part := range parts {
					if strings.Contains(text, part) != want {
						t.Errorf("holds %q: want %v in\n%s", part, want, text)
					}
				}
			}
			expect(seen(recipe), c.has, true)
			expect(seen(recipe), c.lacks, false)
			expect(recipe.Text, c.shown, true)
			sameFromACopy(t, w, recipe)
		})
	}
}

func TestBadManifestsAreNamed(t *testing.T) {
	for want, content := range map[string]files{
		"package.json:2":               {"package.json": "{\n,}"},
		`"packageManager" cannot hold`: {"package.json": `{"packageManager": []}`},
		"api/pyproject.toml:2":         {"api/pyproject.toml": "[project]\nname = \n"},
		"requirements.txt: ":           {"requirements.txt": "six\n\xe9\n"},
	} {
		if _, err := project.Detect(open(t, content), project.Options{}); err == nil || strings.Count(strings.ToLower(err.Error()), strings.ToLower(want)) != 1 {
			t.Errorf("want an error with %q once, got %v", want, err)
		}
	}
}

func TestManifestThatLinksToAnIgnoredFileIsRefused(t *testing.T) {
	w := open(t, files{".gitignore": "keys", "keys": "hunter2"})
	if err := os.Symlink("keys", filepath.Join(w.Dir(), "requirements.txt")); err != nil {
		t.Fatal(err)
	}
	if _, err := project.Detect(w, project.Options{}); err == nil || !strings.Contains(err.Error(), "links to keys") {
		t.Errorf("Detect: %v", err)
	}
}

func TestManifestThatLinksOutsideIsRefused(t *testing.T) {
	w, outside := open(t, nil), open(t, files{"secret.txt": "hunter2"})
	if err := os.Symlink(filepath.Join(outside.Dir(), "secret.txt"), filepath.Join(w.Dir(), "requirements.txt")); err != nil {
		t.Fatal(err)
	}
	if recipe, err := project.Detect(w, project.Options{}); err == nil {
		t.Errorf("Detect = %+v", recipe)
	}
}

func TestOnlyDependenciesChangeTheDigest(t *testing.T) {
	digest := func(changed files, packages ...string) string {
		content := files{"pyproject.toml": "project.name = 'a'", "README.md": "", "package.json": `{"scripts": {}}`, "CMakeLists.txt": ""}
		maps.Copy(content, changed)
		return detect(t, open(t, content), packages...).Digest
	}
	first := digest(nil, "b", "a")
	if digest(files{"README.md": "new", "a/__init__.py": "", "package.json": `{"scripts": {"a": "b"}}`, "CMakeLists.txt": "add_library(a)"}, "a", "b", "a") != first {
		t.Error("an edit that installs nothing changed the digest")
	}
	if digest(nil, "a") == first || digest(nil, "a", "b", "apt:jq") == first || digest(files{"package.json": `{"dependencies": {"a": "1"}}`}, "a", "b") == first {
		t.Error("another dependency left the digest alone")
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
		if _, err := project.Detect(open(t, nil), project.Options{Packages: []string{name}}); err == nil || project.ValidName(name) == nil {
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
		"bash: line 1: initdb: command not found":                                            "apt:postgresql",
		"bash: line 1: frobnicate: command not found":                                        "",
		"3 passed": "",
	} {
		if got, ok := project.Missing(output); got != want || ok != (want != "") {
			t.Errorf("Missing(%q) = %q, %v; want %q", output, got, ok, want)
		}
	}
}
