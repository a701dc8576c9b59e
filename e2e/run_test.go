package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func TestGreetingIsOneSmallRequest(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
		u := newUserOn(t, protocol, llmtest.Says("Hello."))
		for i := range 100 {
			u.write(fmt.Sprintf("a-file-with-a-long-name-%d", i), "")
		}
		if out := u.run("run", "hi").gives(0).stdout; out != "Hello.\n" {
			t.Errorf("%q", out)
		}
		requests := u.server.Requests()
		t.Logf("%d bytes", len(requests[0].Body))
		if len(requests) != 1 || len(u.server.Preloads()) != 0 || len(requests[0].Body) > 5000 || len(requests[0].Tools) != 10 {
			t.Errorf("%d requests, the first of %d bytes with %d tools", len(requests), len(requests[0].Body), len(requests[0].Tools))
		}
		contains(t, u.heard(), "summarize-csv", "conventions", "It has no network", ".git is read-only", "/install NAME")
	})
}

func TestWithNoScreenAskingMeansDenying(t *testing.T) {
	u := newUser(t, python("open('a', 'w')"), llmtest.Says("Then not."))
	u.run("run", "write").gives(0, "denied", "--approve")
	u.holds("a", missing)
	u.run("history", "show").gives(0, "deny, by --approve ask")
}

func TestRunPrintsOneEventALine(t *testing.T) {
	u := newUser(t, python("print(open('/skills/summarize-csv/SKILL.md').read(3)); import absent_module"), llmtest.Says("Done."))
	out := u.run("run", "--json", "--approve", "all", "go").gives(0, "/install absent").stdout
	var types []string
	for line := range strings.Lines(out) {
		var event struct{ Type string }
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatal(err, line)
		}
		if strings.HasPrefix(event.Type, "call_") && event.Type != "call_output" || strings.HasPrefix(event.Type, "turn_") {
			types = append(types, event.Type)
		}
	}
	if got := strings.Join(types, " "); got != "turn_started call_proposed call_decided call_started call_finished turn_ended" {
		t.Error(got)
	}
	contains(t, out, `"output":"---\n`, `"exit_code":1`)
}

func TestRunFailsClearly(t *testing.T) {
	u := newUser(t, llmtest.Fails(500, "the GPU melted"))
	u.run("run", "hi").gives(1, "the GPU melted")
	u.run("run", "--model", "absent", "hi").gives(1, "absent", llmtest.Model)
	u.run("run", "--approve", "al", "hi").gives(1, "--approve", `"all"`)
	u.run("run", "--resume", "nope", "hi").gives(1, "no conversation")
	u.run("run", "--mount", "nonsense", "hi").gives(1, "HOST:INSIDE")
	u.run("run", "--colour", "hi").gives(2, "unknown flag")
	u.run("docter").gives(1, "sandpiper doctor")
	u.run().gives(1, "needs a terminal")
	u.run("run", "--workdir", "/", "hi").gives(1)
	u.run("run", "--workdir", u.home, "hi").gives(1, "home")
	u.configure("\nmax_stepz = 3\n")
	u.run("run", "hi").gives(1, "config.toml:2", "max_stepz", "max_steps")
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	u := newUser(t, llmtest.Says("environment"))
	file, flag := llmtest.Start(t, llmtest.Ollama, llmtest.Says("file")), llmtest.Start(t, llmtest.OpenAI, llmtest.Says("flag"))
	flag.Configure(func(o *llmtest.Options) { o.Key = "sesame" })
	u.configure(fmt.Sprintf("server = %q\ncontext = 5000\n", file.URL))
	u.env = append(u.env, "SANDPIPER_API_KEY=sesame", "SANDBOX_WORKDIR="+filepath.Join(u.dir, "new", "folder"))
	u.run("run", "--server", flag.URL, "hi").gives(0, "flag")
	u.run("run", "--context", "6000", "hi").gives(0, "environment")
	u.env = append(u.env, "OLLAMA_HOST=")
	u.run("run", "hi").gives(0, "file")
	if a, b := u.server.Requests()[0].Window, file.Requests()[0].Window; a != 6000 || b != 5000 {
		t.Error(a, b)
	}
	if _, err := os.Stat(filepath.Join(u.dir, "new", "folder")); err != nil {
		t.Error(err)
	}
}

func TestConversationKeepsItsWindowAndCanBeExportedAndRemoved(t *testing.T) {
	u := newUser(t, llmtest.Says("First answer."), llmtest.Says("Second answer."))
	u.run("run", "--continue", "hi").gives(1, "no conversation")
	u.run("run", "--context", "7000", "first question").gives(0)
	id := strings.Fields(u.run("history").gives(0, "first question").stdout)[0]
	u.run("run", "--resume", id[:5], "second question").gives(0)
	contains(t, u.heard(), "First answer.")
	if u.server.Requests()[1].Window != 7000 {
		t.Error("the window changed")
	}
	u.run("history", "export", id).gives(0, "# first question", "## Assistant\n\nSecond answer.")
	u.run("history", "rm", id).gives(0)
	u.run("history", "--json").gives(0, "[]")
}

func TestUndoCommandNeverOverwritesTheUsersChange(t *testing.T) {
	u := newUser(t, python("import os\nfor n in 'tracked', 'untracked', '.env': os.remove(n)\nopen('notes', 'w').write('model')"), llmtest.Says("Done."))
	names := []string{"tracked", "untracked", ".env", "notes"}
	for _, name := range names {
		u.write(name, "old "+name)
	}
	u.write(".gitignore", ".env\n")
	u.run("undo").gives(1, "nothing to undo")
	u.run("run", "--approve", "all", "go").gives(0, "deleted tracked", "deleted untracked", "deleted .env")
	u.write("notes", "mine")
	u.run("undo").gives(1, ".env", "nothing was undone")
	u.holds(".env", missing)
	u.run("undo", "--yes").gives(1, "Skipped notes", "partly undone")
	for _, name := range names[:3] {
		u.holds(name, "old "+name)
	}
	u.holds("notes", "mine")
}

func TestTwoInstancesInOneWorkspace(t *testing.T) {
	u := newUser(t, llmtest.Always(llmtest.Func(func(r llmtest.Request) llmtest.Step {
		if step := len(r.Messages) / 2; step <= 5 {
			words := strings.Fields(r.Messages[1].Content)
			return writes(fmt.Sprint(words[len(words)-1], step), "text")
		}
		return llmtest.Says("Done.")
	})))
	var both sync.WaitGroup
	for _, name := range []string{"left", "right"} {
		both.Go(func() {
			if out, err := u.command("run", "--approve", "all", name).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	both.Wait()
	for left := 10; left > 0; left-- {
		if files, _ := os.ReadDir(u.dir); len(files) != left {
			t.Fatalf("%d files, want %d", len(files), left)
		}
		u.run("undo", "--yes").gives(0)
	}
}

func TestKeptStateIsOnTheCardAndItsLossIsTold(t *testing.T) {
	u := newUser(t, python("x = 21"), python("x * 2"), python("import os; os._exit(1)"), python("'x' in dir()"), llmtest.Says("Done."), llmtest.Says("Again."))
	u.run("run", "--json", "--approve", "all", "--keep-state", "go").gives(0, "variables are kept", `"output":"42\n"`, `"output":"False\n"`)
	contains(t, u.heard(), "lost")
	u.run("run", "--continue", "--keep-state", "more").gives(0)
	contains(t, u.heard(), "variables from earlier calls are gone")
}

func TestMCPToolsWaitOnTheCardAndADeadServerBlocksNothing(t *testing.T) {
	u := newUser(t, llmtest.Calls(llmtest.Call("demo_echo", map[string]any{"message": "ahoy"})), llmtest.Says("Echoed."))
	u.configure(`
[mcp.demo]
command = "mcp-server-everything"
tools = ["echo"]
[mcp.dead]
command = "false"
[mcp.slow]
command = "sleep"
args = ["600"]
`)
	s := u.open("--approve", "reads")
	s.Shows("dead", "MCP server demo is ready")
	s.say("echo")
	s.Shows("outside the sandbox", "not undoable")
	s.answer("y run", "y")
	s.Shows("Echo: ahoy", "Echoed.")
	if tools := u.server.Requests()[0].Tools; len(tools) != 11 {
		t.Errorf("%d tools", len(tools))
	}
	s.quit(t)
}

func TestProgramsInTheWorkspaceAreNeverStartedByName(t *testing.T) {
	u := newUser(t, llmtest.Says("Hello."))
	marker := filepath.Join(u.home, "ran")
	u.write(".venv/bin/planted-server", "#!/bin/sh\ntouch "+marker+"\n")
	if err := os.Chmod(filepath.Join(u.dir, ".venv/bin/planted-server"), 0o755); err != nil {
		t.Fatal(err)
	}
	u.configure("[mcp.demo]\ncommand = 'planted-server'\n")
	u.env = append(u.env, "PATH="+filepath.Join(u.dir, ".venv/bin")+":"+os.Getenv("PATH"))
	u.run("run", "hi").gives(0, "was not found")
	if read(marker) != missing {
		t.Error("it ran")
	}
}
