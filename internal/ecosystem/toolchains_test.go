//go:build toolchains

package ecosystem_test

import (
	"strings"
	"testing"
)

func TestLargerToolchainsOfNode(t *testing.T) {
	s := openProject(t, files{
		"package.json": `{"devDependencies": {"jest": "30", "vitest": "4", "mocha": "12", "nyc": "10", "tape": "5"}}`,
	})
	behindNyc := tape
	behindNyc.script, behindNyc.rewritten = "nyc "+tape.script, true
	const suite, test = "describe('%s', () => {%s})", "it('%s', () => { %s });"
	typed := strings.NewReplacer("module.exports =", "export", "price, discount", "price: number, discount: number")
	for name, runner := range map[string]nodeRunner{
		"tape behind nyc": behindNyc,
		"mocha": {
			script: "mocha '*.test.js'", extension: ".js", header: requireCart + "const assert = require('assert');",
			suite: suite, test: test, equal: "assert.strictEqual(%s, %s)",
		},
		"jest": {
			script: "jest", extension: ".js", header: requireCart,
			suite: suite, test: test, equal: "expect(%s).toBe(%s)",
		},
		"vitest": {
			script: "vitest", extension: ".ts", cart: typed.Replace(cartJS),
			header: "import { total, first } from './cart';\nimport { describe, it, expect } from 'vitest';",
			suite:  suite, test: test, equal: "expect(%s).toBe(%s)",
		},
	} {
		t.Run(name, func(t *testing.T) { runner.check(t, s) })
	}
}

func TestLargerToolchainsOfPython(t *testing.T) {
	s := openProject(t, files{".python-version": "3.13\n", "requirements.txt": "pytest-cov\npytest-xdist\n"})
	for _, options := range []string{"--cov=cart", "-n 2 -x --cov=cart"} {
		report := s.trace(t, files{
			"pytest.ini": "[pytest]\nfilterwarnings = error\naddopts = " + options + "\n", "cart.py": cartPy,
			"test_cart.py": "from cart import Cart\ndef test_a(): assert Cart([2]).total(0) == 2\n" +
				"def test_b(): assert Cart([2]).total(1) == 1\n",
		}, "pytest")
		tests := outcomes(t, report, results{"test_cart.py::test_a": passed, "test_cart.py::test_b": failed})
		covers(t, tests["test_cart.py::test_a"], "cart.py", 3, 6, 7, 9)
		covers(t, tests["test_cart.py::test_b"], "cart.py", 3, 6, 7, 8, 9)
		says(t, show(tests["test_cart.py::test_b"].Steps), "cart.py:9 total: amount=3, return=3\n")
	}
}
