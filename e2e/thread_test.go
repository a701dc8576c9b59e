package e2e

import (
	"regexp"
	"testing"

	"sandpiper/internal/testkit/llmtest"
	"sandpiper/llm"
)

func TestAConversationIsRereadCompactedAndResumed(t *testing.T) {
	read := llmtest.Call("read_file", map[string]any{"path": "a.txt"})
	u := newUser(t, llmtest.Replies(llm.Message{Thinking: "Look first.", Calls: []llm.Call{read}}),
		llmtest.Says("It says low."), llmtest.Says("Notes on a.txt."), llmtest.Says("Still low."))
	u.write("a.txt", "low")
	s := u.open("--approve", "reads")
	s.say("请看@a.txt。")
	s.Shows("It says low.")
	eventually(t, "the server rereads the turn", func() bool {
		preloads := u.server.Preloads()
		return len(preloads) > 0 && len(preloads[len(preloads)-1].Messages) > 4
	})
	s.say("/compact keep the file names")
	s.Shows("To make room")
	contains(t, u.heard(), "keep the file names", "It says low.")
	s.quit(t)
	hint := regexp.MustCompile(`sandpiper --resume (\S+)`).FindSubmatch(s.Raw())
	if hint == nil {
		t.Fatalf("no hint on how to resume:\n%s", s.Screen())
	}
	u.run("run", "--resume", string(hint[1]), "and now?").gives(0, "Still low.")
	contains(t, u.heard(), "Notes on a.txt.")
}
