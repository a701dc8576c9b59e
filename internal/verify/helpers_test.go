package verify

import (
	"maps"
	"slices"
	"testing"
)

func TestHelpersAreToldFromTheCodeThatIsTested(t *testing.T) {
	const (
		half    = "def half(n):\n    assert n >= 0\n    return n // 2\n"
		asserts = "def same(a, b):\n    assert a == b\n"
		value   = "def five():\n    return 5\n"
	)
	type files = map[string]string
	for name, c := range map[string]struct {
		files files
		want  []string
	}{
		"it asserts": {
			files{"half.py": half, "common.py": asserts, "test_all.py": "import half, common", "README.md": "See common.py"},
			[]string{"common.py"},
		},
		"it serves the test of another file": {
			files{"half.py": half, "numbers.py": value, "want.json": "5", "test_half.py": "import half, numbers\nopen('want.json')"},
			[]string{"numbers.py", "want.json"},
		},
		"it serves a helper": {
			files{"half.py": half, "a.py": "import b, half\n" + asserts, "b.py": asserts, "test_all.py": "import a"},
			[]string{"a.py", "b.py"},
		},
		"in a package, it needs a helper's name": {
			files{
				"shop/__init__.py": "", "shop/half.py": half, "shop/units.py": value, "shop/fakes.py": value,
				"tests/test_half.py": "from shop import (\n    fakes,\n    units,\n)\nfakes.five(), units.five()",
			},
			[]string{"shop/fakes.py"},
		},
		"in Node": {
			files{
				"src/half.js": "exports.half = (n) => n / 2", "src/same.js": "exports.same = (a, b) => assert.equal(a, b)",
				"all.test.js": "require('./src/half'), require('./src/same')",
			},
			[]string{"src/same.js"},
		},
		"in Go, it exports nothing": {
			files{
				"half.go": "package a\n\nfunc Half() int { return two }\n", "two.go": "package a\n\nconst (\n\ttwo = 2\n)\n",
				"want.go": "package a\n\nvar five = 5\n", "units.go": "package a\n\nfunc Ten() int { return 10 }\n",
				"half_test.go": "package a\n\nvar _ = Half() + five + two + Ten()\n",
			},
			[]string{"want.go"},
		},
		"a test is named after it": {files{"check_all.py": asserts, "tests/checkAll_test.py": "import check_all"}, nil},
		"it may be what is tested": {files{"helpers.py": value, "half.py": half, "test_all.py": "import helpers, half"}, nil},
		"the code uses it too":     {files{"half.py": "import common", "common.py": asserts, "test_half.py": "import common"}, nil},
		"a manifest or manual names it": {
			files{
				"half.py": half, "a.py": value, "b.py": value, "test_half.py": "import a, b",
				"README.md": "from a import five", "pyproject.toml": `run = "b:five"`,
			},
			nil,
		},
		"it is a program": {
			files{"half.py": half, "tool.py": value + "if __name__ == '__main__': five()", "test_half.py": "import tool"}, nil,
		},
		"a test is named after its folder": {
			files{"parser/core.py": value, "test_parser.py": "from parser import core"}, nil,
		},
		"a framework uses it": {
			files{"app/api/route.ts": "export const GET = 1", "app/users.ts": "", "users.test.ts": "import './app/api/route'"}, nil,
		},
		"it asserts, whatever its name": {files{"page.py": asserts, "test_half.py": "import page"}, []string{"page.py"}},
		"a library checks its arguments": {
			files{
				"shop/__init__.py": "", "shop/rules.py": asserts, "tests/test_orders.py": "from shop import rules",
				"ring.c": "void push(int *r) {\n\tassert(r);\n}\n", "tests/main.c": `#include "ring.h"`,
			},
			nil,
		},
		"nothing uses it": {files{"half.py": half, "common.py": asserts, "test_half.py": "import half"}, nil},
	} {
		paths := slices.Sorted(maps.Keys(c.files))
		h := newHelpers(oldFiles{func() []string { return paths }, func(name string) string { return c.files[name] }}, nil)
		got := slices.DeleteFunc(slices.Clone(h.layout().others), func(file string) bool { return !h.has(file) })
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the helpers are %q, want %q", name, got, c.want)
		}
	}
}
