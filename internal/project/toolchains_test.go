//go:build toolchains

package project_test

import (
	"maps"
	"testing"
)

// TestLargerToolchainsOfAnEarlierRelease builds from what those kept of a project: its manifests, and no file that they name.
func TestLargerToolchainsOfAnEarlierRelease(t *testing.T) {
	stored := files{"pyproject.toml": `project = {name = "shop", version = "1", readme = "README.md", dependencies = ["iniparse==0.5"]}
		build-system = {requires = ["flit_core"], build-backend = "flit_core.buildapi"}`}
	config := configFor(t, open(t, files{"pyproject.toml": stored["pyproject.toml"], "README.md": "", "src/shop/__init__.py": "import iniparse, idna"}))
	config.Project = detect(t, open(t, stored), "idna==3.7").Project()
	runs(t, config, "cd /tmp && python3 -c 'import shop; print(shop.idna.__version__)'", "3.7")
}

// TestLargerToolchains downloads about 600 MB, so it has a target of its own: make test-toolchains.
func TestLargerToolchains(t *testing.T) {
	monorepo := func(manager string) files {
		return files{
			"web/package.json":        `{"packageManager": "` + manager + `", "private": true, "workspaces": ["p/*"], "scripts": {"test": "node p/app/index.js && semver 1.2.3"}}`,
			"web/pnpm-workspace.yaml": "packages: ['p/*']\nlinkWorkspacePackages: true\n",
			"web/p/app/package.json":  `{"name": "app", "version": "1.0.0", "dependencies": {"half": "1.0.0", "semver": "7.6.3"}}`,
			"web/p/app/index.js":      `console.log(require("half")(1332))`,
			"web/p/half/package.json": `{"name": "half", "version": "1.0.0", "dependencies": {"is-odd": "3.0.1"}}`,
			"web/p/half/index.js":     `module.exports = (n) => require("is-odd")(n) || n / 2`,
		}
	}
	with := func(base, more files) files {
		maps.Copy(base, more)
		return base
	}
	tryAll(t, map[string]tiny{
		"pnpm":   {files: monorepo("pnpm@10.33.0"), packages: []string{"npm:ms@2"}, command: `cd web && pnpm test && node -e 'require("ms")'`, want: "666"},
		"yarn 1": {files: monorepo("yarn@1.22.22"), command: "cd web && yarn test", want: "666"},
		"yarn 4": {files: monorepo("yarn@4.5.0"), command: "cd web && yarn test", want: "666"},
		"yarn 3 with a plugin": {
			files: with(monorepo("yarn@3.8.7"), files{
				"web/.yarnrc.yml":           "plugins: [.yarn/plugins/own.cjs]\n",
				"web/.yarn/plugins/own.cjs": `module.exports = {name: "own", factory: () => ({})}`,
			}),
			command: "cd web && yarn test", want: "666",
		},
		"bun": {
			files: with(monorepo("bun@1"), files{
				"web/p/app/package.json": `{"name": "app", "dependencies": {"half": "workspace:*", "semver": "7.6.3"}}`,
			}),
			command: "cd web && bun run test", want: "666",
		},
		"next": {
			files: files{
				"package.json":  `{"dependencies": {"next": "16", "react": "19", "react-dom": "19"}}`,
				"app/layout.js": "export default ({children}) => <html><body>{children}</body></html>",
				"app/page.js":   "export default () => <p>{6 * 111}</p>",
			},
			command: `npx next build && { next start -p 3456 & } &&
				curl -s --retry 90 --retry-all-errors --retry-delay 1 127.0.0.1:3456 && kill $! && { wait $! || true; }`,
			want: "<p>666</p>",
		},
		"vitest's type check": {
			files: files{
				"package.json":  `{"packageManager": "pnpm@10.33.0", "devDependencies": {"vitest": "4", "typescript": "5"}}`,
				"tsconfig.json": `{"compilerOptions": {"module": "preserve", "skipLibCheck": true}}`,
				"a.test-d.ts":   `import {expectTypeOf, test} from "vitest"; test("one", () => expectTypeOf(1).toBeNumber())`,
			},
			command: "pnpm exec vitest run --typecheck", want: "1 passed",
		},
		"poetry 2, pipenv and a pinned uv": {
			files: files{
				"a/pyproject.toml": `project = {name = "a", version = "1", requires-python = ">=3.9", optional-dependencies.test = ["iniparse"]}
					build-system = {requires = ["poetry-core"], build-backend = "poetry.core.masonry.api"}`,
				"a/poetry.lock": "package = []\n[metadata]\nlock-version = '2.1'\npython-versions = '>=3.9'\ncontent-hash = ''\n", "a/a/__init__.py": "",
				"b/Pipfile":        "[dev-packages]\ninflection = '==0.5.1'\n",
				"c/pyproject.toml": "project = {name = 'c', version = '1'}\ntool.uv.required-version = '<0.10'",
			},
			command: "cd c && uv run python -c 'import iniparse, inflection; print(6 * 111)'", want: "666",
		},
		"another Python": {
			files:   files{".python-version": "3.12\n", "requirements.txt": "six==1.16.0\n", "test_a.py": "import six\ntype Price = int\ndef test_six(): assert six.PY3\n"},
			command: "pytest -q", want: "1 passed",
		},
		"make": {
			files:   files{"Makefile": "test: sum\n\t./sum\nsum: sum.c\n", "sum.c": "#include <stdio.h>\nint main(void) { printf(\"%d\\n\", 6 * 111); }\n"},
			command: "make test", want: "666",
		},
		"poetry on another Python": {
			files: files{
				"pyproject.toml": `[tool.poetry]
					name = "shop"
					version = "1.0"
					dependencies = {python = "^3.12", inflection = "^0.5"}
					group.test.dependencies = {six = "1.16.0"}
					[build-system]
					requires = ["poetry-core"]
					build-backend = "poetry.core.masonry.api"`,
				"shop/__init__.py": "import inflection\ntype Price = int\n", "tests/test_shop.py": "import shop, six\ndef test_nothing(): pass\n",
			},
			command: "pytest -q", want: "1 passed",
		},
		"a backend that needs the sources": {
			files: files{
				"pyproject.toml":   "project = {name = 'shop', dynamic = ['version'], scripts = {shop = 'shop.cli:main'}}",
				"setup.py":         "import setuptools\nexec(open('shop/' + 'cli.py').read())\nsetuptools.setup(version=main())",
				"shop/cli.py":      "def main(): print(6 * 111)",
				"shop/__init__.py": "",
			},
			packages: []string{"apt:jq"}, command: "shop | jq .", want: "666",
		},
		"servers that add a system user": {
			packages: []string{"apt:postgresql", "apt:redis-server"},
			command: `id postgres redis && whoami && initdb /tmp/db && pg_ctl -D /tmp/db -o '-k /tmp' -l /tmp/log start &&
				redis-server --version && psql -h /tmp -Atc 'select 6 * 111' postgres && pg_ctl -D /tmp/db stop`,
			want: "\n666\n",
		},
		"cargo with links and an ignored lock": {
			files: files{
				"Cargo.toml": "package = {name = 'a', version = '1.0.0', edition = '2021', links = 'a'}\ndependencies.itoa = '1'\n",
				"Cargo.lock": "version = 3\n[[package]]\nname = 'a'\nversion = '1.0.0'\ndependencies = ['itoa']\n[[package]]\nname = 'itoa'\n" +
					"version = '1.0.9'\nsource = 'registry+https://github.com/rust-lang/crates.io-index'\n",
				".gitignore": "Cargo.lock", "build.rs": "fn main() {}", "src/lib.rs": "",
			},
			command: "cargo tree", want: "itoa v1.0.9",
		},
		"cargo": {
			files: files{
				"Cargo.toml":     "[workspace]\nmembers = ['ids']\nresolver = '2'\n",
				"ids/Cargo.toml": "package = {name = 'ids', version = '1.0.0', edition = '2021'}\ndependencies.itoa = '1'\n[[test]]\nname = 'one'\n",
				"ids/src/lib.rs": "", "ids/tests/one.rs": `#[test] fn one() { assert_eq!(itoa::Buffer::new().format(1), "1") }`,
			},
			command: "cargo test && test ! -e target", want: "1 passed",
		},
		"maven": {
			files: files{
				"pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
					<properties><maven.compiler.release>17</maven.compiler.release></properties><dependencies><dependency>
					<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>`,
				"src/test/java/OneTest.java": "public class OneTest { record One() {} @org.junit.Test public void one() {} }",
			},
			command: "mvn test", want: "Tests run: 1, Failures: 0",
		},
		"cmake and meson": {
			files: files{
				"CMakeLists.txt": "cmake_minimum_required(VERSION 3.28)\nproject(a CXX)\nenable_testing()\nadd_executable(a a.cc)\nadd_test(a a)\n",
				"meson.build":    "project('a', 'cpp')\ntest('a', executable('a', 'a.cc'))\n", "a.cc": "int main() {}\n",
			},
			command: "meson setup /cache/m && meson test -C /cache/m && cmake -B /cache/c && cmake --build /cache/c && ctest --test-dir /cache/c", want: "100% tests passed",
		},
	})
}
