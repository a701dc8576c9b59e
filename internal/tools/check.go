package tools

import (
	"context"
	"time"

	"sandpiper/sandbox"
)

// Purpose says why the check runs once more.
type Purpose string

// The purposes of a further run.
const (
	// Trace records which lines each test runs.
	Trace Purpose = "trace"
	// Baseline has the files as they were before the turn.
	Baseline Purpose = "baseline"
	// Confirm has the files as they are, in a sandbox with nothing left over.
	Confirm Purpose = "confirm"
	// OldTests has the old tests and the new code, and OldCode the new tests and the old code.
	OldTests Purpose = "old_tests"
	OldCode  Purpose = "old_code"
	// Checkout is without the turn's changes to files that git ignores.
	Checkout Purpose = "checkout"
)

var purposeVerbs = map[Purpose]string{
	Trace: "trace", Baseline: "baseline:", Confirm: "confirm:", OldTests: "old tests:", OldCode: "old code:",
	Checkout: "checkout:",
}

// check runs the project's check. It is not among builtIns, so the model cannot call it.
var check = &builtIn{
	name:  "check",
	place: InSandbox, source: "command", params: []param{commandParam, timeoutParam},
	prepare: func(ctx context.Context, s *Set, args arguments) (*Call, error) {
		code := sandbox.Call{Language: sandbox.Bash, Code: args.text("command"), Pipefail: true}
		return prepareCode(ctx, s, code, args)
	},
}

// PrepareCheck returns a shell call that fails if any stage of a pipeline does. A timeout of 0 is the Set's.
func (s *Set) PrepareCheck(ctx context.Context, id, command string, timeout time.Duration) (*Call, error) {
	return s.prepare(ctx, id, check, commandArguments(command, timeout))
}
