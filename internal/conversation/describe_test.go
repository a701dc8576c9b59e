package conversation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

func TestACallIsDescribedAtEachStage(t *testing.T) {
	done := CallFinished{ID: "1", Result: Result{Outcome: Succeeded, ExitCode: new(0), DurationMS: 5}}
	killed := Result{Outcome: Killed, KillReason: sandbox.KilledTimeout, ExitCode: new(137), DurationMS: 900}
	job := JobRunning{ID: "1", Number: 1}
	for _, c := range []struct {
		events []Event
		state  State
		status string
	}{
		{nil, "pending", ""},
		{[]Event{CallStarted{ID: "1", Trial: true}}, "trying", ""},
		{[]Event{CallStarted{ID: "1"}}, "running", ""},
		{[]Event{CallFinished{ID: "1", Result: Result{Outcome: Denied}}}, "denied", "denied"},
		{[]Event{done}, "succeeded", "succeeded in 5 ms"},
		{[]Event{done, Undone{ID: "1"}}, "undone", "succeeded in 5 ms"},
		{[]Event{done, Undone{ID: "1", Skipped: []string{"a"}}}, "partly undone", "succeeded in 5 ms"},
		{[]Event{job, done}, "running", ""},
		{[]Event{job, done, JobEnded{ID: "1", Result: killed}}, "killed", "killed (timeout) in 900 ms, exit code 137"},
	} {
		var calls Calls
		call := calls.Apply(CallProposed{Card: tools.Card{ID: "1"}}, time.Time{})
		for _, event := range c.events {
			calls.Apply(event, time.Time{})
		}
		if status := Describe(call).Status; call.State() != c.state || status != c.status {
			t.Errorf("got %q and %q, want %q and %q", call.State(), status, c.state, c.status)
		}
	}
}

func TestAJobsPeriodsCountForItsTagsAndItsUndo(t *testing.T) {
	var calls Calls
	apply := func(event Event) *Call { return calls.Apply(event, time.Time{}) }
	period := func(id, checkpoint string, change workspace.Change) {
		apply(CallProposed{Card: tools.Card{ID: id, During: "1", Origin: tools.FromJob}})
		apply(CallFinished{ID: id, Result: Result{Checkpoint: checkpoint, Changes: []workspace.Change{change}}})
	}
	job := apply(CallProposed{Card: tools.Card{ID: "1"}})
	apply(JobRunning{ID: "1", Number: 1})
	apply(CallFinished{ID: "1"})
	expect := func(want string) {
		t.Helper()
		if got := fmt.Sprint(job.Tags(), job.WhyNoUndo()); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	period("2", "a", workspace.Change{Path: "out"})
	expect("[job 1]")
	apply(Undone{ID: "2"})
	expect("[job 1 changes undone]this job has no changes left to undo")
	period("3", "", workspace.Change{Path: "big", NotUndoable: "too large"})
	expect("[job 1]this job's changes are not undoable: no copy was kept")
}

func TestConnectionsAreListedOnceWithRefusalsFirst(t *testing.T) {
	refused := sandbox.Connection{Host: "b.test:80", Reason: "not listed"}
	got := DescribeConnections([]sandbox.Connection{
		{Host: "a.test:443", Allowed: true}, refused, refused,
		{Host: "c.test:443", Allowed: true, Reason: "could not be reached"},
	})
	want := []Remark{
		{Text: "connection to b.test:80 refused: not listed ×2", Warning: true},
		{Text: "connected to a.test:443"},
		{Text: "connection to c.test:443 allowed, but it could not be reached"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("%+v", got)
	}
}
