package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func TestATaskAPageAndAHookOnTheScreen(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<html><h1>Rates</h1><p>The rate is <b>21</b>.")
	}))
	defer site.Close()
	calls := func(tool, name, value string) llmtest.Step {
		return llmtest.Calls(llmtest.Call(tool, map[string]any{name: value}))
	}
	u := newUser(t, calls("task", "prompt", "Where is the rate?"), calls("read_file", "path", "tax.txt"),
		llmtest.Says("In tax.txt."), calls("fetch", "url", site.URL+"/rates?year=2"), writes("new.txt", "rate 21\n"),
		llmtest.Says("All set."))
	u.write("tax.txt", "rate 19\n")
	s := u.open("--after-edit", "sed -i s/rate/RATE/ {files}")
	s.say("update the rate")
	decide := func(key, tool string, shown ...string) {
		s.Shows(append(shown, tool+" · waiting for you", "n deny")...)
		s.Press(key)
	}
	decide("a", "task", "Where is the rate?")
	decide("y", "fetch", "↳ read tax.txt", "/rates?year=2", "on your own machine")
	decide("y", "write_file")
	decide("y", "hook", "runs after each edit")
	s.Shows("All set.")
	s.quit(t)
	contains(t, u.heard(), "In tax.txt.", "# Rates", "**21**", "hook ran")
	lacks(t, u.heard(), "rate 19")
	u.holds("new.txt", "RATE 21\n")
	s = u.open("--continue")
	s.Shows("↳ read tax.txt")
	s.quit(t)
	u.run("undo", "--yes").gives(0)
	u.holds("new.txt", missing)
}

func TestAScriptsFetchReachesNoPrivateHostAndSendsNoSecret(t *testing.T) {
	var requests atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, "words")
	}))
	defer site.Close()
	const key = "Zq8vN2xLp4Rt7Km1Wb9c"
	get := func(path string) llmtest.Step {
		return llmtest.Calls(llmtest.Call("fetch", object{"url": site.URL + path}))
	}
	done := llmtest.Says("Done.")
	u := newUser(t, get("/"), done, get("/"), done, get("/?k="+key), get("/"), done)
	u.write(".env", "API_KEY="+key+"\n")
	rule := "fetch:" + site.Listener.Addr().String()
	u.run("run", "--approve", "all", "go").gives(0, "was refused", rule)
	u.run("run", "--approve", "all", "--allow", rule, "--fetch=false", "go").gives(0, `there is no tool "fetch"`)
	u.run("run", "--allow", rule, "go").gives(0, "holds a secret", "succeeded")
	if requests.Load() != 1 {
		t.Errorf("%d requests, want only the last", requests.Load())
	}
}

func TestTheRequestForHiIsSmall(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
		u := newUserOn(t, protocol, llmtest.Says("Hello."))
		u.run("run", "--profile", "full", "hi").gives(0)
		contains(t, u.heard(), `"fetch"`, `"task"`)
		if size := len(u.heard()); size >= 5000 {
			t.Errorf("it has %d bytes", size)
		}
	})
}
