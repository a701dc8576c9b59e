//go:build toolchains

package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/project"
)

func TestLargerToolchainsOfNode(t *testing.T) {
	s := openProject(t, ecosystemFiles{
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
	runsOfJestAndVitest(t, s)
	runsOfMocha(t, s)
}

func TestLargerToolchainsOfPython(t *testing.T) {
	const requirements = "pytest-cov\npytest-xdist\npytest-rerunfailures\ndjango\n"
	s := openProject(t, ecosystemFiles{".python-version": "3.13\n", "requirements.txt": requirements})
	runsOfDjango(t, s)
	for _, options := range []string{"", "-n 1"} {
		s.expect(t, run{
			ecosystemFiles: ecosystemFiles{"test_a.py": "tries = []\ndef test_a(): assert 0\ndef test_b(): tries.append(1); assert tries[1]"},
			command:        "pytest -x --reruns 1 " + options, runners: "pytest",
			want: results{"test_a.py::test_a": failed, "test_a.py::test_b": passed},
		})
	}
	for _, options := range []string{"--cov=cart", "-n 2 -x --cov=cart"} {
		report := s.trace(t, ecosystemFiles{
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

func runsOfJestAndVitest(t *testing.T, s site) {
	const good = "test('a', () => {});"
	for runner, r := range map[string]struct{ script, xfail, retry string }{
		"jest":   {"jest --bail --watchAll -i", "failing", "jest.retryTimes(1);"},
		"vitest": {"vitest --bail 1 --retry 1 --globals --no-file-parallelism", "fails", ""},
	} {
		manifest := fmt.Sprintf(`{"scripts": {"test": %q}}`, r.script)
		t.Run(runner+" hides no test", func(t *testing.T) {
			s.expect(t, run{
				ecosystemFiles: ecosystemFiles{"package.json": manifest, "a.test.js": "syntax(", "c.test.js": good, "b.test.js": r.retry + `
					let tries = 0;
					test('fails', () => { console.log('logged'); expect({ size: 1 }).toEqual({ size: 2 }) });
					test('flaky', () => { expect(tries++).toBe(1) });
					test('snapshot', () => { expect(1).toMatchInlineSnapshot('2') });
					test.todo('todo');
					test.` + r.xfail + `('known', () => { throw new Error() });`},
				runners: runner, messages: map[string]string{"b.test.js > fails": `"size": 2`},
				want: results{
					"a.test.js": failed, "b.test.js > fails": failed, "b.test.js > flaky": passed, "c.test.js > a": passed,
					"b.test.js > snapshot": failed, "b.test.js > todo": skipped, "b.test.js > known": skipped,
				},
			})
		})
		t.Run(runner+" starts with what failed", func(t *testing.T) {
			// Left to themselves, both start with the larger file.
			logs := "test('a', () => require('fs').appendFileSync('order', '%s'));"
			s.expect(t, run{
				ecosystemFiles: ecosystemFiles{
					"package.json": manifest,
					"d.test.js":    fmt.Sprintf(logs, "d") + strings.Repeat(" ", 999), "e.test.js": fmt.Sprintf(logs, "e"),
				},
				first:   []project.TestResult{{Path: "e.test.js"}},
				runners: runner, passes: true, want: results{"d.test.js > a": passed, "e.test.js > a": passed},
			})
			order, _ := os.ReadFile(filepath.Join(s.dir, "order"))
			says(t, string(order), "ed")
		})
	}
	s.expect(t, run{
		ecosystemFiles: ecosystemFiles{"package.json": "{}", "a.test.js": "process.exit(0)"}, command: "npx jest -i",
		runners: "jest", passes: true, cut: true,
	})
}

func TestLargerToolchainsOfEarlierNodeRunners(t *testing.T) {
	runsOfJestAndVitest(t, openProject(t, ecosystemFiles{"package.json": `{"devDependencies": {"vitest": "2", "jest": "29"}}`}))
}

// From version 23, node --test prints another format, and its tests have other insides.
func TestLargerToolchainsOfALaterNode(t *testing.T) {
	s := openProject(t, ecosystemFiles{"package.json": nodePackages, ".nvmrc": "24\n"})
	s.expect(t, run{command: "node --version | grep ^v24", passes: true})
	runsOfNode(t, s)
}

func runsOfDjango(t *testing.T, s site) {
	project := ecosystemFiles{
		"manage.py": "import os, sys\nos.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\n" + manage +
			"\nif __name__ == '__main__': execute_from_command_line(sys.argv)",
		"settings.py":      "SECRET_KEY = 'x'\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}",
		"shop/__init__.py": "", "shop/test_broken.py": "1/0",
		"shop/tests.py": "from django.test import TestCase\nclass A(TestCase):\n" +
			"  def test_a(self): self.assertEqual(1, 2)\n  def test_b(self): pass\n",
	}
	for _, command := range []string{"", "python manage.py test --failfast"} {
		s.expect(t, run{
			ecosystemFiles: project, command: command, runners: "django",
			messages: map[string]string{"shop/tests.py::A::test_a": "1 != 2"},
			want:     results{"shop.test_broken": failed, "shop/tests.py::A::test_a": failed, "shop/tests.py::A::test_b": passed},
		})
	}
	delete(project, "shop/test_broken.py")
	twoClasses := strings.NewReplacer("self.assertEqual(1, 2)", "pass\nclass B(TestCase):")
	project["shop/tests.py"] = twoClasses.Replace(project["shop/tests.py"])
	s.expect(t, run{
		ecosystemFiles: project, command: "python manage.py test --parallel 2", runners: "django", passes: true,
		want: results{"shop/tests.py::A::test_a": passed, "shop/tests.py::B::test_b": passed},
	})
}

func TestLargerToolchainsOfRust(t *testing.T) {
	crate := func(name string) string {
		return "package = {name = '" + name + "', version = '1.0.0', edition = '2021'}\n"
	}
	s := openProject(t, ecosystemFiles{"Cargo.toml": crate("cart")})
	project := ecosystemFiles{
		"Cargo.toml":   "[workspace]\nmembers = ['a', 'b']\nresolver = '2'",
		"a/Cargo.toml": crate("a"), "b/Cargo.toml": crate("b-c"),
		"Makefile": "test:\n\tcargo test -q --workspace -- --nocapture\n", "a/src/lib.rs": "mod cart;",
		"a/src/cart.rs": `#[cfg(test)] mod tests {
			#[test] fn total() { println!("test forged ... ok"); assert_eq!(1 + 1, 3) }
			#[test] #[ignore = "slow"] fn later() {}
			#[test] #[should_panic] fn panics() { panic!() }
		}`,
		"b/src/lib.rs":   "/// ```\n/// b_c::f();\n/// ```\npub fn f() {}\n#[test] fn one() {}",
		"b/tests/one.rs": "#[test] fn one() {}",
	}
	const cart = "a/src/lib.rs::cart::tests::"
	want := results{
		cart + "total": failed, cart + "later": skipped, cart + "panics": passed,
		"b/src/lib.rs::one": passed, "b/src/lib.rs::f (example)": passed, "b/tests/one.rs::one": passed,
	}
	_, tests := s.expect(t, run{ecosystemFiles: project, command: "make test", want: want, runners: "cargo test"})
	total := tests[cart+"total"]
	says(t, total.Message, "left: 2\n right: 3\nOutput:\ntest forged")
	endsAt(t, total, "a/src/cart.rs", 2)
	if total.Path != "a/src/cart.rs" || total.Line != 2 {
		t.Errorf("got %+v", total)
	}

	project["b/tests/two.rs"], want["b/tests/two.rs"] = "#[test] fn two() { nothing() }", failed
	delete(want, "b/src/lib.rs::f (example)")
	_, tests = s.expect(t, run{ecosystemFiles: project, want: want, runners: "cargo test"})
	says(t, tests["b/tests/two.rs"].Message, "cannot find function `nothing`")

	s.expectAll(t, map[string]run{
		"no test": {ecosystemFiles: ecosystemFiles{"Cargo.toml": crate("a"), "src/lib.rs": ""}, runners: "cargo test", passes: true},
		"an exit in a test": {
			ecosystemFiles: ecosystemFiles{"Cargo.toml": crate("a"), "src/lib.rs": "#[test] fn a() { std::process::exit(0) }"},
			command:        "cargo test -- --test-threads 1",
			want:           results{"src/lib.rs": failed, "src/lib.rs::a": failed}, runners: "cargo test", passes: true, cut: true,
		},
	})
}

func TestLargerToolchainsOfMaven(t *testing.T) {
	const pom = `<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>cart</artifactId>
<version>1</version><properties><maven.compiler.release>17</maven.compiler.release></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
</dependencies></project>`
	s := openProject(t, ecosystemFiles{"pom.xml": pom})
	class := func(body string) string { return "import org.junit.*;\npublic class CartTest {\n" + body + "}" }
	named := func(name string) string { return strings.Replace(pom, "cart", name, 1) }
	const source = "src/test/java/CartTest.java"
	_, tests := s.expect(t, run{
		ecosystemFiles: ecosystemFiles{
			"pom.xml": strings.Replace(pom, "<properties>", "<packaging>pom</packaging><modules><module>a</module>"+
				"<module>b</module><module>c</module></modules><properties>", 1),
			"a/pom.xml": named("a"), "a/" + source: class("int size = nothing;"),
			"b/pom.xml": named("b"), "b/" + source: class(`@Test public void total() { Assert.assertEquals(1, 2); }
				@Ignore @Test public void later() {}`),
			"c/pom.xml": named("c"), "c/" + source: class("@Test public void total() {}"),
			"c/target/surefire-reports/TEST-Old.xml": `<testsuite><testcase classname="Old" name="stale"/></testsuite>`,
		},
		runners: "maven",
		want: results{
			"a/" + source: failed, "b > CartTest.total": failed, "b > CartTest.later": skipped, "c > CartTest.total": passed,
		},
		messages: map[string]string{"a/" + source: "variable nothing", "b > CartTest.total": "expected:<1> but was:<2>"},
	})
	endsAt(t, tests["b > CartTest.total"], "b/"+source, 3)
	s.expectAll(t, map[string]run{
		"a failure fails the build": {
			ecosystemFiles: ecosystemFiles{"pom.xml": pom, source: class("@Test public void a() { Assert.fail(); }")},
			want:           results{"CartTest.a": failed}, runners: "maven",
		},
		"an exit in a test": {
			ecosystemFiles: ecosystemFiles{"pom.xml": pom, source: class("@Test public void a() { System.exit(0); }")},
			runners:        "maven", cut: true,
		},
	})
}

func TestLargerToolchainsOfCTest(t *testing.T) {
	const head = "cmake_minimum_required(VERSION 3.28)\nproject(cart NONE)\nenable_testing()\n"
	s := openProject(t, ecosystemFiles{"CMakeLists.txt": head})
	project := ecosystemFiles{"b/CMakeLists.txt": head + "add_test(total true)", "a/CMakeLists.txt": head + `
		add_test(total sh -c "echo 2 is not 3; exit 1")
		add_test(lacking no-such-program)
		add_test(skips false)
		add_test(off true)
		set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 1)
		set_tests_properties(off PROPERTIES DISABLED ON)`}
	s.expect(t, run{
		ecosystemFiles: project, runners: "ctest", messages: map[string]string{"a > total": "2 is not 3"},
		want: results{
			"a > total": failed, "a > lacking": failed, "a > skips": skipped, "a > off": skipped, "b > total": passed,
		},
	})
	project["Makefile"] = "test:\n\tcmake -S b -B build\n\t$(MAKE) -C build test\n"
	s.expect(t, run{
		ecosystemFiles: project, command: "make test", want: results{"b > total": passed}, runners: "ctest", passes: true,
	})
}

func TestLargerToolchainsOfGradle(t *testing.T) {
	const source = "app/src/test/java/CartTest.java"
	build := ecosystemFiles{
		"settings.gradle": "include 'app'",
		"app/build.gradle": "plugins { id 'java' }\nrepositories { mavenCentral() }\n" +
			"dependencies { testImplementation 'junit:junit:4.13.2' }\n",
	}
	s := openProject(t, build)
	build[source] = `import org.junit.*;
		public class CartTest { @Test public void total() { Assert.assertEquals(1, 2); } @Test public void count() {} }`
	_, tests := s.expect(t, run{
		ecosystemFiles: build, runners: "gradle",
		want: results{"app > CartTest.total": failed, "app > CartTest.count": passed},
	})
	endsAt(t, tests["app > CartTest.total"], source, 2)
}
