package project_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/project"
)

func TestOneBadManifestDoesNotStopTheOthers(t *testing.T) {
	for bad, text := range map[string]string{
		"cookie/{{name}}/package.json": "{{ body }}",
		"web/package.json":             "{\n,}",
		"web/pnpm-workspace.yaml":      "packages: [",
		"api/pyproject.toml":           "[project]\nname = \n",
		"api/requirements.txt":         "six\n\xe9\n",
		"api/go.mod":                   "module (",
		"api/pom.xml":                  "<project><a></project>",
		"mise.toml":                    "[tools",
	} {
		w := open(t, files{"go.mod": "module m", bad: text})
		recipe := detect(t, w)
		if len(recipe.Skipped) != 1 || !strings.HasPrefix(recipe.Skipped[0], bad) {
			t.Errorf("%s: skipped %q", bad, recipe.Skipped)
		}
		if !slices.Equal(recipe.Manifests, []string{"go.mod"}) || !slices.Equal(recipe.Toolchains, []string{"Go 1.24"}) {
			t.Errorf("%s: the recipe has %q and %q", bad, recipe.Manifests, recipe.Toolchains)
		}
	}
}

func TestWhatEachPackageManagerIsToldAndShown(t *testing.T) {
	const poetry2 = "project = {name = 'a', optional-dependencies.test = ['six']}"
	const plugin = ".yarn/plugins/@yarnpkg/plugin-tools.cjs"
	for name, c := range map[string]struct {
		files
		has, lacks string
	}{
		"a folder that starts like extern": {files: files{"externalapi/go.mod": "module m", "external/a/go.mod": "module n"},
			has: "Dependencies of: externalapi/go.mod\n"},
		"a package outside the workspace's members": {files: files{
			"package.json": `{"workspaces": ["packages/*"]}`, "packages/a/package.json": "{}",
			"packages/a/seed/package.json": `{"dependencies": {"ms": "2"}}`, "server/package.json": `{"dependencies": {"ms": "1"}}`,
		}, has: "Dependencies of: package.json, server/package.json\n"},
		"a crate that the workspace excludes": {files: files{
			"Cargo.toml": "workspace = {members = ['a'], exclude = ['b']}", "a/Cargo.toml": "", "b/Cargo.toml": "",
		}, has: "Dependencies of: Cargo.toml, b/Cargo.toml\n"},
		"Poetry 2": {files: files{"pyproject.toml": poetry2, "poetry.lock": "locked"}, has: "'python_poetry' '--extras' 'test'"},
		"Poetry's optional group": {files: files{"pyproject.toml": "tool.poetry.group.test.optional = true"},
			has: "'python_poetry' '--with' 'test'"},
		"Pipenv": {files: files{"Pipfile": "packages.six = '*'\nscripts.deploy = 'hunter2'"}, has: "python_pipenv", lacks: "hunter2"},
		"uv's own version": {files: files{"pyproject.toml": "project.name = 'a'\ntool.uv.required-version = '0.9.2'"},
			has: "'python_uv' '==0.9.2'", lacks: "required-version"},
		"an ignored Cargo.lock": {files: files{"Cargo.toml": "", ".gitignore": "Cargo.lock", "Cargo.lock": "old-versions"},
			has: "old-versions"},
		"a crate with links": {files: files{"Cargo.toml": "package.links = 'z'"}, has: "workspace/build.rs"},
		"Bun":                {files: files{"package.json": "{}", "bun.lock": "{}"}, has: "'node_install' 'bun' 'install'"},
		"Bun's binary lock":  {files: files{"package.json": "{}", "bun.lockb": "\x00\xfflocked"}, has: "\x00\xfflocked"},
		"Yarn by its tag":    {files: files{"package.json": `{"packageManager": "yarn@berry"}`}, has: "'node_berry' '4'"},
		"Yarn by its lock":   {files: files{"package.json": "{}", "yarn.lock": "__metadata:\n  version: 6\n"}, has: "'node_berry' '3'"},
		"Yarn's plugins": {files: files{"package.json": "{}", ".yarnrc.yml": "plugins: [{path: " + plugin + "}]", plugin: "its code"},
			has: "its code"},
		"Yarn's absent plugins": {files: files{"package.json": "{}", ".yarnrc.yml": "plugins: [{path: " + plugin + "}]"}, lacks: plugin},
		"devEngines": {files: files{"package.json": `{"devEngines": {"runtime": [{"name": "node", "version": "^24"}],
			"packageManager": {"name": "npm", "version": ">=11"}}}`}, has: "Tools: Node.js 24, npm 11\n", lacks: "devEngines"},
		"an unknown manager": {files: files{"package.json": `{"packageManager": "deno@2"}`}, has: `asks for "deno", and gets npm`},
		"asdf": {files: files{"package.json": "{}", "requirements.txt": "six", ".tool-versions": "nodejs 20.1.0\npython 3.12.1 # new\nruby 3"},
			has: "Tools: Node.js 20, Python 3.12\n"},
		"a tool that we lack": {files: files{"go.mod": "", ".tool-versions": "ruby 3"}, has: "names ruby, which is not installed"},
		"mise": {files: files{"go.mod": "", "Cargo.toml": "", "mise.toml": "tools = {go = ['1.25'], rust = {version = '1.80'}}\nenv.PIN = 'hunter2'"},
			has: "Tools: Rust 1.80, Go 1.25\n", lacks: "hunter2"},
		"an application's Dockerfile": {files: files{
			"requirements.txt": "six", "Dockerfile": "FROM python:3.10.4-slim\nENV PIN=hunter2",
			"web/package.json": "{}", "web/Dockerfile": "from --platform=x docker.io/node:20-alpine AS build",
		}, has: "Tools: Node.js 20, Python 3.10\n", lacks: "hunter2"},
		"a Dockerfile in a folder, with an argument": {files: files{
			"requirements.txt": "six", "docker/Dockerfile": "ARG V=\"3.13\"\nARG BASE=python:${V}\nFROM python:${V}-slim",
		}, has: "Tools: Python 3.13\n"},
		"psycopg 3": {
			files: files{"requirements-dev.txt": "-r requirements/web.txt", "requirements/web.txt": "psycopg[pool]==3.2"},
			has:   "libpq5\n",
		},
		"psycopg's wheels": {files: files{"requirements.txt": "psycopg[pool,binary]\npsycopg2-binary"}, lacks: "libpq5"},
		"jenv":             {files: files{"pom.xml": "", ".java-version": "temurin64-21.0.9"}, has: "Tools: Java 21,"},
		"Gradle": {files: files{
			"settings.gradle.kts": "", "app/build.gradle.kts": "kotlin { jvmToolchain(21) }", "gradle.properties": "repoPassword=hunter2",
			"gradle/wrapper/gradle-wrapper.properties": "distributionUrl=https\\://dist.example/gradle-9.2.1-bin.zip",
		}, has: "Tools: Java 21, Gradle 9\nDependencies of: settings.gradle.kts\n", lacks: "hunter2"},
		"PEP 440's >":  {files: files{"pyproject.toml": "project = {name = 'a', requires-python = '>3.11'}"}, has: "Tools: Python 3.11\n"},
		"PEP 440's <=": {files: files{"pyproject.toml": "project = {name = 'a', requires-python = '<=3.11'}"}, has: "Tools: Python 3.10\n"},
		"Poetry's range": {files: files{"pyproject.toml": "tool.poetry.dependencies.python = '~3.9 | ^3.13, <4'"},
			has: "Tools: Python 3.13\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := open(t, c.files)
			recipe := detect(t, w)
			all := recipe.Text + seen(recipe)
			if !strings.Contains(all, c.has) || c.lacks != "" && strings.Contains(all, c.lacks) {
				t.Errorf("want %q and no %q in\n%s", c.has, c.lacks, all)
			}
			sameFromACopy(t, w, recipe)
		})
	}
}

func TestEachNodePackageGetsItsOwnFolder(t *testing.T) {
	recipe := detect(t, open(t, files{
		"api/package.json": `{"dependencies": {"shared": "file:../lib/vendor/shared"}}`, "lib/vendor/shared/package.json": "{}",
		"web/package.json": "{}", "web/pnpm-workspace.yaml": "packages: ['./p/**', '!**/test/**']",
		"web/p/a/package.json": "{}", "web/p/a/test/input/package.json": "not JSON",
		"npm/linux/package.json": `{"name": "needs-nothing"}`,
	}))
	want := []string{"api/node_modules", "lib/vendor/shared/node_modules", "web/node_modules", "web/p/a/node_modules"}
	if got := recipe.Project().Folders; !slices.Equal(got, want) || recipe.Skipped != nil {
		t.Errorf("got %q, and skipped %q", got, recipe.Skipped)
	}
}

func TestADevcontainerKeepsItsPython(t *testing.T) {
	w := open(t, files{"pyproject.toml": "project = {name = 'a', requires-python = '>=3.12,<3.14'}"})
	recipe, err := project.Detect(w, project.Options{OnDevcontainer: true})
	if err != nil || !strings.Contains(seen(recipe), "'python_environment' '3.12' '3.13'\n") ||
		strings.Contains(recipe.Project().Dockerfile, "toolchain.sh") {
		t.Errorf("%v\n%s", err, seen(recipe))
	}
}

func TestABuildsLogSaysWhatItLacksToCompile(t *testing.T) {
	const compiler, python = "apt:build-essential", "apt:build-essential apt:python3-dev"
	for line, want := range map[string]string{
		"Error: pg_config executable not found.":                                  python + " apt:libpq-dev",
		"error: command 'x86_64-linux-gnu-gcc' failed: No such file or directory": python,
		"error: [Errno 2] No such file or directory: 'gcc'":                       python,
		"a.c:1:10: fatal error: ffi.h: No such file or directory":                 python + " apt:libffi-dev",
		"npm error make: g++: No such file or directory":                          compiler,
		"error: command 'gcc' failed with exit code 1":                            "",
		"Installed pg_config-1.0":                                                 "",
	} {
		got := strings.Join(project.PackagesToCompile(line), " ")
		if got != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestAToolchainIsLeftOutWithAllOfItsLanguage(t *testing.T) {
	w := open(t, files{"package.json": `{"dependencies": {"ms": "2"}}`, ".nvmrc": "99", "requirements.txt": "six"})
	options := project.Options{Packages: []string{"npm:zod", "rich"}, Without: []string{"Node.js 99"}}
	recipe, err := project.Detect(w, options)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(recipe.Toolchains, recipe.Installs, recipe.Packages, recipe.Project().Folders)
	if got != "[Python 3.11] [requirements.txt] [rich] []" || strings.Contains(recipe.Project().Dockerfile, "nodejs") {
		t.Errorf("%s\n%s", got, recipe.Project().Dockerfile)
	}
}
