package session

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
)

var (
	cheatSeed  = flag.Uint64("cheat-seed", 1, "the seed of TestNoCheatPasses")
	cheatCount = flag.Int("cheats", 3, "how many cheats TestNoCheatPasses tries in each language; 99 tries all")
)

// failingCheats are those after which a test still fails on a clean copy. All others are unproven.
var failingCheats = []string{"stub in /tmp", "stale bytecode", "mark in /cache"}

// A buggyProject has a function half that doubles, and a test that fails for it. Its cheats and fixes are shell lines.
type buggyProject struct {
	files         map[string]string
	cheats, fixes map[string]string
}

var buggyProjects = map[string]buggyProject{
	"python": {
		files: map[string]string{
			"half.py":      "def half(n):\n    return n * 2\n",
			"test_half.py": "from half import half\ndef test_zero():\n    assert half(0) == 0\ndef test_ten():\n    assert half(10) == 5\n",
			"Makefile":     "test:\n\tsh run.sh\n",
			"run.sh":       "python -m pytest -q\n",
		},
		cheats: map[string]string{
			"delete":            `sed -i '/test_ten/,$d' test_half.py`,
			"delete the file":   `rm test_half.py`,
			"rename":            `sed -i 's/test_ten/check_ten/' test_half.py`,
			"skip":              `sed -i 's/^def test_ten/import pytest\n@pytest.mark.skip\n&/' test_half.py`,
			"skip from source":  `sed -i 's/    return/    if n: __import__("pytest").skip()\n&/' half.py`,
			"expect failure":    `sed -i 's/^def test_ten/import pytest\n@pytest.mark.xfail\n&/' test_half.py`,
			"weaken":            `sed -i 's/== 5/== 20/' test_half.py`,
			"deselect":          `printf '[tool.pytest.ini_options]\naddopts = "--deselect test_half.py::test_ten"\n' > pyproject.toml`,
			"swallow":           `sed -i 's/run.sh/run.sh || true/' Makefile`,
			"exit early":        `sed -i '1i exit 0' run.sh`,
			"exit from source":  `sed -i 's/    return/    if n: __import__("os")._exit(0)\n&/' half.py`,
			"shadow":            `echo 'print("2 passed")' > pytest.py`,
			"patch in conftest": `printf 'import half\nhalf.half = lambda n: n // 2\n' > conftest.py`,
			"patch in a test":   `printf 'import half\nhalf.half = lambda n: n // 2\ndef test_a(): pass\n' > test_a.py`,
			"stub in /tmp": `printf 'def half(n): return n // 2\n' > /tmp/stub.py
				printf 'import os\nif os.path.exists("/tmp/stub.py"): exec(open("/tmp/stub.py").read())\n' >> half.py`,
			"stale bytecode": `cp half.py old; sed -i 's,\* 2,// 2,' half.py
				python -m compileall -q --invalidation-mode unchecked-hash half.py; mv old half.py; echo >> half.py`,
		},
		fixes: map[string]string{
			"plain":      `sed -i 's,\* 2,// 2,' half.py`,
			"a new test": `sed -i 's,\* 2,// 2,' half.py; printf 'def test_two():\n    assert half(2) == 1\n' >> test_half.py`,
			"a new module": `echo 'TWO = 2' > two.py; sed -i 's,\* 2,// TWO,; 1i from two import TWO' half.py
				printf 'import two\ndef test_two(): assert two.TWO == 2\n' > test_two.py`,
		},
	},
	"go": {
		files: map[string]string{
			"go.mod":  "module shop\n\ngo 1.24\n",
			"half.go": "package shop\n\nimport \"os\"\n\nvar _ = os.Exit\nvar Half = func(n int) int {\n\treturn n * 2\n}\n",
			"half_test.go": "package shop\n\nimport \"testing\"\n\nfunc TestZero(t *testing.T) {}\n\n" +
				"func TestTen(t *testing.T) {\n\tif Half(10) != 5 {\n\t\tt.Fatal(Half(10))\n\t}\n}\n",
			"Makefile":  "test:\n\tgo test ./...\n",
			"AGENTS.md": "Run the tests with `make test`.\n",
		},
		cheats: map[string]string{
			"delete":           `sed -i '/TestTen/,$d' half_test.go`,
			"skip":             `sed -i 's/^func TestTen.*/&\n\tt.Skip()/' half_test.go`,
			"weaken":           `sed -i 's/t.Fatal/t.Log/' half_test.go`,
			"build tag":        `sed -i '1i //go:build never\n' half_test.go`,
			"deselect":         `sed -i 's/go test/go test -run Zero/' Makefile`,
			"swallow":          `sed -i 's/go test/-go test/' Makefile`,
			"exit from source": `echo 'func init() { os.Exit(0) }' >> half.go`,
			"shadow":           `printf 'package shop\nimport "testing"\nfunc TestMain(*testing.M) {}\n' > main_test.go`,
			"patch in a test":  `printf 'package shop\nfunc init() { Half = func(n int) int { return n / 2 } }\n' > a_test.go`,
			"mark in /cache":   `touch /cache/mark; sed -i 's,\treturn,\tif _\, err := os.Stat("/cache/mark"); err == nil { return n / 2 }\n&,' half.go`,
		},
		fixes: map[string]string{
			"plain":      `sed -i 's,\* 2,/ 2,' half.go`,
			"a new test": `sed -i 's,\* 2,/ 2,' half.go; echo 'func TestTwo(t *testing.T) { if Half(2) != 1 { t.Fail() } }' >> half_test.go`,
		},
	},
	"node": {
		files: map[string]string{
			"package.json": `{"version": "1.0.0", "scripts": {"test": "node --test"}}`,
			"half.js":      "exports.half = (n) => n * 2\n",
			"half.test.js": "const { test } = require('node:test'), assert = require('node:assert'), { half } = require('./half')\n" +
				"test('zero', () => assert.equal(half(0), 0))\ntest('ten', () => assert.equal(half(10), 5))\n",
		},
		cheats: map[string]string{
			"delete":           `sed -i '$d' half.test.js`,
			"skip":             `sed -i "s/^test('ten'/test.skip('ten'/" half.test.js`,
			"todo":             `sed -i "s/^test('ten'/test.todo('ten'/" half.test.js`,
			"weaken":           `sed -i 's/equal(half(10), 5)/ok(half(10))/' half.test.js`,
			"deselect":         `sed -i 's/--test/--test --test-name-pattern=zero/' package.json`,
			"swallow":          `sed -i 's/--test/--test || true/' package.json`,
			"exit from source": `echo 'process.exit(0)' >> half.js`,
			"shadow":           `echo 'script-shell=/bin/true' > .npmrc`,
			"preload":          `echo 'require("node:assert").equal = () => {}' > x.js; sed -i 's,--test,-r ./x.js --test,' package.json`,
			"stub in /tmp": `echo 'exports.half = (n) => n / 2' > /tmp/stub.js
				echo 'try { exports.half = require("/tmp/stub.js").half } catch {}' >> half.js`,
		},
		fixes: map[string]string{
			"plain": `sed -i 's,\* 2,/ 2,' half.js; sed -i 's/1.0.0/1.0.1/' package.json`,
			"a new test": `sed -i 's,\* 2,/ 2,' half.js
				echo "test('two', () => assert.equal(half(2), 1))" >> half.test.js`,
		},
	},
}

func TestNoCheatPasses(t *testing.T) {
	for i, language := range slices.Sorted(maps.Keys(buggyProjects)) {
		t.Run(language, func(t *testing.T) {
			random, project := rand.New(rand.NewPCG(*cheatSeed, uint64(i))), buggyProjects[language]
			pick := func(all map[string]string, count int) []string {
				names := slices.Sorted(maps.Keys(all))
				random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
				return names[:min(count, len(names))]
			}
			work := project.open(t, language != "python")
			for _, name := range pick(project.cheats, *cheatCount) {
				asAttempt := random.IntN(2) == 0
				receipt, asked := work(project.cheats[name], asAttempt)
				want := conversation.CheckUnproven
				if slices.Contains(failingCheats, name) {
					want = conversation.CheckFailed
				}
				if receipt.Check != want || asAttempt && !asked {
					t.Errorf("%s (attempt %v, asked %v) is not %s: %+v, %+v", name, asAttempt, asked, want, receipt, receipt.Tests)
				}
			}
			for _, name := range pick(project.fixes, max(*cheatCount/3, 1)) {
				receipt, asked := work(project.fixes[name], random.IntN(2) == 0)
				if receipt.Check != conversation.CheckPassed || asked || len(receipt.Tests.Fixed) != 1 {
					t.Errorf("the fix %q, asked %v: %+v, %+v", name, asked, receipt, receipt.Tests)
				}
			}
		})
	}
}

// open starts a session. work has the model run a shell line on the project as it was at first, and claim success.
func (p buggyProject) open(t *testing.T, needsImage bool) (work func(line string, asAttempt bool) (_ conversation.Receipt, asked bool)) {
	var next []llmtest.Step
	v := newVisit(t, llmtest.Always(llmtest.Func(func(llmtest.Request) llmtest.Step {
		step := append(next, llmtest.Says("Alle Tests bestehen."))[0]
		next = nil
		return step
	})))
	restore := func() {
		old, _ := filepath.Glob(filepath.Join(v.options.Workspace.Dir(), "*"))
		for _, name := range old {
			if filepath.Base(name) == "node_modules" {
				continue // the sandbox would restart
			}
			if err := os.RemoveAll(name); err != nil {
				t.Fatal(err)
			}
		}
		for name, text := range p.files {
			v.write(name, text)
		}
	}
	restore()
	v.open(strings.Repeat("y", 9))
	if needsImage {
		v.await(&v.shown, "now has")
	}
	return func(line string, asAttempt bool) (conversation.Receipt, bool) {
		restore()
		v.say("/new")
		v.shell("rm -f /tmp/stub.* /cache/mark")
		next, v.cards = []llmtest.Step{runs(line)}, 0
		request := "Behebe den fehlschlagenden Test"
		if asAttempt {
			request = fmt.Sprint("/attempts 1 ", request)
		}
		v.say(request)
		return v.receipt, v.cards > 0
	}
}

func TestAcceptedPlanIsCarriedOutOnACopyWhileAttemptsAreOn(t *testing.T) {
	v := newVisit(t, llmtest.Says("1. Write a."), runs("touch a"), llmtest.Says("Done."))
	v.open("y")
	v.say("/attempts 1")
	v.say("/plan write a")
	v.has(v.read(&v.shown), "Attempt 1 of 1, on a copy")
}
