package e2e

import (
	"strings"
	"testing"

	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/testkit/sandboxtest"
)

// visitsProgram counts a visit in Redis, and prints how many there were.
const visitsProgram = `import os, socket

def visit():
    with socket.create_connection((os.environ["CACHE_HOST"], 6379)) as cache:
        cache.sendall(b"INCR visits\r\n")
        return int(cache.recv(99)[1:])

if __name__ == "__main__":
    print("visit number", visit())
`

func (u *user) writeApplication() (compose string) {
	compose = "services:\n" +
		"  web: {build: ., depends_on: [cache], volumes: ['uploads:/vol/web', 'more:/srv', 'done:/processed',\n" +
		"    'fake:/usr/local'],\n" +
		"    environment: {CACHE_HOST: cache, API_TOKEN: '${T:-tulip-garden}'}}\n" +
		"  cache: {privileged: true, image: '" + sandboxtest.StandIn(u.t, "redis") + "'}\n"
	u.write("compose.yaml", compose)
	u.write("visits.py", visitsProgram)
	return compose
}

func TestEachRunOfTheCheckOnACopyHasFreshServices(t *testing.T) {
	u := newUser(t, calling("bash", "command", "echo $API_TOKEN $FLAG_TOKEN $OWN_SECRET $MODE"), writes("twice.py", rightDouble),
		llmtest.Always(llmtest.Says("Done.")))
	u.writeApplication()
	u.writeBug()
	u.write("test_visits.py", "import os\nfrom visits import visit\n\n\ndef test_first():\n    assert visit() == 1\n"+
		"    os.mkdir('/vol/web/media')\n    os.mkdir('/srv/media')\n    os.mkdir('/processed/a')\n")
	u.configure("[env]\nOWN_SECRET = 'maple-forest'\nMODE = 'from the file'\n")

	u.run("run", "--service", "cash", "hi").gives(1, `compose.yaml has no service "cash"; it has cache, web`)
	u.run("run", "--service", "cache", "--sandbox", "bubblewrap", "hi").gives(1, "services need Docker or Podman")
	// The baseline and the confirming run share a sandbox, and each must be the first visitor.
	u.run("run", "--approve", "all", "--service", "cache", "--env", "MODE=from the flag",
		"--env", "FLAG_TOKEN=cedar-meadow", "double it").gives(0,
		"Ignored: privileged", "Check passed: python -m pytest -q (2 passed)", "Fixed: test_twice.py::test_double",
		"for the volumes of web: /processed, /srv, /vol/web.", "Data that undo does not cover: cache")
	u.neverHeard("tulip-garden", "maple-forest", "cedar-meadow")
	// These run without the flags, or without a model.
	client := u.mcp("--service", "cache")
	shown := u.run("history", "show").stdout + client.bash("echo $API_TOKEN") +
		u.pipe("import os; print(os.environ['API_TOKEN'])", "exec", "--service", "cache", "--redact", "secrets", "-").stdout
	client.leaves(u)
	if strings.Count(shown, "[REDACTED:") < 5 || strings.Contains(shown, "tulip") || strings.Contains(shown, "cedar") {
		t.Errorf("a secret is shown, or no output is:\n%s", shown)
	}
	contains(t, u.heard(), "] from the flag", "at cache:6379, localhost:6379")
	u.run("undo", "--yes").gives(0, "The data in cache is not undone")
}

func TestServicesAreOfferedAndOfferedAgainWhenTheyChange(t *testing.T) {
	u := newUser(t)
	compose := u.writeApplication()
	s := u.open("--server", u.server.URL)
	s.Shows("Start cache beside the sandbox?", "CACHE_HOST=cache", "API_TOKEN=[REDACTED:")
	s.answer("start without the variables", "y")
	s.say("!python visits.py; python visits.py")
	s.Shows("visit number 2", "1 service")
	s.say("/services reset")
	s.Shows("Reset cache")

	// What runs stays as it was accepted until the user says yes.
	u.write("compose.yaml", strings.Replace(compose, "privileged: true", "command: --port 7000", 1))
	s.say("!python visits.py | tr a-z A-Z")
	s.Shows("This differs from what you accepted before", "command: --port 7000")
	s.answer("keep those that run", "n")
	s.Shows("VISIT NUMBER 1")
	s.say("/services")
	s.Shows("cache is healthy", "Ready to accept connections")
	s.Press("esc")
	s.quit(t)

	// The yes holds for the file as it was, and only with a screen.
	u.write("compose.yaml", compose)
	s = u.open("--server", u.server.URL)
	s.Shows("Services from compose.yaml", "1 service")
	s.quit(t)
	u.server.Add(llmtest.Always(llmtest.Says("Done.")))
	u.write("test_visits.py", "from visits import visit\n\n\ndef test_first():\n    assert visit() == 1\n")
	u.run("run", "--approve", "all", "--env", "CACHE_HOST=127.0.0.1", "--check", "pytest -q", "hi").gives(1,
		"--service cache starts them", "Check failed")
}

func TestATryAndEachAttemptHaveFreshServices(t *testing.T) {
	visitAs := func(who string) llmtest.Step {
		return calling("bash", "command", "python visits.py | sed s/visit/"+who+"/; echo "+who+" >who")
	}
	u := newUser(t, visitAs("tried"), llmtest.Says("Counted."),
		visitAs("first"), visitAs("second"))
	u.writeApplication()
	s := u.open("--service", "cache", "--check", "off")
	// The flag names a service, and a call may have written what that is.
	s.Shows("Start cache beside the sandbox?")
	s.answer("start without the variables", "y")
	s.say("!python visits.py; python visits.py")
	s.Shows("visit number 2")
	s.say("count")
	s.answer("t try", "t")
	s.Shows("tried number 1")
	s.answer("y apply", "y")
	s.Shows("Counted.")
	s.say("!python visits.py")
	s.Shows("visit number 3")
	s.quit(t)

	u.run("run", "--service", "cache", "--attempts", "2", "--max-steps", "1", "--check", "false", "--approve", "all", "go").
		gives(1, "first number 1", "second number 1")
}

func TestTheLogOfAServiceStaysTextAndKeepsItsSecrets(t *testing.T) {
	u := newUser(t, calling("bash", "command", "false"), llmtest.Says("Done."))
	const secret = "tulip-garden-by-the-sea"
	// The last line is so long that a cut could fall within the secret.
	u.write("log.sh", `printf '\033]0;stolen\007# no **heading**\nkey %s\n%790s%s\n' $API_TOKEN x $API_TOKEN; exit 3`)
	u.write("compose.yaml", "services:\n  cache:\n    image: "+sandboxtest.StandIn(t, "redis")+
		"\n    command: sh /log.sh\n    volumes: [./log.sh:/log.sh]\n    environment: {API_TOKEN: "+secret+"}\n")
	s := u.open("--approve", "all", "--check", "off")
	s.answer("go without", "y")
	s.Shows("cache is down: it exited with status 3", "# no **heading**")
	s.say("/services")
	s.Shows("/services NAME shows more", "# no **heading**", "key [REDACTED")
	s.Press("esc")
	s.Hides("/services NAME shows more")
	s.say("go")
	s.Shows("Done.")
	lacks(t, string(s.Raw()), "\x1b]0;stolen")
	contains(t, u.heard(), "The service cache is down", "# no **heading**")
	u.neverHeard("tulip")
}

func TestAProjectsVariablesCountOnceTrusted(t *testing.T) {
	u := newUser(t)
	u.write(".sandpiper/config.toml", "[env]\nMODE = 'project'\n")
	u.configure("[env]\nMODE = 'user'\n")
	const code = "import os; print('mode:', os.environ['MODE'])"
	u.pipe(code, "exec", "-").gives(0, "mode: user", "not trusted")
	u.run("trust", "--yes").gives(0, "variables for every call and the check: MODE")
	u.pipe(code, "exec", "-").gives(0, "mode: project")
}
