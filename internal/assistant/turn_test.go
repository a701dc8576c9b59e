package assistant

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/llm"
)

func bothProtocols(t *testing.T, test func(*testing.T, llmtest.Protocol)) {
	t.Parallel()
	for _, protocol := range []llmtest.Protocol{llmtest.Ollama, llmtest.OpenAI} {
		t.Run(string(protocol), func(t *testing.T) { test(t, protocol) })
	}
}

func TestEachRequestExtendsTheOneBefore(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
		w := startOn(t, protocol, writes("a", "<é>"), llmtest.Thinks("hm", ""), done(), llmtest.Hangs("so far"), reads("a"), done(), done())
		w.turn("one", "done")
		w.turnIn(w.cancelOn(is[conversation.Streamed]), "two", "cancelled")
		w.answers = []int{0}
		if err := w.Undoer.Undo(t.Context(), ""); err != nil {
			t.Fatal(err)
		}
		w.turn("three", "done")
		w.restart()
		w.turn("four", "done")

		var messages, rest []byte
		for i, request := range w.server.Requests() {
			var body map[string]json.RawMessage
			if err := json.Unmarshal(request.Body, &body); err != nil {
				t.Fatal(err)
			}
			others := bytes.Replace(request.Body, body["messages"], nil, 1)
			if i > 0 && (!bytes.HasPrefix(body["messages"], messages[:len(messages)-1]) || !bytes.Equal(others, rest)) {
				t.Fatalf("request %d does not extend the one before:\n%s\n%s", i+1, messages, body["messages"])
			}
			messages, rest = body["messages"], others
		}
	})
}

// restart closes the conversation and opens it again from its file.
func (w *world) restart() {
	id := w.Recorder.ID()
	w.Recorder.Close()
	w.Open(w.t.Context(), must(conversation.Resume(w.store, id, w.dir)))
}

func TestBrokenStreamIsNeverAnAnswerNorACall(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
		w := startOn(t, protocol, llmtest.Always(llmtest.BreaksOff("I will", writing("a", "1"))))
		w.turn("go", "error")
		w.outcomes()
		if replies := all[conversation.Replied](w); len(replies) != 1 || !replies[0].Unfinished || len(replies[0].Calls) > 0 {
			t.Errorf("%+v", replies)
		}
	})
}

func TestErrorInsideAStreamEndsTheTurnAndTheNextOneWorks(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
		w := startOn(t, protocol, llmtest.Fails(200, "out of cheese"), done())
		w.turn("go", "error")
		contains(t, w.notices(), "out of cheese")
		w.turn("again", "done")
	})
}

func TestLoadingServerIsRetriedWithoutRunningACallTwice(t *testing.T) {
	w := startOn(t, llmtest.OpenAI, writes("a", "1"), llmtest.Fails(503, "Loading model"), llmtest.BreaksOff("Do"), done())
	w.turn("go", "done")
	w.outcomes(conversation.Succeeded)
	contains(t, fmt.Sprint(all[conversation.Waiting](w)), "retry 1 in 500ms", "retry 2 in 1s")
}

func TestSilentServerCanBeStopped(t *testing.T) {
	w := start(t)
	ctx := w.cancelOn(is[conversation.Told])
	w.server.Add(llmtest.Func(func(llmtest.Request) llmtest.Step {
		w.Show(conversation.Told{})
		return llmtest.Hangs("")
	}), done())
	w.turnIn(ctx, "one", "cancelled")
	w.turn("two", "done")
}

func TestThinkingAloneGetsOneNudge(t *testing.T) {
	w := start(t, llmtest.Thinks("hm", ""), llmtest.Thinks("hm", ""))
	w.turn("go", "error")
	contains(t, w.heard(), "You gave no answer")
	contains(t, w.notices(), "gave only thinking")
}

func TestCutOffCallIsNotGuessed(t *testing.T) {
	w := start(t, llmtest.RunsOut(`<tool_call>{"name":"write_file","arguments":{"path":"a","content":"hal`), done())
	w.turn("go", "done")
	w.outcomes()
	contains(t, w.heard(), "ran out of room")
}

func TestCallWrittenAsTextIsOfferedAsRecovered(t *testing.T) {
	w := start(t, llmtest.Says(`<tool_call>{"name":"create_file","arguments":{"file_path":"a","content":"1"}}</tool_call>`),
		llmtest.Says("A call looks like this:\n```json\n{\"name\":\"read_file\",\"arguments\":{\"path\":\"a\"}}\n```\nThat is all there is to it."))
	w.turn("go", "done")
	w.outcomes(conversation.Succeeded)
	w.holds("a", "1")
	contains(t, strings.Join(w.offers[0].Card.Notes, "\n"), "recovered", "create_file → write_file")
	lacks(t, w.heard(), "<tool_call>")
}

func TestModelWithoutToolsGetsThemInItsPrompt(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
		w := startOn(t, protocol, llmtest.Says(`<tool_call>{"name":"write_file","arguments":{"path":"a","content":"1"}}</tool_call>`), done())
		w.server.Configure(func(o *llmtest.Options) { o.Tools = false })
		w.turn("go", "done")
		w.holds("a", "1")
		contains(t, w.lastRequest().Messages[0].Content, "write_file")
	})
}

func TestSameFailingCallIsNamedThenStopped(t *testing.T) {
	w := start(t, llmtest.Always(reads("absent")))
	w.turn("go", "repeating")
	w.outcomes(conversation.Failed, conversation.Failed, conversation.Failed, conversation.Failed)
	contains(t, w.heard(), "same call 2 times")
}

func TestACallIsTheSameWithItsArgumentsInAnotherOrder(t *testing.T) {
	w := start(t)
	for range 2 {
		for _, arguments := range []string{`{"path":"absent","limit":9}`, `{"limit":9,"path":"absent"}`} {
			w.server.Add(llmtest.Calls(llm.Call{Name: "read_file", Arguments: []byte(arguments)}))
		}
	}
	w.server.Add(llmtest.Always(done()))
	w.turn("go", "repeating")
}

func TestRerunningAfterAChangeIsNoRepetition(t *testing.T) {
	w := start(t)
	for i := range 6 {
		w.server.Add(reads("absent"), writes("a", fmt.Sprint(i)))
	}
	w.server.Add(done())
	w.turn("go", "done")
	lacks(t, w.heard(), "same call")
}

func TestReplyThatGoesRoundInCirclesIsDroppedAndSampledAnew(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
		circles := llmtest.Hangs("Well. " + strings.Repeat("Let me check the fïle again. ", 12))
		w := startOn(t, protocol, circles, done(), llmtest.Always(circles))
		w.turn("go", "done")
		if first, second := w.server.Requests()[0], w.lastRequest(); first.Temperature != nil || second.Temperature == nil || second.Seed == 0 {
			t.Errorf("%s\n%s", first.Body, second.Body)
		}
		w.restart()
		w.turn("more", "repeating")
		lacks(t, w.heard(), "Let me check")
	})
}

func TestEveryRequestBoundsItsReply(t *testing.T) {
	w := start(t, done(), done())
	w.turn("short", "done")
	short := w.lastRequest()
	w.turn(numbered("word", 380), "done")
	if long := w.lastRequest(); short.MaxTokens != 4096 || long.MaxTokens == 0 || long.MaxTokens+long.Tokens() > 8192 {
		t.Error(short.MaxTokens, long.MaxTokens, long.Tokens())
	}
}

func TestThinkingPastItsCapIsAskedForAgainWithout(t *testing.T) {
	w := start(t, llmtest.Thinks(numbered("thought", 50), "Late."), done())
	w.server.Configure(func(o *llmtest.Options) { o.Thinking = true })
	w.Model.Thinking, w.Model.Profile.ThinkTokens = true, 100
	w.turn("go", "done")
	contains(t, string(w.lastRequest().Body), `"think":false`)
	lacks(t, w.heard(), "Late.")
}

func TestRepeatsWithinOneReplyRunOnce(t *testing.T) {
	appends := calling("bash", "command", "echo x >> log")
	w := start(t, llmtest.Calls(slices.Repeat([]llm.Call{appends}, 9)...), llmtest.Calls(appends, writing("a", "1"), appends, writing("a", "1"), appends), done())
	w.turn("go", "done")
	w.outcomes(conversation.Succeeded, conversation.Succeeded, conversation.Succeeded, conversation.Succeeded)
	w.holds("log", "x\nx\nx\n")
	contains(t, w.notices(), "8 calls left out")
}

func TestAnnouncementGetsOneNudgeAndAnAnswerNone(t *testing.T) {
	w := start(t, llmtest.Says("Now let me fix the file:"), llmtest.Says("I will edit it."), llmtest.Says("It is fine. Let me know if you want more."))
	w.turn("go", "done")
	contains(t, w.heard(), "did not do it")
	w.turn("and", "done")
	if n := len(w.server.Requests()); n != 3 {
		t.Error(n)
	}
}

func TestUnreadableCallIsAskedForAgainUnderConstraint(t *testing.T) {
	for name, slip := range map[string]llmtest.Step{
		"unknown markup":  llmtest.Says(`<invoke_tool>write_file</invoke_tool><args>a</args>`),
		"server's parser": llmtest.Fails(200, "error parsing tool call: raw='{', err=EOF"),
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, slip, llmtest.Says(`{"name":"write_file","arguments":{"path":"a","content":"1"}}`), done())
			w.turn("go", "done")
			w.holds("a", "1")
			requests := w.server.Requests()
			contains(t, requests[1].Last().Content, "could not be read")
			if !bytes.Contains(requests[1].Body, []byte(`"format"`)) || bytes.Contains(requests[2].Body, []byte(`"format"`)) {
				t.Errorf("%s\n%s", requests[1].Body, requests[2].Body)
			}
		})
	}
}

func TestProfileRenamesAToolOnTheWireAlone(t *testing.T) {
	w := start(t, llmtest.Calls(calling("run_python", "code", "print(6 * 7)")), done())
	w.profile("gpt-oss")
	w.turn("go", "done")
	contains(t, w.heard(), "42")
	lacks(t, string(w.lastRequest().Body), `"name":"python"`)
	if w.offers[0].Card.Tool != "python" || len(w.offers[0].Card.Notes) > 0 {
		t.Error(w.offers[0].Card)
	}
}

func TestContentGivenAsAnObjectKeepsItsOrder(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
		w := startOn(t, protocol, llmtest.Calls(llm.Call{Name: "write_file", Arguments: []byte(`{"path":"p.json","content":{"z":1,"a":2}}`)}), done())
		w.turn("go", "done")
		w.holds("p.json", "{\n  \"z\": 1,\n  \"a\": 2\n}\n")
	})
}

func TestStepLimitOffersToGoOn(t *testing.T) {
	w := start(t, writes("a", "1"), writes("a", "2"), writes("a", "3"), writes("a", "4"), done())
	w.MaxSteps, w.answers = 2, []int{0, 1}
	w.turn("go", "step_limit")
	w.holds("a", "4")
	w.turn("go on", "done")
}
