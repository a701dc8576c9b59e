package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func mendsDouble() llmtest.Step {
	return python("open('twice.py', 'w').write(" + `'def double(n):\n    return n * 2\n')`)
}

func TestRunAppliesAnAttemptOnlyUnderApproveAll(t *testing.T) {
	u := newUser(t, mendsDouble(), llmtest.Says("Done."), mendsDouble(), llmtest.Always(llmtest.Says("Done.")))
	u.writeBug()
	wrong := u.read("twice.py")
	u.run("run", "--attempts", "2", "fix double").gives(1, "+    return n * 2", "only under --approve all")
	u.holds("twice.py", wrong)
	u.run("run", "--attempts", "2", "--approve", "all", "fix double").gives(0, "Check passed")
	u.holds("twice.py", rightDouble)
	u.run("history", "show").gives(0, "attempt on a copy")
	u.run("undo", "--yes").gives(0)
	u.holds("twice.py", wrong)
	u.run("run", "--attempts", "1", "--approve", "all", "--check", "true", "go").gives(1, "No attempt changed a file", "Check passed")
	u.run("run", "--attempts", "0", "fix double").gives(1, "--attempts: the number of attempts must be from 1 to 100")
}

func TestAttemptsReachNothingOutsideTheirCopyAndStartClean(t *testing.T) {
	leave := python("import os\nprint('left' + 'over', os.path.exists('/tmp/mark'), os.path.exists('mark'))\nopen('/tmp/mark', 'w'); open('mark', 'w'); open('/data/mark', 'w')")
	u := newUser(t, leave, leave)
	data := t.TempDir()
	out := u.run("run", "--attempts", "2", "--max-steps", "1", "--check", "false", "--approve", "all", "--mount", data+":/data:rw", "go").
		gives(1, "Read-only file system", "No attempt passed").stderr
	if strings.Count(out, "leftover False False") != 2 || read(filepath.Join(data, "mark")) != missing {
		t.Error(out)
	}
	u.holds("mark", missing)
}

func TestAttemptsOnTheScreenTakeOneDecision(t *testing.T) {
	u := newUser(t, mendsDouble(), llmtest.Says("It tripled."))
	u.writeBug()
	s := u.open()
	s.say("/attempts many")
	s.Shows("say how many attempts")
	s.say("/attempts 3 fix double")
	s.Shows("Check passed", "No test was edited", "return n * 2")
	s.answer("y apply", "y")
	s.Shows("Sandpiper's receipt")
	u.holds("twice.py", rightDouble)
	s.quit(t)
}
