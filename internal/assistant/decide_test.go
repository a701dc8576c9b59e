package assistant

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/internal/tools"
	"sandpiper/llm"
)

func TestCallsOfOneReplyAreDecidedOneByOne(t *testing.T) {
	w := start(t, llmtest.Calls(writing("a", "1"), writing("b", "2"), writing("c", "3")), done())
	w.decide = inOrder(conversation.Decision{Verdict: conversation.Allow}, conversation.Decision{}, conversation.Decision{Reason: "not c"})
	w.turn("write", "done")
	w.outcomes(conversation.Succeeded, conversation.Denied, conversation.Denied)
	w.holds("a", "1")
	w.holds("b", missing)
	contains(t, w.heard(), "denied", "Do not retry", "Reason: not c")
	if o := w.offers[1]; o.Number != 2 || o.Of != 3 || !strings.Contains(o.Card.Diff.String(), "+2") {
		t.Errorf("%+v", o)
	}
}

func TestApproveReadsCoversNeitherWritesNorOutsideTools(t *testing.T) {
	w := start(t, reads("."), writes("a", "1"), llmtest.Calls(calling("wiki_read", "page", "x")), llmtest.Calls(calling("wiki_read", "page", 3)), done())
	w.Policy.Approve, w.decide = "reads", func(conversation.Offer) conversation.Decision { return conversation.Decision{} }
	w.Tools.MCP = []tools.Tool{tools.MCPTool{
		Spec: tools.Spec{Name: "wiki_read", Schema: json.RawMessage(`{"type":"object","properties":{"page":{"type":"string"}}}`)},
		Call: func(context.Context, string, json.RawMessage) (string, bool, error) { panic("ran") },
	}}
	w.turn("go", "done")
	w.outcomes(conversation.Succeeded, conversation.Denied, conversation.Denied, conversation.Invalid)
	contains(t, w.Window.Context(), "MCP tools")
}

func TestEditedCallIsShownAgainAndTheModelIsTold(t *testing.T) {
	w := start(t, python(`open("a", "w").write("model")`), done())
	w.write("old", "")
	w.decide = inOrder(conversation.Decision{Verdict: conversation.Edit, Source: " "}, conversation.Decision{Verdict: conversation.Edit, Source: "import os\nos.remove('old')"}, conversation.Decision{Verdict: conversation.Allow})
	w.turn("go", "done")
	w.holds("a", missing)
	w.holds("old", missing)
	contains(t, w.offers[1].Problem, "empty")
	if findings := w.offers[2].Card.Findings; len(findings) != 1 || findings[0].Line != 2 {
		t.Errorf("the edit was not screened: %+v", findings)
	}
	contains(t, w.heard(), "The user edited this call", "os.remove('old')", "deleted")
}

func TestBadCallsGoBackWithoutAsking(t *testing.T) {
	malformed := calling("python")
	malformed.Malformed = `{"code": "print(1`
	w := startOn(t, llmtest.OpenAI, llmtest.Calls(calling("fly"), calling("edit_file", "path", "a"), writing("../a", ""), malformed), done())
	w.turn("go", "done")
	w.outcomes(conversation.Invalid, conversation.Invalid, conversation.Invalid, conversation.Invalid)
	contains(t, w.heard(), "use one of: read_file", `"old" is missing`, "not a valid JSON")
	if len(w.offers) != 0 {
		t.Error(w.offers)
	}
}

func TestCancellingAtACardClosesEveryCall(t *testing.T) {
	w := start(t, llmtest.Calls(writing("a", "1"), writing("b", "2")), done())
	w.turnIn(w.cancelOn(is[conversation.CallProposed]), "write", "cancelled")
	w.outcomes(conversation.Cancelled, conversation.Cancelled)
	w.holds("a", missing)
	w.turn("something else", "done")
	contains(t, w.heard(), "cancelled", "Do not retry")
}

func TestCancelledCodeKeepsItsOutputAndItsChanges(t *testing.T) {
	w := start(t, python("open('a', 'w').close()\nprint('began', flush=True)\nwhile True: pass"), done())
	w.turnIn(w.cancelOn(is[conversation.CallOutput]), "spin", "cancelled")
	w.outcomes(conversation.Cancelled)
	w.turn("well", "done")
	contains(t, w.heard(), "began", "cancelled this call", "added")
}

func TestFailedKilledAndBlockedAreToldApart(t *testing.T) {
	w := start(t, python("raise SystemExit(3)"), llmtest.Calls(calling("python", "code", "while True: pass", "timeout", 1)),
		llmtest.Calls(calling("bash", "command", "true && rm -rf x")), done())
	w.Tools.Screen = "block"
	w.turn("go", "done")
	w.outcomes(conversation.Failed, conversation.Killed, conversation.Blocked)
	contains(t, w.heard(), "exit code 3", "killed (timeout)", "Blocked by screening")
	contains(t, strings.Join(w.offers[1].Card.Notes, ""), "timeout 1 s")
}

func TestPlanModeRunsOnlyReadingTools(t *testing.T) {
	w := start(t, reads("."), writes("a", "1"), done())
	w.Policy.Plan, w.Policy.Approve = true, "all"
	w.turn("plan it", "done")
	w.outcomes(conversation.Succeeded, conversation.Blocked)
	w.holds("a", missing)
}

func TestNothingRunsWhenTheLogCannotBeWritten(t *testing.T) {
	w := start(t, writes("a", "1"))
	w.decide = func(conversation.Offer) conversation.Decision {
		w.Recorder.Close()
		return conversation.Decision{Verdict: conversation.Allow}
	}
	w.turn("write", "error")
	w.holds("a", missing)
	contains(t, w.notices(), "cannot store the conversation")
}

func TestCallIsOnDiskBeforeItRuns(t *testing.T) {
	w := start(t, writes("a", "1"), done())
	var log []byte
	w.onEvent = func(event conversation.Event) {
		if is[conversation.CallStarted](event) {
			w.holds("a", missing)
			log = must(os.ReadFile(w.store.Dir + "/" + w.Recorder.ID() + ".jsonl"))
		}
	}
	w.turn("write", "done")
	contains(t, string(log), `"by":"user"`, `"call_started"`)
}

func TestLongOutputKeepsItsEndsAndCanBePaged(t *testing.T) {
	w := start(t, python("for i in range(1, 20001): print('line', i)"), llmtest.Func(func(r llmtest.Request) llmtest.Step {
		return llmtest.Calls(calling("read_file", "path", "/output/"+r.Last().CallID, "offset", 12345, "limit", 1))
	}), done())
	w.turn("count", "done")
	contains(t, w.heard(), "line 1\n", "left out", "line 20000\n", "line 12345\n[lines 12345")
	lacks(t, w.heard(), "line 12346")
	contains(t, string(must(os.ReadFile(all[conversation.CallFinished](w)[0].OutputFile))), "line 12346\n")
}

func TestVisionModelGetsFiguresAndAttachedImages(t *testing.T) {
	w := start(t, python("import matplotlib.pyplot as p\np.plot([1, 2])\np.savefig('a.png')\np.show()"), done(), done(), done())
	w.giveSight()
	images := func() (n int) {
		for _, message := range w.lastRequest().Messages {
			n += len(message.Images)
		}
		return n
	}
	w.turn("plot", "done")
	w.turn("look at @a.png.", "done")
	if images() != 2 {
		t.Fatal(images())
	}
	w.Model.Vision = false
	w.turn("and now @a.png", "done")
	contains(t, w.notices(), "cannot see images")
	if images() != 0 {
		t.Fatal(images())
	}
}

func TestUsersOwnCommandReachesTheModelWithTheNextMessage(t *testing.T) {
	w := start(t, done())
	if _, err := w.Calls.Run(t.Context(), w.Calls.UserCommand("echo $((6*7)) | tee n")); err != nil {
		t.Fatal(err)
	}
	w.turn("what now", "done")
	contains(t, w.heard(), "The user ran: echo", "42", "what now")
}

func TestNearestRulesComeOnceWithAFilesResult(t *testing.T) {
	w := start(t, reads("api/v1/a"), writes("/workspace/api/b", "x"), reads("api/v2/a"), reads("built/a"), done())
	for _, dir := range []string{"api", "api/v2", "built", "other"} {
		w.write(dir+"/AGENTS.md", "Rule of "+dir+".")
		w.write(dir+"/a", "text")
	}
	w.write("api/v1/a", "text")
	w.write(".gitignore", "built/\n")
	w.turn("go", "done")
	contains(t, w.heard(), "Rule of api.", "Rule of api/v2.")
	contains(t, all[conversation.CallFinished](w)[0].Notes[0], "api/AGENTS.md")
	if n := strings.Count(w.heard(), "Rule of"); n != 2 {
		t.Error(w.heard())
	}
}

func TestEditedCallTellsNoSecret(t *testing.T) {
	w := start(t, llmtest.Calls(calling("edit_file", "path", "settings", "old", "@db", "new", "@host")), done())
	w.write("settings", "URL=postgres://app:s3cr3t-Pa55word@db/app\n")
	w.decide = inOrder(conversation.Decision{Verdict: conversation.Edit, Source: "@host # s3cr3t-Pa55word"}, conversation.Decision{Verdict: conversation.Allow})
	w.turn("go", "done")
	contains(t, w.heard(), "@host # [REDACTED")
}

func TestCardSaysThatWritableMountsAreNotUndoable(t *testing.T) {
	w := start(t, python("pass"), done())
	config := sandboxtest.Config(t)
	config.Compose = sandboxtest.Replace(t, config.Compose, "# - ~/datasets:/data:ro", "- "+t.TempDir()+":/data\n      - ${SANDBOX_WORKDIR}:/again")
	w.Tools.Sandbox = sandboxtest.Open(t, config)
	w.turn("go", "done")
	contains(t, strings.Join(w.offers[0].Card.Notes, " "), "writes to /data are", "not undoable")
}

func TestStoppingAtAnyEventLeavesAConversationThatGoesOn(t *testing.T) {
	for _, native := range []bool{true, false} {
		t.Run(fmt.Sprint("native tools ", native), func(t *testing.T) {
			w := start(t, llmtest.Always(llmtest.Func(func(r llmtest.Request) llmtest.Step {
				if _, name, ok := strings.Cut(r.Last().Content, "make "); ok {
					return llmtest.Replies(llm.Message{Content: "On it.", Calls: []llm.Call{writing(name, "x"), calling("bash", "command", "touch "+name+".b")}})
				}
				return done()
			})))
			w.Model.Tools = native
			for stopAt, reason := 1, ""; reason != "done"; stopAt++ {
				seen := 0
				ctx := w.cancelOn(func(conversation.Event) bool { seen++; return seen == stopAt })
				reason = must(w.Turn(ctx, fmt.Sprint("make f", stopAt))).Reason // the server checks each history
			}
			w.onEvent = nil
			if proposed, finished := len(all[conversation.CallProposed](w)), len(all[conversation.CallFinished](w)); proposed != finished || finished < 20 {
				t.Errorf("%d calls, %d results", proposed, finished)
			}
			for slices.ContainsFunc(w.Recorder.Calls.All, (*conversation.Call).Undoable) {
				w.answering(w.undoLatest, yes)
			}
			if left := must(os.ReadDir(w.dir)); len(left) > 0 {
				t.Errorf("not undone: %v", left)
			}
		})
	}
}
