package call

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/sandbox"
)

const (
	// finalOutputBytes is how much of a job's unread output the model gets with the news of its end.
	finalOutputBytes = 1500
	// unwatchedBytes bounds the live output of each stream when there is no screen, and all of it goes to a log.
	unwatchedBytes = 4 << 20
)

// JobOptions say where jobs run, and who follows them.
type JobOptions struct {
	Run func(context.Context, sandbox.Call, func(sandbox.JobState)) (sandbox.Result, error)
	// Refused, when set, says why no job can run.
	Refused error
	// Watched is set when there is a screen, which keeps only the end of the output.
	Watched bool
	// OneTurn ends the jobs with the turn, so that nothing changes after its receipt.
	OneTurn bool
	// Status, when set, gets each change of a job's status. It must not block.
	Status func(conversation.JobStatus)
}

// Jobs are the jobs of the open conversation. Only Running and Stop are safe for concurrent use.
type Jobs struct {
	options  JobOptions
	recorder *conversation.Recorder
	tools    *tools.Set
	changes  jobChanges
	// unrecorded are the jobs whose end is not stored yet.
	unrecorded []*job
	// news waits for the model.
	news []string

	mu  sync.Mutex
	all []*job
}

// NewJobs returns a list with no job.
func NewJobs(options JobOptions, recorder *conversation.Recorder, set *tools.Set) *Jobs {
	js := &Jobs{options: options, recorder: recorder, tools: set}
	js.changes = jobChanges{recorder: recorder, site: &set.Site, tell: js.tell}
	return js
}

func (js *Jobs) tell(text string) { js.news = append(js.news, text) }

// Refusal says why no job can run here, if none can.
func (js *Jobs) Refusal() error {
	if js.options.Run == nil {
		return errors.New("no job can run on a copy of the workspace")
	}
	return js.options.Refused
}

// Start is called within the checkpoint of the job's call.
func (js *Jobs) Start(ctx context.Context, card tools.Card, code sandbox.Call) (sandbox.Result, *tools.Job, error) {
	j := js.launch(ctx, card, code)
	j.awaitStart(ctx)
	number := 1
	for _, c := range js.recorder.Calls.All {
		if c.Job != nil {
			number = max(number, c.Job.Number+1)
		}
	}
	j.update(js.show, func() {
		if !j.ended() {
			j.Number = number
		}
	})
	state := j.state()
	if state.Number == 0 {
		return j.result, nil, j.err
	}
	js.mu.Lock()
	js.all = append(js.all, j)
	js.mu.Unlock()
	js.unrecorded = append(js.unrecorded, j)
	js.recorder.Record(conversation.JobRunning{ID: card.ID, Number: number})
	js.changes.add(j)
	first, markRead := j.output(unreadBytes)
	markRead()
	return sandbox.Result{Success: true, Transcript: first}, &state, nil
}

// launch starts the one goroutine of a job, which Halt awaits.
func (js *Jobs) launch(ctx context.Context, card tools.Card, code sandbox.Call) *job {
	ctx, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	j := &job{
		card: card, redactor: js.tools.Redactor, began: time.Now(), stop: stop, activity: make(chan struct{}, 1),
		done: make(chan struct{}),
	}
	writer := func() io.Writer {
		show := func(text string) { js.recorder.Show(conversation.CallOutput{ID: card.ID, Text: text}) }
		live := &tools.TextWriter{Show: show}
		if !js.options.Watched {
			live.Limit = unwatchedBytes
		}
		return io.MultiWriter(j, live)
	}
	code.Stdout, code.Stderr = writer(), writer()
	go func() {
		defer stop(nil)
		j.result, j.err = js.options.Run(ctx, code, func(state sandbox.JobState) {
			j.update(js.show, func() { j.JobState = state })
		})
		if by, ok := errors.AsType[stopped](context.Cause(ctx)); ok {
			j.stoppedBy = string(by)
		}
		j.update(js.show, func() { close(j.done) })
	}()
	return j
}

func (js *Jobs) show(status conversation.JobStatus) {
	js.recorder.Show(status)
	if js.options.Status != nil {
		js.options.Status(status)
	}
}

func (js *Jobs) find(number int) *job {
	js.mu.Lock()
	defer js.mu.Unlock()
	if i := slices.IndexFunc(js.all, func(j *job) bool { return j.state().Number == number }); i >= 0 {
		return js.all[i]
	}
	return nil
}

// Read returns the output that the model has not read, and a sentence on the job's state.
func (js *Jobs) Read(number int) (output, state string, markRead func(), err error) {
	j := js.find(number)
	if j == nil {
		return "", "", nil, fmt.Errorf("there is no job %d now; bash with background starts one", number)
	}
	ended := j.ended()
	output, markRead = j.output(2 * unreadBytes)
	if ended {
		_, state = j.ending()
		return output, state, markRead, nil
	}
	state = fmt.Sprintf("%s It started %s ago.", j.state().State(), time.Since(j.began).Round(time.Second))
	if output == "" {
		state += " It has printed nothing new; to wait, run: sleep 10"
	}
	return output, state, markRead, nil
}

// Running lists the jobs that have not ended.
func (js *Jobs) Running() (running []conversation.JobStatus) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, j := range js.all {
		if state := j.state(); !j.ended() {
			running = append(running, conversation.JobStatus{
				ID: j.card.ID, Number: state.Number, Command: j.card.Summary, Ports: state.Ports,
			})
		}
	}
	return running
}

// Stop asks a job to end, for the user, and reports whether it was running.
func (js *Jobs) Stop(number int) bool {
	j := js.find(number)
	if j == nil || j.ended() {
		return false
	}
	j.stop(stopped("by the user"))
	return true
}

// News stores the end of each job that has ended, and returns what the model has not been told yet.
func (js *Jobs) News() string {
	js.unrecorded = slices.DeleteFunc(js.unrecorded, func(j *job) bool {
		ended := j.ended()
		if ended {
			js.recordEnd(j)
		}
		return ended
	})
	news := textutil.JoinLines(js.news...)
	js.news = nil
	return news
}

func (js *Jobs) recordEnd(j *job) {
	result, sentence := j.ending()
	kept := js.tools.KeepJobOutput(j.card.ID, j.result.Transcript, js.recorder.Folder())
	result.Output, result.OutputFile, result.Notes = kept.Shown, kept.File, append(result.Notes, kept.Notes...)
	js.recorder.Record(conversation.JobEnded{ID: j.card.ID, Result: result})
	level := conversation.Warning
	if result.Outcome == conversation.Succeeded || result.Outcome == conversation.Cancelled {
		level = conversation.Info
	}
	js.recorder.Notice(level, "%s", sentence)
	// Redacted before it is cut. It stays unread, so that read_file has more of it.
	if unread, _ := j.output(2 * unreadBytes); unread != "" && result.Outcome != conversation.Cancelled {
		sentence += " Its last output:\n" + string(lastLines([]byte(js.tools.Redactor.Text(unread)), finalOutputBytes))
	}
	js.tell(sentence)
	j.result.Output, j.result.Error, j.result.Transcript = "", "", ""
}

// Settle records what jobs have changed and which have ended, between turns.
func (js *Jobs) Settle(ctx context.Context) {
	js.changes.settle(ctx)
	if news := js.News(); news != "" {
		js.recorder.Record(conversation.Told{Text: news})
	}
}

// EndTurn lets a turn's receipt have the changes of the jobs that have ended.
func (js *Jobs) EndTurn(ctx context.Context) {
	if js.options.OneTurn {
		js.End(ctx, "because the run ended")
	} else if js.changes.anyEnded() {
		js.Settle(ctx)
	}
}

// PollInterval is the time until Settle is next due, or 0 if no job runs.
func (js *Jobs) PollInterval() time.Duration { return js.changes.pollInterval() }

// End is Halt, and then Settle.
func (js *Jobs) End(ctx context.Context, reason string) {
	js.Halt(reason)
	js.Settle(ctx)
}

// Halt stops every job, for a reason that starts with "because", and waits until all have ended.
func (js *Jobs) Halt(reason string) {
	for _, j := range js.unrecorded {
		j.stop(stopped(reason))
	}
	for _, j := range js.unrecorded {
		<-j.done
	}
}

// Open is called when a conversation has been opened.
// A job that a crash left running in it has died with Sandpiper.
func (js *Jobs) Open(ctx context.Context) {
	js.mu.Lock()
	js.all = nil
	js.mu.Unlock()
	for _, c := range slices.Clone(js.recorder.Calls.All) {
		if c.Job == nil {
			continue
		}
		js.changes.recover(ctx, c)
		if c.Job.Result == nil {
			sentence := jobName(c.Job.Number, c.Card) + " ended with Sandpiper, and was not started again."
			result := conversation.Result{Outcome: conversation.Interrupted}
			js.recorder.Record(conversation.JobEnded{ID: c.Card.ID, Result: result})
			js.recorder.Notice(conversation.Warning, "%s", sentence)
			js.tell(sentence)
		}
	}
	js.Settle(ctx)
}
