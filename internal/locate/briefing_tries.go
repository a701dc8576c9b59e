package locate

import (
	"slices"
	"strings"

	"sandpiper/internal/tools"
)

// recalledBytes is how much of a failed edit a brief quotes.
const recalledBytes = 160

// suspectOrder has the rank of each try's suspect. The first holds the fault two times in three, so it gets the most
// tries.
var suspectOrder = []int{0, 0, 1, 0, 0, 2, 0, 1, 0, 3, 0, 1, 0, 4, 2, 0}

// leastShare of the best score makes a suspect worth a try.
const leastShare = 0.35

// wholeSuspect stands in an order of aims for all of a suspect. Any other number is the rank of a statement.
const wholeSuspect = -1

// The tries at one suspect go round one of these orders. Asked for a function, a small model mostly copies it out
// unchanged; asked for a line, it has to change that, and is done sooner. But only a function can be restructured.
var (
	functionFirst = []int{wholeSuspect, 0, 1, wholeSuspect, 2, 0, 3, 1, wholeSuspect, 4}
	lineFirst     = []int{0, wholeSuspect, 0, 1, 0, 2, 0, 1, wholeSuspect, 3}
)

// TryHistory has the tries at each set of failures. An edit that failed against other tests, or other code, may now be
// right.
type TryHistory map[string]*Tries

func (h TryHistory) at(evidence Evidence) *Tries {
	var key strings.Builder
	for _, failure := range evidence.Failures {
		key.WriteString(failure.Name + "\x00" + failure.Code + "\x00")
	}
	if h[key.String()] == nil {
		h[key.String()] = &Tries{visits: map[string]int{}}
	}
	return h[key.String()]
}

// Tries remembers what has been tried against the same failures.
type Tries struct {
	// visits counts the tries at each suspect, by its label, and aimed lists what each was aimed at.
	visits map[string]int
	aimed  []target
	latest target
	failed []failedTry
}

// target is a suspect, or with a line one of its statements.
type target struct {
	suspect string
	line    int
}

type failedTry struct {
	target
	patch, edit, outcome string
}

// pick returns the suspect whose turn it is, or nil if there is none. Those in the named files go first.
func (t *Tries) pick(suspects []Suspect, named []string) *Suspect {
	var likely, others []*Suspect
	for i := range suspects {
		s := &suspects[i]
		if slices.Contains(named, s.Path) {
			likely = append(likely, s)
		} else {
			others = append(others, s)
		}
	}
	likely = append(likely, others...)
	if len(likely) == 0 {
		return nil
	}
	best := likely[0].Score
	likely = slices.DeleteFunc(likely, func(s *Suspect) bool { return s.Score < leastShare*best })
	return likely[suspectOrder[len(t.aimed)%len(suspectOrder)]%len(likely)]
}

// aim counts a try at a suspect, and says at which part of it.
func (t *Tries) aim(s *Suspect) Focus {
	visits := t.visits[s.Label()]
	t.visits[s.Label()]++
	focus := Focus{Excerpt: s.Excerpt(s.Line, suspectBytes, windowBytes)}
	order := functionFirst
	if !focus.Whole || s.Raised() {
		order = lineFirst
	}
	t.latest = target{suspect: s.Label()}
	rank, statements := order[visits%len(order)], s.Statements()
	if rank == wholeSuspect && !focus.Whole {
		rank = visits // a window is only ever copied out
	}
	if rank != wholeSuspect && len(statements) > 0 {
		focus.Statement = &statements[rank%len(statements)]
		t.latest.line = focus.Statement.First
		if !slices.Contains(focus.Shown, focus.Statement.First) || !slices.Contains(focus.Shown, focus.Statement.Last) {
			focus.Excerpt = s.Excerpt(focus.Statement.Last, suspectBytes, windowBytes)
		}
	}
	for _, earlier := range t.aimed {
		if earlier == t.latest {
			focus.Repeats++
		}
	}
	t.aimed = append(t.aimed, t.latest)
	return focus
}

// Knows reports whether a patch has failed before.
func (t *Tries) Knows(patch string) bool {
	return slices.ContainsFunc(t.failed, func(try failedTry) bool { return try.patch == patch })
}

// Failed records an edit, under a key for Knows, and what the check said of it.
func (t *Tries) Failed(patch, diff, outcome string) {
	t.failed = append(t.failed, failedTry{t.latest, patch, wordEdit(diff), outcome})
}

// wordEdit words a diff by its first new lines. Shown a diff, a small model answers with one, and gets it wrong.
func wordEdit(diff string) string {
	for _, sign := range []struct{ mark, verb string }{{"+", "Writing"}, {"-", "Deleting"}} {
		var lines []string
		for line := range strings.Lines(diff) {
			code, ok := strings.CutPrefix(line, sign.mark)
			code = strings.TrimSpace(code)
			if ok && code != "" && !strings.HasPrefix(code, "#") && !strings.HasPrefix(code, "//") {
				lines = append(lines, code)
			}
		}
		if len(lines) > 0 {
			return sign.verb + " `" + tools.Clip(strings.Join(lines, " "), recalledBytes) + "`"
		}
	}
	return "An edit"
}

// describe tells of the latest edit that failed at the present suspect. One of the very line that is to be replaced
// is left out, since a small model would write it again.
func (t *Tries) describe() string {
	for _, try := range slices.Backward(t.failed) {
		if try.suspect == t.latest.suspect && (try.line == 0 || try.line != t.latest.line) {
			return try.edit + " was tried, and is wrong. " + try.outcome
		}
	}
	return ""
}
