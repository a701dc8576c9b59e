package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

// commit writes pairs of a path and its content in the user's project, and commits them.
func (u *user) commit(subject string, pairs ...string) {
	u.t.Helper()
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if err := os.WriteFile(filepath.Join(u.dir, pairs[0]), []byte(pairs[1]), 0o644); err != nil {
			u.t.Fatal(err)
		}
	}
	const script = `git init -q && git add -A && git -c user.name=Ada -c user.email=ada@example.com commit -qm "$0"`
	command := exec.Command("sh", "-c", script, subject)
	command.Dir, command.Env = u.dir, u.env
	if out, err := command.CombinedOutput(); err != nil {
		u.t.Fatalf("%v: %s", err, out)
	}
}

// commitTwoFixes makes a history whose tasks are, newest first, to fix half and to fix double.
func (u *user) commitTwoFixes() {
	const source = "def double(n):\n    return n * 3\n\n\ndef half(n):\n    return n / 4\n"
	fixed := strings.Replace(source, "* 3", "* 2", 1)
	u.commit("Start", "maths.py", source)
	u.commit("Fix double", "maths.py", fixed,
		"test_double.py", "import maths\ndef test(): assert maths.double(4) == 8\n")
	u.commit("Fix half \x1b[31m", "maths.py", strings.Replace(fixed, "/ 4", "/ 2", 1),
		"test_half.py", "import maths\ndef test(): assert maths.half(4) == 2\n")
}

func runsShell(command string) llmtest.Step {
	return llmtest.Calls(llmtest.Call("bash", map[string]any{"command": command}))
}

func TestAuditionScoresAModelAndResumes(t *testing.T) {
	u := newUser(t,
		runsShell("sed -i 's|/ 4|* 0.5|' maths.py"), llmtest.Says("Fixed."),
		// A wrong edit in the right function, and a test that no longer asks.
		runsShell("sed -i 's|\\* 3|* 5|' maths.py; echo 'def test(): pass' > test_double.py"), llmtest.Says("Fixed."))
	u.commitTwoFixes()
	u.run("audition", "--count", "1").gives(0, "1 task from the history of", "Fix half", "✓      ✓", "1/1    1/1")

	// The script has no step for the first task again.
	text := u.run("audition").gives(0, "only 2 of the 5 tasks", "✓      ✗", "2/2    1/2").stdout
	if strings.Contains(text, "\x1b") {
		t.Errorf("a commit's subject reached the terminal raw: %q", text)
	}
	var card struct {
		Tasks []struct {
			Path, Check string
			Line        int
		}
		Models []struct {
			Found, Fixed int
			ReplyTokens  int `json:"reply_tokens"`
			Results      []struct{ Transcript string }
		}
	}
	out := u.run("audition", "--json").gives(0).stdout
	if err := json.Unmarshal([]byte(out), &card); err != nil {
		t.Fatal(err, out)
	}
	task, model := card.Tasks[0], card.Models[0]
	if task.Path != "maths.py" || task.Line != 6 || task.Check != "python -m pytest -q test_half.py" ||
		model.Found != 2 || model.Fixed != 1 || model.ReplyTokens == 0 {
		t.Error(out)
	}
	transcript, _ := os.ReadFile(model.Results[0].Transcript)
	contains(t, string(transcript), "The tests fail. Fix the bug.", "* 0.5")

	status := exec.Command("git", "status", "--porcelain", "--ignored")
	status.Dir = u.dir
	if out, err := status.CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("the repository changed: %s (%v)", out, err)
	}
}

func TestAuditionStopsAModelAtTheTimeLimit(t *testing.T) {
	u := newUser(t, llmtest.Always(llmtest.Hangs("Let me think")))
	u.commitTwoFixes()
	u.run("audition", "--count", "1", "--limit", "2s").gives(0, "✗      ✗", "time was up")
}

func TestAuditionSaysWhatIsMissing(t *testing.T) {
	u := newUser(t)
	u.run("audition", "--count", "0").gives(2, "--count must be at least 1")
	u.run("audition", "--model", "nobody").gives(1, "nobody")
	u.run("audition").gives(1, "is in no git repository")
	u.commit("Start", "requirements.txt", "rich\n")
	u.run("audition").gives(1, "history has no task")
	u.commitTwoFixes()
	declined := u.pipe("n\n", "audition", "--json").gives(1, "Install this project's dependencies?", "give --yes")
	if declined.stdout != "" {
		t.Errorf("standard output has more than JSON: %s", declined.stdout)
	}
}
