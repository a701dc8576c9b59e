package sandbox_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"sandpiper/sandbox"
)

// likePython runs code as a call and under a new python3 in the same sandbox, and wants the same from both.
// The command after is run after each, to show what they left.
func (b box) likePython(code, after string) {
	b.t.Helper()
	ours := b.run(code)
	left := b.bash(after)
	theirs := b.runWith(context.Background(), sandbox.Call{Language: sandbox.Bash, Code: `exec python3 -c "$1"`, Args: []string{code}})
	if want := b.bash(after); ours.Output != theirs.Output || ours.ExitCode != theirs.ExitCode || left != want || ours.Output+left == "" {
		b.t.Errorf("%s\ngave %d %q %q (%s)\nand python3 %d %q %q", code, ours.ExitCode, ours.Output, left, ours.Error, theirs.ExitCode, theirs.Output, want)
	}
}

var semantics = []promise{
	{name: "the interpreter starts like a new one", check: func(t *testing.T, b box) {
		b.likePython(`import sys; print(sorted(m for m in sys.modules if not m.startswith(("_sandpiper", "usercustomize", "linecache"))), sys.path, sys.argv)`, ":")
		b.likePython(`print(__name__, __doc__, __spec__, __package__, dir(), __builtins__)`, ":")
		b.likePython("# coding: unicode_escape\n# \\nprint('hidden in a comment')\nprint('é')", ":")
		b.likePython("def f(x: int): pass\nprint(f.__annotations__)", ":")
		b.likePython("import os, signal, gc; print(signal.getsignal(2), signal.getsignal(17), gc.isenabled(), os.environ['HOME'])", ":")
		b.python("import os, builtins; os.environ['LEFT'] = builtins.left = '1'; os.chdir('/tmp')")
		equal(t, b.python("import os, builtins; print('LEFT' in os.environ, hasattr(builtins, 'left'), os.getcwd())"), "False False /workspace")
	}},
	{name: "the interpreter ends like a real one", check: func(t *testing.T, b box) {
		b.likePython("import atexit, threading, time\natexit.register(print, 'atexit')\nthreading.Thread(target=lambda: (time.sleep(0.05), print('thread'))).start()", ":")
		b.likePython("word = 'bye'\nclass A:\n    def __del__(self): print(word)\na = A()", ":")
		b.likePython("import ctypes; ctypes.CDLL(None).printf(b'from C')", ":")
		for _, code := range []string{
			"f = open('out', 'w'); f.write('unclosed')",
			"f = open('out', 'w'); f.write('unclosed'); 1/0",
			"import os; os.f = open('out', 'w'); os.f.write('held by a module')",
			"import sys; sys.stdout = open('out', 'w'); print('redirected')",
			"import threading, time\nf = open('out', 'w'); f.write('daemon')\nthreading.Thread(target=time.sleep, args=(999,), daemon=True).start()",
		} {
			b.likePython(code, "cat out; rm out")
		}
	}},
	{name: "functions of the call can be pickled and sent to other processes", check: func(t *testing.T, b box) {
		equal(t, b.python("import multiprocessing\ndef square(x): return x * x\nwith multiprocessing.get_context('fork').Pool(2) as pool: print(pool.map(square, [2, 3]))"), "[4, 9]")
	}},
	{name: "tracebacks show the call's lines and none of the runner's", check: func(t *testing.T, b box) {
		text := b.run("def f():\n    return {}['key']\ntry:\n    f()\nexcept KeyError as e:\n    raise ValueError('bad') from e").Error
		contains(t, text, "line 2, in f\n    return {}['key']\n", "ValueError: bad")
		equal(t, strings.Count(text, `File "`), strings.Count(text, `File "<call>"`))
		contains(t, b.python("import traceback\ntry: 1/0\nexcept Exception: print(traceback.format_exc())"), "try: 1/0")
		result := b.runWith(context.Background(), sandbox.Call{Code: "print('ran')\n(yield)", Echo: true})
		contains(t, result.Error, "SyntaxError", "line 2")
		equal(t, result.Output, "")
		result = b.runWith(context.Background(), sandbox.Call{Code: "import sys\nprint(sys.argv, __file__)\nboom", Filename: "job.py", Args: []string{"a b"}})
		equal(t, result.Output, "['job.py', 'a b'] job.py\n")
		contains(t, result.Error, `File "job.py", line 3`, "    boom\n")
	}},
	{name: "a trailing expression is printed when asked for", check: func(t *testing.T, b box) {
		for code, want := range map[string]string{"x = 'a'\nx * 2": "'aa'\n", "print(1)": "1\n", "x = 1": "", "": ""} {
			equal(t, b.succeeds(sandbox.Call{Code: code, Echo: true}).Output, want)
		}
		equal(t, b.python("1 + 1"), "")
	}},
	{name: "a module edited at once and to the same size runs anew", check: func(t *testing.T, b box) {
		for _, value := range []string{"1", "2", "3"} {
			b.write("edited.py", "value = "+value)
			equal(t, b.python("import edited; print(edited.value)"), value)
			equal(t, b.bash("python3 -c 'import edited; print(edited.value)'"), value)
		}
		equal(t, b.has("__pycache__"), false)
	}},
	{name: "workspace files shadow modules for calls, and never for the runner", config: func(t *testing.T, c *sandbox.Config) {
		for _, name := range []string{"json", "ast", "socket", "traceback", "__future__", "typing", "unicodedata"} {
			write(t, c.Workspace+"/"+name+".py", "open('imported', 'w'); print('mine')")
		}
	}, check: func(t *testing.T, b box) {
		contains(t, b.run("x = 'é' + 1").Error, "x = 'é' + 1", "TypeError")
		equal(t, string(b.succeeds(sandbox.Call{Code: "result = [1]", WantData: true}).Data), "[1]")
		equal(t, b.has("imported"), false)
		equal(t, b.python("import json"), "mine")
	}},
	{name: "random numbers differ", check: func(t *testing.T, b box) {
		const code = "import random; print(random.random())"
		if first, second := b.python(code), b.python(code); first == second {
			t.Errorf("both drew %s", first)
		}
	}},
	{name: "structured data travels outside the output", check: func(t *testing.T, b box) {
		data := func(code, input string) sandbox.Result {
			return b.runWith(context.Background(), sandbox.Call{Code: code, Input: json.RawMessage(input), WantData: true})
		}
		input := `{"yes":true,"no":null,"big":` + strings.Repeat("9", 5000) + `,"text":"é😀\"'","long":"` + strings.Repeat("x", 700_000) + `"}`
		equal(t, string(data("result = INPUT_DATA", input).Data) == input, true)
		equal(t, string(data(`print('{"result": 1}')`, "").Data), "")
		equal(t, string(data("import os, sys\nresult = os.fork() > 0\nif result: os.wait()\nsys.exit(0)", "").Data), "true")
		for code, why := range map[string]string{"result = {1}": "type set", "result = float('nan')": "float"} {
			result := data(code, "")
			equal(t, result.Success, false)
			contains(t, result.Cause, "`result` cannot be returned as JSON", why)
		}
		if _, err := b.Run(context.Background(), sandbox.Call{Input: json.RawMessage("{")}); err == nil {
			t.Error("broken input was accepted")
		}
	}},
	{name: "screening parses and never runs", check: func(t *testing.T, b box) {
		for call, want := range map[*sandbox.Call]string{
			{Code: "open('screened', 'w')"}:                    "write",
			{Code: "def ("}:                                    "syntax",
			{Language: sandbox.Bash, Code: "true && rm -rf x"}: "delete",
		} {
			findings, err := b.Screen(context.Background(), *call)
			if err != nil || len(findings) != 1 || findings[0].Kind != want || findings[0].Line != 1 {
				t.Errorf("%s: got %v, %v", call.Code, findings, err)
			}
		}
		equal(t, b.has("screened"), false)
	}},
}
