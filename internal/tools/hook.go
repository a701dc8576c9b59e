package tools

import (
	"context"
	"math"
	"strings"
	"time"

	"sandpiper/sandbox"
)

// filesPlaceholder stands for the changed files in a hook's command.
const filesPlaceholder = "{files}"

// hook runs a command after edits. It is not among builtIns, so the model cannot call it.
var hook = &builtIn{
	name:  "hook",
	place: InSandbox, source: "command", params: []param{commandParam, timeoutParam},
	prepare: func(ctx context.Context, s *Set, args arguments) (*Call, error) {
		// The shell gets the names as its arguments, so nothing in them is ever read as code.
		const all = `"$@"`
		asArguments := strings.NewReplacer(
			`"`+filesPlaceholder+`"`, all, `'`+filesPlaceholder+`'`, all, filesPlaceholder, all)
		command := args.text("command")
		code := sandbox.Call{Language: sandbox.Bash, Code: asArguments.Replace(command), Pipefail: true}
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
