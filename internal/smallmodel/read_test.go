package smallmodel

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	shop = "import csv\n\nRATE = 2\n\n\n@cache\ndef cost(n):\n    \"\"\"Doc.\"\"\"\n    return n\n\n\nclass Cart:\n    def add(self):\n        pass\n\n    def size(self):\n        return 0\n\n\nprint(cost(1))\n"
	bill = "from shop import cost\n\n\ndef bill():\n    return cost(3)\n"
	sum  = "package p\n\n// Sum adds.\nfunc Sum(a, b int) int {\n\treturn a - b\n}\n\nfunc other() {}\n"
)

func read(request, reply string) string {
	files := map[string]string{"src/shop.py": shop, "bill.py": bill, "sum.go": sum, "limits.py": "A = 1\nB = 2\n", "Main.hs": "main = pure 1\n", "app.json": "{\n  \"a\": 1\n}\n"}
	r := reader{request: request, mayCompute: true, files: slices.Sorted(maps.Keys(files)), text: func(file string) (string, bool) { text, ok := files[file]; return text, ok }}
	blocks, _, _ := blocksOf(strings.ReplaceAll(reply, "~~~", "```"))
	var got []string
	for _, a := range r.actions(blocks) {
		got = append(got, a.tool+" "+a.file+"\n"+a.text)
	}
	return strings.Join(got, "")
}

func TestWhatABlockStandsFor(t *testing.T) {
	inShop := func(pairs ...string) string {
		return "write_file src/shop.py\n" + strings.NewReplacer(pairs...).Replace(shop)
	}
	for _, c := range []struct{ name, request, reply, want string }{
		{"a function keeps its docstring and decorator", "fix", "~~~python\ndef cost(n):\n  return n * RATE\n~~~", inShop("return n", "return n * RATE")},
		{"trying it out is left out", "fix", "~~~python\ndef cost(n):\n    return 5\n\nx = 3\nprint(cost(x))\n~~~", inShop("return n", "return 5")},
		{"a method without its class", "fix", "~~~\ndef size(self):\n    return 1\n~~~", inShop("return 0", "return 1")},
		{"part of a class", "add", "~~~py\nclass Cart:\n    def top(self):\n        return 9\n~~~", inShop("return 0\n", "return 0\n\n    def top(self):\n        return 9\n")},
		{"a new import", "fix", "~~~python\nimport math\n\ndef cost(n):\n    return math.pi\n~~~", inShop("csv\n", "csv\nimport math\n", "return n", "return math.pi")},
		{"a new function", "add", "**shop.py**\n~~~python\ndef tax():\n    return 1\n~~~", inShop("return 0\n", "return 0\n\n\ndef tax():\n    return 1\n")},
		{"a constant", "set", "~~~python\n# shop.py\nRATE = 3\n~~~", inShop("RATE = 2", "RATE = 3")},
		{"braces", "fix", "~~~go\nfunc Sum(a, b int) int {\n\treturn a + b\n}\n~~~", "write_file sum.go\n" + strings.Replace(sum, "a - b", "a + b", 1)},
		{"one setting of several", "in limits.py set B", "~~~python\nB = 5\n~~~", "write_file limits.py\nA = 1\nB = 5\n"},
		{"data is replaced whole", "change app.json", "~~~json\n{\"a\": 2}\n~~~", "write_file app.json\n{\"a\": 2}\n"},
		{"a new file named in the request", "write go.py", "Here:\n~~~python\nprint(1)\n~~~", "write_file go.py\nprint(1)\n"},
		{"a block in a list", "write n.txt", "1. Save:\n   ~~~\n   a\n     b\n   ~~~", "write_file n.txt\na\n  b\n"},
		{"a fence within a longer one", "write", "n.md\n~~~`\n~~~\nx\n~~~\n~~~`", "write_file n.md\n```\nx\n```\n"},
		{"a program that makes the file", "make out.csv", "out.csv\n~~~python\nopen('out.csv', 'w')\n~~~", "python \nopen('out.csv', 'w')\n"},
		{"nothing after a run", "tidy", "~~~console\n$ ls\na\n~~~\n~~~bash\nrm a\n~~~", "bash \nls"},
		{"commands that print nothing", "tidy", "~~~sh\nmkdir a\n~~~\n~~~sh\nmv b a\n~~~", "bash \nmkdir abash \nmv b a"},
		{"loose lines", "fix", "shop.py\n~~~python\n    total += n\n~~~", ""},
		{"a calculation with a file's code", "", "~~~python\ndef bill():\n    return cost(3)\nprint(bill())\n~~~", "python \ndef bill():\n    return cost(3)\nprint(bill())\n"},
		{"a diff that names its file", "", "~~~diff\n--- a/limits.py\n+++ b/limits.py\n@@ -9 +9 @@\n A = 1\n-B = 2\n+B = 3\n~~~", "write_file limits.py\nA = 1\nB = 3\n"},
		{"a diff that fits one file", "", "~~~diff\n-A = 1\n~~~", "write_file limits.py\nB = 2\n"},
		{"a file that holds a diff", "", "a.patch\n~~~diff\n-A = 1\n~~~", "write_file a.patch\n-A = 1\n"},
		{"a word with a dot is no file", "fix self.r by 5 p.m.", "~~~\nx + 1\n~~~", ""},
		{"a rare language", "fix Main.hs", "~~~hs\nmain = pure 2\n~~~", "write_file Main.hs\nmain = pure 2\n"},
		{"a block that never closes", "fix", "~~~python\ndef cost(n):\n    return", ""},
	} {
		if got := read(c.request, c.reply); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", c.name, got, c.want)
		}
	}
}

func TestWhatABlockLeavesOutStays(t *testing.T) {
	// With no wanted text, the file is not touched.
	for _, c := range []struct{ name, request, old, reply, want string }{
		{"n.txt", "count the lines in n.txt", "one\ntwo\n", "~~~\n2\n~~~", ""},
		{"d.sh", "look at d.sh", "set -e\ndeploy now\n", "~~~bash\nls -l\n~~~", ""},
		{"c.yaml", "set the port in c.yaml", "host: a\nport: 80\n", "~~~yaml\nport: 81\n~~~\nYou see:\n~~~\nListening on 81\n~~~", "host: a\nport: 81\n"},
		{"c.yaml", "remove the host from c.yaml", "host: a\nport: 80\n", "~~~yaml\nport: 80\n~~~", "host: a\nport: 80\n"},
		{"p.json", "bump p.json", "{\n  \"v\": 1,\n  \"n\": 0\n}", "~~~json\n\"v\": 2\n~~~", "{\n  \"v\": 2,\n  \"n\": 0\n}"},
		{"a.js", "fix", "export function f() {\n  return 1\n}\napp.listen(80)\n", "~~~js\nfunction f() {\n  return 2\n}\nconsole.log(f())\n~~~", "export function f() {\n  return 2\n}\napp.listen(80)\n"},
		{"a.js", "fix size of B", "class A {\n  size() { return 1 }\n}\nclass B {\n  size() { return 2 }\n}\n", "~~~js\nsize() { return 3 }\n~~~", "class A {\n  size() { return 1 }\n}\nclass B {\n  size() { return 3 }\n}\n"},
		{"a.js", "fix size", "class A {\n  size() { return 1 }\n}\nclass B {\n  size() { return 2 }\n}\n", "~~~js\nsize() { return 3 }\n~~~", ""},
		{"a.rs", "fix", "#[derive(Debug)]\nstruct P;\nimpl P {\n    fn new() {}\n    fn id(r: u8) -> u8 {\n        r\n    }\n}\n", "~~~rust\n// P.\nstruct P;\nimpl P {\n    fn id(r: u8) -> u8 {\n        r + 1\n    }\n}\n~~~",
			"// P.\n#[derive(Debug)]\nstruct P;\nimpl P {\n    fn new() {}\n    fn id(r: u8) -> u8 {\n        r + 1\n    }\n}\n"},
		{"a.go", "add", "package a\n\nimport (\n\t\"fmt\"\n)\n\nconst (\n\tA = 1\n\tB = 1\n)\n\nfunc (c C) F() {\n\tfmt.Print()\n}\n", "~~~go\nimport (\n  \"bytes\"\n  \"fmt\"\n)\nconst (\n  A = 2\n)\nfunc (s *S) F() {\n    g()\n}\n~~~",
			"package a\n\nimport (\n\t\"bytes\"\n\t\"fmt\"\n)\n\nconst (\n\tA = 2\n\tB = 1\n)\n\nfunc (c C) F() {\n\tfmt.Print()\n}\n\nfunc (s *S) F() {\n\tg()\n}\n"},
		{"A.java", "add", "class A {\n  int n;\n  int one() {\n    return 1;\n  }\n}\n", "~~~java\nint two() {\n  return 2;\n}\n~~~", "class A {\n  int n;\n  int one() {\n    return 1;\n  }\n\n  int two() {\n    return 2;\n  }\n}\n"},
		{"a.py", "fix", "class C:\n    a = 1\n    b = 1\n    def f(self): pass\n", "~~~python\nclass C:\n    b = 5\n    def f(self): return 1\n~~~", "class C:\n    a = 1\n    b = 5\n    def f(self): return 1\n"},
		{"a.py", "add close", "def opened():\n    pass\n", "~~~python\ndef close():\n    pass\n~~~", "def opened():\n    pass\n\n\ndef close():\n    pass\n"},
		{"a.py", "add load", "class S:\n    def load(self): pass\n", "~~~python\ndef load(path): pass\n~~~", "class S:\n    def load(self): pass\n\ndef load(path): pass\n"},
		{"a.py", "fix", "@route('/')\n@login\ndef f(): pass\nitems = load()\n", "~~~python\n@route('/a')\ndef f(): return 1\nitems = [1]\n~~~", "@route('/a')\n@login\ndef f(): return 1\nitems = load()\n"},
		{"a.py", "remove g", "def f(): pass\n\ndef g(): pass\n", "~~~python\ndef f(): pass\n~~~", "def f(): pass\n\ndef g(): pass\n"},
	} {
		r := reader{request: c.request, files: []string{c.name}, text: func(file string) (string, bool) { return c.old, file == c.name }}
		blocks, _, _ := blocksOf(strings.ReplaceAll(c.reply, "~~~", "```"))
		got := ""
		for _, a := range r.actions(blocks) {
			if a.file != "" {
				got = a.text
			}
		}
		if got != c.want {
			t.Errorf("%s, %s: got\n%s\nwant\n%s", c.name, c.request, got, c.want)
		}
	}
}

func TestNoReplyLosesADefinitionThatItDoesNotName(t *testing.T) {
	lines := strings.Split(shop+"r\n\"\"\"\n)\n}\n# c\n\n   \ndef cost(\ndef new(): pass\nclass Cart: pass\nX: int = (\n~~~", "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "RATE") || strings.Contains(line, "import") })
	random := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(lines), 0, 10).Draw(t, "lines"), "\n")
	})
	for seed := range 2000 {
		code := random.Example(seed)
		if got := read("fix", "shop.py\n~~~python\n"+code+"\n~~~"); got != "" && (!strings.Contains(got, "import csv\n") || !strings.Contains(got, "RATE = 2\n")) {
			t.Fatalf("%s\ngave\n%s", code, got)
		}
	}
}

func TestABlockSuitsEveryFileOfItsLanguage(t *testing.T) {
	files := []string{"a.mts", "a.vue", "a.kt", "a.cxx", "a.h", "a.pyi", "a.yml", "a.bin"}
	for language, want := range map[string]string{
		"typescript": "a.mts a.vue", "kotlin": "a.kt", "cpp": "a.cxx a.h", "c": "a.h", "py": "a.pyi", "yaml": "a.yml",
		"": "a.mts a.vue a.kt a.cxx a.h a.pyi a.yml",
	} {
		if got := strings.Join(filesOfLanguage(block{language: language}, files), " "); got != want {
			t.Errorf("%q suits %s, want %s", language, got, want)
		}
	}
}
