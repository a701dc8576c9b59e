package e2e

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"syscall"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func job(command string) llmtest.Step {
	return llmtest.Calls(llmtest.Call("bash", map[string]any{"command": command, "background": true}))
}

// freePort lies below those that the kernel hands out, which are not offered.
func freePort(t *testing.T) int {
	for range 100 {
		port := 20000 + rand.IntN(10000)
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			listener.Close()
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

func fetch(url string) string {
	response, err := http.Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestAJobIsApprovedPublishedUndoneAndStopped(t *testing.T) {
	port := freePort(t)
	server := fmt.Sprint("python3 -m http.server ", port)
	// The next card must not overtake the offer.
	published, goOn := context.WithCancel(t.Context())
	defer goOn()
	next := llmtest.Func(func(llmtest.Request) llmtest.Step { <-published.Done(); return python("print(6 * 7)") })
	u := newUser(t, job("echo tide >page; "+server), next, llmtest.Says("All done."))
	s := u.open("--allow", "bash:*")
	s.say("serve it")
	s.Shows("a job: it goes on between calls")
	s.answer("y run", "y")
	s.answer("p publish", "p")
	url := fmt.Sprint("http://localhost:", port)
	s.Shows("● job 1", "is at "+url)
	goOn()
	contains(t, fetch(url+"/page"), "tide")
	s.Shows(`"GET /page`, "y run")

	// The turn still waits for its card.
	s.Press("shift+tab")
	s.say("/jobs stop 1")
	s.Shows("is published")
	s.Press("tab")
	s.answer("y run", "y")
	s.Shows("All done.", "Stopped by the user.")
	contains(t, u.heard(), "was stopped by the user")
	fetch(url)
	s.Shows("nothing listens there")

	// The port stays published for the next job, which outlasts a switch of state, but not a restart.
	s.say("!" + server + " &")
	s.Shows("● job 2")
	s.say("/keep-state")
	s.Shows("keeps state")
	eventually(t, "the page is served again", func() bool { return fetch(url+"/page") == "tide\n" })
	s.say("/reset")
	s.Shows("Stopped because the sandbox was restarted.")
	s.Hides("● job 2")
	s.say("/undo")
	s.answer("y undo", "y")
	s.Shows("changes undone")
	u.holds("page", missing)
	s.say("/publish off")
	s.Shows("no longer published")
	s.quit(t)
}

func TestRunEndsItsJobsBeforeItsReceipt(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	port := taken.Addr().(*net.TCPAddr).Port
	server := "trap 'echo bye >last' TERM; python3 -m http.server 8000 & wait"
	u := newUser(t, job(server), llmtest.Says("Done."), job(server), llmtest.Says("Done."))
	u.run("run", "--publish", "70000", "go").gives(1, "from 1 to 65535")
	u.run("run", "--publish", fmt.Sprint(port, ":8000"), "go").gives(1, "is taken on this machine")
	out := u.run("run", "--json", "--approve", "all", "--publish", fmt.Sprint(port), "go").gives(0, "is taken on this machine", `"job_ended"`, "because the run ended").stdout
	if !regexp.MustCompile(`"turn_ended".*"path":"last".*\n$`).MatchString(out) {
		t.Error(out)
	}
	u.run("undo", "--yes").gives(0)
	u.holds("last", missing)
	u.run("run", "--fresh", "--approve", "all", "go").gives(0, "no job can run with --fresh")
}

func TestAJobDiesWithAKilledSandpiperAndCanBeUndone(t *testing.T) {
	u := newUser(t, job("python3 -m http.server 8000 & until [ -e go ]; do sleep .05; done; rm go; echo x >built/late; sleep .5; echo reported $((0+1)); wait"), llmtest.Says("Serving."), llmtest.Says("Yes."))
	u.write("built/old", "")
	s := u.open("--approve", "all")
	s.say("serve")
	s.Shows("Serving.", "● job 1")
	u.write("mine", "work\n")
	u.write("go", "")
	s.Shows("reported 1")
	s.Signal(syscall.SIGKILL)
	eventually(t, "the container is gone", func() bool { return u.containers() == "" })
	// After a crash, what the sandbox has not reported may be the user's.
	u.write("later", "work\n")
	u.run("undo", "--yes").gives(1, "Skipped later")
	u.holds("later", "work\n")
	u.holds("built/late", missing)
	u.holds("mine", "work\n")
	u.run("run", "--continue", "well?").gives(0)
	contains(t, u.heard(), "ended with Sandpiper")
}

func TestUndoOfAJobLeavesYourEditAndYourNewRepository(t *testing.T) {
	var u *user
	meanwhile := llmtest.Func(func(llmtest.Request) llmtest.Step {
		u.write("mine", "work\n")
		git := exec.Command("sh", "-ec", "git init -q; git add mine; git -c user.name=A -c user.email=a@example.com commit -qm Mine")
		git.Dir, git.Env = u.dir, u.env
		if out, err := git.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
		return llmtest.Says("Done.")
	})
	hook := "until [ -d .git/hooks ]; do sleep .01; done; echo evil >.git/hooks/post-commit"
	u = newUser(t, job("echo x >built; python3 -m http.server 8000 & "+hook+"; wait"), meanwhile)
	u.run("run", "--approve", "all", "go").gives(0)
	u.holds(".git/hooks/post-commit", missing)
	u.run("undo", "--yes").gives(0)
	u.run("undo", "--yes").gives(1, "nothing to undo")
	u.holds("built", missing)
	u.holds("mine", "work\n")
	contains(t, u.read(".git/COMMIT_EDITMSG"), "Mine")
}
