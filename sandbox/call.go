package sandbox

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
)

// Language says how a call's code is run.
type Language string

// The languages of a call.
const (
	Python Language = "python"
	Bash   Language = "bash"
)

// Call is a piece of code to run.
type Call struct {
	// Language defaults to Python.
	Language Language
	Code     string
	// Timeout overrides Limits.Timeout when it is not 0.
	Timeout time.Duration
	// Input is JSON that Python code reads as INPUT_DATA.
	Input json.RawMessage
	// WantData returns the Python variable `result` as Result.Data.
	WantData bool
	// Echo prints the value of a trailing Python expression.
	Echo bool
	// Pipefail makes a shell's pipeline fail if any of its stages does.
	Pipefail bool
	// WatchPipelines fills Result.FailedStages. It changes no status that the shell sees.
	WatchPipelines bool
	// Isolated is for the caller's own Python. It imports nothing that a call could have written,
	// and neither kept state nor the allow-lists apply to it.
	Isolated bool
	// Launcher marks Isolated code that starts the workspace's programs.
	// It gets the same protection and clean-up as a shell call.
	Launcher bool
	// Filename names Python code in tracebacks and sys.argv[0]; Args follow it in sys.argv.
	Filename string
	Args     []string
	// Stdout and Stderr, when set, get every byte as it is written, from one goroutine.
	Stdout, Stderr io.Writer
}

// KillReason says why a call was stopped.
type KillReason string

// The reasons for stopping a call.
const (
	KilledTimeout   KillReason = "timeout"
	KilledMemory    KillReason = "memory"
	KilledCPU       KillReason = "cpu"
	KilledDisk      KillReason = "disk"
	KilledCancelled KillReason = "cancelled"
	KilledLost      KillReason = "lost"
)

// Result is what a call did. Its text is valid UTF-8, with progress bars collapsed to their last state.
type Result struct {
	Success bool `json:"success"`
	// Output is standard output.
	Output string `json:"output"`
	// Error is standard error, followed by Cause.
	Error           string        `json:"error"`
	ExitCode        int           `json:"exit_code"`
	ExecutionTimeMS int64         `json:"execution_time_ms"`
	ResourceUsage   ResourceUsage `json:"resource_usage"`
	WasKilled       bool          `json:"was_killed"`
	KillReason      KillReason    `json:"kill_reason"`
	// Truncated is set when output passed Limits.OutputBytes; its head and tail are kept and the cut is marked.
	Truncated bool            `json:"truncated"`
	Data      json.RawMessage `json:"data"`

	// Notes tell what else happened: processes left behind, state that was lost.
	Notes       []string     `json:"notes,omitempty"`
	Figures     []Figure     `json:"figures,omitempty"`
	Connections []Connection `json:"connections,omitempty"`

	// Transcript is both streams in the order of their arrival, under the same cap.
	Transcript string `json:"-"`
	// Cause is the sandbox's explanation of a failure: the limit that was hit and how to raise it.
	Cause string `json:"-"`
	// These limits were reached during the call, which may have survived it.
	OutOfMemory, OutOfProcesses, TmpFull bool `json:"-"`
	// ServicesDown names, for a call that failed, the services that had failed too.
	ServicesDown []string `json:"-"`
	// FailedStages lists the stages of pipelines, other than the last of each, that ended with an error.
	FailedStages []Stage `json:"-"`
}

// Stage is one command of a pipeline.
type Stage struct {
	Command  string
	ExitCode int
}

// ResourceUsage is what a call and its children used.
type ResourceUsage struct {
	CPUSeconds      float64 `json:"cpu_seconds"`
	PeakMemoryBytes int64   `json:"peak_memory_bytes"`
}

// Figure is a matplotlib figure that a call showed.
type Figure struct {
	PNG []byte `json:"png"`
}

// Connection is one attempt to reach a host through the proxy for allowed hosts.
type Connection struct {
	// Host is NAME:PORT as the code asked for it; Address is what was dialled.
	Host    string `json:"host"`
	Address string `json:"address,omitempty"`
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason,omitempty"`
}

// Finding is something that screening noticed in a call's code. It is advice, not a boundary.
type Finding struct {
	Line int `json:"line"`
	// Kind is "process", "delete", "write", "network", "dynamic", "system-path", "syntax",
	// or "not-allowed" for an import, builtin or command outside an allow-list.
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Refusal says why code with these findings may not run, or returns "". What an allow-list lacks is always
// refused; with block, so is every other finding but a syntax error, which the code's own run reports better.
func Refusal(findings []Finding, block bool) string {
	var reasons []string
	for _, f := range findings {
		if f.Kind == "not-allowed" || block && f.Kind != "syntax" {
			reasons = append(reasons, fmt.Sprintf("line %d: %s", f.Line, f.Text))
		}
	}
	return strings.Join(reasons, "; ")
}
