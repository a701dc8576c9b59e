package sandbox_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/sandbox"
)

func keepState(_ *testing.T, c *sandbox.Config) { c.KeepState = true }

var modes = []promise{
	{name: "fresh calls share nothing", config: func(_ *testing.T, c *sandbox.Config) {
		c.Fresh, c.Workspace = true, ""
	}, check: func(t *testing.T, b box) {
		b.bash("touch /tmp/left left")
		equal(t, b.bash("ls -A; ls /tmp"), "")
	}},
	{name: "kept state lives on, and its loss is told", config: keepState, check: func(t *testing.T, b box) {
		b.python("x = 1\ndef f():\n    return 1 / 0")
		b.stillWorks()
		result := b.run("x += 1\nf()")
		contains(t, result.Error, "return 1 / 0", "    f()\n")
		equal(t, b.run("raise SystemExit(3)").ExitCode, 3)
		result = b.succeeds(sandbox.Call{Code: "result = x", WantData: true})
		equal(t, string(result.Data)+notes(result), "2")
		contains(t, notes(b.run("import subprocess; subprocess.Popen(['sleep', '987'])")), "sleep 987")

		if err := b.Reset(); err != nil {
			t.Fatal(err)
		}
		result = b.run("print(x)")
		contains(t, result.Error+notes(result), "NameError", "state was reset")

		b.python("x = 1")
		contains(t, notes(b.cancelOnOutput("print(x)\nwhile True: pass")), "state was lost with this call")
		equal(t, notes(b.run("x = 1")), "")
		pid := b.python("import os; print(os.getpid())")
		contains(t, notes(b.shell("kill -9 "+pid+"; while kill -0 "+pid+"; do sleep 0.01; done")), "state was lost")

		b.python("x = 1")
		b.write(".git/config", "")
		contains(t, notes(b.run("pass")), "state was lost before this call", "restarted")
	}},
	{name: "kept state does not run between calls", config: keepState, check: func(t *testing.T, b box) {
		result := b.run("import threading, time\nlog = open('log', 'wb', 0)\ndef tick():\n    while True: log.write(b'.'); time.sleep(0.001)\nthreading.Thread(target=tick).start()")
		contains(t, notes(result), "paused")
		size := func() int64 {
			info, err := os.Stat(filepath.Join(b.dir, "log"))
			if err != nil {
				t.Fatal(err)
			}
			return info.Size()
		}
		before := size()
		b.bash("sleep 0.1")
		equal(t, size(), before)
		b.python("start = log.tell()\nwhile log.tell() == start: pass")

		// A stopped process that something wakes is ended.
		pid := b.python("import os; print(os.getpid())")
		contains(t, notes(b.shell("kill -CONT "+pid+"; while kill -0 "+pid+"; do sleep 0.01; done")), "state was lost")
	}},
	{name: "allow-lists refuse before and during a call", config: func(_ *testing.T, c *sandbox.Config) {
		c.AllowImports, c.AllowCommands = []string{"json", "datetime", "dataclasses", "os.path"}, []string{"echo"}
	}, check: func(t *testing.T, b box) {
		for _, result := range []sandbox.Result{b.run("open('ran', 'w')\nimport subprocess"), b.shell("echo > ran\necho && id")} {
			equal(t, result.Success, false)
			contains(t, result.Cause, "not run", "line 2")
		}
		equal(t, b.has("ran"), false)
		// Libraries import, compile and evaluate as they please.
		equal(t, b.python(`
import dataclasses, datetime, json
from os import path
@dataclasses.dataclass
class Day:
    year: int
print(json.dumps(Day(datetime.datetime.strptime("2020", "%Y").year).year), path.basename("a/b"))`), "2020 b")
		// Screening cannot see these.
		const names = "import json\nnames = getattr(lambda: 0, json.loads('\"__glo' + 'bals__\"'))['__buil' + 'tins__']\n"
		contains(t, b.run(names+"names['__imp' + 'ort__']('subprocess')").Error, "ImportError: import of subprocess is not allowed")
		contains(t, b.run(names+"names['ev' + 'al']('1')").Error, "PermissionError: eval() is not allowed")
	}},
	{name: "a trial writes to its copy alone", config: func(t *testing.T, c *sandbox.Config) {
		twoMounts(t, c)
		c.Trial, c.AllowHosts = t.TempDir(), []string{"127.0.0.1:1"}
	}, check: func(t *testing.T, b box) {
		contains(t, b.shell("touch here /rw/b").Error, "/rw/b", "Read-only file system")
		equal(t, b.bash("ls"), "here")
		equal(t, b.has("here"), false)
		equal(t, strings.Contains(strings.ToLower(b.bash("env")), "proxy"), false)
	}},
}

func TestBadConfigIsRefused(t *testing.T) {
	for want, config := range map[string]sandbox.Config{
		"use auto, docker or bubblewrap": {Engine: "lxc"},
		"cannot be used together":        {Fresh: true, KeepState: true},
		"negative":                       {Limits: sandbox.Limits{DiskBytes: -1}},
	} {
		if _, err := sandbox.Open(context.Background(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestParseMount(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for text, want := range map[string]sandbox.Mount{
		home + ":/data/":  {Host: home, Inside: "/data"},
		"~:/data:rw":      {Host: home, Inside: "/data", Writable: true},
		home + ":/d/e:ro": {Host: home, Inside: "/d/e"},
	} {
		if got, err := sandbox.ParseMount(text); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"~": "HOST:INSIDE", ":/data": "HOST:INSIDE", "~:data": "absolute", "~:/data:yes": ":rw", "~:/workspace": "hide", "~/missing:/data": "no such file",
	} {
		if _, err := sandbox.ParseMount(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
