package tools

import (
	"os/exec"
	"strings"
	"testing"
)

func TestFailureBehindAPipeIsNamed(t *testing.T) {
	b := newBench(t, "fail", "echo out; exit 3\n").withSandbox()
	for _, command := range []string{
		"sh fail | tail -15", "cd . && sh fail 2>&1 | cat | cat # look", "sh fail | cat; echo done",
		"true | sh fail |& cat && echo ok",
		"for i in 1 2; do (time sh fail | cat); done", "grep absent fail | cat\nsh fail | cat",
		"sh fail <<EOF | cat\nin\nEOF",
	} {
		out := b.run(must(b.prepare("bash", with("command", command))))
		if !out.Failed || out.Sandbox.ExitCode != 3 ||
			strings.Join(out.Notes, "") != "In a pipeline, `sh fail` failed with exit code 3." {
			t.Errorf("%s: %+v", command, out)
		}
	}
	for command, want := range map[string]string{
		"set -eu; yes | head -1 && echo next":            "y\nnext\n",
		"grep absent fail | wc -l":                       "0\n",
		"if sh fail | grep -q out; then echo yes; fi":    "yes\n",
		"echo a | false; echo $? $LINENO":                "1 1\n",
		"sh fail | cat; echo ${PIPESTATUS[0]}":           "out\n3\n",
		"true | cat <<EOF\na | b\nEOF\necho 'c | d'":     "a | b\nc | d\n",
		"! true | false; echo $(echo a | cat) | cat >&2": "a\n",
		"python3 -c 'while 1: print(1)' | head -1":       "1\n",
	} {
		if out := b.run(must(b.prepare("bash", with("command", command)))); out.Failed ||
			!strings.Contains(out.ModelText, want) {
			t.Errorf("%s: %+v", command, out)
		}
	}
}

func TestWhatIsClosedOnPurposeSaysSo(t *testing.T) {
	b := newBench(t, "a", "1\n")
	git := exec.Command("sh", "-c", "git init -q && git add a && git -c user.name=a -c "+
		"user.email=a@example.invalid -c commit.gpgsign=false commit -qm a && echo 2 >a")
	git.Dir = b.Workspace.Dir()
	must(git.Output())
	b = b.withSandbox()
	for command, want := range map[string]string{
		"git stash": ".git is read-only", "git commit -am x": ".git is read-only",
		"git checkout -b x": ".git is read-only", "git restore a": ".git is read-only",
		"touch .git/x": "ask the user", "touch /usr/lib/x": "under /tmp",
		"python3 -c 'open(\"/etc/x\", \"w\")'": "under /tmp", "sudo ls": "no root",
		"npm install x": "/install", "pip install x 2>&1 | tail -1": "/install", "python3 -m pip install x": "/install",
		"echo 'Temporary failure in name resolution'; false": "network is closed",
		"cat absent": "", "git show absent": "", "git diff --quiet": "",
	} {
		out := b.run(must(b.prepare("bash", with("command", command))))
		if !out.Failed || !strings.Contains(out.Advice, want) || want == "" && out.Advice != "" {
			t.Errorf("%s: %q after %q", command, out.Advice, out.ModelText)
		}
	}
}

func TestPythonThatOnlyDefinesSaysThatNothingWasSaved(t *testing.T) {
	b := newBench(t, "calc.py", "def add(a, b):\n    return a - b\n").withSandbox()
	const add = "import math\n\ndef add(a, b):\n    return a + b\n"
	b.says("python", with("code", add), "only defines add", "Nothing was saved", "call edit_file on calc.py")
	b.says("python", with("code", add+"assert add(1, 1) == 2"), "Its add was not saved")
	b.says("python", with("code", "class New: pass"), "only defines New", "write_file")
	b.Offered = []string{"write_file", "python"}
	b.says("python", with("code", add), "call write_file on calc.py")
	for code, want := range map[string]string{add + "add(1, 1)": "2\n", "open('/tmp/a', 'w').close()": ""} {
		if told := b.told("python", with("code", code)); told != want {
			t.Error(told)
		}
	}
}
