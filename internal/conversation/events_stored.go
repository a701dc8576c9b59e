package conversation

import (
	"slices"

	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
	"sandpiper/sandbox"
	"sandpiper/sandbox/redact"
)

// Event is something that happened. Events are passed by value, and their text is untrusted.
//
// Those in this file are stored, so their JSON names are fixed; replaying them gives back the conversation.
type Event interface {
	// Type is the event's name in the log and in `run --json`.
	Type() string
}

// Began tells the model what the workspace holds. It goes with the first message and not in the system
// message, which then stays in the server's cache from one conversation to the next.
type Began struct {
	Files string `json:"files"`
	// Surroundings names the toolchains, the time limit, the check and the branch.
	Surroundings string `json:"surroundings,omitempty"`
	// Plain is as in Told.
	Plain bool `json:"plain,omitempty"`
}

// TurnStarted is a message from the user.
type TurnStarted struct {
	// Text is what the user typed; Content, when set, is what the model got in its place, with attachments.
	Text    string      `json:"text"`
	Content string      `json:"content,omitempty"`
	Images  []llm.Image `json:"images,omitempty"`
}

// Steered is a message that the user sent during a turn, at the step where the model got it.
type Steered TurnStarted

// Replied ends a streamed reply. Its text replaces all that Streamed delivered.
type Replied struct {
	Text     string     `json:"text,omitempty"`
	Thinking string     `json:"thinking,omitempty"`
	Calls    []llm.Call `json:"calls,omitempty"`
	Usage    llm.Usage  `json:"usage"`
	// Unfinished is set when the reply was stopped or broke off.
	Unfinished bool `json:"unfinished,omitempty"`
	// CutOff is set too when the cause was the limit on tokens.
	CutOff bool `json:"cut_off,omitempty"`
	// Dropped is set for a reply that the model is never shown again, such as one that repeated itself.
	Dropped bool `json:"dropped,omitempty"`
}

// CallProposed opens a call's entry, or replaces its card after an edit.
type CallProposed struct {
	tools.Card
	// Secrets are as in Result.
	Secrets []redact.Sighting `json:"secrets,omitempty"`
}

// CallDecided records who let a call run or stopped it.
type CallDecided struct {
	ID string `json:"id"`
	// Decision is "allow", "deny", "edit" or "try"; in older conversations also "allow_tool".
	Decision string `json:"decision"`
	// By is "user", or the rule that decided: "--approve all", "--approve reads", "rule bash:pytest *", "screening".
	By     string `json:"by"`
	Reason string `json:"reason,omitempty"`
	// Granted are the rules that the user put in force with this decision.
	Granted []string `json:"granted,omitempty"`
	// Batch is set when the user allowed the call together with others.
	Batch bool `json:"batch,omitempty"`
}

// CallStarted is recorded before a call runs. Output shown for an earlier trial of the call no longer counts.
type CallStarted struct {
	ID    string `json:"id"`
	Trial bool   `json:"trial,omitempty"`
	// Checkpoint names the state of the workspace before the call.
	Checkpoint string `json:"checkpoint,omitempty"`
}

// Outcome says how a call ended.
type Outcome string

// The outcomes of a call.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	// Killed means that a limit stopped the call; Cancelled, that the user did.
	Killed    Outcome = "killed"
	Cancelled Outcome = "cancelled"
	Denied    Outcome = "denied"
	// Invalid means that the call was never offered, because its tool or arguments were wrong.
	Invalid Outcome = "invalid"
	// Blocked means that screening, an allow-list or plan mode refused the call.
	Blocked Outcome = "blocked"
	// Interrupted means that Sandpiper itself ended before the call had a result.
	Interrupted Outcome = "interrupted"
)

// Result is what a call did.
type Result struct {
	Outcome Outcome `json:"outcome"`
	// Output is for the user, and replaces all that CallOutput delivered.
	Output string `json:"output,omitempty"`
	// OutputFile, when set, is a host file with more output than Output holds.
	OutputFile string `json:"output_file,omitempty"`
	// ExitCode is set for a call that ran in the sandbox.
	ExitCode   *int                   `json:"exit_code,omitempty"`
	KillReason sandbox.KillReason     `json:"kill_reason,omitempty"`
	DurationMS int64                  `json:"duration_ms"`
	Usage      *sandbox.ResourceUsage `json:"resource_usage,omitempty"`
	// Notes say why the call was stopped or denied, and what else happened.
	Notes       []string             `json:"notes,omitempty"`
	Connections []sandbox.Connection `json:"connections,omitempty"`
	// Figures are host PNG files.
	Figures []string           `json:"figures,omitempty"`
	Changes []workspace.Change `json:"changes,omitempty"`
	// Checkpoint is set when the changes can be undone.
	Checkpoint string `json:"checkpoint,omitempty"`
	// Secrets are those parts of the output or the changes that came from variables. An export, which runs later and
	// without the variables, could not tell them otherwise.
	Secrets []redact.Sighting `json:"secrets,omitempty"`
}

// SetChanges takes what a checkpoint found, and keeps its name if any of that can be undone. If it could not
// be read, the whole workspace is listed as changed, so that undo does not pass over the call.
func (r *Result) SetChanges(checkpoint string, changes []workspace.Change, unread bool) {
	if unread {
		changes = []workspace.Change{
			{Path: ".", Dir: true, Kind: workspace.Modified, NotUndoable: "what changed could not be recorded"},
		}
	}
	r.Changes = changes
	if slices.ContainsFunc(changes, func(c workspace.Change) bool { return c.NotUndoable == "" }) {
		r.Checkpoint = checkpoint
	}
}

// CallFinished is the one result that every proposed call gets.
type CallFinished struct {
	ID string `json:"id"`
	Result
	// ModelText and Images are the result as the model got it.
	ModelText string      `json:"told,omitempty"`
	Images    []llm.Image `json:"images,omitempty"`
	// Plain is as in Told, for a call that the model did not make itself.
	Plain bool `json:"plain,omitempty"`
}

// Undone records that a call's changes were taken back, or with Redo, made again.
type Undone struct {
	ID   string `json:"id"`
	Redo bool   `json:"redo,omitempty"`
	// Failed is set when Sandpiper took the call back, as its card said, because it did not help the check.
	Failed bool `json:"failed,omitempty"`
	// Together is set when one undo took back this call and that of the event before, as a rewind does.
	Together bool `json:"together,omitempty"`
	// Changes are what this did to the workspace; Skipped are the paths that it left alone.
	Changes []workspace.Change `json:"changes,omitempty"`
	Skipped []string           `json:"skipped,omitempty"`
}

// Told is a note to the model that the user did not type.
type Told struct {
	Text string `json:"text"`
	// Plain text goes to the model as it is; any other is put in brackets, which a small model imitates.
	Plain bool `json:"plain,omitempty"`
	// Now has it join a result that the model is about to read, and not wait for a message of the user.
	Now bool `json:"now,omitempty"`
	// Surroundings is set when Text takes the place of those in Began.
	Surroundings bool `json:"surroundings,omitempty"`
}

// Restarted records that the model's view went back to the request of this turn, for another attempt.
type Restarted struct {
	// Bare also drops what was sent along with the request, such as the brief.
	Bare bool `json:"bare,omitempty"`
}

// Compacted records that the model's view of the conversation was shortened. The user's view keeps everything.
type Compacted struct {
	// Cleared lists the calls whose output was dropped.
	Cleared []string `json:"cleared,omitempty"`
	// Summary stands for all but the current request and the last Kept messages.
	Summary string `json:"summary,omitempty"`
	Kept    int    `json:"kept,omitempty"`
	// RefusedImages is the number of the latest images that were dropped, because the server would not take them.
	RefusedImages int `json:"refused_images,omitempty"`
}

// Rewound records that the conversation went back to before a turn, counted from 1. Opened follows it.
type Rewound struct {
	Turn int `json:"turn"`
}

// ModelChosen records which model answers from here on.
type ModelChosen struct {
	Server  string `json:"server"`
	Model   string `json:"model"`
	Window  int    `json:"window"`
	Profile string `json:"profile,omitempty"`
}

// Level says how much a notice matters.
type Level string

// The levels of a notice.
const (
	Info    Level = "info"
	Warning Level = "warning"
	Error   Level = "error"
)

// Notice is plain text for the user, shown in the conversation.
type Notice struct {
	Level Level  `json:"level"`
	Text  string `json:"text"`
	// Proof, when set, has the lines of Text with their bearings.
	Proof *Proof `json:"proof,omitempty"`
}

// TurnEnded closes a turn. A Notice before it explains any reason but "done".
type TurnEnded struct {
	// Reason is "done", "cancelled", "step_limit", "repeating", "interrupted" or "error".
	Reason string `json:"reason"`
	Receipt
}

func (Began) Type() string        { return "began" }
func (TurnStarted) Type() string  { return "turn_started" }
func (Steered) Type() string      { return "steered" }
func (Replied) Type() string      { return "replied" }
func (CallProposed) Type() string { return "call_proposed" }
func (CallDecided) Type() string  { return "call_decided" }
func (CallStarted) Type() string  { return "call_started" }
func (CallFinished) Type() string { return "call_finished" }
func (Undone) Type() string       { return "undone" }
func (Told) Type() string         { return "told" }
func (Restarted) Type() string    { return "restarted" }
func (Compacted) Type() string    { return "compacted" }
func (Rewound) Type() string      { return "rewound" }
func (ModelChosen) Type() string  { return "model_chosen" }
func (Notice) Type() string       { return "notice" }
func (TurnEnded) Type() string    { return "turn_ended" }
