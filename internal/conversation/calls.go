package conversation

import (
	"cmp"
	"slices"
	"time"

	"sandpiper/internal/tools"
)

// Call is the state of one call, as its events left it.
type Call struct {
	Card tools.Card
	// Decision is the latest one.
	Decision CallDecided
	// Running is the last start of a call that has not been decided again or finished since.
	Running *CallStarted
	// OnCopy is set while the latest start was on a copy of the workspace.
	OnCopy bool
	// Result is nil until the call has ended, which it did at Finished.
	Result   *Result
	Finished time.Time
	Undone   bool
	// Skipped are the paths that the latest undo or redo left alone.
	Skipped []string
	// Job is set if the call's command went on as one.
	Job *Job
	// startedBy is the call that started the job, if this one stands for a job's changes.
	startedBy *Call
	// periods are the calls that stand for the changes of this one's job.
	periods []*Call
	// unobserved is set for a job's changes that were stored before Sandpiper could tell who wrote a file.
	unobserved bool
}

// Job is the state of a job.
type Job struct {
	Number int
	// Checkpoint is the latest that was taken for it.
	Checkpoint string
	// Result is nil until it has ended.
	Result *Result
}

// ServicesReached names the workspace's services that any of the calls could store data in.
func ServicesReached(calls []*Call) (names []string) {
	for _, c := range calls {
		ran := c.Result != nil && !slices.Contains([]Outcome{Denied, Invalid, Blocked}, c.Result.Outcome)
		// A copy and plan mode have services of their own.
		if ran && !c.OnCopy && !c.Card.ReadOnly && c.Card.Purpose == "" {
			names = append(names, c.Card.Services...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Label names the call inside a sentence, by the words that lists have for it.
func (c *Call) Label() string { return `"` + c.Card.Words() + `"` }

// Calls is the one fold of events into the state of every call. The loop, undo and the screen all use it.
type Calls struct {
	// All has the calls in the order of their proposal.
	All  []*Call
	byID map[string]*Call
	// redoable are the undone calls, the latest undo last.
	redoable [][]*Call
}

// Apply folds in an event that happened at the given time. It returns the call that this changed, or nil.
func (cs *Calls) Apply(event Event, at time.Time) (c *Call) {
	switch event := event.(type) {
	case CallProposed:
		c = cs.call(event.ID)
		c.Card = event.Card
		c.Card.Origin = originOf(event.Card)
		if event.During != "" {
			c.startedBy, c.unobserved = cs.byID[event.During], event.Origin == ""
			cs.placeBeforeOpen()
		}
		if job := c.startedBy; job != nil && !slices.Contains(job.periods, c) {
			job.periods = append(job.periods, c)
		}
	case JobRunning:
		c = cs.call(event.ID)
		c.Job = &Job{event.Number, event.Checkpoint, cmp.Or(c.Job, &Job{}).Result}
	case JobEnded:
		c = cs.call(event.ID)
		if c.Job != nil {
			c.Job = &Job{c.Job.Number, c.Job.Checkpoint, &event.Result}
		}
	case CallDecided:
		c = cs.call(event.ID)
		c.Decision, c.Running = event, nil
	case CallStarted:
		c = cs.call(event.ID)
		c.Running, c.OnCopy = &event, event.Trial
	case CallFinished:
		c = cs.call(event.ID)
		if c.unobserved {
			event.Changes = asDoubtful(event.Changes)
		}
		c.Running, c.Result, c.Finished = nil, &event.Result, at
	case Undone:
		c = cs.call(event.ID)
		c.Undone, c.Skipped = !event.Redo, event.Skipped
		cs.trackRedo(c, event.Together)
	}
	return c
}

// placeBeforeOpen moves the last call, a job's changes, before the calls that wait to run. Undo goes by this order.
func (cs *Calls) placeBeforeOpen() {
	for i := len(cs.All) - 1; i > 0 && cs.All[i-1].Result == nil; i-- {
		cs.All[i-1], cs.All[i] = cs.All[i], cs.All[i-1]
	}
}

func (cs *Calls) call(id string) *Call {
	if cs.byID[id] == nil {
		if cs.byID == nil {
			cs.byID = map[string]*Call{}
		}
		cs.byID[id] = &Call{Card: tools.Card{ID: id}}
		cs.All = append(cs.All, cs.byID[id])
	}
	return cs.byID[id]
}

// ByID returns a call, or nil.
func (cs *Calls) ByID(id string) *Call { return cs.byID[id] }

// Redoable returns the calls that the last undo took back, oldest first.
func (cs *Calls) Redoable() []*Call {
	if len(cs.redoable) == 0 {
		return nil
	}
	return slices.Clone(cs.redoable[len(cs.redoable)-1])
}

// trackRedo follows an undo or a redo of c. An undo of several calls takes the newest first.
func (cs *Calls) trackRedo(c *Call, together bool) {
	for i, group := range cs.redoable {
		cs.redoable[i] = slices.DeleteFunc(group, func(other *Call) bool { return other == c })
	}
	cs.redoable = slices.DeleteFunc(cs.redoable, func(group []*Call) bool { return len(group) == 0 })
	last := len(cs.redoable) - 1
	switch {
	case !c.Undone || c.Result == nil:
	case together && last >= 0:
		cs.redoable[last] = slices.Insert(cs.redoable[last], 0, c)
	default:
		cs.redoable = append(cs.redoable, []*Call{c})
	}
}
