package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func commandLine(command string) llmtest.Step {
	return llmtest.Calls(llmtest.Call("bash", map[string]any{"command": command}))
}

func TestRulesFromFlagsAndAProjectRuleFromTheScreen(t *testing.T) {
	u := newUser(t, writes("src/a", "1"), writes("b", "1"), commandLine("touch c"), commandLine("touch d; rm c"), llmtest.Says("Done."))
	u.run("run", "--allow", "write_file:src/**", "--allow", "bash:touch *", "go").gives(0, "→ write src/a", "allowed by rule write_file:src/**", "→ run touch c")
	u.holds("src/a", "1")
	u.holds("b", missing)
	u.holds("c", "")
	u.run("run", "--allow", "bahs:ls", "go").gives(1, "--allow", `did you mean "bash"`)

	u.server.Add(commandLine("ls"), llmtest.Says("Listed."), commandLine("ls -a"), llmtest.Says("Again."))
	s := u.open()
	s.say("list")
	s.answer("A this project", "A")
	s.Shows("Listed.", "1 rule")
	s.quit(t)
	u.run("run", "list").gives(0, "allowed by rule bash:ls *")
}

func TestRevokeSwitchSteerAndStopDuringOneTurn(t *testing.T) {
	u := newUser(t, commandLine("echo be''gan; sleep 600"), llmtest.Calls(llmtest.Call("read_file", map[string]any{"path": "."})), commandLine("sleep 0"), llmtest.Says("Over."))
	s := u.open("--allow", "bash:sleep *", "--allow", "bash:echo *")
	s.say("go")
	s.Shows("began", "2 rules")
	s.say("/rules")
	s.answer("enter revoke", "enter")
	s.Shows("1 rule in force", "enter revoke")
	s.Press("esc")
	s.Hides("in force")
	s.Press("alt+r")
	s.Shows("approve reads, 1 rule")
	s.say("spare the docs")
	s.Shows("queued for the next step")
	s.Press("ctrl+s")
	s.Shows("run sleep 0")
	s.answer("y run", "y")
	s.Shows("Over.", "cancelled", "› spare the docs")
	contains(t, u.server.Requests()[1].Last().Content, "spare the docs")
}

func TestOnlyTheUsersOwnConfigAddsRules(t *testing.T) {
	const config = "allow = [\"write_file:*\"]\n"
	u := newUser(t, writes("a", "1"), llmtest.Says("Done."), writes("b", "1"), llmtest.Says("Done."))
	u.configure(config)
	u.run("run", "--allow", "reads:*", "go").gives(0, "allowed by rule write_file:*")

	u.write(".sandpiper/config.toml", config)
	own := filepath.Join(u.home, ".config/sandpiper/config.toml")
	if err := errors.Join(os.Remove(own), os.Symlink(filepath.Join(u.dir, ".sandpiper/config.toml"), own)); err != nil {
		t.Fatal(err)
	}
	u.run("trust", "--yes")
	u.run("run", "go").gives(0, "a workspace cannot add a rule")
	u.holds("b", missing)
}
