package assistant

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/agent"
	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/tools"
	"sandpiper/skills"
)

func numbered(word string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "%s number %d of the long file\n", word, i)
	}
	return text.String()
}

// longTurn scripts a model that makes so many calls, reading and writing in turn, and summarises when asked.
func longTurn(w *world, calls int) {
	w.write("big", numbered("line", 5000))
	made := 0
	w.server.Add(llmtest.Always(llmtest.Func(func(r llmtest.Request) llmtest.Step {
		made++
		switch {
		case len(r.Tools) == 0:
			made--
			return llmtest.Says("Notes: reading big.")
		case made == 1:
			return llmtest.Calls(calling("load_skill", "name", "summarize-csv"))
		case made > calls:
			return done()
		case made%2 == 0:
			return llmtest.Calls(calling("read_file", "path", "big", "offset", made*50, "limit", 30))
		}
		return writes("out", numbered(fmt.Sprint("item", made), 12))
	})))
}

func TestLongTurnFitsASmallWindow(t *testing.T) {
	for size, calls := range map[int]int{8192: 60, 4096: 12} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
				w := startOn(t, protocol)
				w.limitWindow(size)
				longTurn(w, calls)
				const request = "Go through  big, and keep\tthese words: ünïcode."
				w.turn(request, "done")
				lacks(t, w.notices(), "does not fit")
				for _, r := range w.server.Requests() {
					if r.Window != size || len(r.Tools) > 0 && !strings.HasSuffix(r.Messages[1].Content, request) {
						t.Fatalf("window %d, request %q", r.Window, r.Messages[1].Content)
					}
				}
				compactions := all[conversation.Compacted](w)
				if n := len(all[conversation.CallFinished](w)); n != calls || len(compactions) == 0 || len(compactions) > calls/6+1 {
					t.Fatalf("%d calls, %d compactions", n, len(compactions))
				}
				if size == 8192 {
					contains(t, w.heard(), "Notes: reading big.", strings.TrimSpace(must(w.Tools.Skills.Body("summarize-csv"))))
				}
				before := w.Recorder.View.Next()
				w.restart()
				if fmt.Sprint(w.Recorder.View.Next()) != fmt.Sprint(before) {
					t.Error("the stored conversation replays to other messages")
				}
			})
		})
	}
}

func TestOutputOfEarlierTurnsGoesBeforeAnythingIsSummarised(t *testing.T) {
	w := start(t)
	w.limitWindow(8192)
	w.write("big", numbered("line", 5000))
	for i := range 8 {
		w.server.Add(llmtest.Calls(calling("read_file", "path", "big", "offset", 1+i*200)), done())
		w.turn("read", "done")
	}
	if first := all[conversation.Compacted](w)[0]; first.Summary != "" || len(first.Cleared) == 0 {
		t.Errorf("%+v", first)
	}
	contains(t, w.heard(), conversation.ClearedOutput, "line number 1400 ")
}

func TestOverflowCompactsAndRetriesOnce(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
		w := startOn(t, protocol, reads("big"), done(), llmtest.Overflows(), done(), reads("big"), done(), llmtest.Overflows(), llmtest.Overflows())
		w.write("big", numbered("line", 500))
		w.turn("read", "done")
		w.turn("once", "done")
		w.turn("read", "done")
		w.turn("twice", "error")
		contains(t, w.notices(), "--context")
	})
}

func TestCompactOnDemand(t *testing.T) {
	w := start(t, llmtest.Says(numbered("thought", 100)), llmtest.Says(numbered("idea", 100)), llmtest.Says("We mused."), done())
	w.turn("muse", "done")
	w.turn("more", "done")
	w.compact("")
	w.turn("next", "done")
	contains(t, w.heard(), "We mused.", "next")
	lacks(t, w.heard(), "thought number 50")
}

func TestEstimateFollowsTheServersCount(t *testing.T) {
	w := start(t, done())
	w.turn(numbered("1234 5678", 100), "done")
	if got, want := w.Window.Measure().Tokens, w.lastRequest().Tokens(); got < want || got > want+30 {
		t.Errorf("estimated %d after the server counted %d", got, want)
	}
}

func TestWhatDoesNotFitIsNamed(t *testing.T) {
	w := start(t, done(), done())
	w.limitWindow(4096)
	w.write("AGENTS.md", numbered("rule", 3000))
	w.write("my notes", numbered("note", 3000))
	folder := t.TempDir()
	for i := range 30 {
		dir := filepath.Join(folder, fmt.Sprint("zone-", i))
		text := fmt.Sprintf("---\nname: zone-%d\ndescription: %s\n---\nBody.\n", i, strings.Repeat("long ", 30))
		if os.Mkdir(dir, 0o755) != nil || os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte(text), 0o644) != nil {
			t.Fatal("cannot write a skill")
		}
	}
	w.Tools.Skills = skills.Load(folder)
	w.turn(`see @"my notes" and @decorator`, "done")
	w.turn("again", "done")
	contains(t, w.lastRequest().Messages[0].Content, "rule number 0 ", "left out", "More skills")
	contains(t, w.heard(), "note number 0 ", "left out")
	contains(t, w.notices(), "AGENTS.md would fill", "my notes would fill", "zone-9")
	contains(t, w.Window.Context(), "AGENTS.md", "skill list", "tools", "free")
	if n := strings.Count(w.notices(), "AGENTS.md would"); n != 1 || len(all[conversation.Compacted](w)) > 0 {
		t.Errorf("%d notices, %d compactions", n, len(all[conversation.Compacted](w)))
	}
}

func TestMessageLargerThanTheWindowIsRefusedNotCut(t *testing.T) {
	w := start(t)
	w.limitWindow(4096)
	_, err := w.Turn(t.Context(), numbered("word", 2000))
	contains(t, fmt.Sprint(err), "the window has 4096", "Shorten")
	if len(all[conversation.TurnStarted](w)) > 0 {
		t.Error("a turn was stored")
	}
}

func TestDenseTextTakesNoMoreThanItsShare(t *testing.T) {
	w := start(t, reads("data"), python("print(open('data').read())"), llmtest.Calls(calling("search", "pattern", "1")), done())
	w.limitWindow(8192)
	w.write("data", strings.Repeat("1234567,2345678,3456789,4567890\n", 2000))
	w.turn("sum @data", "done")
	if tokens := agent.GuessTokens(all[conversation.TurnStarted](w)[0].Content); tokens > 8192/4+100 {
		t.Errorf("the attachment takes %d tokens", tokens)
	}
	for _, finished := range all[conversation.CallFinished](w) {
		if tokens := agent.GuessTokens(finished.ModelText); tokens > 8192/6+300 || tokens < 8192/6/2 {
			t.Errorf("a result takes %d tokens:\n%s", tokens, finished.ModelText)
		}
	}
}

func TestToolsThatFillTheWindowCauseNoCompactionLoop(t *testing.T) {
	w := start(t)
	w.limitWindow(8192)
	for i := range 40 {
		w.Tools.MCP = append(w.Tools.MCP, tools.MCPTool{Spec: tools.Spec{
			Name: fmt.Sprint("outside_", i), Description: strings.Repeat("does things ", 38), Schema: []byte(`{"type":"object"}`),
		}})
	}
	w.write("big", numbered("line", 5000))
	made := 0
	w.server.Add(llmtest.Always(llmtest.Func(func(r llmtest.Request) llmtest.Step {
		switch {
		case len(r.Tools) == 0:
			return llmtest.Says("Notes.")
		case made > 0 && !strings.Contains(r.Last().Content, fmt.Sprintf("number %d ", made*100-1)):
			t.Errorf("result %d was never seen", made)
		}
		made++
		if made > 8 {
			return done()
		}
		return llmtest.Calls(calling("read_file", "path", "big", "offset", made*100))
	})))
	w.turn("read", "done")
	if floor := w.Window.Measure().Tokens; floor < 8192*4/5*9/10 {
		t.Fatalf("the tools take only %d tokens", floor)
	}
	contains(t, w.notices(), "/context says what fills it")
	lacks(t, w.notices(), "does not fit")
}
