package brief

import (
	"slices"
	"strings"

	"sandpiper/internal/text/prose"
	"sandpiper/internal/tools"
)

const (
	// mostRecalled is how many failed edits a brief tells of, and recalledBytes how much of each.
	mostRecalled  = 2
	recalledBytes = 400
)

// Tries remembers what has been tried for one request, through all of its attempts. The zero value is ready.
type Tries struct {
	// Repeats is how often the present suspect was tried before.
	Repeats int

	visits        map[string]int
	latest        string
	wholeFunction bool
	patches       []string
	failed        []failedTry
}

type failedTry struct{ suspect, diff, outcome string }

// Knows reports whether a patch has failed before.
func (t *Tries) Knows(patch string) bool { return slices.Contains(t.patches, patch) }

// Failed records an edit, under a key for Knows, and what the check said of it.
func (t *Tries) Failed(patch, diff, outcome string) {
	t.patches = append(t.patches, patch)
	t.failed = append(t.failed, failedTry{t.latest, changedLines(diff), outcome})
}

func changedLines(diff string) string {
	lines := slices.DeleteFunc(strings.Split(diff, "\n"), func(line string) bool {
		return !strings.HasPrefix(line, "+") && !strings.HasPrefix(line, "-")
	})
	return tools.Clip(strings.Join(lines, "\n"), recalledBytes)
}

// describe tells of the latest edits that failed at a suspect.
func (t *Tries) describe(suspect string) string {
	var told []string
	for _, try := range slices.Backward(t.failed) {
		if try.suspect == suspect && try.diff != "" && len(told) < mostRecalled {
			told = append(told, "This change was wrong, and was taken back:\n"+prose.Fenced("diff", try.diff)+"\n"+try.outcome)
		}
	}
	return strings.Join(told, "\n\n")
}
