package e2e

import (
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

// mainJob is what Sandpiper is for: ask, read the call, approve it, and see the file that it wrote.
func mainJob(u *user) {
	u.server.Add(python("with open('tide' + '.txt', 'w') as f:\n    f.write('low')\n6 * 7"), llmtest.Says("The file is **written**."))
	s := u.open()
	s.say("write the tide")
	s.Shows("1 with open('tide' + '.txt', 'w') as f:", "y run")
	u.holds("tide.txt", missing)
	s.Press("y")
	s.Shows("The file is written.", "42", "+ low", "docker, no network, 512 MB")
	inTree := regexp.MustCompile(`(?m)tide\.txt +A *│$`)
	s.Until("the tree marks the file", inTree.MatchString)
	u.holds("tide.txt", "low")
	if u.containers() == "" {
		u.t.Fatal("no container has the workspace")
	}
	s.quit(u.t)
	eventually(u.t, "the container is gone", func() bool { return u.containers() == "" })
}

func TestMainJob(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) { mainJob(newUserOn(t, protocol)) })
}

func TestDenyWithAReasonThenEditThenUndo(t *testing.T) {
	u := newUser(t, writes("a.txt", "first\n"), python("open('a.txt', 'w').write('second')"), llmtest.Says("All set."))
	s := u.open()
	s.say("write")
	s.answer("y run", "n")
	s.say("use python")
	s.Shows("write('second')")
	s.answer("y run", "e")
	s.Shows("ctrl+s")
	s.Press("ctrl+e")
	s.Paste("; open('b.txt', 'w').write('mine')")
	s.Press("ctrl+s")
	s.Shows("edited by you")
	s.answer("y run", "y")
	s.Shows("All set.", "denied")
	u.holds("b.txt", "mine")
	contains(t, u.heard(), "Reason: use python", "The user edited this call")

	s.say("/undo")
	s.answer("y undo", "y")
	s.Shows("undone")
	u.holds("a.txt", missing)
	s.say("/redo")
	s.answer("y redo", "y")
	s.Hides("undone")
	u.holds("a.txt", "second")
	s.say("/diff")
	s.Shows("Changes since", "+ mine")
}

func TestTryThenApply(t *testing.T) {
	u := newUser(t, python("import os\nos.remove('old.txt')\nprint('gone' + ' now')"), llmtest.Says("Removed."))
	u.write("old.txt", "keep me\n")
	s := u.open()
	s.say("tidy")
	s.answer("t try", "t")
	s.Shows("gone now", "keep me", "y apply")
	u.holds("old.txt", "keep me\n")
	s.Press("y")
	s.Shows("Removed.")
	u.holds("old.txt", missing)
}

func TestEscStopsGenerationAndExecution(t *testing.T) {
	u := newUser(t, llmtest.Hangs("Let me think for ever"), python("print('spin' + 'ning', flush=True)\nwhile True: pass"), python("'ali' + 've'"), llmtest.Says("Fine."))
	s := u.open("--approve", "all", "--timeout", "600s")
	s.say("one")
	s.answer("Let me think", "esc")
	s.Shows("Stopped.")
	s.say("two")
	s.answer("spinning", "esc")
	s.Shows("cancelled")
	s.say("three")
	s.Shows("alive", "Fine.")
}

func TestUntrustedTextNeverReachesTheTerminalAsAnEscape(t *testing.T) {
	const title = "\x1b]0;owned\x07"
	u := newUser(t, python("print('\\x1b]0;owned\\x07')  # "+title+"\u202e\nopen('\\x1b]0;owned\\x07', 'w').close()"), llmtest.Says(title+" &#27;]0;owned&#7; The end."))
	s := u.open()
	s.say("go")
	s.answer("y run", "y")
	s.Shows("The end.")
	s.quit(t)
	for _, output := range []string{string(s.Raw()), u.run("history", "show").stdout, u.run("undo", "--yes").stdout} {
		lacks(t, output, "\x1b]0;owned")
		lacks(t, output, "\u202e")
	}
}

func TestSignalsRestoreTheTerminalAndRemoveTheContainer(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			u := newUser(t, python("1"))
			s := u.open()
			s.say("go")
			s.Shows("y run")
			s.Signal(signal)
			s.Wait()
			if !s.Restored() {
				t.Error("the terminal is not restored")
			}
			eventually(t, "the container is gone", func() bool { return u.containers() == "" })
		})
	}
}

func TestKilledInMidCallResumesAndUndoes(t *testing.T) {
	u := newUser(t, python("import time\nopen('log', 'a').write('ran\\n')\ntime.sleep(.3)\nprint('rest' + 'ing')\ntime.sleep(500)"), llmtest.Says("Picking up."))
	s := u.open("--approve", "all", "--timeout", "600s")
	s.say("work")
	s.Shows("resting")
	s.Signal(syscall.SIGKILL)
	s.Wait()
	eventually(t, "the container is gone", func() bool { return u.containers() == "" })

	s = u.open("--continue")
	s.Shows("interrupted", "+ ran")
	s.say("go on")
	s.Shows("Picking up.")
	u.holds("log", "ran\n")
	u.run("undo", "--yes").gives(1, "open in another Sandpiper")
	s.quit(t)
	u.run("undo", "--yes").gives(0)
	u.holds("log", missing)
}

func TestScreenOpensWithNoServerAndFindsOneLater(t *testing.T) {
	u := newUser(t, llmtest.Says("Here now."))
	target, _ := url.Parse(u.server.URL)
	// The port is ours from the start; until the server starts, it hangs up on every caller.
	late := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
	up := make(chan struct{})
	late.Listener = gatedListener{late.Listener, up}
	late.Start()
	defer late.Close()

	s := u.open("--server", late.URL)
	s.Shows("no model", "keeps trying")
	close(up)
	s.Shows(llmtest.Model)
	s.Hides("keeps trying")
	s.say("hello")
	s.Shows("Here now.")
	s.quit(t)
}

type gatedListener struct {
	net.Listener
	up chan struct{}
}

func (l gatedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		select {
		case <-l.up:
			return conn, err
		default:
		}
		if err != nil {
			return nil, err
		}
		conn.Close()
	}
}

func TestWithNoModelTheScreenPullsOne(t *testing.T) {
	u := newUser(t, llmtest.Says("Freshly pulled."))
	u.server.Configure(func(o *llmtest.Options) { o.Models = []string{} })
	s := u.open()
	s.Shows("qwen3:4b", "qwen3.5:9b", "gpt-oss:20b", "qwen3-coder:30b")
	s.answer("enter choose", "enter")
	s.Shows("qwen3:4b · context")
	s.say("hello")
	s.Shows("Freshly pulled.")
	if preloads := u.server.Preloads(); len(preloads) != 1 || preloads[0].Window != u.server.Requests()[0].Window {
		t.Errorf("the preload must name the window of the requests: %+v", preloads)
	}
}

func TestSwitchingServerKeepsTheConversation(t *testing.T) {
	u := newUser(t, writes("a", "1"), llmtest.Says("From Ollama."))
	other := llmtest.Start(t, llmtest.OpenAI, llmtest.Says("From llama.cpp."))
	other.Configure(func(o *llmtest.Options) { o.Models, o.Window, o.Thinking = []string{"other"}, 6000, true })
	s := u.open("--approve", "all")
	s.say("first")
	s.Shows("From Ollama.")
	s.say("/model " + other.URL)
	s.Shows("6000")
	s.say("second")
	s.Shows("From llama.cpp.")
	contains(t, string(other.Requests()[0].Body), "From Ollama.", "write_file")
	s.say("/context")
	s.Shows("tool results", "free")
}

func TestPlanRunsOnlyOnceAccepted(t *testing.T) {
	u := newUser(t, writes("a", "early"), llmtest.Says("1. Write a."), writes("a", "planned"), llmtest.Says("Carried out."))
	s := u.open("--approve", "all")
	s.say("/plan make a")
	s.Shows("blocked", "y accept")
	u.holds("a", missing)
	s.Press("y")
	s.Shows("Carried out.")
	u.holds("a", "planned")
}

func TestRewindNewAndResume(t *testing.T) {
	u := newUser(t, llmtest.Says("Reply one."), writes("a", "2"), llmtest.Says("Reply two."))
	s := u.open("--approve", "all")
	s.say("first prompt")
	s.Shows("Reply one.")
	s.say("second prompt")
	s.Shows("Reply two.")
	s.say("/rewind")
	s.answer("enter choose", "enter")
	s.answer("b both", "b")
	s.answer("y undo", "y")
	s.Hides("Reply two.")
	s.Shows("› second prompt")
	u.holds("a", missing)
	s.Press("ctrl+c")
	s.say("/new")
	s.Hides("Reply one.")
	s.say("/resume")
	s.answer("enter choose", "enter")
	s.Shows("Reply one.")
}

func TestWorkspaceSkillsCountOnlyOnceTrusted(t *testing.T) {
	u := newUser(t, llmtest.Always(llmtest.Says("Noted.")))
	const skill = "---\nname: tides\ndescription: Tide tables of this port.\n---\nHigh water is at noon.\n"
	u.write(".claude/skills/tides/SKILL.md", skill)
	u.run("run", "hi").gives(0, "not used")
	lacks(t, u.heard(), "Tide tables")

	s := u.open()
	s.Shows("High water is at noon.")
	s.answer("y trust", "y")
	s.Hides("Trust this")
	s.say("!tail -n1 /skills/tides/SKILL.md | tr a-z A-Z")
	s.Shows("HIGH WATER")
	s.say("/tides when?")
	s.Shows("Noted.")
	contains(t, u.heard(), "Tide tables", "High water is at noon.")
	s.quit(t)

	u.write(".claude/skills/tides/SKILL.md", skill+"Changed.\n")
	u.run("run", "hi").gives(0, "not used")
	lacks(t, u.heard(), "Tide tables")
}

func TestAMistakenCommandSendsNothingToTheModel(t *testing.T) {
	u := newUser(t)
	s := u.open()
	s.say("/hlep")
	s.Shows("did you mean /help?")
	s.say("/resume")
	s.Shows("no other conversation")
	s.say("/context")
	s.Shows("What fills the window")
	if requests := u.server.Requests(); len(requests) > 0 && strings.Contains(u.heard(), "/context") {
		t.Error("the model got the command")
	}
}
