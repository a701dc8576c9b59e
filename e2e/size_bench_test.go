//go:build bench

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/testkit"
	"sandpiper/internal/testkit/llmtest"
)

func TestBenchAnEditAmongManyPasswords(t *testing.T) {
	cost := func(passwords int) time.Duration {
		edit := llmtest.Call("edit_file", map[string]any{"path": "settings.py", "old": "last = 1", "new": "last = ("})
		u := serialUser(t, llmtest.Ollama, llmtest.Calls(edit), llmtest.Always(llmtest.Says("Done.")))
		var text strings.Builder
		for i := range passwords {
			fmt.Fprintf(&text, "DB%d_PASSWORD = \"hunter%dx9\"\n", i, i)
		}
		u.write("settings.py", text.String()+"last = 1\n")
		command := u.command("run", "--approve", "all", "--check", "off", "edit")
		out, _ := command.CombinedOutput()
		contains(t, string(out), "syntax error")
		return command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	}
	small, large := cost(1000), cost(10_000)
	testkit.AtMost(t, "CPU for a broken edit among 10,000 passwords / 1,000", float64(large)/float64(small), 12, fmt.Sprintf("%v against %v", large, small))
}
