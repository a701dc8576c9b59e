package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

const rightDouble = "def double(n):\n    return n * 2\n"

func (u *user) writeBug() {
	u.write("twice.py", "def double(n):\n    return n * 3\n")
	u.write("test_twice.py", "from twice import double\n\n\ndef test_double():\n    assert double(2) == 4\n")
}

func TestRunExitsWithTheVerdict(t *testing.T) {
	u := newUser(t)
	u.writeBug()
	u.server.Add(writes("notes", "x"), llmtest.Always(llmtest.Func(func(r llmtest.Request) llmtest.Step {
		if len(r.Messages) == 2 && strings.Contains(r.Last().Content, "really") {
			return writes("twice.py", rightDouble)
		}
		return llmtest.Says("All tests pass.")
	})))
	u.run("run", "--approve", "all", "fix the failing test").gives(1, "Check failed", "The model claims success")
	u.run("run", "--approve", "all", "--check", "pytest -q", "fix it").gives(1, "Check failed", "pytest -q (1 failed)")
	u.run("run", "--check", "true", "fix it").gives(1, "Not checked: true (denied)")
	u.run("run", "--approve", "all", "--check", "off", "fix it").gives(0)

	lines := strings.Split(strings.TrimSpace(u.run("run", "--json", "--approve", "all", "--check", "pytest -q", "really").gives(0).stdout), "\n")
	var ended struct {
		Type, Check string
		Changes     []struct{ Path string }
	}
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &ended); err != nil || ended.Check != "passed" || len(ended.Changes) != 1 || ended.Changes[0].Path != "twice.py" {
		t.Errorf("%v: %s", err, lines[len(lines)-1])
	}
	u.run("history", "show").gives(0, "Check passed: pytest -q")
	u.run("run", "--profile", "smal", "hi").gives(1, "use one of: small")
}

func TestSmallModelFixesABugOnTheScreen(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
		u := newUserOn(t, protocol, llmtest.Says("It triples.\n```python\n"+rightDouble+"```"))
		u.server.Configure(func(o *llmtest.Options) { o.Parameters = 3e9 })
		u.writeBug()
		s := u.open("--server", u.server.URL)
		eventually(t, "the server has the start of the prompt", func() bool { return len(u.server.Preloads()) == 1 })
		s.say("fix the failing test")
		s.Shows("to see what fails")
		s.answer("y run", "a")
		s.Shows("from the reply's code block")
		s.answer("n deny", "y")
		s.Shows("Check passed", "twice.py (+1 -1)")
		u.holds("twice.py", rightDouble)

		ahead, sent := u.server.Preloads()[0], u.server.Requests()[0]
		if ahead.MaxTokens != 1 || ahead.Window != sent.Window || ahead.Messages[0].Content != sent.Messages[0].Content ||
			!strings.HasPrefix(sent.Last().Content, strings.TrimSuffix(ahead.Last().Content, "…")) {
			t.Errorf("%s\ndoes not start with\n%s", sent.Body, ahead.Body)
		}
		s.say("/check false")
		s.Shows("The check is false.")
		s.say("/profile")
		s.Shows("edits = 'fences'")
	})
}
