package project_test

import (
	"os/exec"
	"strings"
	"sync"
	"testing"

	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// tiny is a project, and a command that must succeed in its image and print want.
type tiny struct {
	files         files
	packages      []string
	command, want string
}

func configFor(t *testing.T, w *workspace.Workspace, packages ...string) sandbox.Config {
	t.Helper()
	config := sandboxtest.Config(t)
	config.Engine, config.Workspace, config.Project = "docker", w.Dir(), detect(t, w, packages...).Project()
	// As an ordinary user, who could not read what only its installer can.
	config.Compose = sandboxtest.Replace(t, config.Compose, `"${SANDBOX_UID:-1000}:${SANDBOX_GID:-1000}"`, `"4321:4321"`)
	if err := exec.Command("chmod", "-R", "a+rwX", w.Dir()).Run(); err != nil {
		t.Fatal(err)
	}
	return config
}

func runs(t *testing.T, config sandbox.Config, command, want string) {
	t.Helper()
	box := sandboxtest.Open(t, config)
	if info := box.Info(); info.Network || info.MemoryBytes != config.Project.MemoryBytes {
		t.Errorf("want no network and the raised memory limit, got %+v", info)
	}
	command += " && test ! -e /build-settings && test ! -e /build"
	result, err := box.Run(t.Context(), sandbox.Call{Language: sandbox.Bash, Code: command, Timeout: sandbox.MaxTimeout})
	if err != nil || !result.Success || !strings.Contains(result.Output, want) || len(result.Notes) > 0 {
		t.Errorf("%s: %v\n%+v", command, err, result)
	}
}

// tryAll builds real images, from the package registries, unless the engine has them.
func tryAll(t *testing.T, projects map[string]tiny) {
	// Goroutines, not t.Parallel: the builds mostly wait, and should overlap even on two cores.
	var all sync.WaitGroup
	defer all.Wait()
	for name, p := range projects {
		all.Go(func() {
			t.Run(name, func(t *testing.T) { runs(t, configFor(t, open(t, p.files), p.packages...), p.command, p.want) })
		})
	}
}

func TestProjectsRunTheirTestsOffline(t *testing.T) {
	tryAll(t, map[string]tiny{
		"uv workspace": {
			files: files{
				"pyproject.toml": `project = {name = "shop", dynamic = ["version"], dependencies = ["words"], scripts = {shop = "shop.cli:main"}, optional-dependencies = {cli = ["iniparse==0.5"]}}
					build-system = {requires = ["hatchling", "hatch-vcs"], build-backend = "hatchling.build"}
					tool.hatch = {version.source = "vcs", build.hooks.vcs.version-file = "src/shop/_version.py"}
					tool.uv = {workspace.members = ["libs/*"], sources.words.workspace = true}`,
				"requirements.txt": "-e .[cli]\n",
				"libs/words/pyproject.toml": `project = {name = "words", version = "1", dependencies = ["inflection==0.5.1"]}
					build-system = {requires = ["hatchling"], build-backend = "hatchling.build"}`,
				"libs/words/words/__init__.py": "from inflection import pluralize\n",
				"src/shop/__init__.py":         "from ._version import version\n",
				"src/shop/cli.py":              "import iniparse, words\n\ndef main():\n    print(words.pluralize('mouse'))\n",
				"src/usercustomize.py":         "open('/workspace/ran-by-itself', 'w')\n",
				"tests/test_shop.py":           "import importlib.metadata, idna, shop\n\ndef test_version():\n    assert importlib.metadata.version('shop') == shop.version\n",
			},
			packages: []string{"idna==3.7"},
			command: `pytest -q && test -z "$(python3 -c 'import numpy' 2>&1)" && ! python3 -m pip && test ! -e ran-by-itself &&
				sed -i s/mouse/ox/ src/shop/cli.py && uv run shop`,
			want: "oxen",
		},
		"npm": {
			files: files{
				"package.json": `{"type": "module", "engines": {"node": ">=22"}, "workspaces": ["packages/*"], "dependencies": {"is-number": "7.0.0"},
					"scripts": {"test": "node --test", "prepare": "node tools/missing.js"}}`,
				"packages/half/package.json": `{"name": "half", "version": "1.0.0", "dependencies": {"is-number": "6.0.0"}}`,
				"packages/half/index.js":     "module.exports = (n) => n / 2",
				"number.test.js": `import test from "node:test"; import assert from "node:assert"; import isNumber from "is-number"; import half from "half"
					test("half is a number", () => assert.ok(isNumber(half(5)) && Promise.withResolvers))`,
			},
			command: `npm test && (cd packages/half && test $(node -p 'require("is-number/package.json").version') = 6.0.0) &&
				touch node_modules/is-number/cache`,
			want: "# pass 1",
		},
		"go in a subfolder": {
			files: files{
				"ids/go.mod": "module example.com/ids\n\ngo 1.22\n\nrequire github.com/inconshreveable/mousetrap v1.1.0\n",
				"ids/go.sum": "github.com/inconshreveable/mousetrap v1.1.0 h1:wN+x4NVGpMsO7ErUn/mUI3vEoE6Jt13X2s0bqwp9tc8=\n" +
					"github.com/inconshreveable/mousetrap v1.1.0/go.mod h1:vpF70FUmC8bwa3OWnCshd2FqLfsEA9PFc4w1p2J65bw=\n",
				// Ranging over a number is newer than Debian's Go. The dependency imports nothing, which keeps compiling short.
				"ids/ids_test.go": `package ids; import ("testing"; "github.com/inconshreveable/mousetrap")
					func TestNew(t *testing.T) { for range 2 { if mousetrap.StartedByExplorer() { t.Fail() } } }`,
			},
			command: "cd ids && go test ./...", want: "ok  \texample.com/ids",
		},
	})
}
