package project_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/project"
)

const cartJS = `function total(price, discount) {
  if (discount > 0) {
    // The fault.
    price += discount;
  }
  return price;
}
function first(cart) {
  return cart.items[0].price;
}
module.exports = { total, first };
`

// nodeRunner is the same four tests, written for one runner.
type nodeRunner struct {
	script string
	// header has two lines, and cart is the code under test, if that is not cartJS in cart.js.
	header, cart string
	// suite, test and equal are formats, for a title and a body, or for two values.
	suite, test, equal string
	extension          string
	// rewritten is set if a coverage tool hides the place of an error in loading.
	rewritten bool
}

func (r nodeRunner) check(t *testing.T, s site) {
	test := func(title, body string) string { return fmt.Sprintf(r.test, title, body) + "\n" }
	cart, file := "cart"+r.extension, "cart.test"+r.extension
	content := ecosystemFiles{
		"package.json": fmt.Sprintf(`{"scripts": {"test": %q}}`, r.script),
		cart:           cmp.Or(r.cart, cartJS),
		file: r.header + "\n" + fmt.Sprintf(r.suite, "cart", "\n"+
			test("total", fmt.Sprintf(r.equal, "total(5, 0)", "5"))+
			test("total", fmt.Sprintf(r.equal, "total(5, 1)", "4"))+
			strings.Replace(test("later", ""), "('later'", ".skip('later'", 1)+
			test("first", "first({ items: [] })")),
	}
	if strings.HasPrefix(r.test, "t.") {
		content[file] = strings.Replace(content[file], ".skip('later',", "('later', { skip: true },", 1)
	}
	report := s.trace(t, content, "npm test")
	// To tape, a suite is a test too.
	report.Tests = slices.DeleteFunc(report.Tests, func(test project.TestResult) bool {
		return test.Name == file+" > cart"
	})
	in := file + " > cart > "
	tests := outcomes(t, report,
		results{in + "total": passed, in + "total #2": failed, in + "later": skipped, in + "first": failed})
	wrong, thrown := tests[in+"total #2"], tests[in+"first"]
	covers(t, tests[in+"total"], cart, 1, 2, 6)
	covers(t, wrong, cart, 1, 2, 4, 6)
	covers(t, thrown, cart, 8, 9)
	says(t, wrong.Message, "6", "4")
	endsAt(t, wrong, file, 5)
	endsAt(t, thrown, cart, 9)
	says(t, thrown.Message, "TypeError", "price")
	says(t, show(thrown.Stack), "cart.items=[]")
	// An error that a test throws ends tape's process.
	cut := strings.Contains(r.script, "tape")
	if wrong.Path != file || wrong.Line == 0 || (len(report.Notes) > 0) != cut || report.ExitCode == 0 {
		t.Errorf("got %+v with status %d and %q", wrong, report.ExitCode, report.Notes)
	}

	if r.rewritten {
		return
	}
	content[cart] = "\nthrow new Error('no database');\n" + content[cart]
	report = s.trace(t, content, "npm test")
	broken := outcomes(t, report, results{file: failed})[file]
	endsAt(t, broken, cart, 2)
	if !broken.LoadError || !strings.Contains(broken.Message, "no database") {
		t.Errorf("got %+v", broken)
	}
}

const nodePackages = `{"devDependencies": {"tape": "5", "mocha": "11"}}`

const requireCart = "const { total, first } = require('./cart.js');\n"

var tape = nodeRunner{
	script: "tape '*.test.js'", extension: ".js", header: requireCart + "const test = require('tape');",
	suite: "test('%s', (t) => {%s t.end() })", test: "t.test('%s', (t) => { %s; t.end() });", equal: "t.equal(%s, %s)",
}

func TestNodeRunners(t *testing.T) {
	t.Parallel()
	s := openProject(t, ecosystemFiles{"package.json": nodePackages})
	for name, runner := range map[string]nodeRunner{
		"node:test": {
			script: "NODE_OPTIONS=--no-warnings node --test", extension: ".mjs",
			cart: strings.Replace(cartJS, "module.exports =", "export", 1),
			header: "import { total, first } from './cart.mjs'; import assert from 'assert';\n" +
				"import { describe, it } from 'node:test';",
			suite: "describe('%s', () => {%s})", test: "it('%s', () => { %s });", equal: "assert.strictEqual(%s, %s)",
		},
		"tape": tape,
		"mocha": {
			script: "mocha '*.test.js'", extension: ".js", header: requireCart + "const assert = require('assert');",
			suite: "describe('%s', () => {%s})", test: "it('%s', () => { %s });", equal: "assert.strictEqual(%s, %s)",
		},
	} {
		t.Run(name, func(t *testing.T) { runner.check(t, s) })
	}
	runsOfNode(t, s)
}
