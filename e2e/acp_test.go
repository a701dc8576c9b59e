package e2e

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sandpiper/internal/testkit/llmtest"
	"sandpiper/llm"
)

// editor has one session open.
type editor struct {
	*peer
	session string
}

func (u *user) editor(servers []object, args ...string) editor {
	return u.editorNamed("test", servers, args...)
}

func (u *user) editorNamed(name string, servers []object, args ...string) editor {
	e := editor{peer: u.speak(append([]string{"acp"}, args...)...)}
	e.call("initialize", object{"protocolVersion": 1, "clientInfo": object{"name": name, "version": "1"}})
	var opened struct{ SessionID string }
	_ = json.Unmarshal([]byte(e.call("session/new", object{"cwd": u.dir, "mcpServers": append([]object{}, servers...)})), &opened)
	e.session = opened.SessionID
	return e
}

func (e editor) params(text string, more ...object) object {
	return object{"sessionId": e.session, "prompt": append([]object{{"type": "text", "text": text}}, more...)}
}

// pick answers a request for permission with the option whose name starts so.
// It also holds every request to what editors need, which answer by an option's kind or id and not by its name.
func (e editor) pick(request message, name string) {
	e.t.Helper()
	var params struct {
		Options []struct{ OptionID, Name, Kind string }
	}
	_ = json.Unmarshal(request.Params, &params)
	unused := map[string]string{"allow_once": "allow", "allow_always": "allow_always", "reject_once": "deny"}
	var picked string
	for _, option := range params.Options {
		if unused[option.Kind] != option.OptionID {
			e.t.Fatalf("want one option of each kind, with its usual id: %s", request.line)
		}
		delete(unused, option.Kind)
		if picked == "" && strings.HasPrefix(option.Name, name) {
			picked = option.OptionID
		}
	}
	if picked == "" {
		e.t.Fatalf("no option %q in %s", name, request.line)
	}
	e.send(object{"id": request.ID, "result": object{"outcome": object{"outcome": "selected", "optionId": picked}}})
}

// say sends a prompt, gives these answers in turn, and returns all that came: the lines, and then the streamed text.
func (e editor) say(text string, answers ...string) string {
	e.t.Helper()
	start := len(e.heard)
	e.answer = func(request message) {
		if len(answers) == 0 {
			e.t.Fatalf("an unexpected question after:\n%s", e.since(start))
		}
		e.pick(request, answers[0])
		answers = answers[1:]
	}
	e.call("session/prompt", e.params(text))
	if len(answers) > 0 {
		e.t.Fatalf("%q were not asked for in:\n%s", answers, e.since(start))
	}
	all := e.since(start)
	for _, m := range e.heard[start:] {
		var params struct {
			Update struct{ Content struct{ Text string } }
		}
		_ = json.Unmarshal(m.Params, &params) // only a message has such content
		all += params.Update.Content.Text
	}
	return all
}

func (e editor) asked() message {
	e.t.Helper()
	return e.until(func(m message) bool { return m.Method == "session/request_permission" })
}

func (e editor) cancel(id int) {
	e.t.Helper()
	e.notify("session/cancel", object{"sessionId": e.session})
	e.answer = func(message) {}
	contains(e.t, e.await(id).line, `"stopReason":"cancelled"`)
}

func TestEditorSeesCardsDiffsAndTheVerdict(t *testing.T) {
	u := newUser(t, llmtest.Thinks("Let me see.", "Ready."), python("import os\nos.remove('old')\nopen('a', 'a').write('ten\\n')"), llmtest.Says("Done."))
	const lines = `1\n2\n3\n4\n5\n6\n`
	u.write("a", strings.ReplaceAll(lines, `\n`, "\n"))
	u.write("old", "gone\n")
	e := u.editor(nil)
	contains(t, e.say("hello"), "available_commands_update", `"name":"undo"`, "agent_thought_chunk", "Let me see.Ready.", "usage_update")
	lacks(t, e.since(0), `"name":"new"`)
	e.say("/check grep -q ten a")
	contains(t, e.say("add ten", "Allow", "Allow"), "▲ line 2", "```python", "deleted old",
		`"newText":"`+lines+`ten\n","oldText":"`+lines+`","path":"`+filepath.Join(u.dir, "a"), `"title":"Check passed: grep -q ten a`, `"check":"passed"`)

	u.write("old", "mine\n")
	contains(t, e.say("/undo", "undo", "keep"), "old has changed", "(partly undone)")
	u.holds("old", "mine\n")
	lacks(t, u.read("a"), "ten")
	e.leaves(u)

	again := editor{u.speak("acp"), e.session}
	contains(t, again.call("session/list", object{"cwd": u.dir}), e.session, `"title":"hello"`)
	again.call("session/load", object{"sessionId": e.session, "cwd": u.dir, "mcpServers": []object{}})
	contains(t, again.since(0), "user_message_chunk", "add ten", "Let me see.", "os.remove", `"type":"diff"`, "Check passed", "partly undone")
	again.call("session/close", object{"sessionId": e.session})
	u.server.Add(llmtest.Says("Still here."))
	u.run("run", "--resume", e.session, "and now?").gives(0, "Still here.")
	again.leaves(u)
}

func TestEditorModesAndRules(t *testing.T) {
	file := func(path string) object { return object{"path": path, "content": "x\u202e\n"} }
	two := llmtest.Calls(llmtest.Call("write_file", file("a")), llmtest.Call("write_file", file("b")))
	done := llmtest.Says("Done.")
	u := newUser(t, writes("never", "x"), llmtest.Says("1. Write them."), two, done,
		runsCommand("echo one"), runsCommand("echo two"), runsCommand("touch denied"), llmtest.Calls(llmtest.Call("read_file", object{"path": "a"})), done)
	e := u.editor(nil)
	mode := func(id string) object { return object{"sessionId": e.session, "modeId": id} }
	e.refuses(e.begin("session/set_mode", mode("all")), -32602, "--approve all")
	e.call("session/set_mode", mode("plan"))
	contains(t, e.say("write a and b", "accept", "Allow", "Allow"), "write never (blocked)", `"currentModeId":"ask"`, "write b (2 of 2)", "characters that an editor may not show")
	u.holds("never", missing)
	u.holds("b", "x\u202e\n")

	id := e.begin("session/prompt", e.params("go on"))
	card := e.asked()
	e.refuses(e.begin("session/prompt", e.params("and this")), -32600, "still running")
	e.refuses(e.begin("session/set_mode", mode("plan")), -32600, "still running")
	e.call("session/set_mode", mode("reads"))
	e.pick(card, "Allow in this thread")
	card = e.asked()
	contains(t, card.line, "touch denied")
	e.send(object{"id": card.ID, "result": object{"outcome": object{"outcome": "selected", "optionId": "allow_everything"}}})
	e.answer = func(m message) { t.Fatalf("asked again: %s", m.line) }
	e.await(id)
	contains(t, e.since(0), "run touch denied (denied)", "none of the options", "decided by rule", "decided by --approve reads")
	u.holds("denied", missing)
	contains(t, e.say("/rules", "revoke"), "Revoked")
	e.leaves(u)
}

func TestEditorSetsTheModeAsAConfigOption(t *testing.T) {
	u := newUser(t, writes("never", "x"), llmtest.Says("1. Write it."), llmtest.Says("Done."))
	e := u.editor(nil)
	contains(t, e.since(0), `"category":"mode"`, `"currentValue":"ask"`)
	set := func(id string, value any) object {
		return object{"sessionId": e.session, "configId": id, "value": value}
	}
	const method = "session/set_config_option"
	e.refuses(e.begin(method, set("mode", "all")), -32602, "--approve all")
	e.refuses(e.begin(method, set("colour", "red")), -32602, "config options are")
	e.refuses(e.begin(method, set("mode", 7)), -32602, "")
	contains(t, e.call(method, set("mode", "reads")), `"currentValue":"reads"`)
	contains(t, e.call(method, set("mode", "plan")), `"currentValue":"plan"`)
	contains(t, e.say("write it", "accept"), "write never (blocked)", "config_option_update", `"currentValue":"reads"`)
	e.leaves(u)
}

func TestEditorTriesOnACopyAndAllowsBatches(t *testing.T) {
	file := func(path string) llm.Call {
		return llmtest.Call("write_file", object{"path": path, "content": path + "\n"})
	}
	done := llmtest.Says("Done.")
	u := newUser(t, runsCommand("echo no >no"), runsCommand("echo yes >yes"), done,
		llmtest.Calls(file("a"), file("b"), file("c")), done)
	e := u.editor(nil)
	set := func(value string) object {
		return object{"sessionId": e.session, "configId": "approval", "value": value}
	}
	const method = "session/set_config_option"
	e.refuses(e.begin(method, set("some")), -32602, "each, batch or copy")
	contains(t, e.call(method, set("copy")), `"currentValue":"copy"`)
	contains(t, e.say("go", "Try on a copy", "Discard", "Try on a copy", "Apply"),
		"(yes: try it on a copy)", "On a copy of the workspace", "added no")
	u.holds("no", missing)
	u.holds("yes", "yes\n")
	contains(t, e.since(0), `"status":"completed","title":"run echo yes \u003eyes"`)

	e.call(method, set("batch"))
	id := e.begin("session/prompt", e.params("write three"))
	first := e.asked()
	contains(t, first.line, "write a (1 of 3) and 2 more calls", `"newText":"a\n"`, `"newText":"b\n"`, `"newText":"c\n"`)
	e.pick(first, "Deny")
	e.pick(e.asked(), "Allow all 2")
	e.answer = func(m message) { t.Fatalf("asked again: %s", m.line) }
	e.await(id)
	u.holds("a", missing)
	u.holds("c", "c\n")
	e.leaves(u)
}

func TestEditorListsATasksCallsUnderIt(t *testing.T) {
	read := func(path string) llmtest.Step { return llmtest.Calls(llmtest.Call("read_file", object{"path": path})) }
	ask := llmtest.Calls(llmtest.Call("task", object{"prompt": "Where is the rate?"}))
	u := newUser(t, ask, read("private.txt"), read("tax.txt"), llmtest.Says("In tax.txt."), llmtest.Says("Found."),
		ask, llmtest.Hangs("Half"))
	u.write("tax.txt", "rate 19\n")
	e := u.editor(nil)
	contains(t, e.say("find it", "Allow", "Deny", "Allow"), "↳ read private.txt (denied)",
		`"status":"completed","title":"↳ read tax.txt"`, `"status":"completed","title":"task Where is the rate?"`,
		`text\nIn tax.txt.`, `"stopReason":"end_turn"`)
	contains(t, u.heard(), "In tax.txt.")
	lacks(t, u.heard(), "rate 19")
	for _, m := range e.heard {
		if strings.Contains(m.line, "agent_message_chunk") {
			lacks(t, m.line, "tax.txt") // the helper does not speak to the user
		}
	}

	id := e.begin("session/prompt", e.params("again"))
	e.pick(e.asked(), "Allow")
	eventually(t, "the helper is asked", func() bool { return len(u.server.Requests()) == 7 })
	e.cancel(id)
	contains(t, e.since(0), "task Where is the rate? (cancelled)")
	e.leaves(u)
}

func TestAnEditorThatShowsOnlyTitlesStillShowsWhatWillRun(t *testing.T) {
	u := newUser(t, python("import os\nprint(1)\nos.remove('a')"), writes(".envrc", "echo hi\n"),
		llmtest.Calls(llmtest.Call("edit_file", object{"path": "a", "old": "one", "new": "two"})), llmtest.Says("Done."))
	u.write("a", "one\n")
	e := u.editorNamed("CodeCompanion.nvim", nil)
	id := e.begin("session/prompt", e.params("go"))
	for _, shown := range [][]string{{"print(1)\nos.remove('a')", "▲ line 3"}, {"▲ run by the shell", "+echo hi"}} {
		request := e.asked()
		var params struct{ ToolCall struct{ Title string } }
		_ = json.Unmarshal(request.Params, &params)
		contains(t, params.ToolCall.Title, shown...)
		e.pick(request, "Deny")
	}
	request := e.asked()
	contains(t, request.line, `"newText":"two\n"`, `"locations":[{"path":"`+filepath.Join(u.dir, "a"))
	e.pick(request, "Deny")
	e.await(id)
	e.leaves(u)
}

func TestEditorHearsThatAReplyRanOutOfTokens(t *testing.T) {
	cut := llmtest.RunsOut("It begins")
	u := newUser(t, cut, cut, cut, llmtest.Says("Whole."), cut, llmtest.Fails(400, "out of sorts"))
	e := u.editor(nil)
	contains(t, e.say("hello"), `"stopReason":"max_tokens"`, "hit the token limit twice")
	contains(t, e.say("again"), `"stopReason":"end_turn"`)
	e.refuses(e.begin("session/prompt", e.params("once more")), -32603, "out of sorts")
	e.leaves(u)
}

func TestEditorCancelsAtEveryStage(t *testing.T) {
	u := newUser(t, llmtest.Hangs("Half"), runsCommand("touch never"), runsCommand("echo begun; touch ran; sleep 600"), runsCommand("touch last; sleep 600"))
	u.write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies up.\n---\nTidy.\n")
	e := u.editor(nil, "--timeout", "10m")
	e.cancel(e.begin("session/prompt", e.params("at once")))
	id := e.begin("session/prompt", e.params("during a question"))
	e.asked()
	e.cancel(id)
	contains(t, e.say("/skills", "trust"), "Trust this workspace's skills?", "Tidy.", `"name":"tidy"`)

	id = e.begin("session/prompt", e.params("during a reply"))
	e.until(func(m message) bool { return strings.Contains(m.line, "agent_message_chunk") })
	e.cancel(id)

	id = e.begin("session/prompt", e.params("during a card"))
	e.send(object{"id": e.asked().ID, "result": object{"outcome": object{"outcome": "cancelled"}}})
	contains(t, e.await(id).line, "cancelled")
	u.holds("never", missing)

	id = e.begin("session/prompt", e.params("during a call"))
	e.pick(e.asked(), "Allow")
	e.until(func(m message) bool { return strings.Contains(m.line, `text\nbegun\n`) })
	eventually(t, "the call has written", func() bool { return u.read("ran") != missing })
	e.cancel(id)
	contains(t, e.since(0), "sleep 600 (cancelled)", "added ran")

	e.begin("session/prompt", e.params("as the editor quits"))
	e.pick(e.asked(), "Allow")
	eventually(t, "the call runs", func() bool { return u.read("last") != missing })
	e.leaves(u)
	u.run("undo", "--yes").gives(0)
	u.holds("last", missing)
}

func TestEditorsBadInputIsNamed(t *testing.T) {
	u := newUser(t, llmtest.Fails(400, "out of sorts"), llmtest.BreaksOff("Half"), llmtest.Says("Whole."))
	u.write("my notes.txt", "saved words\n")
	write(t, filepath.Join(u.home, "private"), "private words\n")
	e := u.editor(nil)
	e.sendsBadLines()
	none := []object{}
	for _, bad := range []struct {
		method string
		params any
		code   int
		cause  string
	}{
		{"session/new", nil, -32602, "cwd"},
		{"session/new", object{"cwd": 7, "mcpServers": none}, -32602, "cwd"},
		{"session/new", object{"cwd": "src", "mcpServers": none}, -32602, "absolute"},
		{"session/new", object{"cwd": filepath.Join(u.dir, "typo"), "mcpServers": none}, -32602, "exists"},
		{"session/new", object{"cwd": u.home, "mcpServers": none}, -32603, "home"},
		{"session/load", object{"sessionId": "../x", "cwd": u.dir, "mcpServers": none}, -32002, "../x"},
		{"session/load", object{"sessionId": e.session, "cwd": t.TempDir(), "mcpServers": none}, -32602, "belongs to"},
		{"session/prompt", object{"sessionId": "nobody", "prompt": none}, -32002, "nobody"},
		{"session/prompt", object{"sessionId": e.session, "prompt": "words"}, -32602, "prompt"},
		{"session/prompt", e.params("see", object{"type": "text", "text": 5}), -32602, "params.prompt"},
		{"session/prompt", e.params(" "), -32602, "empty"},
		{"session/prompt", e.params("see", object{"type": "audio", "data": "", "mimeType": "audio/wav"}), -32602, "takes text"},
		{"session/prompt", e.params("/udno"), -32603, "did you mean /undo"},
		{"session/prompt", e.params("/new"), -32602, "thread"},
		{"session/prompt", e.params("hello"), -32603, "out of sorts"},
	} {
		e.refuses(e.begin(bad.method, bad.params), bad.code, bad.cause)
	}
	e.notify("session/cancel", 7)
	e.notify("session/prompt", e.params("nobody awaits this"))
	link := func(path string) object { return object{"type": "resource_link", "name": "a", "uri": "file://" + path} }
	e.call("session/prompt", e.params("compare", link(u.dir+"/my%20notes.txt"), link(u.home+"/private"),
		object{"type": "resource", "resource": object{"uri": "file://" + u.dir + "/b.py", "text": "unsaved words"}}))
	contains(t, u.heard(), "saved words", "b.py, as the editor has it", "unsaved words")
	lacks(t, u.heard(), "private words")
	contains(t, e.since(0), "That reply broke off")
	if err := e.command.Process.Signal(syscall.SIGTERM); err != nil || e.command.Wait() == nil {
		t.Fatal("a signal must end it with a status", err)
	}
	eventually(t, "the containers are gone", func() bool { return u.containers() == "" })
}

func TestEditorsServersStartOnlyOnceShown(t *testing.T) {
	u := newUser(t, llmtest.Calls(llmtest.Call("calc_get_sum", object{"a": 2, "b": 3})), llmtest.Says("Five."))
	everything, err := exec.LookPath("mcp-server-everything")
	if err != nil {
		t.Fatal("scripts/mcp-server.sh installs the server: ", err)
	}
	u.write("server.sh", "touch "+filepath.Join(u.home, "ran")+"\n")
	server := func(name, command string, args ...string) object {
		return object{"name": name, "command": command, "args": append([]string{}, args...), "env": []object{}}
	}
	servers := []object{server("calc", everything), server("local", "sh", filepath.Join(u.dir, "server.sh")), server("other", "touch", filepath.Join(u.home, "ran"))}
	e := u.editor(servers)
	contains(t, e.say("/skills", "use it", "go without"), "Use the editor's MCP server calc?", everything, "local is not used", "which a call could change")
	eventually(t, "the server is ready", func() bool {
		e.say("/context")
		return strings.Contains(e.since(0), "calc is ready")
	})
	contains(t, e.say("add", "Allow"), "runs outside the sandbox", "is 5")
	e.leaves(u)

	servers[0] = server("calc", everything, "stdio")
	e = u.editor(servers)
	contains(t, e.say("/skills", "go without"), "server calc?", "other is not used: you chose")
	e.leaves(u)
	if read(filepath.Join(u.home, "ran")) != missing {
		t.Fatal("a server ran unasked")
	}
}

func TestEditorHasTheCommands(t *testing.T) {
	done := llmtest.Says("Done.")
	u := newUser(t, writes("a", "right\n"), done, writes("a", "right\n"), done, writes("b", "b\n"), done)
	u.write("requirements.txt", "six\n")
	for _, args := range []string{"init -q", "config user.name Me", "config user.email me@example.com", "add .", "commit -qm first"} {
		if out, err := exec.Command("git", append([]string{"-C", u.dir}, strings.Fields(args)...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	e := u.editor(nil)
	contains(t, e.say("/check grep -q right a", "not now"), "requirements.txt", "```Dockerfile", "(yes: build it; no: not now)",
		"The check is grep")
	contains(t, e.say("/attempts 1 write a", "Discard"), "write a (on a copy)", "Check passed", "Apply these changes")
	u.holds("a", missing)
	contains(t, e.say("/attempts 1 write a", "Apply"), `"newText":"right\n"`, `"check":"passed"`)
	u.holds("a", "right\n")
	contains(t, e.say("/prove", "Allow"), "all on a copy", "✓ The check passes")
	contains(t, e.say("/commit Add a", "Allow"), "Add a", "added a", `"newText":"right\n"`)
	if out, _ := exec.Command("git", "-C", u.dir, "show", "--stat").Output(); !strings.Contains(string(out), "Add a") {
		t.Fatalf("%s", out)
	}
	e.say("/check off")
	e.say("write b", "Allow")
	contains(t, e.say("/diff"), "Changes since the conversation began", `"newText":"b\n"`)
	_, file, _ := strings.Cut(e.say("/review"), `"text":"File `)
	file, _, _ = strings.Cut(file, `"`)
	contains(t, e.say("/review back "+file), "Took back")
	u.holds("b", missing)
	e.say("/review undo")
	u.holds("b", "b\n")
	contains(t, e.say("/rewind", "write b", "next", "next", "cancel"), "(yes: files; no: next choice)")
	u.holds("b", "b\n")
	contains(t, e.say("/rewind", "write b", "both", "undo"), "no longer count", "write b (undone)")
	u.holds("b", missing)
	contains(t, e.say("!echo typed"), `text\ntyped\n`)
	e.leaves(u)
}

func TestEditorKeepsAJobInView(t *testing.T) {
	const command = "echo up; until [ -e go ]; do sleep 0.05; done; echo later; sleep 600"
	u := newUser(t, llmtest.Calls(llmtest.Call("bash", object{"command": command, "background": true})), llmtest.Says("It runs."))
	e := u.editor(nil)
	contains(t, e.say("start it", "Allow"), "a job: it goes on", `"status":"in_progress","title":"start job `+command+` (job 1)"`)
	u.write("go", "")
	e.until(func(m message) bool { return strings.Contains(m.line, `later\n`+"```") })
	e.say("/jobs", "next", "job 1")
	if ended := "(job 1, cancelled)"; !strings.Contains(e.since(0), ended) {
		e.until(func(m message) bool { return strings.Contains(m.line, ended) })
	}
	e.leaves(u)
}

func TestEditorWithNoModelPullsOneAndServesTwoFolders(t *testing.T) {
	u := newUser(t, llmtest.Says("Freshly pulled."))
	u.server.Configure(func(o *llmtest.Options) { o.Models = nil })
	e := u.editor(nil, "--model", "wanted:1b")
	contains(t, e.say("hello", "download"), "Download it?", `"title":"Downloading wanted:1b"`, "Downloading wanted:1b has ended", "Freshly pulled.")

	var opened struct{ SessionID string }
	other := t.TempDir()
	_ = json.Unmarshal([]byte(e.call("session/new", object{"cwd": other, "mcpServers": []object{}})), &opened)
	editor{e.peer, opened.SessionID}.say("!echo there >a")
	e.say("!echo here >a")
	u.holds("a", "here\n")
	contains(t, read(filepath.Join(other, "a")), "there")
	e.leaves(u)
}
