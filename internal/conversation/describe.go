package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// State is where a call stands, as a word for the user: one of the constants below, or else its Outcome.
type State string

// The states that are not outcomes.
const (
	StatePending      State = "pending"
	StateRunning      State = "running"
	StateTrying       State = "trying"
	StateUndone       State = "undone"
	StatePartlyUndone State = "partly undone"
)

// State says where the call stands. A call that started a job stands as the job does.
func (c *Call) State() State {
	switch {
	case c.Running != nil && c.Running.Trial:
		return StateTrying
	case c.Running != nil, c.Job != nil && c.Job.Result == nil:
		return StateRunning
	case c.Job != nil:
		return State(c.Job.Result.Outcome)
	case c.Result == nil:
		return StatePending
	case c.Undone && len(c.Skipped) > 0:
		return StatePartlyUndone
	case c.Undone:
		return StateUndone
	}
	return State(c.Result.Outcome)
}

// Tags returns what sets the call apart from one that simply waits, runs or has succeeded in the workspace.
func (c *Call) Tags() (tags []string) {
	if c.OnCopy {
		tags = append(tags, "on a copy")
	}
	if c.Job != nil {
		tags = append(tags, c.JobTags(c.JobChanges())...)
	}
	if !slices.Contains([]State{StatePending, StateRunning, StateTrying, State(Succeeded)}, c.State()) {
		tags = append(tags, string(c.State()))
	}
	return tags
}

// JobTags number a job, and say if its changes are undone.
func (c *Call) JobTags(changes JobChanges) []string {
	tags := []string{fmt.Sprint("job ", c.Job.Number)}
	if changes.Undone {
		tags = append(tags, "changes undone")
	}
	return tags
}

// Remark is one line about a call. Its text is untrusted, so each front end escapes it.
type Remark struct {
	Text    string
	Warning bool
}

// Description is a call in words. Every front end shows these, and chooses only the layout.
type Description struct {
	// Result is empty until the call has ended. For a job it is the job's, with the changes of its first call.
	Result Result
	// Status is how it ended, such as "failed in 12 ms, exit code 3". It is empty until then.
	Status string
	// DecidedBy names the rule or flag that decided, and is empty if the user did.
	DecidedBy string
	// Remarks say what else happened.
	Remarks     []Remark
	Connections []Remark
}

// Facts lists all of the description but the result's output, figures and changes.
func (d Description) Facts() (facts []Remark) {
	if d.Status != "" {
		facts = append(facts, Remark{Text: d.Status})
	}
	if d.DecidedBy != "" {
		facts = append(facts, Remark{Text: "decided by " + d.DecidedBy})
	}
	facts = slices.Concat(facts, d.Remarks, d.Connections)
	if d.Result.OutputFile != "" {
		facts = append(facts, Remark{Text: "the whole output is in " + d.Result.OutputFile})
	}
	return facts
}

// Describe words what became of a call, for a front end that lists a job's later changes apart from it.
// DescribeCard words what the call was going to do.
func Describe(c *Call) Description {
	start := *cmp.Or(c.Result, &Result{})
	d := DescribeWithJob(c, JobChanges{Net: start.Changes, Notes: start.Notes})
	if c.Job != nil && c.Job.Result == nil {
		d.Result.Output = start.Output
	}
	return d
}

// DescribeWithJob is Describe with these changes of the call's job, if it started one.
func DescribeWithJob(c *Call, job JobChanges) Description {
	result := c.ResultWithJob(job)
	d := DescribeResult(result)
	if c.Decision.By != "user" {
		d.DecidedBy = c.Decision.By
	}
	if !strings.Contains(strings.Join(result.Notes, "\n"), c.Decision.Reason) {
		d.Remarks = append(d.Remarks, Remark{Text: "reason: " + c.Decision.Reason})
	}
	d.Remarks = append(d.Remarks, DescribeSkipped(c.Skipped)...)
	return d
}

// DescribeResult is Describe for a front end that has only the event of a call's end, or a try on a copy.
func DescribeResult(r Result) Description {
	d := Description{Result: r, Status: string(r.Outcome), Connections: DescribeConnections(r.Connections)}
	if r.Outcome == Killed && r.KillReason != "" {
		d.Status += fmt.Sprintf(" (%s)", r.KillReason)
	}
	if r.wasTimed() {
		d.Status += fmt.Sprintf(" in %d ms", r.DurationMS)
	}
	if r.ExitCode != nil && *r.ExitCode != 0 {
		d.Status += fmt.Sprintf(", exit code %d", *r.ExitCode)
	}
	for _, note := range r.Notes {
		d.Remarks = append(d.Remarks, Remark{Text: note})
	}
	return d
}

// ShortOutcome and DescribeMeasures are a Status in parts, for a row that has little room.
func ShortOutcome(outcome Outcome) string {
	if outcome == Succeeded {
		return "done"
	}
	return string(outcome)
}

// DescribeMeasures gives the exit code, time and usage of a result.
func DescribeMeasures(r Result, duration func(time.Duration) string) (facts []string) {
	if r.KillReason != "" && r.KillReason != sandbox.KilledCancelled {
		facts = append(facts, string(r.KillReason))
	}
	if r.ExitCode != nil {
		facts = append(facts, fmt.Sprintf("exit %d", *r.ExitCode))
	}
	if r.wasTimed() {
		facts = append(facts, duration(time.Duration(r.DurationMS)*time.Millisecond))
	}
	if u := r.Usage; u != nil {
		facts = append(facts, fmt.Sprintf("CPU %.2f s", u.CPUSeconds), "peak "+workspace.Size(u.PeakMemoryBytes))
	}
	return facts
}

// wasTimed is false for a call that never ran.
func (r Result) wasTimed() bool {
	return r.DurationMS > 0 || r.Outcome == Succeeded || r.Outcome == Failed
}

// CardWarnings are those that hold for a call as a whole, gravest first. Findings are about its lines.
func CardWarnings(card tools.Card) (warnings []Remark) {
	if card.Place == tools.MCP {
		warnings = append(warnings, Remark{Text: "runs outside the sandbox · not undoable", Warning: true})
	}
	if card.Warning != "" {
		warnings = append(warnings, Remark{Text: card.Warning, Warning: true})
	}
	return warnings
}

// JobWarning is on the card that starts a job.
const JobWarning = "a job: it goes on between calls, until it ends or you stop it"

// DescribeFinding words what screening found on one line.
func DescribeFinding(finding sandbox.Finding) string {
	return fmt.Sprintf("line %d: %s", finding.Line, finding.Text)
}

// DescribeCard returns what the user should know before deciding on a call, warnings first.
func DescribeCard(card tools.Card) []Remark {
	remarks := CardWarnings(card)
	if card.Job {
		remarks = append(remarks, Remark{Text: JobWarning, Warning: true})
	}
	for _, finding := range card.Findings {
		remarks = append(remarks, Remark{Text: DescribeFinding(finding), Warning: true})
	}
	for _, note := range card.Notes {
		remarks = append(remarks, Remark{Text: note})
	}
	return remarks
}

// DescribeConnections words each distinct attempt once. Refusals are warnings, and come first.
func DescribeConnections(all []sandbox.Connection) []Remark {
	times := map[sandbox.Connection]int{}
	var distinct []sandbox.Connection
	for _, c := range all {
		times[c]++
		if times[c] == 1 {
			distinct = append(distinct, c)
		}
	}
	var refused, allowed []Remark
	for _, c := range distinct {
		text := describeConnection(c)
		if times[c] > 1 {
			text += fmt.Sprintf(" ×%d", times[c])
		}
		if c.Allowed {
			allowed = append(allowed, Remark{Text: text})
		} else {
			refused = append(refused, Remark{Text: text, Warning: true})
		}
	}
	return append(refused, allowed...)
}

func describeConnection(c sandbox.Connection) string {
	switch {
	case !c.Allowed:
		return fmt.Sprintf("connection to %s refused: %s", c.Host, c.Reason)
	case c.Reason != "":
		return fmt.Sprintf("connection to %s allowed, but it %s", c.Host, c.Reason)
	case c.Address != "":
		return fmt.Sprintf("connected to %s (%s)", c.Host, c.Address)
	}
	return "connected to " + c.Host
}

// DescribeSkipped words the paths that an undo or a redo left alone.
func DescribeSkipped(paths []string) (remarks []Remark) {
	for _, path := range paths {
		text := fmt.Sprintf("Skipped %s: it may hold changes that the call did not make.", textutil.SafeLine(path))
		remarks = append(remarks, Remark{Text: text, Warning: true})
	}
	return remarks
}

// DescribeUndo words an undo or a redo. It has nothing for a failed try that was taken back, which has its own notice.
func DescribeUndo(e Undone) []Remark {
	if e.Failed {
		return nil
	}
	verb := "Undone"
	if e.Redo {
		verb = "Redone"
	}
	summary := Remark{Text: fmt.Sprintf("%s: %s restored.", verb, textutil.Count(len(e.Changes), "path"))}
	return append(DescribeSkipped(e.Skipped), summary)
}
