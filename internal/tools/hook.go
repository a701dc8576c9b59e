package tools

import (
	"context"
	"math"
	"time"

	"sandpiper/internal/config"
	"sandpiper/sandbox"
)

// hook runs a command after edits. It is not among builtIns, so the model cannot call it.
var hook = &builtIn{
	name:  "hook",
	place: InSandbox, source: "command", params: []param{commandParam, timeoutParam},
	prepare: func(ctx context.Context, s *Set, args arguments) (*Call, error) {
		command := args.text("command")
		script, err := config.HookScript(command)
		if err != nil {
			return nil, err
		}
		code := sandbox.Call{Language: sandbox.Bash, Code: script, Pipefail: true}
		call, err := prepareCode(ctx, s, code, args)
		if err == nil {
			call.Card.Summary = headline(command)
		}
		return call, err
	},
}

// PrepareHook returns a shell call in which {files} stands for the arguments that its Execute adds.
// A timeout of 0 is the Set's.
func (s *Set) PrepareHook(ctx context.Context, id, command string, timeout time.Duration) (*Call, error) {
	return s.prepare(ctx, id, hook, commandArguments(command, timeout))
}

func commandArguments(command string, timeout time.Duration) []byte {
	args := arguments{"command": command}
	if timeout > 0 {
		args["timeout"] = int(math.Ceil(timeout.Seconds()))
	}
	return marshal(args)
}
