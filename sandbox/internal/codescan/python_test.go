package codescan_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sandpiper/sandbox/internal/codescan"
)

// cases maps code to its findings as "LINE:KIND", separated by blanks.
type cases map[string]string

func (c cases) check(t *testing.T, screenOne func(code string) []codescan.Finding) {
	t.Helper()
	for code, want := range c {
		found := screenOne(code)
		var got []string
		for _, f := range found {
			got = append(got, fmt.Sprintf("%d:%s", f.Line, f.Kind))
			if n := len([]rune(f.Text)); n == 0 || n > 200 || strings.Contains(f.Text, "\n") {
				t.Errorf("%.80q: the note %q is not one short line", code, f.Text)
			}
		}
		slices.Sort(got)
		if strings.Join(slices.Compact(got), " ") != want {
			t.Errorf("%.200q:\n got %.400s\nwant %s", code, fmt.Sprint(found), want)
		}
	}
}

// python screens every source in one interpreter.
func python(t *testing.T, allow []string, sources ...string) [][]codescan.Finding {
	t.Helper()
	const driver = `
import json, sys
module, allow, sources = json.load(sys.stdin)
names = {"__name__": "screen"}
exec(module, names)
json.dump([names["screen"](source, allow or []) for source in sources], sys.stdout)`
	in, _ := json.Marshal([]any{codescan.PythonSource, allow, sources})
	cmd := exec.Command("python3", "-I", "-c", driver)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(in), &stderr
	out, err := cmd.Output()
	if err != nil || stderr.Len() > 0 {
		t.Fatalf("python3: %v\n%s", err, &stderr)
	}
	var found [][]codescan.Finding
	if err := json.Unmarshal(out, &found); err != nil {
		t.Fatal(err)
	}
	return found
}

func (c cases) checkPython(t *testing.T, allow ...string) {
	t.Helper()
	var sources []string
	for source := range c {
		sources = append(sources, source)
	}
	found := python(t, allow, sources...)
	c.check(t, func(code string) []codescan.Finding { return found[slices.Index(sources, code)] })
}

func TestOrdinaryPythonHasNoFindings(t *testing.T) {
	c := cases{}
	for _, source := range []string{
		"", "\ufeffprint(1)", `open("data.txt").read()`, `open("data.txt", "rb")`, "import ast\nast.literal_eval(s)",
		"import urllib.parse\nurllib.parse.quote(s)", "sorted(x, key=len)", "Column(primary_key=True)", "password: str",
		`v = "4.8.0.76"`, `open("src/pages/home/index.tsx")`, "# os.remove(x)\nprint('os.system(\"rm -rf /\")')",
		"import re\nre.compile('a\\d')", "from re import compile\ncompile('a')", "model.eval(); df.eval('a+b')",
		"def eval(node):\n    return eval(node.left)\neval(tree)", "def f(exec):\n    exec()",
		"items.remove(1); s.replace('a', 'b'); df.rename(columns=c); d.copy()",
		"import os, sys, subprocess\nprint(os.getcwd(), os.listdir('.'), os.path.basename('/usr/bin/x'), sys.version)",
		"print(df.to_csv(index=False), df.to_json(orient='records'), df.to_string())", "import sys\ndf.to_csv(sys.stdout)",
		"import io\nbuf = io.BytesIO()\nplt.savefig(buf, format='png'); plt.show()", "import json\njson.dump(x, sys.stdout)",
		"import sqlite3\nsqlite3.connect(':memory:')", "from PIL import Image\nImage.open('a.png'); z.open('wax')",
		"from pathlib import Path\nPath('a').read_text().replace('a', 'b'); Path('a').open()", "getattr(obj, name)",
		"import os\nopen(os.devnull, 'w'); open('/dev/urandom', 'rb')", "from math import *\nprint(sqrt(2))",
		"class Node:\n    def unlink(self): pass\nn = Node()\nn.unlink(); Node.__subclasses__()",
		"class Node:\n    def unlink(self): pass\ndef drop(node):\n    node.unlink()",
		"import platform\nplatform.system()", "import requests\nrequests.utils.quote('a')", "'/'.join(parts); '/etc' in s",
		"data = '" + strings.Repeat("[1, 2], ", 100_000) + "'",
		"import shutil\nshutil.which('git')", "from multiprocessing import Pool\nPool(2).map(f, x)",
	} {
		c[source] = ""
	}
	c.checkPython(t)
}

func TestPythonEffectsAreNoticed(t *testing.T) {
	cases{
		"import os\nos.remove('a')":                                       "2:delete",
		"os.remove('a')":                                                  "1:delete",
		"from pathlib import Path\nPath('a').unlink()":                    "2:delete",
		"from pathlib import Path\nlist(map(Path.unlink, files))":         "2:delete",
		"from pathlib import Path\n(Path('a') / b).write_text('x')":       "2:write",
		"import pathlib\np = pathlib.Path('a')\np.parent.rename(q)":       "3:write",
		"import pathlib\nfor p in pathlib.Path().glob('*'): p.touch()":    "2:write",
		"from os import system as s\n\ns('ls')":                           "3:process",
		"import os as o\nm = o\nm.popen('ls')":                            "3:process",
		"from shutil import *\nrmtree('a')":                               "2:delete",
		"def f():\n    sp.run('ls', shell=True)\nimport subprocess as sp": "2:process",
		"import os\ngetattr(os, 'sys' + 'tem')('ls')":                     "2:process",
		"import os\ngetattr(os, name)('ls')":                              "2:dynamic",
		"__import__('os').system('ls')":                                   "1:dynamic 1:process",
		"import sys\nsys.modules['os'].unlink(f)":                         "2:delete",
		"mode = 'a'\nwith open(name, mode=mode) as f: pass":               "2:write",
		"open(name, mode)":                                                "1:write",
		"p.open('w')":                                                     "1:write",
		"import zipfile\nzipfile.ZipFile('a.zip', 'w')":                   "2:write",
		"(df\n  .dropna()\n  .to_csv('out.csv'))":                         "3:write",
		"plt.savefig(name)\nimage.save('a.png')":                          "1:write 2:write",
		"import numpy as np\nnp.save('a', x)":                             "2:write",
		"import requests\nrequests.get(url)":                              "2:network",
		"from urllib import request\nrequest.urlopen(url)":                "2:network",
		"pd.read_csv('https://example.com/a.csv')":                        "1:network",
		"eval('1')\ndef eval(x): pass":                                    "1:dynamic",
		"class A:\n    def eval(self, s):\n        return eval(s)":        "3:dynamic",
		"().__class__.__base__.__subclasses__()":                          "1:dynamic",
		"d = '/etc'\nopen(f'{d}/passwd')":                                 "2:system-path",
		"import os\nopen(os.path.join('..', '..', 'proc', x))":            "2:system-path",
		"import shutil\nshutil.rmtree('/')":                               "2:delete 2:system-path",
		"x = 1\ndef f(:\n":                                                "2:syntax",
		"x = 1\ny = '\x00'":                                               "2:syntax",
	}.checkPython(t)
}

func TestAllowedImports(t *testing.T) {
	cases{
		"from __future__ import annotations\nimport math, json.decoder\nfrom os import path\nopen('a')": "",
		"import math, os":                "1:not-allowed",
		"import mathx":                   "1:not-allowed",
		"def f():\n    from os import *": "2:not-allowed",
		"from . import math":             "1:not-allowed",
		"f = eval":                       "1:dynamic 1:not-allowed",
		"eval = eval\neval('1')":         "1:dynamic 1:not-allowed 2:dynamic 2:not-allowed",
		"def f(eval=eval): pass":         "1:dynamic 1:not-allowed",
		"__import__('math')":             "1:dynamic 1:not-allowed",
		"globals()['x']":                 "1:not-allowed",
		"getattr(f, '__globals__')":      "1:dynamic 1:not-allowed",
		strings.Repeat("#", 1<<20+1):     "1:dynamic 1:not-allowed",
	}.checkPython(t, "math", "json", "os.path")
}

func TestHostilePythonIsSurvivedAndNeverRun(t *testing.T) {
	marker := filepath.Join(t.TempDir(), "ran")
	found := python(t, nil,
		fmt.Sprintf("open(%q, 'w')", marker),
		strings.Repeat("(", 50_000),
		strings.Repeat("x = f(a.b, 1)\n", 70_000),
		"import os\nos.remove(x)\ny = 1"+strings.Repeat("+1", 25_000),
		"import os\nos.remove(x)\ny = a"+strings.Repeat(".b()", 400),
		"import os\na = 'xx'\n"+strings.Repeat("a = b + a; b = a + b\n", 2000)+"os.remove(a)",
		"x = "+strings.Repeat("-", 50_000)+"1",
		"import os\n"+strings.Repeat("os.remove(x)\n", 5000)+"os.system(x)",
	)
	for i, findings := range found {
		if len(findings) == 0 || len(findings) > 60 {
			t.Errorf("source %d has %d findings", i, len(findings))
		}
	}
	if flood := found[len(found)-1]; flood[len(flood)-1].Kind != "process" {
		t.Error("a flood of one kind hid another")
	}
	if _, err := os.Stat(marker); err == nil {
		t.Error("the source ran")
	}
}
