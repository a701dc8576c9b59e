package service_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"sandpiper/sandbox"
	"sandpiper/sandbox/service"
)

type sent map[string][]byte

// withFiles is a Python request that sends files, and asks for those that it makes.
func withFiles(code string, files sent) string {
	var list []map[string]any
	for path, content := range files {
		list = append(list, map[string]any{"path": path, "base64": append([]byte{}, content...)})
	}
	data, _ := json.Marshal(map[string]any{"code": code, "files": list, "return_files": true, "timeout": 600})
	return string(data)
}

func TestFilesGoInAndThoseThatWereMadeComeBack(t *testing.T) {
	t.Parallel()
	s := start(t, func(c *service.Config) { c.Workers, c.Reuse = 1, true })
	r := s.post(withFiles(`from pathlib import Path
Path("out/é").mkdir(parents=True)
Path("out/é/a b.bin").write_bytes(Path("data/in.bin").read_bytes()[::-1])
Path("changed.txt").write_text("new")
Path("empty").write_text("")
Path("secret.txt").write_text("pg://u:hunter2@h")`,
		sent{"./data/in.bin": {0, 0xff, '\r', '\n'}, "changed.txt": []byte("old"), "json.py": []byte("raise SystemExit"), "hashlib.py": []byte("1/0")}))
	if !r.Success || len(r.Files) != 4 || len(r.Notes) > 0 {
		t.Fatalf("got %s", r.raw)
	}
	if secret := r.Files[2]; !secret.Redacted || bytes.Contains(secret.Base64, []byte("hunter2")) {
		t.Errorf("not redacted: %+v", secret)
	}
	want := []returned{{Path: "changed.txt", Base64: []byte("new")}, {Path: "empty", Base64: []byte{}}, r.Files[2], {Path: "out/é/a b.bin", Base64: []byte{'\n', '\r', 0xff, 0}}}
	if !reflect.DeepEqual(r.Files, want) {
		t.Errorf("got %+v", r.Files)
	}

	r = s.post(body("python", "open('a', 'w')"))
	if !r.Blocked || !strings.Contains(r.Error, `set "return_files"`) || r.Files != nil {
		t.Errorf("a write that nobody asked for: %s", r.raw)
	}
	r = s.post(withFiles("import os\nos.system('id')", nil))
	if !r.Blocked {
		t.Errorf("return_files lifted more than the block on writes: %s", r.raw)
	}
	for name, program := range map[string]string{"helper.py": "import os\nos.system('id')", "tools/run.sh": "rm -r ."} {
		r = s.post(withFiles("import helper", sent{name: []byte(program)}))
		if !r.Blocked || !strings.Contains(r.Error, "in "+name) {
			t.Errorf("%s passed the screen: %s", name, r.raw)
		}
	}
	r = s.post(withFiles("1", nil))
	if r.Files == nil || len(r.Files) > 0 {
		t.Errorf("no file was made: %s", r.raw)
	}
	for _, example := range service.RequestExamples() {
		r = s.post(string(example))
		if !r.Success {
			t.Errorf("the example %s: %s", example, r.raw)
		}
	}
	if len(r.Files) != 1 || string(r.Files[0].Base64) != "a\nb\n" {
		t.Errorf("the example with files: %s", r.raw)
	}
}

func TestFilesUpToTheLimitsComeBackAndTheRestAreNamed(t *testing.T) {
	t.Parallel()
	s := start(t, func(c *service.Config) { c.Workers, c.Reuse, c.Screen = 1, true, "off" })
	most := make([]byte, 8<<20)
	rand.Read(most)
	r := s.post(withFiles(`import os
os.rename("in", "a")
os.symlink("/etc/passwd", "link")
os.symlink("/usr", "folder")
os.mkfifo("pipe")
open("b", "w").write("one byte too many")
for name in (b"\xff", b"..\\up", b"locked"): open(name, "w")
os.chmod("locked", 0)`, sent{"in": most}))
	if len(r.Files) != 1 || !bytes.Equal(r.Files[0].Base64, most) || len(r.Notes) != 1 {
		t.Fatalf("got %d files, %q, %q", len(r.Files), r.Error, r.Notes)
	}
	for _, want := range []string{"left out: 7", "b (past the limit)", "link (not a", "folder (not a", "pipe (not a", "not UTF-8", "or a control character", "locked (Permission denied)"} {
		if !strings.Contains(r.Notes[0], want) {
			t.Errorf("no %q in %q", want, r.Notes[0])
		}
	}
	r = s.post(withFiles("for n in range(300): open(str(n), 'w')\nexit(3)", nil))
	if r.ExitCode != 3 || len(r.Files) != 256 || !strings.Contains(r.Notes[0], "left out: 44") {
		t.Errorf("got %d files, %q", len(r.Files), r.Notes)
	}
	r = s.post(withFiles("open('so far', 'w')\nx = b'x' * (1 << 30)", nil))
	if r.KillReason != sandbox.KilledMemory || len(r.Files) != 1 {
		t.Errorf("a call that was stopped: %s", r.raw)
	}
}
