//go:build clients

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

// client runs a script of testdata, which drives the program through a library that others wrote.
func (u *user) client(script string) {
	u.t.Helper()
	interpreter := os.Getenv("SANDPIPER_CLIENTS_PYTHON")
	if interpreter == "" {
		u.t.Fatal("run this with `make test-clients`, which installs the clients")
	}
	script, _ = filepath.Abs(filepath.Join("testdata", script))
	command := exec.Command(interpreter, script, u.binary)
	command.Dir, command.Env = u.dir, u.env
	if out, err := command.CombinedOutput(); err != nil {
		u.t.Fatalf("%v:\n%s", err, out)
	}
	eventually(u.t, "the containers are gone", func() bool { return u.containers() == "" })
}

func TestClientOfMCP(t *testing.T) {
	u := newUser(t)
	u.client("mcp_client.py")
	u.run("history", "show").gives(0, "plt.plot", "Result: cancelled", "was undone")
}

func TestClientOfACP(t *testing.T) {
	u := newUser(t, llmtest.Thinks("Let me see.", "Ready."),
		python("import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()\nopen('notes.txt', 'a').write('more\\n')"), llmtest.Says("Done."),
		llmtest.Hangs("Half"), llmtest.Says("Still here."))
	u.client("acp_client.py")
	contains(t, u.heard(), "add a line", "and now?")
}
