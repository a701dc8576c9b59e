package ui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation"
)

// talk is a stored conversation of n messages.
func talk(n int) (shown []conversation.Event) {
	for i := range n / 2 {
		shown = append(shown, conversation.TurnStarted{Text: fmt.Sprintf("question %d?", i)},
			conversation.Replied{Text: fmt.Sprintf("Answer %d is **this**:\n\n```python\nprint(%d)\n```", i%25, i%25)}, conversation.TurnEnded{Reason: "done"})
	}
	return shown
}

func TestStreamIsReplacedByTheFinalReply(t *testing.T) {
	a := start(t, 80, 24)
	a.Begin("go")
	a.Show(conversation.Streamed{Text: "half a rep"})
	a.Shows("half a rep", "writing")
	a.Show(conversation.Waiting{For: "the server"})
	a.Lacks("half a rep")
	a.Show(conversation.Streamed{Text: "A Vec<String> <tool"}, conversation.Replied{Text: "A Vec<String> will do", Unfinished: true})
	a.Shows("A Vec<String> will do", "unfinished")
	a.Lacks("<tool")
	equal(t, "copies of the message", strings.Count(a.Screen(), "› go"), 1)
}

func TestTheWelcomeOutlastsANoticeButNotAMessage(t *testing.T) {
	a := start(t, 100, 30)
	a.Show(conversation.Notice{Level: conversation.Info, Text: "A server is ready."})
	a.Shows("A server is ready.", "attach a file")
	a.Begin("go")
	a.Lacks("attach a file")
}

func TestThinkingIsFolded(t *testing.T) {
	a := start(t, 80, 24)
	a.Show(conversation.Streamed{Thinking: "first idea\n\nsec"})
	a.Shows("▸ thinking")
	a.Lacks("first idea")
	a.Press("ctrl+o")
	a.Show(conversation.Streamed{Thinking: "ond idea"})
	a.Shows("first idea", "second idea")
}

func TestAnErrorFromBeforeTheSessionHadStartedStaysInView(t *testing.T) {
	a := start(t, 80, 24)
	a.Show(conversation.Notice{Level: conversation.Error, Text: "no such command"}, conversation.Opened{})
	a.Shows("no such command")
	a.Show(conversation.Opened{})
	a.Lacks("no such command")
}

func TestScrollingUpStaysPutWhileAReplyStreams(t *testing.T) {
	a := start(t, 80, 24)
	a.Show(conversation.Opened{Events: talk(20)})
	text := ""
	stream := func(from, to int) {
		for i := from; i < to; i++ {
			piece := fmt.Sprintf("Paragraph %d.\n\n", i)
			text += piece
			a.Show(conversation.Streamed{Text: piece})
		}
	}
	stream(0, 30)
	a.Shows("Paragraph 29.", "README.md")
	a.Press("pgup")
	before := a.Screen()
	stream(30, 60)
	a.Show(conversation.Replied{Text: text}, conversation.Notice{Text: "the end"})
	equal(t, "the screen", a.Screen(), before)
	a.Shows("↓ more")

	for range 40 {
		a.Mouse(tea.MouseButtonWheelDown, 5, 5)
	}
	a.Show(conversation.Notice{Text: "following again"})
	a.Shows("following again")
}

func TestALongConversationScrollsAndIsSearched(t *testing.T) {
	a := start(t, 160, 45)
	a.Show(conversation.Opened{Events: talk(5000)})
	a.Resize(100, 30)
	a.Shows("question 2499?")
	a.Press("tab", "g")
	a.Shows("question 0?")
	a.Press("/")
	a.Burst("question 1234?")
	a.Shows("▶› question 1234?")
}

func TestSearchWalksThroughMatches(t *testing.T) {
	a := start(t, 80, 24)
	a.Show(conversation.Opened{Events: talk(200)})
	a.Begin("go")
	a.Press("ctrl+r")
	a.Type("QUESTION 1")
	a.Shows("▶› question 19?")
	a.Press("enter", "n")
	a.Shows("▶› question 18?")
	a.Press("N", "/")
	a.Type("absent")
	a.Shows("no match")
	a.Press("esc")
	a.Lacks("no match", "stopping")
}

func TestCopyGivesTheSourceAlone(t *testing.T) {
	a := start(t, 80, 24)
	first, second := "def f():\n\treturn '"+strings.Repeat("long ", 30)+"'", "ls -l"
	text := "Run:\n\n```python\n" + first + "\n```\n\nthen\n\n```sh\n" + second + "\n```"
	a.Show(ran(runTests, conversation.Result{Outcome: conversation.Succeeded, Output: "1%\r100%\n\x1b[201~\x1b[32mok\x1b[0m"})...)
	a.Show(conversation.Replied{Text: text})
	a.Press("tab", "b", "b", "c")
	a.Shows("Copied the message")
	a.Press("tab", "c", "b")
	equal(t, "the copies", strings.Join(a.copied, "|"), strings.Join([]string{first, second, text, "100%\nok", runTests.Source}, "|"))
}

func TestSelectionReachesEveryMessage(t *testing.T) {
	a := start(t, 80, 24)
	a.Show(conversation.TurnStarted{Text: "first"}, conversation.Replied{Text: strings.Repeat("tall\n\n", 30)}, conversation.Notice{Text: "last"})
	a.Press("tab")
	a.Burst(strings.Repeat("k", 30))
	a.Press("c")
	a.Burst(strings.Repeat("j", 30))
	a.Press("c")
	equal(t, "the copies", strings.Join(a.copied, "|"), "first|last")
}

func TestLongWaitShowsItsTimeAndEscWorks(t *testing.T) {
	a := start(t, 160, 45)
	turn := a.Begin("go")
	a.Show(conversation.Waiting{For: "the model"})
	a.Wait(10 * time.Minute)
	a.Shows("waiting for the model · 10 min 00 s")
	a.Press("esc")
	<-turn.ctx.Done()
	a.Hides("stopping")
	a.Lacks("canceled")
}

func TestNoTimerRunsWhenIdleOrWaitingForTheUser(t *testing.T) {
	a := start(t, 80, 24)
	turn := a.Begin("go")
	a.Armed(runTests)
	equal(t, "timers under a card", len(a.timers), 0)
	a.Press("y")
	turn.end <- nil
	a.Shows("enter send")
	a.Type("a draft")
	a.Wait(time.Second)
	equal(t, "timers when idle", len(a.timers), 0)
}

func TestStatusProblemsAndProgress(t *testing.T) {
	a := start(t, 80, 24)
	a.Show(conversation.Measured{Tokens: 2048, Window: 8192, TokensPerSecond: 41.2, FirstTokenMS: 1500}, conversation.Status{Part: conversation.ModePart, Mode: conversation.Mode{Plan: true}})
	a.Shows("plan · qwen3.5:9b · context 25% · 41 tok/s · docker, no network, 512 MB", "first token 1.5 s")
	a.Show(conversation.Status{Part: conversation.ModelPart, Text: "no server", Problem: "No server answers. Start one with `ollama serve`."},
		conversation.Progress{Job: "qwen3:4b", Done: 1 << 30, Total: 4 << 30})
	a.Shows("ollama serve", "✗ no server", "qwen3:4b", "25% of 4 GB")
	a.Show(ready[0], conversation.Progress{Job: "qwen3:4b", Finished: true})
	a.Lacks("ollama serve", "qwen3:4b")
}

func TestWhatLoosensTheSandboxIsNeverCutFromTheBar(t *testing.T) {
	a := start(t, 80, 24)
	a.Show(conversation.Measured{Tokens: 2048, Window: 8192, TokensPerSecond: 41.2}, conversation.Status{Part: conversation.ModePart, Mode: conversation.Mode{Approve: "all"}},
		conversation.Status{Part: conversation.ModelPart, Text: "hf.co/someone/A-Very-Long-Name-30B-Instruct-GGUF:Q4_K_M", Ready: true},
		conversation.Status{Part: conversation.SandboxPart, Ready: true, Sandbox: conversation.SandboxFacts{Engine: "docker", Network: true, MemoryBytes: 512 << 20, Root: true, KeepsState: true}})
	a.Shows("approve all · hf.co/someone/A… · context 25% · NETWORK ON, uid 0, keeps state")
	for width := minWidth; width <= 170; width++ {
		for _, height := range []int{12, 24} {
			a.Resize(width, height)
			if !strings.Contains(a.Screen(), "NETWORK ON") || !strings.Contains(a.Screen(), "uid 0") {
				t.Fatalf("at %d×%d:\n%s", width, height, a.Screen())
			}
		}
	}
}

func TestLongTextsScrollAndAreSearchedAcrossTheirParts(t *testing.T) {
	var lines []string
	for i := range 1500 {
		lines = append(lines, fmt.Sprintf("item %d.", i))
	}
	text := strings.Join(lines, "\n")
	for name, event := range map[string]conversation.Event{
		"reply": conversation.Streamed{Text: "- " + strings.ReplaceAll(text, "\n", "\n- ")}, "thinking": conversation.Streamed{Thinking: text}, "message": conversation.TurnStarted{Text: text},
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t, 80, 60)
			a.Press("ctrl+o")
			a.Show(event)
			a.Shows("item 1499.")
			a.Press("tab", "g")
			for _, line := range lines {
				if !strings.Contains(a.Screen(), line) {
					a.Press("pgdown")
					if !strings.Contains(a.Screen(), line) {
						t.Fatalf("paging skipped %q:\n%s", line, a.Screen())
					}
				}
			}
			a.Press("/")
			a.Burst("item 700.")
			a.Shows("item 699.", "item 701.")
			a.Press("enter")
			a.Resize(120, 60)
			a.Shows("item 700.")
		})
	}
}

func TestCopyTakesTheFenceThatIsShownInAListItem(t *testing.T) {
	a := start(t, 80, 24)
	a.Show(conversation.Replied{Text: "1. Build:\n   ```sh\nmake all\n   ```\n2. Test:\n   ```sh\n   make test\n   ```"})
	a.Press("tab", "b", "b")
	equal(t, "the copies", strings.Join(a.copied, "|"), "make all|make test")
}
