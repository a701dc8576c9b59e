//go:build bench

package session

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit"
)

// Each side has compiled the project once. In the sandbox, every timed test is the first call of a new run.
func TestBenchSecondGoTestAgainstTheHost(t *testing.T) {
	environment := os.Environ() // with the user's own build cache
	v := newVisit(t)
	v.write("go.mod", "module shop\n\ngo 1.24\n") // the toolchain that the tests have built
	v.write("shop_test.go", `package shop

import (
	"encoding/json"
	"testing"
)

func TestCart(t *testing.T) {
	if !json.Valid([]byte("[1]")) {
		t.Fail()
	}
}
`)
	inSandbox := func() time.Duration {
		if output := v.shell("go test -count=1 ."); v.latestOutcome.Outcome != conversation.Succeeded {
			t.Fatal(output)
		}
		return time.Duration(v.latestOutcome.DurationMS) * time.Millisecond
	}
	onHost := func() {
		command := exec.Command("go", "test", "-count=1", ".")
		command.Dir, command.Env = v.options.Workspace.Dir(), environment
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatal(err, string(output))
		}
	}
	v.open("y")
	v.await(&v.shown, "now has")
	first := inSandbox()
	onHost()
	var ours, theirs []time.Duration
	for range 5 {
		v.open("")
		ours, theirs = append(ours, inSandbox()), append(theirs, testkit.Median(1, onHost))
	}
	testkit.AtMost(t, "second go test, in a new run / on the host", float64(testkit.Middle(ours))/float64(testkit.Middle(theirs)), 1.5,
		fmt.Sprintf("%v against %v; the first took %v", testkit.Middle(ours), testkit.Middle(theirs).Round(time.Millisecond), first))
}
