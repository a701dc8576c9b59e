package workspace

import (
	"fmt"
	"testing"
)

func TestNetHasOneChangeForEachPath(t *testing.T) {
	var changes []Change
	for _, step := range [][2]ChangeKind{
		{"new", Added}, {"temporary", Added}, {"replaced", Deleted}, {"gone", Modified},
		{"new", Modified}, {"temporary", Deleted}, {"replaced", Added}, {"gone", Deleted},
	} {
		changes = append(changes, Change{Path: string(step[0]), Kind: step[1]})
	}
	changes[0].Doubtful = true
	if got := fmt.Sprint(Net(changes)); got != "[added new; may be your own change, so undo asks modified replaced deleted gone]" {
		t.Error(got)
	}
}
