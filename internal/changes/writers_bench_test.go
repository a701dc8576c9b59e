//go:build bench

package changes_test

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/testkit"
	"sandpiper/internal/writes"
	"sandpiper/sandbox"
)

// The project has 100 modules and 200 tests, a tenth of which write a temporary file.
const benchProject = `mkdir src tests; touch conftest.py
for i in $(seq 100); do
	for j in $(seq 40); do printf 'def f%d(items):\n    return sorted(x * %d for x in items if x)\n' $j $j; done > src/m$i.py
	printf 'from src import m%d as m\ndef test_a(): assert m.f2([1]) == [2]\n' $i > tests/test_$i.py
	if [ $((i % 5)) = 0 ]; then echo 'def test_b(tmp_path): (tmp_path / "f").write_text("x")'
	else echo 'def test_b(): assert m.f3([0]) == []'; fi >> tests/test_$i.py
done`

func TestBenchObservingWrites(t *testing.T) {
	goRoot := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	p := newPlace(t, sandbox.Mount{Host: goRoot, Inside: "/opt/go"})
	p.user(benchProject)
	timeOf := func(ctx context.Context, command string) time.Duration {
		return testkit.Median(1, func() {
			if result := must(p.box.Run(ctx, sandbox.Call{Language: sandbox.Bash, Code: command})); !result.Success {
				t.Fatal(result.Output, result.Error)
			}
		})
	}
	compare := func(command string) (with, without time.Duration) {
		var observed, plain []time.Duration
		for range 5 {
			plain = append(plain, timeOf(t.Context(), command))
			observed = append(observed, timeOf(writes.WithObserver(t.Context(), &writes.Log{}), command))
		}
		return testkit.Middle(observed), testkit.Middle(plain)
	}
	for _, c := range []struct {
		name, command string
		limit         float64
	}{
		{"a test run", "python3 -m pytest -q", 1.1},
		{"a Go build", "GOCACHE=/tmp/go GOFLAGS=-p=2 /opt/go/bin/go build -a unicode/utf16 unicode/utf8 math math/bits container/list", 1.1},
		// This does little but write files, so it shows the cost at its worst.
		{"compiling 200 small Python files", "python3 -m compileall -qf src tests", 2},
	} {
		a, b := compare(c.command)
		testkit.AtMost(t, c.name+" with its writes observed ÷ without", float64(a)/float64(b), c.limit, fmt.Sprintf("%v against %v", a, b))
	}
	a, b := compare("mkdir many; for i in $(seq 1000); do echo > many/$i; done; rm -r many")
	testkit.AtMost(t, "milliseconds more to make and delete one file", (a - b).Seconds(), 1, fmt.Sprintf("%v against %v for 1,000", a, b))
}
