package e2e

import (
	"encoding/json"
	"strings"
	"testing"
)

const mcpHello = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"other","version":"1"}}`

func (u *user) mcp(args ...string) *peer {
	p := u.speak(append([]string{"mcp"}, args...)...)
	p.call("initialize", json.RawMessage(mcpHello))
	p.notify("notifications/initialized", object{})
	return p
}

func tool(name string, arguments any) object { return object{"name": name, "arguments": arguments} }

func (p *peer) bash(command string) string {
	p.t.Helper()
	return p.call("tools/call", tool("bash", object{"command": command}))
}

func TestMCPCallsAreKeptAndUndoneWhileTheServerRuns(t *testing.T) {
	u := newUser(t)
	u.write("a", "0\n")
	p := u.mcp()
	contains(t, p.bash("echo 1 >a; echo 1 >b"), "modified a", "added b", `"outcome":"succeeded"`)
	p.bash("echo 2 >a")
	u.run("undo", "--yes").gives(0)
	u.holds("a", "1\n")
	u.write("b", "mine\n")
	contains(t, p.call("tools/call", tool("undo", nil)), "The user has undone the bash call", "partly undone", "Skipped b", `"isError":true`)
	u.holds("a", "0\n")
	u.holds("b", "mine\n")
	u.run("history").gives(0, "Calls from the MCP client other")
	u.run("history", "show").gives(0, "echo 2 >a", "allow, by the MCP client other", "was undone")

	id := strings.Fields(u.run("history").stdout)[0]
	u.run("history", "rm", id).gives(0)
	contains(t, p.bash("echo 3 >c"), "Earlier calls can no longer be undone from here", "added c")
	lacks(t, p.call("tools/call", tool("undo", object{})), "isError")
	u.holds("c", missing)
	contains(t, p.call("tools/call", tool("undo", object{})), "nothing to undo", `"isError":true`)
	p.leaves(u)
	if len(u.server.Requests()) > 0 {
		t.Fatal("a model was asked")
	}
}

func TestMCPResultsAreRedactedAndBounded(t *testing.T) {
	u := newUser(t)
	secret := "ghp_" + strings.Repeat("aB3x", 9)
	u.write("token", secret+"\n")
	p := u.mcp()
	result := p.bash(`cp token copy; touch "$(cat token)"; printf "$(cat token) %s " {1..3000}; touch f{1..300} z.envrc .envrc; exit 3`)
	contains(t, result, "REDACTED", "left out here", "Not listed: 104 changes more", ".envrc (empty); warning", `"exit_code":3`, `"isError":true`)
	lacks(t, result, "aB3x")
	p.leaves(u)
}

func TestMCPCancelsAndOutlivesBadInput(t *testing.T) {
	u := newUser(t)
	p := u.mcp("--timeout", "10m", "--allow-command", "touch,sleep,echo")
	p.sendsBadLines()
	for cause, call := range map[string]object{
		"command": tool("bash", object{"command": 7}), "code": tool("python", nil),
		"background": tool("bash", object{"command": "sleep 9", "background": true}), "JSON object": tool("bash", "ls"),
		"timeout": tool("bash", object{"command": "ls", "timeout": 1e6}),
	} {
		contains(t, p.call("tools/call", call), cause, `"outcome":"invalid"`, `"isError":true`)
	}
	p.refuses(p.begin("tools/call", tool("read_file", object{"path": "a"})), -32602, "read_file")
	contains(t, p.bash("rm -r ."), `"outcome":"blocked"`)
	for _, name := range []string{"first", "second"} {
		id := p.begin("tools/call", tool("bash", object{"command": "touch " + name + "; sleep 600"}))
		eventually(t, "the call runs", func() bool { return u.read(name) != missing })
		if name == "first" {
			p.notify("notifications/cancelled", object{"requestId": id})
			contains(t, p.bash("echo alive"), `alive\n`)
		}
	}
	p.leaves(u)
	if shown := u.run("history", "show").stdout; strings.Count(shown, "Result: cancelled") != 2 {
		t.Fatal(shown)
	}
	u.run("undo", "--yes").gives(0)
	u.holds("second", missing)
}

func TestMCPAnnotationsFollowTheNetwork(t *testing.T) {
	u := newUser(t)
	input := `{"jsonrpc":"2.0","id":1,"method":"initialize","params":` + mcpHello + "}\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`
	closed := u.pipe(input, "mcp").gives(0, `"destructiveHint":true`, `"readOnlyHint":false`, "There is no network")
	lacks(t, closed.stdout, `"openWorldHint":true`)
	u.pipe(input, "mcp", "--allow-host", "sandpiper.invalid").gives(0, `"openWorldHint":true`, "reaches only sandpiper.invalid")
}
