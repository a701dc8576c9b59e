package call

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// firstPollInterval is how soon a change is listed. It doubles with each listing, so that a job that keeps writing
// fills neither the log nor the store of checkpoints.
const firstPollInterval = 2 * time.Second

// jobChanges lists what jobs change once their calls have returned. The changes are listed under the newest job.
// A period is the time between two checkpoints.
type jobChanges struct {
	recorder *conversation.Recorder
	site     *tools.Site
	tell     func(string)

	watch *checkpoint.Watch
	// jobs are those that have run in the present period.
	jobs []*job
	// running are those that will have run in the next.
	running []*job
	// wait is the present time between scans, and scanTime how long the last scan took.
	wait, scanTime time.Duration
}

func (c *jobChanges) add(j *job) {
	c.running, c.wait = append(c.running, j), firstPollInterval
	c.jobs = c.running
	if c.watch == nil {
		c.watch = &checkpoint.Watch{Began: c.began, Ended: c.ended, Last: c.last}
		c.site.Checkpoints.Watch(c.watch)
	}
}

func (c *jobChanges) newest() *job { return c.jobs[len(c.jobs)-1] }

func (c *jobChanges) last() bool {
	c.running = slices.DeleteFunc(slices.Clone(c.jobs), (*job).ended)
	if len(c.running) == 0 {
		c.watch = nil
	}
	return c.watch == nil
}

func (c *jobChanges) began(id string) {
	c.jobs = c.running
	c.recorder.Record(conversation.JobRunning{
		ID: c.newest().card.ID, Number: c.newest().state().Number, Checkpoint: id,
	})
}

func (c *jobChanges) ended(id string, found []workspace.Change, err error) {
	var notes []string
	if len(c.jobs) > 1 {
		notes = append(notes, "other jobs were running too")
	}
	c.record(c.recorder.Calls.ByID(c.newest().card.ID), id, found, notes, err)
}

func periodID(checkpoint string) string { return "job-" + checkpoint }

// record stores a period as a call, which undo, the receipt and the screen then treat like any other.
func (c *jobChanges) record(of *conversation.Call, id string, found []workspace.Change, notes []string, err error) {
	if err != nil {
		notes = append(notes, "What changed could not be recorded, and is not undoable: "+err.Error())
	}
	result := conversation.Result{Outcome: conversation.Succeeded, Notes: notes}
	result.SetChanges(id, found, err != nil)
	if len(result.Changes) == 0 {
		return
	}
	c.recorder.Record(conversation.CallProposed{Card: tools.Card{
		ID: periodID(id), Tool: "job", Origin: tools.FromJob, Place: tools.InSandbox, During: of.Card.ID,
		Summary: fmt.Sprintf("%d: what changed while %s ran", of.Job.Number, of.Card.Summary),
	}})
	c.recorder.Record(conversation.CallFinished{ID: periodID(id), Result: result})
	c.tell(fmt.Sprintf("While job %d ran: %s", of.Job.Number, workspace.Summarize(result.Changes)))
}

func (c *jobChanges) settle(ctx context.Context) {
	if c.watch == nil {
		return
	}
	if !c.anyEnded() {
		start := time.Now()
		changed := c.watch.Changed(ctx)
		c.scanTime = time.Since(start)
		if !changed {
			return
		}
		c.wait = min(2*c.wait, time.Hour)
	}
	c.watch.Cut(ctx)
}

func (c *jobChanges) anyEnded() bool {
	return c.watch != nil && slices.ContainsFunc(c.jobs, (*job).ended)
}

// pollInterval keeps scans to a fiftieth of the time, however large the workspace.
func (c *jobChanges) pollInterval() time.Duration {
	if c.watch == nil {
		return 0
	}
	return max(c.wait, 50*c.scanTime)
}

// recover lists the period that a crash left open for a job.
func (c *jobChanges) recover(ctx context.Context, of *conversation.Call) {
	id := of.Job.Checkpoint
	if id == "" || c.recorder.Calls.ByID(periodID(id)) != nil {
		return
	}
	if found, err := c.site.Checkpoints.Finish(ctx, id); !errors.Is(err, checkpoint.ErrExpired) && ctx.Err() == nil {
		c.record(of, id, found, []string{"Sandpiper ended while the job ran."}, err)
	}
}
