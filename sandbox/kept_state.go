package sandbox

import (
	"cmp"
	"fmt"
)

// keptState follows whether the runner holds variables, so that every loss of them is reported.
type keptState struct {
	held bool
	// lostBecause is the reason for a loss that the next Result will report.
	lostBecause string
}

func (k *keptState) lose(because string) {
	if k.held {
		k.lostBecause = because
	}
}

// notes says what became of the state before and during x.
func (k *keptState) notes(x *exchange) (notes []string) {
	const again = "Variables and imports from earlier calls are gone; define them again."
	// After a broken exchange there is no report to tell when it happened.
	goneBefore := k.lostBecause != "" || x.task.Keep && !x.report.Resumed && x.broken == nil
	switch {
	case k.held && x.task.Reset:
		notes = append(notes, "Python state was reset before this call. "+again)
	case k.held && goneBefore:
		notes = append(notes, fmt.Sprintf("Python state was lost before this call: %s. %s",
			cmp.Or(k.lostBecause, "its process had ended"), again))
	}
	mayBeLost := x.task.Keep || k.held && len(notes) == 0
	if mayBeLost && !x.report.Kept {
		notes = append(notes, "Python state was lost with this call. "+again)
	}
	if x.report.Kept && x.report.Threads > 0 {
		notes = append(notes, fmt.Sprintf("Threads that are still running (%d) are paused until the next Python call.",
			x.report.Threads))
	}
	k.held, k.lostBecause = x.report.Kept && (x.task.Keep || k.held), ""
	return notes
}
