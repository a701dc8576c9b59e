package tools

import (
	"encoding/json"

	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// Place says where a call runs and what it can touch.
type Place string

// The places where a call runs.
const (
	InSandbox  Place = "sandbox"
	HostReads  Place = "reads"
	HostWrites Place = "writes"
	// MCP is an MCP server: no sandbox, and nothing to undo.
	MCP Place = "outside"
	// OnWeb is a request that the host sends to a web server.
	OnWeb Place = "web"
)

// Origin says who made a call.
type Origin string

// The origins of a call.
const (
	FromModel Origin = "model"
	// FromUser is a ! line, a commit, /init, or a hunk that was reverted in /review.
	FromUser  Origin = "user"
	FromCheck Origin = "check"
	FromHook  Origin = "hook"
	// FromJob stands for what changed while a job ran and no call did.
	FromJob Origin = "job"
)

// Card shows exactly what a call will do. All of its text is untrusted.
type Card struct {
	ID   string `json:"id"`
	Tool string `json:"tool"`
	// Origin is set by whoever records the card, not by its tool.
	Origin Origin `json:"origin,omitempty"`
	// Arguments are the checked and repaired ones, which will really run.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Place     Place           `json:"place,omitempty"`
	// Job marks a command that goes on after its call. What allows an ordinary call does not allow a job.
	Job bool `json:"job,omitempty"`
	// ReadOnly marks a command that runs with the workspace mounted read-only.
	ReadOnly bool `json:"read_only,omitempty"`
	// Services names those that the call's code can reach. What it stores there is not undone.
	Services []string `json:"services,omitempty"`
	// Purpose is set for a further run of the check, on a copy. Its outcome is not the check's verdict.
	Purpose Purpose `json:"purpose,omitempty"`
	// Provisional marks a try at a fix, which is undone if it does not help the check. Allowing it allows that too.
	// An edit by the user clears it.
	Provisional bool `json:"provisional,omitempty"`
	// During is set on a card that only lists what a job changed. It is the id of the call that started the job.
	During string `json:"during,omitempty"`
	// Task is the id of a task's call, on each call that its helper made.
	Task string `json:"task,omitempty"`
	// After has, on a hook's card, the ids of the calls whose edits it follows.
	After []string `json:"after,omitempty"`
	// ByCheck has, on the card that applies an attempt, the files that only the attempt's check changed.
	ByCheck []string `json:"by_check,omitempty"`
	// Summary is one line for a list of calls: a path, a pattern, the first line of code.
	Summary string `json:"summary,omitempty"`
	// Source is the text that the user edits: the code, the file's content, the new text, or the arguments as JSON.
	Source string `json:"source,omitempty"`
	// Language is a language or file name for highlighting Source and Diff.
	Language string `json:"language,omitempty"`
	// Diff holds the whole diff of a file edit. When it is set it is shown in place of Source.
	Diff workspace.Hunks `json:"diff,omitempty"`
	// Commit is set on the card of a commit.
	Commit *Commit `json:"commit,omitempty"`
	// Creates marks a write to a file that does not exist yet.
	Creates bool `json:"creates,omitempty"`
	// Warning says why a write needs a closer look, such as that the host may later run the file.
	Warning string `json:"warning,omitempty"`
	// Findings are screening's notes, by line of Source.
	Findings []sandbox.Finding `json:"findings,omitempty"`
	// Notes are short facts to pin on the card: "timeout 120 s", "recovered from text", "variables are kept".
	Notes []string `json:"notes,omitempty"`
}
