package smallmodel

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// wordings are requests that must all give the same edit.
var wordings = []string{
	"", "Can you change it?", "What is wrong?", "Do not remove anything, not a, b, f, g or cache.", "Delete g and a.",
	"Add one called h, like g.", "Rename g to h.", "Entferne g.", "删除 g",
}

const sentBack = "(sent back)"

func actionsFor(request string, files map[string]string, reply string) []action {
	r := reader{request: request, mayCompute: true, files: slices.Sorted(maps.Keys(files))}
	r.text = func(file string) (string, bool) {
		text, ok := files[file]
		return text, ok
	}
	blocks, _, _ := blocksOf(strings.ReplaceAll(reply, "~~~", "```"))
	return r.actions(blocks)
}

func TestABlockUnderAFilesNameInAnyWording(t *testing.T) {
	const (
		sections = "name = 'x'\n\n[web]\nport = 80  # public\nhost = 'a'\n\n[db]\nport = 5432\n"
		nested   = "web:\n  port: 80\n  host: a\ndb:\n  port: 5432\n"
		object   = "{\n  \"a\": 1,\n  \"b\": {\n    \"c\": 2\n  }\n}\n"
		guide    = "# Guide\n\nIt sorts files by date.\n\n## Use\n\nRun it daily.\n\n## Licence\n\nMIT\n"
		code     = "@cache\ndef f():\n    return 1\n\n\ndef g():\n    return 2\n"
	)
	with := func(text, old, new string) string { return strings.Replace(text, old, new, 1) }
	for _, c := range []struct{ file, old, block, want string }{
		{"c.toml", "a = 1\nb = 2\nc = 3\n", "b = 5", "a = 1\nb = 5\nc = 3\n"},
		{"c.toml", "a = 1\nb = 2\n", "b = 5\nc = 6", "a = 1\nb = 5\nc = 6\n"},
		{"c.toml", "a = 1\nb = 2\n", "b = 5\na = 6", "b = 5\na = 6\n"},
		{"c.toml", "a = 1\n", "b = 2", "a = 1\nb = 2\n"},
		{"c.toml", "a = [\n  1,\n]\nb = 2\n", "a = [3]", sentBack},
		{"c.toml", sections, "[web]\nport = 81", with(sections, "80", "81")},
		{"c.toml", sections, "[db]\nhost = 'b'", with(sections, "[db]\n", "[db]\nhost = 'b'\n")},
		{"c.toml", sections, "[log]\nport = 1", sections + "\n[log]\nport = 1\n"},
		{"c.toml", sections, "debug = true", with(sections, "\n", "\ndebug = true\n")},
		{"c.toml", sections, "port = 81", sentBack},
		{"c.yaml", nested, "host: b", with(nested, "host: a", "host: b")},
		{"c.yaml", nested, "db:\n  port: 1", with(nested, "5432", "1")},
		{"c.yaml", nested, "web:\n  port: 80\nlog: off", nested + "log: off\n"},
		{"c.json", object, `{"a": 5}`, with(object, "1", "5")},
		{"c.json", object, "{\n  \"d\": 4\n}", with(object, "{\n", "{\n  \"d\": 4,\n")},
		{"c.json", object, "\"c\": 3,\n\"d\": 4", with(object, "2\n", "3,\n    \"d\": 4\n")},
		{"c.json", object, `{"b": {}}`, sentBack},
		{"c.json", `{"a": 1, "b": 2}`, `{"b": 5}`, sentBack},
		{"requirements.txt", "flask==1.0\nrich>=2\n", "rich>=3", "flask==1.0\nrich>=3\n"},
		{"n.md", guide, "## Use\n\nRun it weekly.\n\n## Licence", with(guide, "daily", "weekly")},
		{"n.md", guide, "# Guide\n\nIt sorts files by size.", with(guide, "date", "size")},
		{"n.md", guide, "MIT\n\n## Thanks", guide + "\n## Thanks\n"},
		{"n.md", guide, "## Use\n\nRun it daily.", guide},
		{"n.md", guide, with(guide, "MIT", "BSD"), with(guide, "MIT", "BSD")},
		{"n.md", guide, "# Guide\n\n## Install\n\nCopy it.", sentBack},
		{"n.md", "Use it so:\n\n    def f(): pass\n", "Use it so:\n\n    def f(): pass\n\nDone.", "Use it so:\n\n    def f(): pass\n\nDone.\n"},
		{"n.txt", "buy sand\nbuy rope\n", "buy milk\nbuy tar\nbuy nails", sentBack},
		{"n.txt", "src/module_a\ndocs\n", "src/module_b", sentBack},
		{"n.md", guide, guide[9:] + "\n## Thanks\n\nAll.", guide + "\n## Thanks\n\nAll.\n"},
		{"s.py", "x = load()\nprint(x)\nprint(1)\n", "try:\n    x = load()\n    print(x)\n    print(2)\nexcept E:\n    pass", "try:\n    x = load()\n    print(x)\n    print(2)\nexcept E:\n    pass\n"},
		{"n.txt", "1.0\n", "2.0", "2.0\n"},
		{"a.py", code, "def f():\n    return 5", with(code, "1", "5")},
		{"a.py", code, "def h():\n    return 2", code + "\n\ndef h():\n    return 2\n"},
		{"a.py", "from x import a, b\n\n\ndef f(): pass\n", "from x import c", "from x import a, b\nfrom x import c\n\n\ndef f(): pass\n"},
		{"a.py", "def f(): pass\nf()\nlog(f)\n", "def f(): return 1\nf()", "def f(): return 1\nf()\nlog(f)\n"},
		{"a.js", "export function f() {}\n", "function f() { g() }", "export function f() { g() }\n"},
	} {
		for _, request := range wordings {
			got := "(nothing)"
			for _, a := range actionsFor(request, map[string]string{c.file: c.old}, c.file+"\n~~~\n"+c.block+"\n~~~") {
				got = a.text
				if a.unplaced && a.text == c.old {
					got = sentBack
				}
			}
			if got != c.want {
				t.Errorf("%q in %q, asked %q:\n got %q\nwant %q", c.block, c.old, request, got, c.want)
				break
			}
		}
	}
}

func TestHeadingIsNoLabel(t *testing.T) {
	got := actionsFor("write n.md", nil, "~~~markdown\n# Node.js\nHello\n~~~")
	if len(got) != 1 || got[0].file != "n.md" {
		t.Errorf("got %+v", got)
	}
}

func TestDeletingTakesADiffOrTheWholeFile(t *testing.T) {
	files := map[string]string{"c.yaml": "web:\n  host: a\n  port: 80\nghost: a\n"}
	for reply, want := range map[string]string{
		"c.yaml\n~~~diff\n- host: a\n~~~":                "web:\n  port: 80\nghost: a\n",
		"c.yaml\n~~~diff\n-host: b\n~~~":                 files["c.yaml"],
		"c.yaml\n~~~diff\n web:\n+  host: a\n~~~":        files["c.yaml"],
		"**c.yaml** (whole file):\n~~~yaml\nx: 1\n~~~\n": "x: 1\n",
	} {
		if got := actionsFor("", files, reply); len(got) != 1 || got[0].text != want {
			t.Errorf("%q gave %+v", reply, got)
		}
	}
}

func TestACopyReplacesItsOriginalOnceAllUsesHaveMoved(t *testing.T) {
	const cost, price = "def cost(n):\n    return n\n", "def price(n):\n    return n\n"
	files := map[string]string{"shop.py": cost, "bill.py": bill}
	moved := strings.ReplaceAll(bill, "cost", "price")
	reply := "~~~python\n" + price + "~~~\nbill.py:\n~~~python\n" + moved + "~~~"
	for _, request := range wordings {
		if got := actionsFor(request, files, reply); len(got) != 2 || got[0].text != price || got[1].text != moved {
			t.Errorf("%q gave %+v", request, got)
		}
	}
	files["tax.py"] = "from shop import cost\n"
	if got := actionsFor("rename cost", files, reply); got[0].text != cost+"\n\n"+price {
		t.Errorf("with a use left, got %q", got[0].text)
	}
}

func TestACalculationIsRunAndNotAddedToAFileAtHand(t *testing.T) {
	files := map[string]string{"a.py": "def f(): pass\n"}
	for request, want := range map[string]string{"Wie viel ist 3³?": "python", "Add cube.": "write_file"} {
		got := actionsFor(request, files, "~~~python\ndef cube(n):\n    return n**3\nprint(cube(3))\n~~~")
		if len(got) != 1 || got[0].tool != want {
			t.Errorf("%q gave %+v", request, got)
		}
	}
}

func TestNoExcerptLosesALine(t *testing.T) {
	for file, old := range map[string]string{
		"c.toml": "# Note\na = 1\nl = [\n  1,\n]\n\n[web]\nport = 80\n\n[db]\nport = 80\n",
		"c.json": "{\n  \"a\": 1,\n  \"b\": {\n    \"c\": [\n      2\n    ]\n  }\n}\n",
		"n.md":   "# Guide\n\nOne.\n\n## Use\n\n- two\n- three\n\nOne.\n",
	} {
		keep := rapid.SliceOfN(rapid.Bool(), len(sourceOf(old)), len(sourceOf(old)))
		for seed := range 300 {
			var excerpt source
			for i, kept := range keep.Example(seed) {
				if kept {
					excerpt = append(excerpt, sourceOf(old)[i])
				}
			}
			for _, a := range actionsFor("remove a", map[string]string{file: old}, file+"\n~~~\n"+excerpt.String()+"~~~") {
				if !hasAll(nonBlank(sourceOf(a.text)), nonBlank(sourceOf(old))) {
					t.Fatalf("%s\ngave\n%s", excerpt, a.text)
				}
			}
		}
	}
}
