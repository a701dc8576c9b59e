package noquery

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/creack/pty"
)

func TestMain(m *testing.M) {
	if os.Getenv("NOQUERY_CHILD") != "" {
		term, set := os.LookupEnv("TERM")
		fmt.Print(term, " ", set)
		return
	}
	os.Exit(m.Run())
}

func TestNothingIsAskedOfTheTerminalBeforeMain(t *testing.T) {
	for setting, want := range map[string]string{"TERM=xterm-256color": "xterm-256color true", "OTHER=1": " false"} {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = []string{"NOQUERY_CHILD=1", setting}
		terminal, err := pty.Start(child)
		if err != nil {
			t.Fatal(err)
		}
		written, _ := io.ReadAll(terminal) // ends with an error when the child closes its side
		terminal.Close()
		if err := child.Wait(); err != nil || string(written) != want {
			t.Errorf("with %s the terminal got %q (%v), want %q", setting, written, err, want)
		}
	}
}
