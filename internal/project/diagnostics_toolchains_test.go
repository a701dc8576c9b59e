//go:build toolchains

package project_test

import "testing"

func TestLargerToolchainsLintGo(t *testing.T) {
	const old = "package old\nfunc F(x int) {\n\tx = x\n}\n"
	openProject(t, ecosystemFiles{"go.mod": goMod}).findsNewError(t, ecosystemFiles{
		"api/go.mod": goMod, "api/old/a.go": old, "api/tax/a.go": "package tax\nconst Rate = 1\n",
		"api/a.go": "package shop\nimport \"shop/tax\"\nvar N int = tax.Rate\n",
	}, ecosystemFiles{
		"api/old/a.go": "\n\n" + old, "api/tax/a.go": "package tax\nconst Rate = \"1\"\n",
	}, "api/a.go:3: cannot use tax.Rate")
}

func TestLargerToolchainsLintPython(t *testing.T) {
	openProject(t, ecosystemFiles{"requirements.txt": "ruff\n"}).findsNewError(t,
		ecosystemFiles{"ruff.toml": "fix = true\nlint.select = ['F']", "src/a b.py": "import os\n"},
		ecosystemFiles{"src/a b.py": "print(x)\nimport os\n"}, "src/a b.py:1: F821")
}

func TestLargerToolchainsLintTypeScript(t *testing.T) {
	const old = "export const old: number = 'a'\n"
	openProject(t, ecosystemFiles{"package.json": `{"devDependencies": {"typescript": "5"}}`}).findsNewError(t,
		ecosystemFiles{
			"tsconfig.json": `{"compilerOptions": {"lib": ["es5"]}}`, "src/tax.ts": old + "export const rate = 1\n",
			"src/a.ts": "import {rate} from './tax'\nexport const n: number = rate\n",
		}, ecosystemFiles{"src/tax.ts": "export const rate = true\n" + old}, "src/a.ts:2: error TS2322")
}

func TestLargerToolchainsLintRust(t *testing.T) {
	const crate, old = "package = {name = 'cart', version = '1.0.0', edition = '2021'}\n", "pub fn old() -> u8 { true }\n"
	openProject(t, ecosystemFiles{"Cargo.toml": crate}).findsNewError(t,
		ecosystemFiles{"Cargo.toml": "[workspace]\nmembers = ['a']\nresolver = '2'", "a/Cargo.toml": crate, "a/src/lib.rs": old},
		ecosystemFiles{"a/src/lib.rs": "use std::fs;\npub fn new() -> u8 { \"x\" }\n" + old}, "a/src/lib.rs:2: error[E0308]")
}

func TestLargerToolchainsLintGoPastAnOldTypeError(t *testing.T) {
	const old = "package main\nfunc main() { println(x) }\n"
	openProject(t, ecosystemFiles{"go.mod": goMod}).findsNewError(t, ecosystemFiles{"go.mod": goMod, "a.go": old},
		ecosystemFiles{"a.go": old + "func f() { println(y) }\n"}, "a.go:3: undefined: y")
}
