// Package tools checks a model's calls, shows what each would do, and runs them. Each tool has a file of its name.
package tools

import (
	"context"
	"encoding/json"
	"errors"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// Tool is something that the model can call: one of ours, or one of an MCP server.
type Tool interface {
	Describe() Spec
	// Prepare checks the arguments, and returns a card with a closure over the same values. It changes nothing.
	// Its error tells the model what to change.
	Prepare(ctx context.Context, set *Set, args json.RawMessage) (*Call, error)
}

// Spec describes a tool to the model.
type Spec struct {
	Name, Description string
	Schema            json.RawMessage
}

// Site is where calls take effect: the real workspace or a copy.
type Site struct {
	Workspace   *workspace.Workspace
	Sandbox     Sandbox
	Checkpoints *checkpoint.Store
	// Jobs is nil where none can run.
	Jobs Jobs
}

// Sandbox is where code is screened and run.
type Sandbox interface {
	Run(context.Context, sandbox.Call) (sandbox.Result, error)
	Screen(context.Context, sandbox.Call) ([]sandbox.Finding, error)
	Info() sandbox.Info
}

// ErrUnavailable marks an error of Prepare that the call did not cause.
var ErrUnavailable = errors.New("the sandbox is not available")
